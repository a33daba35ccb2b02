/**
 * Says, on the last record that a commit writes to a changelog partition, whose state that is and which input it holds.
 * It is stored data: docs/internals/formats.md describes it.
 */
import type { Admin } from '../../admin/admin.js';
import { ifReadable } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import type { KafkaCore } from '../../client/core.js';
import type { ConsumerRecord } from '../../records/record.js';
import { offsetsAt, readStretches, stretchReader } from '../topics/log-offsets.js';

export const SOURCE_HEADER = 'drover.store.source';
/** How many offsets of a log's end are searched, in turn. The first is enough for a commit's last record and its marker. */
const SPANS = [4n, 256n, 16_384n];
/** Any one partition shows a rewind, and the header is written ten times a second. */
export const MAX_INPUTS = 32;

export interface InputReached {
  /** The topic's id, or without one its name. */
  readonly topic: string;
  readonly partition: number;
  readonly offset: bigint;
}

export interface StateSource {
  readonly applicationId: string;
  readonly inputs: readonly InputReached[];
}

export function encodeSource({ applicationId, inputs }: StateSource): string {
  const byTopic = new Map<string, string[]>();
  for (const { topic, partition, offset } of inputs.slice(0, MAX_INPUTS))
    byTopic.set(topic, [...(byTopic.get(topic) ?? []), `${partition}:${offset}`]);
  return JSON.stringify({ applicationId, inputs: Object.fromEntries(byTopic) });
}

function decodeSource(header: string): StateSource | undefined {
  const value = ifReadable(() => JSON.parse(header) as unknown);
  if (!isObject(value) || typeof value.applicationId !== 'string' || !isObject(value.inputs)) return undefined;
  const inputs = Object.entries(value.inputs).flatMap(([topic, entries]) =>
    [entries].flat().flatMap((entry) => {
      const [, partition, offset] = /^(\d+):(\d+)$/.exec(String(entry)) ?? [];
      return offset === undefined ? [] : { topic, partition: Number(partition), offset: BigInt(offset) };
    }),
  );
  return { applicationId: value.applicationId, inputs };
}

export interface Tail extends TopicPartition {
  /** Undefined if no record near the end has the header. */
  source: StateSource | undefined;
}

/** For each of the partitions that is not empty, what its last committed header says. `onRecord` sees all that is read. */
export async function readSources(
  kafka: KafkaCore,
  admin: Admin,
  partitions: readonly TopicPartition[],
  signal: AbortSignal,
  onRecord?: (record: ConsumerRecord) => void,
): Promise<Tail[]> {
  if (partitions.length === 0) return [];
  const list = (timestamp: 'earliest' | 'latest') =>
    offsetsAt(admin, partitions, timestamp, { isolationLevel: 'read_committed', signal });
  const [starts, ends] = await Promise.all([list('earliest'), list('latest')]);
  const tails = ends
    .map(({ topic, partition, offset: end }, index) => {
      const tail: Tail = { topic, partition, source: undefined };
      return Object.assign(tail, { start: starts[index]?.offset ?? 0n, from: end, end });
    })
    .filter(({ start, end }) => start < end);
  const byName = new Map(tails.map((tail) => [partitionName(tail), tail]));
  const take = (record: ConsumerRecord): void => {
    const [header, tail] = [record.headers.get(SOURCE_HEADER), byName.get(partitionName(record))];
    onRecord?.(record);
    if (header && tail) tail.source = decodeSource(header.toString());
  };
  for (const span of SPANS) {
    const open = tails.filter(({ source, start, from }) => !source && from > start);
    if (open.length === 0) break;
    for (const tail of open) tail.from = tail.end - span > tail.start ? tail.end - span : tail.start;
    const consumer = stretchReader(kafka, { isolationLevel: 'read_committed' });
    await readStretches(consumer, open, take, signal).finally(() => consumer.close());
  }
  return tails;
}
