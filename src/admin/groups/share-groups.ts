/** The start offsets of share groups (KIP-932), and their deletion. */
import { KafkaError } from '../../base/errors.js';
import { checkDistinct, checkValue, offsetRule, text } from '../../base/options.js';
import {
  byTopic,
  comparePartitions,
  partitionName,
  type PartitionOffset,
  type TopicPartition,
} from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { Coordinator } from '../../cluster/coordinator.js';
import type { ResponseOf } from '../../protocol/api.js';
import { AlterShareGroupOffsets } from '../../protocol/apis/share/alter-share-group-offsets.js';
import { DeleteShareGroupOffsets } from '../../protocol/apis/share/delete-share-group-offsets.js';
import { DescribeShareGroupOffsets } from '../../protocol/apis/share/describe-share-group-offsets.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { checkEach, checkPartitions } from '../arguments.js';
import { needingShareGroups } from '../versions.js';
import { changeOffsets, deletionFailures, throwFailures } from './changes.js';
import { askCoordinators, checkGroupIds, toResults, type Answer, type GroupResult } from './coordinators.js';
import { describeShareGroups } from './descriptions.js';

/** Where a share group is in one partition. What the broker does not know is null. */
export interface ShareGroupOffset extends TopicPartition {
  /** Every record before it is finished, and some after it may be. Null until the first delivery has ended. */
  readonly startOffset: bigint | null;
  readonly leaderEpoch: number | null;
  /** The offsets that are not finished, by the broker's count. It needs Kafka 4.2. */
  readonly lag: bigint | null;
  /** Why this partition could not be read. */
  readonly error: KafkaError | null;
}

/** Where one share group is. */
export interface ShareGroupOffsets {
  readonly groupId: string;
  readonly offsets: readonly ShareGroupOffset[];
}

/** Options of `admin.listShareGroupOffsets()`. */
export interface ListShareGroupOffsetsOptions extends WaitOptions {
  /** Default: all that the group has been assigned, or given an offset for. */
  readonly partitions?: readonly TopicPartition[];
}

type DescribedGroup = ResponseOf<typeof DescribeShareGroupOffsets>['groups'][number];

/** A coordinator passes these on beside a partition, from the broker that stores the partition's state. */
const STATE_IS_MOVING = new Set<number>([
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.NOT_COORDINATOR,
]);

export async function listOffsetsOfShareGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  { partitions, signal }: ListShareGroupOffsetsOptions,
): Promise<GroupResult<ShareGroupOffsets>[]> {
  checkGroupIds('listShareGroupOffsets', groupIds);
  if (partitions) checkPartitions('listShareGroupOffsets', partitions);
  const topics = partitions
    ? byTopic(partitions, (topicName, some) => ({ topicName, partitions: some.map(({ partition }) => partition) }))
    : null;
  const question = { verb: 'read the offsets of', groupIds, signal };
  const answers = await askCoordinators(cluster, question, async (coordinator, hosted, signal) => {
    const request = { groups: hosted.map((groupId) => ({ groupId, topics })) };
    const { groups } = await cluster
      .send(coordinator, DescribeShareGroupOffsets, request, { signal })
      .catch(needingShareGroups);
    return groups.map((group) => [group.groupId, offsetsOf(group)] as const);
  });
  return toResults(answers);
}

export async function listShareGroupOffsets(
  cluster: Cluster,
  groupId: string,
  options: ListShareGroupOffsetsOptions,
): Promise<ShareGroupOffset[]> {
  checkValue('The group id', groupId, text);
  return (await listOffsetsOfShareGroups(cluster, [groupId], options)).flatMap((result) => {
    if (result.error) throw result.error;
    return result.offsets;
  });
}

