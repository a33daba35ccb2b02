import type { inspect as nodeInspect, InspectOptions } from 'node:util';
import { toJsonValue } from '../base/errors.js';
import { RecordHeaders } from './headers.js';
import { NULL_LENGTH } from './varint.js';

/** One record, as a consumer reads it. Its data is in properties of its own, so it can be spread, logged and compared. */
export interface ConsumerRecord<Key = Buffer | null, Value = Buffer | null, Topic extends string = string> {
  readonly topic: Topic;
  readonly partition: number;
  readonly offset: bigint;
  /** Milliseconds since the epoch, or -1 for none. */
  readonly timestamp: number;
  readonly timestampType: 'CreateTime' | 'LogAppendTime';
  readonly leaderEpoch: number | null;
  readonly key: Key;
  readonly value: Value;
  readonly headers: RecordHeaders;
  /** The bytes that `key` and `value` were read from. These two are getters, so a spread and JSON leave them out. */
  readonly rawKey: Buffer | null;
  readonly rawValue: Buffer | null;
  /** The offset becomes a decimal string, and bytes become base64. */
  toJSON(): Record<string, unknown>;
}

/**
 * The class behind `ConsumerRecord`. Its fields are only declared, so that each is written once. Each subclass writes
 * them itself: V8 makes a record twice as fast when there is no second constructor to call.
 */
export abstract class FetchedRecord implements ConsumerRecord<unknown, unknown> {
  declare topic: string;
  declare partition: number;
  declare offset: bigint;
  declare timestamp: number;
  declare timestampType: ConsumerRecord['timestampType'];
  declare leaderEpoch: number | null;
  declare key: unknown;
  declare value: unknown;
  declare headers: RecordHeaders;
  /** Only a share group counts deliveries. */
  declare deliveryCount?: number;

  /** As they were read, whatever has become of `key` and `value`. */
  abstract get rawKey(): Buffer | null;
  abstract get rawValue(): Buffer | null;
  /** Negative for null. */
  abstract get keyLength(): number;
  abstract get valueLength(): number;

  /** The same record in memory of its own, so that it keeps no other record's bytes alive. */
  copy(allocate: (size: number) => Buffer): FetchedRecord {
    const headerBytes = this.headers === RecordHeaders.EMPTY ? null : this.headers.encoded;
    const { rawKey, rawValue } = this;
    const memory = allocate((rawKey?.length ?? 0) + (rawValue?.length ?? 0) + (headerBytes?.length ?? 0));
    let at = 0;
    const move = (bytes: Buffer | null): Buffer | null => {
      if (bytes === null) return null;
      memory.set(bytes, at);
      return memory.subarray(at, (at += bytes.length));
    };
    const [key, value, encoded] = [move(rawKey), move(rawValue), move(headerBytes)];
    const headers = encoded ? new RecordHeaders(encoded) : RecordHeaders.EMPTY;
    const { topic, partition, offset, timestamp, timestampType, leaderEpoch } = this;
    const copy = new BytesRecord(topic, partition, offset, timestamp, timestampType, leaderEpoch, key, value, headers);
    if (this.key !== rawKey) copy.key = this.key;
    if (this.value !== rawValue) copy.value = this.value;
    if (this.deliveryCount !== undefined) copy.deliveryCount = this.deliveryCount;
    return copy;
  }

  toJSON(): Record<string, unknown> {
    const fields = Object.entries(this).map(([name, value]): [string, unknown] => [name, toJsonValue(value)]);
    return { ...Object.fromEntries(fields), headers: this.headers.toJSON() };
  }

  [Symbol.for('nodejs.util.inspect.custom')](
    depth: number | null,
    options: InspectOptions,
    inspect: typeof nodeInspect,
  ): string {
    if (depth !== null && depth < 0) return '[ConsumerRecord]';
    return `ConsumerRecord ${inspect(Object.fromEntries(Object.entries(this)), { ...options, depth })}`;
  }
}

/** A record whose key and value start out as bytes. */
export class BytesRecord extends FetchedRecord {
  readonly #rawKey: Buffer | null;
  readonly #rawValue: Buffer | null;

  constructor(
    topic: string,
    partition: number,
    offset: bigint,
    timestamp: number,
    timestampType: ConsumerRecord['timestampType'],
    leaderEpoch: number | null,
    key: Buffer | null,
    value: Buffer | null,
    headers: RecordHeaders,
  ) {
    super();
    this.#rawKey = key;
    this.#rawValue = value;
    this.topic = topic;
    this.partition = partition;
    this.offset = offset;
    this.timestamp = timestamp;
    this.timestampType = timestampType;
    this.leaderEpoch = leaderEpoch;
    this.key = key;
    this.value = value;
    this.headers = headers;
  }

  get rawKey(): Buffer | null {
    return this.#rawKey;
  }

  get rawValue(): Buffer | null {
    return this.#rawValue;
  }

  get keyLength(): number {
    return this.#rawKey?.length ?? NULL_LENGTH;
  }

  get valueLength(): number {
    return this.#rawValue?.length ?? NULL_LENGTH;
  }
}
