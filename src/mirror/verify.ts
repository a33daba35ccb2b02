import { isDeepStrictEqual } from 'node:util';
import { describeTopicConfigs } from '../admin/configs/descriptions.js';
import { partitionName, type TopicPartition } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import { ErrorCode } from '../protocol/error-codes.js';
import type { FetchedRecord } from '../records/record.js';
import { requireTopics } from './ends.js';
import { TASK_COUNT, type Clusters, type Flow } from './flow.js';
import { bounds, partitionsIn, readLog, settledEnds } from './logs.js';
import type { OffsetMap } from './map/offset-map.js';
import { sourceEnd, targetEnd, type Run } from './map/runs.js';
import { Store } from './state/store.js';
import { missingOf } from './target-topics.js';

const PROGRESS_EVERY = 1_000;

/** The first place where a copy is not like its source. The topic is the source's. */
export interface MirrorDifference extends TopicPartition {
  /** `missing`: only the source has the record. `extra`: only the target. Otherwise, the field that differs. */
  readonly kind: 'missing' | 'extra' | 'key' | 'value' | 'headers' | 'timestamp';
  readonly sourceOffset: bigint | null;
  readonly targetOffset: bigint | null;
  readonly message: string;
}

/** What comparing the two sides found. */
export interface Verification {
  /** How many were found the same, as were `records`. */
  readonly partitions: number;
  readonly records: number;
  /** Copied records that could not be compared, since compaction has removed them from one side. */
  readonly compacted: number;
  readonly difference: MirrorDifference | null;
}

type Counts = { -readonly [Name in 'partitions' | 'records' | 'compacted']: number };

/** One side of a partition, from `start` up to the `end` that it had when the comparison began. */
interface Side extends TopicPartition {
  readonly cluster: Cluster;
  readonly start: bigint;
  readonly end: bigint;
  readonly isCompacted: boolean;
}

export async function verify(
  flow: Flow,
  { source, target }: Clusters,
  onProgress: (records: number) => void,
  signal: AbortSignal,
): Promise<Verification> {
  const counts = { partitions: 0, records: 0, compacted: 0 };
  const topics = await requireTopics(flow, source, signal);
  const store = new Store(target, flow);
  const tasks = Array.from({ length: TASK_COUNT }, (_, task) => task);
  const hasState = (await missingOf(target, [flow.progressTopic], signal)).length === 0;
  for (const topic of topics) {
    const copy = flow.targetTopic(topic.topic);
    await missingOf(target, [copy], signal);
    const originals = await sidesOf(source, topic.topic, signal);
    const copies = await sidesOf(target, copy, signal);
    // After the ends, so that the map has all that lies before them.
    if (hasState) await store.read(tasks, signal, settledEnds);
    for (const original of originals) {
      const progress = store.progressOf(original);
      const map = progress && store.mapOf(original, progress.map, signal);
      const side = copies[original.partition];
      const difference = side
        ? await compare(original, side, map, counts, () => onProgress(counts.records), signal)
        : differenceAt(
            original,
            'missing',
            null,
            null,
            `The target has no partition ${partitionName(flow.targetOf(original))}.`,
          );
      if (difference) return { ...counts, difference };
      counts.partitions++;
    }
  }
  return { ...counts, difference: null };
}

async function sidesOf(cluster: Cluster, topic: string, signal: AbortSignal): Promise<Side[]> {
  const known = cluster.metadata.topic(topic);
  if (!known || known.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) return [];
  const partitions = partitionsIn([known]);
  const [[described], startOf, endOf] = await Promise.all([
    describeTopicConfigs(cluster, [topic], { signal }),
    bounds(cluster, partitions, 'start', signal),
    bounds(cluster, partitions, 'stable', signal),
  ]);
  const isCompacted =
    described?.configs.some(({ name, value }) => name === 'cleanup.policy' && value?.includes('compact')) ?? false;
  return partitions.map((partition) => ({
    ...partition,
    cluster,
    isCompacted,
    start: startOf(partition),
    end: endOf(partition),
  }));
}

