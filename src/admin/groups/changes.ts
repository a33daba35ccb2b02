import { KafkaError } from '../../base/errors.js';
import { checkValue, integer, offsetRule, text, type Rule } from '../../base/options.js';
import {
  fromTopics,
  partitionName,
  topicPartition,
  toTopics,
  type PartitionOffset,
  type TopicPartition,
} from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { fetchCommittedOffsets, type CommittedOffset } from '../../cluster/committed-offsets.js';
import { Coordinator } from '../../cluster/coordinator.js';
import { TRIES_FOR_UNKNOWN } from '../../cluster/leaders.js';
import type { ResponseOf } from '../../protocol/api.js';
import { DeleteGroups } from '../../protocol/apis/admin/delete-groups.js';
import { OffsetDelete } from '../../protocol/apis/admin/offset-delete.js';
import { OffsetCommit } from '../../protocol/apis/offset-commit.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { checkPartitions } from '../arguments.js';
import { askCoordinators, checkGroupIds, type GroupFailure } from './coordinators.js';

/** An offset to store for a group. */
export interface NewOffset extends PartitionOffset {
  readonly leaderEpoch?: number | null;
  /** Default: a later offset than the committed one keeps the record of what is finished beyond it. Any other has none. */
  readonly metadata?: string;
}

/** A group that was not changed or, with `topic` and `partition`, one of its offsets. */
export interface GroupChangeFailure extends GroupFailure, Partial<TopicPartition> {}

/** Parts of a change failed, and all the rest was made. `code` is that of the first failure. */
export class GroupChangeError extends KafkaError {
  override readonly name = 'GroupChangeError';
  readonly failures: readonly GroupChangeFailure[];

  constructor(failures: readonly [GroupChangeFailure, ...GroupChangeFailure[]]) {
    const [{ error: cause }, ...others] = failures;
    const more = others.length > 0 ? ` ${others.length} more failed too.` : '';
    super(cause.code, cause.message + more, { cause, retriable: failures.every(({ error }) => error.retriable) });
    this.failures = failures;
  }
}

type TopicAnswers = ResponseOf<typeof OffsetDelete>['topics'];

/** Version 10 takes topic ids. */
const LAST_COMMIT_WITH_NAMES = 9;

const newOffsetRules: Readonly<Record<string, Rule>> = {
  offset: offsetRule,
  leaderEpoch: { expected: 'a whole number or null', accepts: (value) => integer(-1).accepts(value ?? 0) },
  metadata: { expected: 'a string', accepts: (value) => value === undefined || typeof value === 'string' },
};

const explanations = new Map<number, string>([
  [ErrorCode.UNKNOWN_MEMBER_ID, 'the group has active members'],
  [ErrorCode.REBALANCE_IN_PROGRESS, 'the group has active members'],
  [ErrorCode.GROUP_ID_NOT_FOUND, 'the id belongs to a group of another type'],
  [ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC, 'an active member subscribes to the topic'],
]);

export async function deleteGroups(cluster: Cluster, ids: readonly string[], limits: WaitOptions): Promise<void> {
  checkGroupIds('deleteGroups', ids);
  throwFailures(await deletionFailures(cluster, ids, limits));
}

/** Deletes the groups, and returns those that are left. */
export async function deletionFailures(
  cluster: Cluster,
  ids: readonly string[],
  { signal }: WaitOptions,
): Promise<GroupFailure[]> {
  const inDoubt = new Set<string>();
  const question = { verb: 'delete', groupIds: [...new Set(ids)], signal };
  const answers = await askCoordinators<'deleted'>(cluster, question, async (coordinator, groupsNames, signal) => {
    const { results } = await cluster
      .send(coordinator, DeleteGroups, { groupsNames }, { signal })
      .catch((error: unknown) => {
        for (const groupId of groupsNames) inDoubt.add(groupId);
        throw error;
      });
    return results.map(({ groupId, errorCode, errorMessage }) => {
      if (errorCode === ErrorCode.NONE) return [groupId, 'deleted'];
      const mayBeDone = errorCode === ErrorCode.GROUP_ID_NOT_FOUND && inDoubt.has(groupId);
      const detail = mayBeDone ? 'an earlier try got no answer, and may have deleted it' : errorMessage;
      return [groupId, new BrokerError(errorCode, `delete group '${groupId}'`, detail)];
    });
  });
  return answers.flatMap(([groupId, error]) => (error === 'deleted' ? [] : { groupId, error }));
}

export async function alterConsumerGroupOffsets(
  cluster: Cluster,
  groupId: string,
  offsets: readonly NewOffset[],
  advance: AdvanceMetadata,
  { signal }: WaitOptions,
): Promise<void> {
  checkValue('The group id', groupId, text);
  checkPartitions('alterConsumerGroupOffsets', offsets, newOffsetRules);
  const coordinator = new Coordinator(cluster, groupId);
  const partitions = await withCarriedMetadata(coordinator, offsets, advance, { signal });
  await storeOffsets(coordinator, partitions, { signal });
}

