import type { TopicPartition } from '../../base/partitions.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import { BatchReader } from '../../records/batch-reader.js';
import { BatchWriter, setProducerState, type BatchRecord, type ProducerState } from '../../records/batch-writer.js';
import type { CompressionType } from '../../records/compression/codecs.js';
import { headersSize, type HeaderPairs } from '../../records/header-codec.js';
import { fieldLength, fieldSize } from '../../records/varint.js';
import { isWithoutResults, type Delivery } from '../deliveries.js';

/** A record's length, attributes, timestamp and offset, each at its widest. */
const MAX_RECORD_OVERHEAD = 5 + 1 + 10 + 5;

export const UNKNOWN_OFFSET = -1n;
export const NO_HEADERS: HeaderPairs = [];

/** A record that was checked and serialized. */
export interface OutgoingRecord extends BatchRecord {
  readonly topic: string;
  readonly partition: number | undefined;
  /** Its `sizeBound`. */
  readonly size: number;
  /** Its place in its call. */
  readonly index: number;
}

/** How a batch is sent, where that is chosen for each call and not for the producer. */
export interface ProduceOptions {
  readonly acks: -1 | 0 | 1;
  readonly compressionType: CompressionType;
  /** How long the leader may wait for its replicas. */
  readonly timeoutMs: number;
}

/** What a leader says of its log when it has written a batch. */
export interface LogFacts {
  readonly logAppendTimeMs: bigint;
  readonly logStartOffset: bigint;
}

/** The most bytes that a record can add to a batch. */
export function sizeBound({ key, value, headers }: BatchRecord): number {
  return MAX_RECORD_OVERHEAD + fieldSize(fieldLength(key)) + fieldSize(fieldLength(value)) + headersSize(headers);
}

/** Records for one partition that are written, or fail, together. */
export class Batch implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** Its share of `bufferMemory`. */
  readonly reserved: number;
  /** Its records are written here. */
  readonly memory: Buffer;
  readonly createdAt: number;
  /** What it was last sent under. It keeps that through retries, so that a broker knows it again. */
  stamp: ProducerState | undefined;
  isInFlight = false;
  /** A try may have been written without our hearing of it. */
  isInDoubt = false;
  failures = 0;
  retryAt = 0;
  options: ProduceOptions | undefined;
  log: LogFacts | undefined;
  /** A writer while it takes records; its bytes once it has been sent. */
  #content: BatchWriter | Buffer;
  #isFull = false;
  // Two flat lists, and not the records: those would keep their callers' buffers alive.
  readonly #deliveries: Delivery[] = [];
  readonly #indexes: number[] = [];

  constructor({ topic, partition }: TopicPartition, reserved: number, createdAt: number, memory: Buffer) {
    this.topic = topic;
    this.partition = partition;
    this.reserved = reserved;
    this.createdAt = createdAt;
    this.memory = memory;
    this.#content = new BatchWriter(memory);
  }

  get count(): number {
    return this.#indexes.length;
  }

  get size(): number {
    return this.#content instanceof BatchWriter ? this.#content.size : this.#content.length;
  }

  /** Whether there is no point in waiting for more records. */
  get isFull(): boolean {
    return this.#isFull || this.size + MAX_RECORD_OVERHEAD >= this.reserved;
  }

  /** Returns the bytes that the record took, or 0 if there was no room. */
  append(record: OutgoingRecord, delivery: Delivery): number {
    const writer = this.#content;
    if (this.#isFull || !(writer instanceof BatchWriter)) return 0;
    const before = writer.size;
    if (before + record.size > this.reserved) {
      this.#isFull = true;
      return 0;
    }
    writer.append(record);
    this.#deliveries.push(delivery);
    this.#indexes.push(record.index);
    return writer.size - before;
  }

  /** The bytes to send, under the present stamp. The batch takes no more records. */
  seal(compression: CompressionType, isTransactional = false): Buffer {
    this.#isFull = true;
    if (this.#content instanceof BatchWriter)
      this.#content = this.#content.finish({ compression, isTransactional, ...this.stamp });
    else if (this.stamp) setProducerState(this.#content, this.stamp);
    return this.#content;
  }

  /** Whether its halves may fare better than it did with this error. */
  isWorthSplitting(code: string | undefined): boolean {
    return this.count > 1 && (code === 'MESSAGE_TOO_LARGE' || code === 'RECORD_LIST_TOO_LARGE');
  }

  /** Two halves of a batch that was sent and not written. They share its `reserved` bytes and its deadline, and have no stamp. */
  split(): Batch[] {
    const records = this.readBack();
    const middle = Math.ceil(records.length / 2);
    const share = Math.ceil(this.reserved / 2);
    return [this.#part(records, 0, middle, share), this.#part(records, middle, records.length, this.reserved - share)];
  }

  succeed(baseOffset: bigint): void {
    if (this.#deliveries.every(isWithoutResults)) return this.#deliveries.forEach((delivery) => delivery.succeed());
    const isKnown = baseOffset >= 0n;
    const next = { topic: this.topic, partition: this.partition, offset: isKnown ? baseOffset : UNKNOWN_OFFSET };
    for (let at = 0; at < this.count; at++) {
      // A copy and not a literal, for the reason that `Draft` is a class.
      this.#deliveries[at]?.succeed(this.#indexes[at] ?? 0, { ...next });
      if (isKnown) next.offset += 1n;
    }
  }

  fail(error: unknown): void {
    for (const delivery of this.#deliveries) delivery.fail(error);
  }

  /** Undefined once it takes no more records. */
  protected get writer(): BatchWriter | undefined {
    return !this.#isFull && this.#content instanceof BatchWriter ? this.#content : undefined;
  }

  protected close(): void {
    this.#isFull = true;
  }

  /** In place of records that are appended one by one. */
  protected fill(bytes: Buffer): void {
    this.#content = bytes;
    this.close();
  }

  protected readBack(): BatchRecord[] {
    const { topic, partition } = this;
    const reader = new BatchReader(this.seal('none'), {
      topic,
      partition,
      offset: 0n,
      abortedTransactions: null,
      checkCrcs: false,
      maxInflatedBatchBytes: 2 ** 31 - 1,
    });
    return reader.read(this.count).map(({ rawKey, rawValue, headers, timestamp }) => ({
      key: rawKey,
      value: rawValue,
      headers: headers.encoded,
      timestamp,
    }));
  }

  #part(all: readonly BatchRecord[], start: number, end: number, reserved: number): Batch {
    const records = all.slice(start, end);
    const capacity = records.reduce((sum, record) => sum + sizeBound(record), BATCH_HEADER_BYTES);
    const part = new Batch(this, reserved, this.createdAt, Buffer.allocUnsafe(capacity));
    const writer = part.#content as BatchWriter;
    for (const record of records) writer.append(record);
    for (const delivery of this.#deliveries.slice(start, end)) part.#deliveries.push(delivery);
    for (const index of this.#indexes.slice(start, end)) part.#indexes.push(index);
    part.#isFull = true;
    return part;
  }
}
