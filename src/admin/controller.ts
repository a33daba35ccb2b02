import { KafkaError } from '../base/errors.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { throwWorst } from '../cluster/leaders.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';

export interface Verdict {
  readonly errorCode: number;
  readonly errorMessage: string | null;
}

export interface TopicAnswer extends Verdict {
  readonly name: string | null;
}

interface Question<Entry> extends WaitOptions {
  /** Completes "Could not ... topic 'orders'". */
  readonly verb: string;
  readonly entries: readonly Entry[];
}

interface Naming<Entry> {
  /** What the entries are, as in 'topic'. */
  readonly noun: string;
  /** One of them, as in "topic 'orders'". */
  readonly labelOf: (entry: Entry) => string;
}

export interface Outcomes<Entry, Answer> {
  readonly done: Map<Entry, Answer>;
  readonly refused: Map<Entry, KafkaError>;
}

type Ask<Entry, Answer> = (controller: number, entries: Entry[], signal: AbortSignal) => Promise<Answer[]>;

/** What a broker says to a change that has been made already. */
const ALREADY_DONE = new Set<number>([
  ErrorCode.TOPIC_ALREADY_EXISTS,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.INVALID_PARTITIONS,
  ErrorCode.NO_REASSIGNMENT_IN_PROGRESS,
]);

/**
 * Has the controller make each change, and asks again about those that may yet succeed. `ask` answers in the order of
 * its entries. With ZooKeeper only the controller takes such requests; with KRaft the metadata names some broker that
 * forwards them.
 */
export async function askControllerEach<Entry, Answer extends Verdict>(
  cluster: Cluster,
  { verb, noun, labelOf, entries, signal }: Question<Entry> & Naming<Entry>,
  ask: Ask<Entry, Answer | undefined>,
): Promise<Outcomes<Entry, Answer>> {
  const done = new Map<Entry, Answer>();
  const refused = new Map<Entry, KafkaError>();
  const inDoubt = new Set<Entry>();
  const subject = entries.length === 1 ? entries.map(labelOf).join() : `${entries.length} ${noun}s`;

  await cluster.retry(`${verb} ${subject}`, { signal }, async (signal, failures) => {
    const open = [...new Set(entries)].filter((entry) => !done.has(entry) && !refused.has(entry));
    if (open.length === 0) return;
    const controller = await findController(cluster, failures > 0, signal);
    const answers = await ask(controller, open, signal).catch((error: unknown) => {
      for (const entry of open) inDoubt.add(entry);
      throw error;
    });
    let passing: KafkaError | undefined;
    for (const [index, entry] of open.entries()) {
      const answer = answers[index];
      if (answer?.errorCode === ErrorCode.REQUEST_TIMED_OUT) inDoubt.add(entry);
      if (answer?.errorCode === ErrorCode.NONE) {
        done.set(entry, answer);
        continue;
      }
      const error = refusal(`${verb} ${labelOf(entry)}`, answer, inDoubt.has(entry));
      if (error.retriable) passing ??= error;
      else refused.set(entry, error);
    }
    if (passing) throw passing;
  });
  return { done, refused };
}

/** The same for topics, whose answers come in any order. */
export function askAboutTopics<Entry extends { readonly topic: string }, Answer extends TopicAnswer>(
  cluster: Cluster,
  question: Question<Entry>,
  ask: Ask<Entry, Answer>,
): Promise<Outcomes<Entry, Answer>> {
  const naming = { noun: 'topic', labelOf: (entry: Entry) => topicNames([entry]) };
  return askControllerEach(cluster, { ...question, ...naming }, async (controller, open, signal) => {
    const byName = new Map((await ask(controller, open, signal)).map((answer) => [answer.name, answer]));
    return open.map(({ topic }) => byName.get(topic));
  });
}

export function throwRefusals(refused: ReadonlyMap<unknown, KafkaError>): void {
  throwWorst([...refused.values()]);
}

export function topicNames(entries: readonly { readonly topic: string }[]): string {
  const [first] = entries;
  return first && entries.length === 1 ? `topic '${first.topic}'` : `${entries.length} topics`;
}

export async function findController(cluster: Cluster, isStale: boolean, signal: AbortSignal): Promise<number> {
  const { metadata } = cluster;
  if (isStale || !metadata.node(metadata.controllerId)) await cluster.refresh([], { signal });
  if (metadata.node(metadata.controllerId)) return metadata.controllerId;
  throw new KafkaError('NOT_CONTROLLER', 'The cluster has no controller at the moment.', { retriable: true });
}

function refusal(action: string, answer: Verdict | undefined, isInDoubt: boolean): KafkaError {
  const error = new BrokerError(answer?.errorCode ?? ErrorCode.UNKNOWN_SERVER_ERROR, action, answer?.errorMessage);
  if (!ALREADY_DONE.has(error.errorCode)) return error;
  // The controller knows every topic, so its "unknown" is final.
  if (!isInDoubt) return error.retriable ? new KafkaError(error.code, error.message) : error;
  return new KafkaError(error.code, `${error.message} An earlier try got no answer, and may have made this change.`);
}
