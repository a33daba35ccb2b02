/** Looks at logs without following them: their ends, and stretches that are known to be there. */
import { now } from '../base/clock.js';
import { KafkaError } from '../base/errors.js';
import { partitionName, topicPartition, type TopicPartition } from '../base/partitions.js';
import { sleep } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { askLeaders } from '../cluster/leaders.js';
import { EARLIEST, ISOLATION_LEVELS, LATEST, listOffsets, type IsolationLevel } from '../cluster/list-offsets.js';
import type { TopicMetadata } from '../cluster/metadata.js';
import { Fetch } from '../protocol/apis/fetch.js';
import { scanBatches } from '../records/batch-header.js';
import { BatchReader } from '../records/batch-reader.js';
import { DEFAULT_MAX_INFLATED_BATCH_BYTES, loadCodec } from '../records/compression/codecs.js';
import type { FetchedRecord } from '../records/record.js';
import { restartError } from './errors.js';

const LAST_FETCH_WITH_NAMES = 12;
const FETCH_BYTES = 1024 * 1024;
const RECORDS_AT_ONCE = 2_000;
/** Markers take milliseconds. A transaction that is open for longer than this is waited for with a warning. */
const MARKER_WAIT_MS = 5_000;

/** `stable` is where the first open transaction begins, or else the end. */
export type Bound = 'start' | 'stable' | 'end';

/** The offset of each partition that was asked about. */
export type OffsetOf = (partition: TopicPartition) => bigint;

export function partitionsIn(topics: readonly TopicMetadata[]): TopicPartition[] {
  return topics.flatMap(({ partitions }) => partitions.map(topicPartition));
}

export async function bounds(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  bound: Bound,
  signal: AbortSignal,
): Promise<OffsetOf> {
  const timestamp = bound === 'start' ? EARLIEST : LATEST;
  const queries = partitions.map(({ topic, partition }) => ({ topic, partition, timestamp }));
  const isolationLevel = bound === 'stable' ? 'read_committed' : 'read_uncommitted';
  const listed = await listOffsets(cluster, queries, { isolationLevel, signal });
  const offsets = new Map(listed.map((answer) => [partitionName(answer), answer.offset]));
  return (partition) => offsets.get(partitionName(partition)) ?? 0n;
}

/** The target's ends, once every transaction that is open now has got its marker. */
export async function settledEnds(
  target: Cluster,
  partitions: readonly TopicPartition[],
  signal: AbortSignal,
): Promise<OffsetOf> {
  const endOf = await bounds(target, partitions, 'end', signal);
  const deadline = now() + MARKER_WAIT_MS;
  for (let waitMs = 2; ; waitMs *= 2) {
    const stableOf = await bounds(target, partitions, 'stable', signal);
    const open = partitions.find((partition) => stableOf(partition) < endOf(partition));
    if (!open) return stableOf;
    if (now() > deadline)
      throw restartError(
        `The mirror waits for a transaction that is open in the target's ${partitionName(open)}, from offset ${stableOf(open)}.`,
      );
    await sleep(Math.min(waitMs, 200), signal);
  }
}

export interface LogRange extends TopicPartition {
  readonly from: bigint;
  readonly to: bigint;
  /** Default: `'read_committed'`. */
  readonly isolationLevel?: IsolationLevel;
  /** How much to ask for at a time. A larger batch still comes whole. */
  readonly fetchBytes?: number;
}

/** The records of a range that the log has reached. */
export async function* readLog(
  cluster: Cluster,
  range: LogRange,
  signal: AbortSignal,
): AsyncGenerator<FetchedRecord, undefined> {
  for (let offset = range.from; offset < range.to;) {
    const reader = await fetchAt(cluster, range, offset, signal);
    while (!reader.done) {
      for (const record of reader.read(RECORDS_AT_ONCE)) {
        if (record.offset >= range.to) return;
        yield record;
      }
    }
    offset = reader.position;
  }
}

function fetchAt(cluster: Cluster, range: LogRange, offset: bigint, signal: AbortSignal): Promise<BatchReader> {
  const { topic, partition, isolationLevel = 'read_committed', fetchBytes = FETCH_BYTES } = range;
  const request = {
    maxWaitMs: 0,
    minBytes: 0,
    maxBytes: fetchBytes,
    isolationLevel: ISOLATION_LEVELS[isolationLevel],
    sessionId: 0,
    forgottenTopicsData: [],
    rackId: '',
    topics: [{ topic, partitions: [{ partition, fetchOffset: offset, partitionMaxBytes: fetchBytes }] }],
  };
  return cluster.retry(`read ${partitionName(range)}`, { signal }, async (signal) => {
    const [data] = await askLeaders(
      cluster,
      { action: 'read records', partitions: [range], signal },
      async (leader, _, signal) => {
        const { responses } = await cluster.send(leader, Fetch, request, { signal, maxVersion: LAST_FETCH_WITH_NAMES });
        return responses.flatMap(({ partitions }) => partitions.map((answer) => ({ ...answer, topic, partition })));
      },
    );
    const bytes = data?.records ?? Buffer.alloc(0);
    const { nextOffset = offset, unloadedCodecs, damaged } = scanBatches(bytes);
    if (nextOffset <= offset && !damaged)
      throw new KafkaError('OFFSET_NOT_AVAILABLE', `Its leader has nothing at offset ${offset} yet.`, {
        retriable: true,
      });
    await Promise.all(unloadedCodecs.map(loadCodec));
    return new BatchReader(bytes, {
      topic,
      partition,
      offset,
      abortedTransactions: isolationLevel === 'read_committed' ? (data?.abortedTransactions ?? []) : null,
      checkCrcs: true,
      maxInflatedBatchBytes: DEFAULT_MAX_INFLATED_BATCH_BYTES,
    });
  });
}

/** Follows a compacted partition: each call gives what has been added since the last. */
export class LogTail {
  readonly #cluster: Cluster;
  readonly #log: TopicPartition & Pick<LogRange, 'isolationLevel'>;
  #position = 0n;

  constructor(cluster: Cluster, log: TopicPartition & Pick<LogRange, 'isolationLevel'>) {
    this.#cluster = cluster;
    this.#log = log;
  }

  async readTo(to: bigint, visit: (key: string, value: Buffer | null) => void, signal: AbortSignal): Promise<void> {
    if (to <= this.#position) return;
    const start = (await bounds(this.#cluster, [this.#log], 'start', signal))(this.#log);
    const range = { ...this.#log, from: start > this.#position ? start : this.#position, to };
    for await (const { rawKey, rawValue } of readLog(this.#cluster, range, signal)) visit(String(rawKey), rawValue);
    this.#position = to;
  }
}
