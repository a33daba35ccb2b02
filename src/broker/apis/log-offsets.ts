/** Requests about where a partition's log starts and ends. */
import type { ReceivedRequest } from '../../protocol/api.js';
import { DeleteRecords } from '../../protocol/apis/admin/delete-records.js';
import { ListOffsets } from '../../protocol/apis/list-offsets.js';
import { OffsetForLeaderEpoch } from '../../protocol/apis/offset-for-leader-epoch.js';
import type { Partition, TimedOffset } from '../log/partition.js';
import { Refusal } from '../refusal.js';
import { byEntry, type Call } from './handler.js';

const READ_COMMITTED = 1;
const LATEST = -1n;

/** What a negative timestamp asks ListOffsets for, and from which version on. */
const landmarks = new Map<bigint, { since: number; find: (partition: Partition) => Partial<TimedOffset> | undefined }>([
  [LATEST, { since: 1, find: ({ endOffset, leaderEpoch }) => ({ offset: endOffset, leaderEpoch }) }],
  [-2n, { since: 1, find: earliest }],
  [-3n, { since: 7, find: (partition) => partition.newestRecord() }],
  // These three are about tiered storage, of which there is none.
  [-4n, { since: 8, find: earliest }],
  [-5n, { since: 9, find: () => undefined }],
  [-6n, { since: 11, find: () => undefined }],
]);

function earliest({ startOffset, earliestEpoch }: Partition): Partial<TimedOffset> {
  return { offset: startOffset, leaderEpoch: earliestEpoch };
}

type OffsetQuery = ReceivedRequest<typeof ListOffsets>['topics'][number]['partitions'][number];

export const listOffsets = byEntry(ListOffsets, ({ topics, isolationLevel }, call, outcome) => ({
  topics: topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map((query) => {
      const { partitionIndex } = query;
      const find = (): Partial<TimedOffset> | undefined => {
        if (partitions.some((other) => other !== query && other.partitionIndex === partitionIndex))
          throw new Refusal('INVALID_REQUEST');
        return findOffset(name, query, isolationLevel === READ_COMMITTED, call);
      };
      return { partitionIndex, ...outcome(find) };
    }),
  })),
}));

function findOffset(
  name: string,
  query: OffsetQuery,
  isCommittedOnly: boolean,
  call: Call,
): Partial<TimedOffset> | undefined {
  const { partitionIndex, currentLeaderEpoch, timestamp } = query;
  const landmark = landmarks.get(timestamp);
  if (timestamp < 0n && call.version < (landmark?.since ?? Infinity)) throw new Refusal('UNSUPPORTED_VERSION');
  const partition = ledPartition(name, partitionIndex, call, currentLeaderEpoch);
  const found = landmark ? landmark.find(partition) : partition.firstRecordSince(Number(timestamp));
  if (!isCommittedOnly) return found;
  const { lastStableOffset } = partition;
  if (timestamp === LATEST) return { ...found, offset: lastStableOffset };
  return found?.timestamp !== undefined && (found.offset ?? 0n) >= lastStableOffset ? undefined : found;
}

export const offsetForLeaderEpoch = byEntry(OffsetForLeaderEpoch, ({ topics }, call, outcome) => ({
  topics: topics.map(({ topic, partitions }) => ({
    topic,
    partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => ({
      partition,
      ...outcome(() => ledPartition(topic, partition, call, currentLeaderEpoch).endOfEpoch(leaderEpoch)),
    })),
  })),
}));

export const deleteRecords = byEntry(DeleteRecords, ({ topics }, call, outcome) => ({
  topics: topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ partitionIndex, offset }) => {
      const cut = () => ({ lowWatermark: ledPartition(name, partitionIndex, call).deleteBefore(offset) });
      return { partitionIndex, lowWatermark: -1n, ...outcome(cut) };
    }),
  })),
}));

function ledPartition(name: string, index: number, { cluster, nodeId }: Call, currentLeaderEpoch = -1): Partition {
  const partition = cluster.topics.partition({ name }, index);
  partition.checkEpoch(currentLeaderEpoch);
  partition.checkLeader(nodeId);
  return partition;
}