/** Without a map, as for another tool's copy, records are paired in their order. */
async function compare(
  source: Side,
  target: Side,
  map: OffsetMap | undefined,
  counts: Counts,
  onProgress: () => void,
  signal: AbortSignal,
): Promise<MirrorDifference | undefined> {
  // The target may keep what the source's retention has deleted.
  const kept = map && source.start > 0n ? ((await map.runFrom(source.start))?.target ?? target.end) : 0n;
  const copies = readLog(
    target.cluster,
    { ...target, from: kept > target.start ? kept : target.start, to: target.end },
    signal,
  );
  let { value: copy } = await copies.next();
  let run: Run | undefined;
  let mapped = map && (await map.runFrom(source.start));

  /** Passes the target's records before `offset`. One that was copied from an offset before `sourceOffset` is compacted there. */
  const passTo = async (offset: bigint, sourceOffset: bigint): Promise<MirrorDifference | undefined> => {
    for (; copy && copy.offset < offset; { value: copy } = await copies.next()) {
      while (mapped && targetEnd(mapped) <= copy.offset) mapped = await map?.runFrom(sourceEnd(mapped));
      const from = mapped && mapped.target <= copy.offset ? mapped.source + copy.offset - mapped.target : undefined;
      if (from !== undefined && from >= source.end) return undefined;
      if (from === undefined || from >= sourceOffset || !source.isCompacted) {
        const message = `The record at offset ${copy.offset} of the target's ${partitionName(target)} is not in the source.`;
        return differenceAt(source, 'extra', null, copy.offset, message);
      }
      counts.compacted++;
    }
    return undefined;
  };

  for await (const original of readLog(source.cluster, { ...source, from: source.start, to: source.end }, signal)) {
    const { offset } = original;
    if (map && (!run || sourceEnd(run) <= offset)) run = await map.runFrom(offset);
    const expected = !map ? copy?.offset : run && run.source <= offset ? run.target + offset - run.source : undefined;
    if (expected !== undefined && copy && copy.offset < expected) {
      const extra = await passTo(expected, offset);
      if (extra) return extra;
    }
    const place = (): string => `The record at offset ${offset} of the source's ${partitionName(source)}`;
    if (!copy || copy.offset !== expected) {
      const mayBeCompacted =
        target.isCompacted && expected !== undefined && expected >= target.start && expected < target.end;
      if (!mayBeCompacted)
        return differenceAt(source, 'missing', offset, expected ?? null, `${place()} is not in the target.`);
      counts.compacted++;
      continue;
    }
    const field = differingField(original, copy);
    if (field)
      return differenceAt(
        source,
        field,
        offset,
        copy.offset,
        `${place()} differs in its ${field} from the target's at offset ${copy.offset}.`,
      );
    if (++counts.records % PROGRESS_EVERY === 0) onProgress();
    ({ value: copy } = await copies.next());
  }
  return passTo(target.end, source.end);
}

function differingField(one: FetchedRecord, other: FetchedRecord): MirrorDifference['kind'] | undefined {
  const isSame = (a: Buffer | null, b: Buffer | null): boolean => (a && b ? a.equals(b) : a === b);
  if (!isSame(one.rawKey, other.rawKey)) return 'key';
  if (!isSame(one.rawValue, other.rawValue)) return 'value';
  if (!isDeepStrictEqual(one.headers.encoded, other.headers.encoded)) return 'headers';
  return one.timestamp === other.timestamp ? undefined : 'timestamp';
}

function differenceAt(
  { topic, partition }: TopicPartition,
  kind: MirrorDifference['kind'],
  sourceOffset: bigint | null,
  targetOffset: bigint | null,
  message: string,
): MirrorDifference {
  return { topic, partition, kind, sourceOffset, targetOffset, message };
}
