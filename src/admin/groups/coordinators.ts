import { ignoring, KafkaError, TimeoutError } from '../../base/errors.js';
import { anyText } from '../../base/options.js';
import { groupBy } from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { BrokerNode } from '../../cluster/metadata.js';
import { FindCoordinator, KeyType } from '../../protocol/apis/find-coordinator.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { checkEach } from '../arguments.js';

const FIRST_VERSION_WITH_BATCHES = 4;

/** One group of several, for which a call failed. */
export interface GroupFailure {
  readonly groupId: string;
  readonly error: KafkaError;
}

/** What a call found for one group of several. Check `error` first. */
export type GroupResult<Found> = (Found & { readonly error: null }) | GroupFailure;

/** The broker that looks after a group. */
export type GroupCoordinator = Omit<BrokerNode, 'rack'>;

export type Answer<Found> = Found | KafkaError;
export type Answers<Found> = (readonly [groupId: string, answer: Answer<Found>])[];

interface Question extends WaitOptions {
  /** Completes "Could not ... group 'billing'". */
  readonly verb: string;
  readonly groupIds: readonly string[];
}

type Ask<Found> = (coordinator: GroupCoordinator, groupIds: string[], signal: AbortSignal) => Promise<Answers<Found>>;

export function checkGroupIds(call: string, groupIds: readonly string[]): void {
  // Old clients could commit under the empty id, so a listing may hold it.
  checkEach(call, 'group', groupIds, anyText);
}

/**
 * Puts a question to the coordinator of each group, one request a broker, and asks again for the groups that may yet
 * succeed. Each gets its answer or its own error, in the order of `groupIds`.
 */
export async function askCoordinators<Found>(
  cluster: Cluster,
  { verb, groupIds, signal }: Question,
  ask: Ask<Found>,
): Promise<Answers<Found>> {
  const answers = new Map<string, Answer<Found>>();
  const open = new Set(groupIds);
  const note = (id: string, answer: Answer<Found>): void => {
    answers.set(id, answer);
    if (!(answer instanceof KafkaError && answer.retriable)) open.delete(id);
  };

  const attempt = async (signal: AbortSignal): Promise<void> => {
    if (open.size === 0) return;
    const located: { id: string; coordinator: GroupCoordinator }[] = [];
    for (const [id, coordinator] of await findCoordinators(cluster, [...open], signal)) {
      if (coordinator instanceof KafkaError) note(id, coordinator);
      else located.push({ id, coordinator });
    }
    await Promise.all(
      Array.from(groupBy(located, ({ coordinator }) => coordinator.nodeId).values(), async (hosted) => {
        const ids = hosted.map(({ id }) => id);
        const coordinator = hosted[0]?.coordinator;
        if (!coordinator) return;
        const given = await ask(coordinator, ids, signal).catch((error: unknown): Answers<Found> => {
          if (signal.aborted || !(error instanceof KafkaError)) throw error;
          return ids.map((id) => [id, error]);
        });
        for (const [id, answer] of given) note(id, answer);
      }),
    );
    if (open.size > 0) throw new KafkaError('COORDINATOR_NOT_AVAILABLE', 'No answer yet.', { retriable: true });
  };

  let timeout: TimeoutError | undefined;
  try {
    await cluster.retry(`${verb} groups`, { signal }, attempt);
  } catch (error) {
    // Unless it is about some of the groups, the failure is that of the whole call.
    if (!(error instanceof TimeoutError) || signal?.aborted || answers.size === 0) throw error;
    timeout = error;
  }
  return groupIds.map((id) => {
    const answer = answers.get(id);
    if (answer !== undefined && !open.has(id)) return [id, answer];
    const last = answer instanceof KafkaError ? ` ${answer.message}` : '';
    const message = `Could not ${verb} group '${id}' within ${cluster.settings.defaultApiTimeoutMs} ms.${last}`;
    return [id, new TimeoutError(message, { cause: answer ?? timeout })];
  });
}

export function toResults<Found extends object>(answers: Answers<Found>): GroupResult<Found>[] {
  return answers.map(([groupId, answer]) =>
    answer instanceof KafkaError ? { groupId, error: answer } : { ...answer, error: null },
  );
}

/** For `catch`: turns a broker's lack of an API or version into `undefined`. */
export const ifUnsupported = ignoring('UNSUPPORTED_VERSION');

async function findCoordinators(
  cluster: Cluster,
  keys: readonly string[],
  signal: AbortSignal,
): Promise<Answers<GroupCoordinator>> {
  const request = { key: '', coordinatorKeys: keys, keyType: KeyType.group };
  const batch = await cluster
    .sendToAny(FindCoordinator, request, { signal, minVersion: FIRST_VERSION_WITH_BATCHES })
    .catch(ifUnsupported);
  // Before Kafka 3.0 each group takes a request. They share a connection, and none waits for another's answer.
  const found =
    batch?.coordinators ??
    (await Promise.all(
      keys.map(async (key) => {
        const response = await cluster.sendToAny(FindCoordinator, { ...request, key }, { signal, maxVersion: 3 });
        return { ...response, key };
      }),
    ));
  return found.map(({ key, errorCode, errorMessage, nodeId, host, port }) => [
    key,
    errorCode === ErrorCode.NONE
      ? { nodeId, host, port }
      : new BrokerError(errorCode, `find the coordinator of group '${key}'`, errorMessage),
  ]);
}