function offsetsOf({ groupId, errorCode, errorMessage, topics }: DescribedGroup): Answer<ShareGroupOffsets> {
  const action = `read the offsets of share group '${groupId}'`;
  const all = topics.flatMap(({ topicName: topic, partitions }) =>
    partitions.map((entry) => ({ ...entry, topic, partition: entry.partitionIndex })),
  );
  const whole = all.find((entry) => STATE_IS_MOVING.has(entry.errorCode)) ?? { errorCode, errorMessage };
  if (whole.errorCode !== ErrorCode.NONE) return new BrokerError(whole.errorCode, action, whole.errorMessage);
  const offsets = all.sort(comparePartitions).map(({ topic, partition, startOffset, leaderEpoch, lag, ...failure }) => {
    const place = { topic, partition, startOffset: null, leaderEpoch: null, lag: null, error: null };
    if (failure.errorCode !== ErrorCode.NONE) {
      const error = new BrokerError(failure.errorCode, `${action} for ${partitionName(place)}`, failure.errorMessage);
      return { ...place, error };
    }
    if (startOffset < 0n) return place;
    return { ...place, startOffset, leaderEpoch: leaderEpoch < 0 ? null : leaderEpoch, lag: lag < 0n ? null : lag };
  });
  return { groupId, offsets };
}

export async function alterShareGroupOffsets(
  cluster: Cluster,
  groupId: string,
  partitions: readonly PartitionOffset[],
  { signal }: WaitOptions,
): Promise<void> {
  checkValue('The group id', groupId, text);
  checkPartitions('alterShareGroupOffsets', partitions, { offset: offsetRule });
  const coordinator = new Coordinator(cluster, groupId);
  await changeOffsets(coordinator, { verb: 'set', partitions, signal }, async (open, signal) => {
    const topics = byTopic(open, (topicName, some) => ({
      topicName,
      partitions: some.map(({ partition, offset }) => ({ partitionIndex: partition, startOffset: offset })),
    }));
    const { errorCode, errorMessage, responses } = await coordinator
      .send(AlterShareGroupOffsets, { groupId, topics }, { signal })
      .catch(needingShareGroups);
    coordinator.check(errorCode, `set offsets of share group '${groupId}'`, errorMessage);
    return responses.map(({ topicName: name, partitions }) => ({ name, partitions }));
  });
}

export async function deleteShareGroupOffsets(
  cluster: Cluster,
  groupId: string,
  topicNames: readonly string[],
  limits: WaitOptions,
): Promise<void> {
  checkValue('The group id', groupId, text);
  checkEach('deleteShareGroupOffsets', 'topic', topicNames);
  checkDistinct('deleteShareGroupOffsets', topicNames);
  const coordinator = new Coordinator(cluster, groupId);
  const action = `delete the offsets of share group '${groupId}'`;
  const request = { groupId, topics: topicNames.map((topicName) => ({ topicName })) };
  const { responses } = await cluster.retry(action, limits, async (signal) => {
    const response = await coordinator.send(DeleteShareGroupOffsets, request, { signal }).catch(needingShareGroups);
    coordinator.check(response.errorCode, action, response.errorMessage);
    return response;
  });
  throwFailures(
    responses
      .filter(({ errorCode }) => errorCode !== ErrorCode.NONE)
      .map(({ topicName: topic, errorCode, errorMessage }) => {
        const error = new BrokerError(errorCode, `${action} for topic '${topic}'`, errorMessage);
        // Here that code says that there is nothing to delete, which a retry would not change.
        const isFinal = errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
        return { groupId, topic, error: isFinal ? new KafkaError(error.code, error.message) : error };
      }),
  );
}

/** The request deletes a group of any type, so each is first seen to be a share group. */
export async function deleteShareGroups(cluster: Cluster, ids: readonly string[], limits: WaitOptions): Promise<void> {
  checkGroupIds('deleteShareGroups', ids);
  const described = await describeShareGroups(cluster, [...new Set(ids)], limits);
  const found = described.flatMap(({ groupId, error }) => (error ? [] : groupId));
  const others = described.flatMap(({ groupId, error }) => (error ? { groupId, error } : []));
  throwFailures([...others, ...(await deletionFailures(cluster, found, limits))]);
}
