import { byTopic, fromTopics, partitionName, type TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { ResponseOf } from '../protocol/api.js';
import { OffsetFetch } from '../protocol/apis/offset-fetch.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import type { Coordinator } from './coordinator.js';
import { throwWorst, type PartitionAnswer } from './leaders.js';
import { EARLIEST } from './list-offsets.js';

/** Version 10 takes topic ids. Names serve as well for reading, and need no metadata. */
const LAST_VERSION_WITH_NAMES = 9;
const NO_OFFSET = { errorCode: ErrorCode.NONE, offset: null, leaderEpoch: null, metadata: '' };

/** What a group has stored for a partition. */
export interface CommittedOffset extends TopicPartition {
  /** The next record to read, or null when nothing is committed. */
  readonly offset: bigint | null;
  readonly leaderEpoch: number | null;
  readonly metadata: string;
}

export interface FetchedOffset extends CommittedOffset, PartitionAnswer {
  /** In place of an offset, the group has -2, with which KafkaJS's `resetOffsets` asks for the start of the log. */
  readonly asksForEarliest?: boolean;
}

export interface OffsetFetchOptions extends WaitOptions {
  /** Has the broker answer `UNSTABLE_OFFSET_COMMIT` while a transaction's offsets are pending (KIP-447). */
  readonly requireStable: boolean;
}

/** One try, for these partitions or (with `null`) all of the group's. A partition may have an error, or be left out. */
export async function askCommittedOffsets(
  coordinator: Coordinator,
  partitions: readonly TopicPartition[] | null,
  options: OffsetFetchOptions,
): Promise<FetchedOffset[]> {
  const { answers, topics } = await ask(coordinator, partitions, options);
  const answered = new Set(answers.map(partitionName));
  const leftOut =
    partitions?.filter((partition) => topics.has(partition.topic) && !answered.has(partitionName(partition))) ?? [];
  if (leftOut.length === 0) return answers;
  // Azure Event Hubs names a topic without those of its partitions that have no offset. The list of all that the group
  // has must agree.
  const all = new Map((await ask(coordinator, null, options)).answers.map((answer) => [partitionName(answer), answer]));
  const orNone = ({ topic, partition }: TopicPartition): FetchedOffset =>
    all.get(partitionName({ topic, partition })) ?? { topic, partition, ...NO_OFFSET };
  return [...answers, ...leftOut.map(orNone)];
}

async function ask(
  coordinator: Coordinator,
  partitions: readonly TopicPartition[] | null,
  { requireStable, signal }: OffsetFetchOptions,
): Promise<{ answers: FetchedOffset[]; topics: Set<string> }> {
  const { groupId } = coordinator;
  const topics = partitions && wantedTopics(partitions);
  const request = { groupId, topics, groups: [{ groupId, topics }], requireStable };
  const response = await coordinator.send(OffsetFetch, request, { signal, maxVersion: LAST_VERSION_WITH_NAMES });
  const group = response.groups[0] ?? response;
  coordinator.check(group.errorCode, `read the offsets of group '${groupId}'`);
  const answers = offsetsIn(group.topics);
  for (const { errorCode } of answers) coordinator.noteError(errorCode);
  return { answers, topics: new Set(group.topics.map(({ name }) => name)) };
}

/** As an OffsetFetch request lists them. */
export function wantedTopics(partitions: readonly TopicPartition[]): { name: string; partitionIndexes: number[] }[] {
  return byTopic(partitions, (name, ofTopic) => ({
    name,
    partitionIndexes: ofTopic.map(({ partition }) => partition),
  }));
}

/** What an OffsetFetch response says of each partition. */
export function offsetsIn(topics: ResponseOf<typeof OffsetFetch>['topics']): FetchedOffset[] {
  return fromTopics(topics).map(({ committedOffset, committedLeaderEpoch, metadata, ...answer }) => ({
    ...answer,
    offset: committedOffset < 0n ? null : committedOffset,
    asksForEarliest: committedOffset === BigInt(EARLIEST),
    leaderEpoch: committedLeaderEpoch < 0 ? null : committedLeaderEpoch,
    metadata: metadata ?? '',
  }));
}

/** The offsets of `wanted`, in that order. An error for one, or no answer for it, is never taken for "none". */
export function pickOffsets(
  answers: readonly FetchedOffset[],
  wanted: readonly TopicPartition[],
  action: string,
): { offsets: CommittedOffset[]; errors: BrokerError[] } {
  const byName = new Map(answers.map((answer) => [partitionName(answer), answer]));
  const offsets: CommittedOffset[] = [];
  const errors: BrokerError[] = [];
  for (const name of wanted.map(partitionName)) {
    const answer = byName.get(name);
    if (answer?.errorCode === ErrorCode.NONE) {
      const { topic, partition, offset, leaderEpoch, metadata } = answer;
      offsets.push({ topic, partition, offset, leaderEpoch, metadata });
    } else {
      errors.push(new BrokerError(answer?.errorCode ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, `${action} for ${name}`));
    }
  }
  return { offsets, errors };
}

/** The committed offsets, in the order of `partitions`, with retries. */
export function fetchCommittedOffsets(
  coordinator: Coordinator,
  partitions: readonly TopicPartition[] | null,
  options: OffsetFetchOptions,
): Promise<CommittedOffset[]> {
  const action = `read the offsets of group '${coordinator.groupId}'`;
  return coordinator.cluster.retry(action, { signal: options.signal }, async (signal) => {
    const answers = await askCommittedOffsets(coordinator, partitions, { ...options, signal });
    const { offsets, errors } = pickOffsets(answers, partitions ?? answers, action);
    throwWorst(errors);
    return offsets;
  });
}
