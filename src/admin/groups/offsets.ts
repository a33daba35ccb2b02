import { checkValue, text } from '../../base/options.js';
import {
  comparePartitions,
  fromTopics,
  partitionName,
  type PartitionOffset,
  type TopicPartition,
} from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import {
  fetchCommittedOffsets,
  offsetsIn,
  pickOffsets,
  wantedTopics,
  type CommittedOffset,
} from '../../cluster/committed-offsets.js';
import { Coordinator } from '../../cluster/coordinator.js';
import type { ResponseOf } from '../../protocol/api.js';
import { OffsetFetch } from '../../protocol/apis/offset-fetch.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { checkPartitions } from '../arguments.js';
import {
  askCoordinators,
  checkGroupIds,
  ifUnsupported,
  toResults,
  type Answer,
  type GroupResult,
} from './coordinators.js';

/** Those that take many groups, and topics by name. */
const BATCH_VERSIONS = { minVersion: 8, maxVersion: 9 };

/** What one group has committed. */
export interface GroupOffsets {
  readonly groupId: string;
  readonly offsets: readonly CommittedOffset[];
}

interface FetchedGroup extends Pick<ResponseOf<typeof OffsetFetch>, 'errorCode' | 'topics'> {
  readonly groupId: string;
}

/** Options of `admin.listConsumerGroupOffsets()`. */
export interface ListConsumerGroupOffsetsOptions extends WaitOptions {
  /** Default: all for which the group has committed. */
  readonly partitions?: readonly TopicPartition[];
}

export async function listConsumerGroupOffsets(
  cluster: Cluster,
  groupId: string,
  { partitions, signal }: ListConsumerGroupOffsetsOptions,
): Promise<CommittedOffset[]> {
  checkValue('The group id', groupId, text);
  if (partitions) checkPartitions('listConsumerGroupOffsets', partitions);
  const coordinator = new Coordinator(cluster, groupId);
  const offsets = await fetchCommittedOffsets(coordinator, partitions ?? null, { requireStable: false, signal });
  return partitions ? offsets : offsets.sort(comparePartitions);
}

/** Keeps the negative offsets that some clients commit as marks. A partition without a commit has -1. */
export function listStoredOffsets(
  cluster: Cluster,
  groupId: string,
  partitions: readonly TopicPartition[] | null,
  limits: WaitOptions,
): Promise<(PartitionOffset & { readonly metadata: string | null })[]> {
  const coordinator = new Coordinator(cluster, groupId);
  const action = `read the offsets of group '${groupId}'`;
  const topics = partitions && wantedTopics(partitions);
  return cluster.retry(action, limits, async (signal) => {
    const request = { groupId, topics, groups: [{ groupId, topics }] };
    const response = await coordinator.send(OffsetFetch, request, { signal, maxVersion: BATCH_VERSIONS.maxVersion });
    const group = response.groups[0] ?? response;
    coordinator.check(group.errorCode, action);
    return fromTopics(group.topics).map(({ topic, partition, errorCode, committedOffset: offset, metadata }) => {
      coordinator.check(errorCode, `${action} for ${partitionName({ topic, partition })}`);
      return { topic, partition, offset, metadata };
    });
  });
}

export async function listOffsetsOfGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  { partitions, signal }: ListConsumerGroupOffsetsOptions,
): Promise<GroupResult<GroupOffsets>[]> {
  checkGroupIds('listConsumerGroupOffsets', groupIds);
  if (partitions) checkPartitions('listConsumerGroupOffsets', partitions);
  const topics = partitions ? wantedTopics(partitions) : null;
  const question = { verb: 'read the offsets of', groupIds, signal };
  const answers = await askCoordinators(cluster, question, async (coordinator, hosted, signal) => {
    const request = { topics, groups: hosted.map((groupId) => ({ groupId, topics })), requireStable: false };
    const askForOne = async (groupId: string): Promise<FetchedGroup> => ({
      ...(await cluster.send(coordinator, OffsetFetch, { ...request, groupId }, { signal, maxVersion: 7 })),
      groupId,
    });
    const batch = await cluster
      .send(coordinator, OffsetFetch, request, { signal, ...BATCH_VERSIONS })
      .catch(ifUnsupported);
    const groups = batch?.groups ?? (await Promise.all(hosted.map(askForOne)));
    return groups.map((group) => [group.groupId, offsetsOf(group, partitions)] as const);
  });
  return toResults(answers);
}

/** An error for one partition, or no answer for it, fails the group: it is never taken for "nothing committed". */
function offsetsOf(
  { groupId, errorCode, topics }: FetchedGroup,
  wanted: readonly TopicPartition[] | undefined,
): Answer<GroupOffsets> {
  const action = `read the offsets of group '${groupId}'`;
  if (errorCode !== ErrorCode.NONE) return new BrokerError(errorCode, action);
  const answers = offsetsIn(topics);
  const { offsets, errors } = pickOffsets(answers, wanted ?? answers.sort(comparePartitions), action);
  return errors[0] ?? { groupId, offsets };
}
