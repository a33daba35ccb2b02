/** The producer's `partitioner` option: other clients' ways to place a key, or the user's own. */
import { crc32 } from 'node:zlib';
import { InvalidOptionError } from '../../base/errors.js';
import { oneOf, type Rule } from '../../base/options.js';
import { isPromiseLike } from '../../base/wait.js';
import type { HeadersToWrite } from '../../records/header-codec.js';
import { RecordHeaders } from '../../records/headers.js';
import type { Field } from '../../records/varint.js';
import { fnv1a, kafkaJsLegacyMurmur2 } from './key-hashes.js';
import { partitionForKey } from './partitioner.js';

/** librdkafka's names, with its meaning, and `'kafkajs-legacy'` for KafkaJS's `LegacyPartitioner`. */
export type PartitionerName =
  | 'consistent'
  | 'consistent_random'
  | 'fnv1a'
  | 'fnv1a_random'
  | 'kafkajs-legacy'
  | 'murmur2'
  | 'murmur2_random'
  | 'random';

/** A record after its serdes. Its buffers may only be read, and only during the call. */
export interface PartitionerRecord {
  readonly topic: string;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: RecordHeaders;
}

/** Returns a partition, from 0 to `partitionCount - 1`. Where the key is null or empty, null lets the producer choose. */
export type Partitioner = (record: PartitionerRecord, partitionCount: number) => number | null;

interface Serialized {
  readonly topic: string;
  readonly key: Field;
  readonly value: Field;
  readonly headers: HeadersToWrite | RecordHeaders | undefined;
}

/** Null leaves the choice to the sticky partitioner. */
type ByKey = (key: Field, count: number) => number | null;

export const DEFAULT_PARTITIONER = 'murmur2_random';

const byCrc32: ByKey = (key, count) => crc32(key ?? '') % count;
/** The absolute value, as in Sarama, and not the lower 31 bits. */
const byFnv1a: ByKey = (key, count) => Math.abs(fnv1a(bytesOf(key ?? ''))) % count;

const NAMED: Readonly<Record<PartitionerName, ByKey>> = {
  consistent: byCrc32,
  // The only one that takes an empty key for none.
  consistent_random: (key, count) => (key?.length ? byCrc32(key, count) : null),
  fnv1a: byFnv1a,
  fnv1a_random: (key, count) => (key === null ? null : byFnv1a(key, count)),
  'kafkajs-legacy': (key, count) => (key === null ? null : (kafkaJsLegacyMurmur2(bytesOf(key)) & 0x7fffffff) % count),
  murmur2: (key, count) => partitionForKey(key ?? '', count),
  murmur2_random: (key, count) => (key === null ? null : partitionForKey(key, count)),
  random: (key, count) => (key === null ? null : Math.floor(Math.random() * count)),
};

const nameRule = oneOf(...Object.keys(NAMED));

export const partitionerRule: Rule = {
  ...nameRule,
  expected: `a function or ${nameRule.expected}`,
  accepts: (value) => typeof value === 'function' || nameRule.accepts(value),
};

/** Null where any partition will do. Throws if a function of the user's throws, or answers with no partition. */
export function choosePartition(
  partitioner: PartitionerName | Partitioner,
  record: Serialized,
  count: number,
): number | null {
  if (typeof partitioner === 'string') return NAMED[partitioner](record.key, count);
  const answer = ask(partitioner, record, count);
  if (answer === null && !record.key?.length) return null;
  if (typeof answer === 'number' && Number.isInteger(answer) && answer >= 0 && answer < count) return Math.abs(answer);
  if (isPromiseLike(answer)) void Promise.allSettled([answer]);
  throw new InvalidOptionError(
    `The partitioner returned ${describe(answer)} for a record of topic '${record.topic}', which has ${count} ` +
      `partitions. It must return a whole number from 0 to ${count - 1}.`,
  );
}

function ask(partitioner: Partitioner, { topic, key, value, headers }: Serialized, count: number): unknown {
  const record = {
    topic,
    key: key === null ? null : bytesOf(key),
    value: value === null ? null : bytesOf(value),
    headers: headers instanceof Uint8Array ? new RecordHeaders(headers) : RecordHeaders.from(headers),
  };
  try {
    return partitioner(record, count);
  } catch (cause) {
    // Streams wraps the user's partitioner in one of its own. Others' messages may quote the record.
    if (cause instanceof InvalidOptionError) throw cause;
    throw new InvalidOptionError(`The partitioner threw this error's cause for a record of topic '${topic}'.`, {
      cause,
    });
  }
}

/** Text is not shown: it may be the record's. */
function describe(answer: unknown): string {
  if (typeof answer === 'number' || answer === undefined) return String(answer);
  if (answer === null) return 'null, which only a record without a key may get,';
  return isPromiseLike(answer) ? 'a promise' : `a value of type ${typeof answer}`;
}

function bytesOf(field: string | Uint8Array): Buffer {
  return typeof field === 'string' ? Buffer.from(field) : Buffer.from(field.buffer, field.byteOffset, field.length);
}
