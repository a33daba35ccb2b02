import { offsetRule, type Rule } from '../base/options.js';
import { fromTopics, toTopics, type PartitionOffset, type TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { askLeaders } from '../cluster/leaders.js';
import { EARLIEST, LATEST, listOffsets as askForOffsets, type IsolationLevel } from '../cluster/list-offsets.js';
import { DeleteRecords } from '../protocol/apis/admin/delete-records.js';
import { checkPartitions } from './arguments.js';

/** Which offset of a partition to look up. */
export interface OffsetSpec extends TopicPartition {
  /** One end of the log, or milliseconds since 1970 for the first record at or after that time. */
  readonly timestamp: 'earliest' | 'latest' | number;
}

/** Options of `admin.listOffsets()`. */
export interface ListOffsetsOptions extends WaitOptions {
  /** With `'read_committed'`, the log ends where the first open transaction begins. Default: `'read_uncommitted'`. */
  readonly isolationLevel?: IsolationLevel;
}

/** What `admin.listOffsets()` found in one partition. */
export interface ListOffsetsResult extends TopicPartition {
  /** Null when no record is as late as the time asked for. */
  readonly offset: bigint | null;
  /** Of the record found by time. Null for the ends of the log. */
  readonly timestamp: number | null;
  readonly leaderEpoch: number | null;
}

const ENDS = { earliest: EARLIEST, latest: LATEST };

const timestamp: Rule = {
  expected: "'earliest', 'latest' or a whole number of milliseconds since 1970",
  accepts: (value) => value === 'earliest' || value === 'latest' || (Number.isSafeInteger(value) && Number(value) >= 0),
};

export async function listOffsets(
  cluster: Cluster,
  specs: readonly OffsetSpec[],
  { isolationLevel = 'read_uncommitted', signal }: ListOffsetsOptions,
): Promise<ListOffsetsResult[]> {
  checkPartitions('listOffsets', specs, { timestamp });
  const queries = specs.map(({ topic, partition, timestamp }) => ({
    topic,
    partition,
    timestamp: typeof timestamp === 'number' ? timestamp : ENDS[timestamp],
  }));
  const answers = await askForOffsets(cluster, queries, { isolationLevel, signal });
  return answers.map(({ topic, partition, offset, timestamp, leaderEpoch }) => ({
    topic,
    partition,
    offset: offset < 0n ? null : offset,
    timestamp: timestamp < 0 ? null : timestamp,
    leaderEpoch: leaderEpoch < 0 ? null : leaderEpoch,
  }));
}

export async function deleteRecords(
  cluster: Cluster,
  partitions: readonly PartitionOffset[],
  { signal }: WaitOptions,
): Promise<PartitionOffset[]> {
  // To a broker, -1 means "everything". That is too much to delete by a slip in arithmetic, so the rule refuses it.
  checkPartitions('deleteRecords', partitions, { offset: offsetRule });
  const question = { action: 'delete records', partitions, signal };
  const answers = await askLeaders(cluster, question, async (leader, led, signal) => {
    const topics = toTopics(led, ({ partition, offset }) => ({ partitionIndex: partition, offset }));
    const request = { topics, timeoutMs: cluster.settings.requestTimeoutMs };
    return fromTopics((await cluster.send(leader, DeleteRecords, request, { signal })).topics);
  });
  return answers.map(({ topic, partition, lowWatermark }) => ({ topic, partition, offset: lowWatermark }));
}