/** Commits just what it is given, negative offsets too. */
export async function storeOffsets(
  coordinator: Coordinator,
  partitions: readonly (NewOffset & { readonly metadata: string })[],
  { signal }: WaitOptions,
): Promise<void> {
  const { groupId } = coordinator;
  await changeOffsets(coordinator, { verb: 'set', partitions, signal }, async (open, signal) => {
    const topics = toTopics(open, ({ partition, offset, leaderEpoch, metadata }) => ({
      partitionIndex: partition,
      committedOffset: offset,
      committedLeaderEpoch: leaderEpoch ?? -1,
      committedMetadata: metadata,
    }));
    const options = { signal, maxVersion: LAST_COMMIT_WITH_NAMES };
    return (await coordinator.send(OffsetCommit, { groupId, memberId: '', topics }, options)).topics;
  });
}

export async function deleteConsumerGroupOffsets(
  cluster: Cluster,
  groupId: string,
  partitions: readonly TopicPartition[],
  { signal }: WaitOptions,
): Promise<void> {
  checkValue('The group id', groupId, text);
  checkPartitions('deleteConsumerGroupOffsets', partitions);
  const coordinator = new Coordinator(cluster, groupId);
  await changeOffsets(coordinator, { verb: 'delete', partitions, signal }, async (open, signal) => {
    const topics = toTopics(open, ({ partition }) => ({ partitionIndex: partition }));
    const response = await coordinator.send(OffsetDelete, { groupId, topics }, { signal });
    coordinator.check(response.errorCode, `delete offsets of group '${groupId}'`);
    return response.topics;
  });
}

/** Asks again for the partitions that may yet succeed, and at the end reports those that were refused. */
export async function changeOffsets<Entry extends TopicPartition>(
  coordinator: Coordinator,
  { verb, partitions, signal }: WaitOptions & { verb: string; partitions: readonly Entry[] },
  ask: (open: Entry[], signal: AbortSignal) => Promise<TopicAnswers>,
): Promise<void> {
  const { cluster, groupId } = coordinator;
  const open = new Map(partitions.map((entry) => [partitionName(entry), entry]));
  const failures: GroupChangeFailure[] = [];
  await cluster.retry(`${verb} offsets of group '${groupId}'`, { signal }, async (signal, tries) => {
    if (open.size === 0) return;
    const answers = fromTopics(await ask([...open.values()], signal));
    const codes = new Map(answers.map((answer) => [partitionName(answer), answer.errorCode]));

    let passing: KafkaError | undefined;
    for (const [name, entry] of open) {
      const errorCode = codes.get(name) ?? ErrorCode.UNKNOWN_SERVER_ERROR;
      coordinator.noteError(errorCode);
      const error = refusal(errorCode, `${verb} the offset of group '${groupId}' for ${name}`, tries);
      if (error?.retriable) passing = error;
      else open.delete(name);
      if (error?.retriable === false) failures.push({ groupId, ...topicPartition(entry), error });
    }
    if (passing) throw passing;
  });
  throwFailures(failures);
}

function refusal(errorCode: number, action: string, tries: number): KafkaError | undefined {
  if (errorCode === ErrorCode.NONE) return undefined;
  const error = new BrokerError(errorCode, action, explanations.get(errorCode));
  const isBelieved = errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION && tries >= TRIES_FOR_UNKNOWN;
  return isBelieved ? new KafkaError(error.code, error.message) : error;
}

export function throwFailures([first, ...others]: readonly GroupChangeFailure[]): void {
  if (first) throw new GroupChangeError([first, ...others]);
}

/** The metadata to store when a group's offset moves forward. Only `offsets/` knows the format, so `Kafka` supplies this. */
export type AdvanceMetadata = (metadata: string, from: bigint, to: bigint) => string;

/** Gives each entry that has no metadata what it keeps of the commit that it replaces. */
async function withCarriedMetadata<Entry extends PartitionOffset & { readonly metadata?: string }>(
  coordinator: Coordinator,
  offsets: readonly Entry[],
  advance: AdvanceMetadata,
  { signal }: WaitOptions,
): Promise<(Entry & { readonly metadata: string })[]> {
  // Asking for all of the group's offsets keeps one unknown or forbidden topic from failing the other partitions.
  const commits = offsets.some(({ metadata }) => metadata === undefined)
    ? await fetchCommittedOffsets(coordinator, null, { requireStable: false, signal })
    : [];
  const byName = new Map(commits.map((commit) => [partitionName(commit), commit]));
  return offsets.map((entry) => ({
    ...entry,
    metadata: entry.metadata ?? carried(byName.get(partitionName(entry)), entry.offset, advance),
  }));
}

/** A change that does not move forward asks for a replay, even of a group that is stuck at that very offset. */
function carried(commit: CommittedOffset | undefined, to: bigint, advance: AdvanceMetadata): string {
  if (!commit || commit.offset === null) return '';
  return to > commit.offset ? advance(commit.metadata, commit.offset, to) : '';
}
