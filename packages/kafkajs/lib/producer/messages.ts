/** Checks the arguments of a send, and turns its messages into the core's records. */
import { isUint8Array } from 'node:util/types';
import { NO_HEADERS, sizeBound, type ProduceOptions } from '../../../../src/producer/batching/batch.js';
import type { RecordSet } from '../../../../src/producer/batching/record-set.js';
import type { BatchRecord } from '../../../../src/records/batch-writer.js';
import { COMPRESSION_TYPES } from '../../../../src/records/compression/codecs.js';
import type { HeadersToWrite } from '../../../../src/records/header-codec.js';
import type { Field } from '../../../../src/records/varint.js';
import type { ICustomPartitioner, Message, PartitionMetadata, ProducerBatch } from '../../types/index.js';
import { milliseconds } from '../client/settings.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';

export type Partitioner = ReturnType<ICustomPartitioner>;

/** One `send` or `sendBatch`. */
export interface Call {
  readonly options: ProduceOptions;
  /** By topic. */
  readonly messages: ReadonlyMap<string, readonly Message[]>;
}

/** What a program in JavaScript may give in place of a `T`. */
type Loose<T> = { readonly [Name in keyof T]?: unknown };

export function checkedCall(batch: ProducerBatch, isIdempotent: boolean): Call {
  const { topicMessages = [], timeout, compression } = batch;
  const messages = new Map<string, readonly Message[]>();
  for (const { topic, messages: given } of topicMessages as Loose<{ topic: string; messages: Message[] }>[]) {
    if (typeof topic !== 'string' || topic === '') throw invalid(`Invalid topic '${String(topic)}'. Give its name.`);
    if (!Array.isArray(given))
      throw invalid(`Invalid messages for topic '${topic}': they must be an array, not ${kindOf(given)}.`);
    const list = given as readonly (Message | undefined)[];
    const at = list.findIndex((message) => message?.value === undefined);
    if (at >= 0) throw invalid(`Message ${at} for topic '${topic}' has no value. For a tombstone, give value: null.`);
    messages.set(topic, messages.get(topic)?.concat(given) ?? given);
  }
  const acks = Number((batch as Loose<ProducerBatch>).acks ?? -1);
  if (isIdempotent && acks !== -1)
    throw invalid(`An idempotent producer or a transaction needs acks: -1, not ${String(batch.acks)}.`);
  if (acks !== -1 && acks !== 0 && acks !== 1) throw invalid(`acks must be -1, 0 or 1, not ${String(batch.acks)}.`);
  const compressionType = COMPRESSION_TYPES[compression ?? 0];
  if (!compressionType) throw invalid(`compression must be one of CompressionTypes, not ${String(compression)}.`);
  return { messages, options: { acks, compressionType, timeoutMs: milliseconds('timeout', timeout, 30_000) } };
}

/** In the order of their partitions, which may not all exist. */
export function recordSetsOf(
  topic: string,
  messages: readonly Message[],
  partitionMetadata: PartitionMetadata[],
  partitioner: Partitioner,
): RecordSet[] {
  const sets = new Map<number, RecordSet & { records: BatchRecord[]; size: number }>();
  const time = Date.now();
  for (const message of messages) {
    const chosen: unknown = partitioner({ topic, partitionMetadata, message });
    const partition = typeof chosen === 'number' ? chosen : Number.parseInt(String(chosen), 10);
    let set = sets.get(partition);
    if (!set) {
      if (!Number.isInteger(partition) || partition < 0)
        throw invalid(`A message for topic '${topic}' was given the partition ${String(chosen)}.`);
      sets.set(partition, (set = { topic, partition, records: [], size: 0 }));
    }
    const record = new MessageRecord(topic, message, time);
    set.records.push(record);
    set.size += sizeBound(record);
  }
  return [...sets.values()].sort((a, b) => a.partition - b.partition);
}

/** A class, for the reason that the core's `Draft` is one. */
class MessageRecord implements BatchRecord {
  declare readonly key: Field;
  declare readonly value: Field;
  declare readonly headers: HeadersToWrite;
  declare readonly timestamp: number;

  constructor(topic: string, { key, value, headers, timestamp }: Loose<Message>, time: number) {
    this.key = fieldOf(topic, 'key', key);
    this.value = fieldOf(topic, 'value', value);
    this.headers = headers ? headersOf(topic, headers) : NO_HEADERS;
    this.timestamp = timestamp ? timestampOf(topic, timestamp) : time;
  }
}

function fieldOf(topic: string, name: string, given: unknown): Field {
  if (typeof given === 'string' || given instanceof Uint8Array) return given;
  if (given === undefined || given === null) return null;
  // Under Jest, a Buffer is no instance of the program's own Uint8Array.
  if (isUint8Array(given)) return given;
  throw invalid(`The ${name} of a message for topic '${topic}' must be a string or a Buffer, not ${kindOf(given)}.`);
}

function headersOf(topic: string, headers: object): HeadersToWrite {
  const pairs: [string, Field][] = [];
  for (const [name, given] of Object.entries(headers) as [string, unknown][]) {
    const values: unknown[] = Array.isArray(given) ? given : [given];
    for (const value of values) if (value !== undefined) pairs.push([name, fieldOf(topic, `header '${name}'`, value)]);
  }
  return pairs;
}

function timestampOf(topic: string, given: unknown): number {
  const timestamp = Math.trunc(Number(given));
  if (Number.isSafeInteger(timestamp) && timestamp >= -1) return timestamp;
  throw invalid(`The timestamp of a message for topic '${topic}' must be milliseconds, not '${String(given)}'.`);
}

function kindOf(value: unknown): string {
  return value === null || value === undefined ? String(value) : `of type ${typeof value}`;
}

function invalid(message: string): KafkaJSNonRetriableError {
  return new KafkaJSNonRetriableError(message);
}
