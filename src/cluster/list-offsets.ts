import { fromTopics, toTopics, type TopicPartition } from '../base/partitions.js';
import type { Limits } from '../base/wait.js';
import { ListOffsets } from '../protocol/apis/list-offsets.js';
import type { Cluster } from './cluster.js';
import { askLeaders, type PartitionAnswer } from './leaders.js';

/** Whether the records of open and aborted transactions are read. */
export type IsolationLevel = 'read_committed' | 'read_uncommitted';

export const ISOLATION_LEVELS: Record<IsolationLevel, number> = { read_uncommitted: 0, read_committed: 1 };

/** Timestamps that stand for the two ends of a log. */
export const EARLIEST = -2;
export const LATEST = -1;

export const CONSUMER_REPLICA_ID = -1;

/** A point in time in one partition, in milliseconds since 1970. */
export interface PartitionTimestamp extends TopicPartition {
  readonly timestamp: number;
}

export interface ListedOffset extends PartitionAnswer {
  /** -1 when no record is as late as the timestamp. */
  readonly offset: bigint;
  readonly timestamp: number;
  readonly leaderEpoch: number;
}

interface LookupOptions extends Limits {
  readonly isolationLevel: IsolationLevel;
}

/** The first offset at or after each timestamp, with retries. Each partition may appear once. */
export function listOffsets(
  cluster: Cluster,
  partitions: readonly PartitionTimestamp[],
  { isolationLevel, ...limits }: LookupOptions,
): Promise<ListedOffset[]> {
  return askLeaders(cluster, { action: 'look up offsets', partitions, ...limits }, (leader, led, signal) =>
    listOffsetsAt(cluster, leader, led, { isolationLevel, signal }),
  );
}

/** One try, at one broker. */
export async function listOffsetsAt(
  cluster: Cluster,
  leader: number,
  partitions: readonly PartitionTimestamp[],
  { isolationLevel, signal }: LookupOptions,
): Promise<ListedOffset[]> {
  const request = {
    replicaId: CONSUMER_REPLICA_ID,
    isolationLevel: ISOLATION_LEVELS[isolationLevel],
    timeoutMs: cluster.settings.requestTimeoutMs,
    topics: toTopics(partitions, (query) => ({
      partitionIndex: query.partition,
      currentLeaderEpoch: cluster.metadata.partition(query)?.leaderEpoch,
      timestamp: BigInt(query.timestamp),
    })),
  };
  const { topics } = await cluster.send(leader, ListOffsets, request, { signal });
  return fromTopics(topics).map((answer) => ({ ...answer, timestamp: Number(answer.timestamp) }));
}
