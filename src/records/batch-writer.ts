import { InvalidOptionError } from '../base/errors.js';
import { Attribute, BATCH_HEADER_BYTES, HeaderField, LOG_OVERHEAD, MAGIC } from './batch-header.js';
import { compress, COMPRESSION_TYPES, type CompressionType } from './compression/codecs.js';
import { crc32c } from './crc32c.js';
import { headersSize, writeHeaders, type HeadersToWrite } from './header-codec.js';
import { fieldLength, fieldSize, varintSize, writeField, writeVarint } from './varint.js';

export interface BatchRecord {
  readonly key: Uint8Array | string | null;
  readonly value: Uint8Array | string | null;
  readonly headers: HeadersToWrite;
  /** Whole milliseconds, or -1 for none. */
  readonly timestamp: number;
}

/** Each is -1 for a producer that is not idempotent. */
export interface ProducerState {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly baseSequence: number;
}

export interface BatchOptions extends Partial<ProducerState> {
  /** Its codec must be loaded. */
  readonly compression: CompressionType;
  readonly isTransactional?: boolean;
  readonly isControl?: boolean;
}

/** Builds one v2 batch. Records are copied as they are appended. */
export class BatchWriter {
  #buffer: Buffer;
  #size = BATCH_HEADER_BYTES;
  #count = 0;
  #baseTimestamp = -1;
  #maxTimestamp = -1;

  /** `memory` has room for the header at least. If the records outgrow it, they move. */
  constructor(memory: Buffer = Buffer.allocUnsafe(512)) {
    this.#buffer = memory;
  }

  /** In bytes, with the header and before compression. */
  get size(): number {
    return this.#size;
  }

  get count(): number {
    return this.#count;
  }

  append({ key, value, headers, timestamp }: BatchRecord): void {
    const timestampDelta = this.#deltaOf(timestamp);
    const keyLength = fieldLength(key);
    const valueLength = fieldLength(value);
    const prefix = 1 + varintSize(timestampDelta) + varintSize(this.#count);
    const length = prefix + fieldSize(keyLength) + fieldSize(valueLength) + headersSize(headers);
    const buffer = this.#reserve(fieldSize(length));

    let at = writeVarint(buffer, this.#size, length);
    buffer[at++] = 0; // The record's attributes, which have no use.
    at = writeVarint(buffer, at, timestampDelta);
    at = writeVarint(buffer, at, this.#count++);
    at = writeField(buffer, at, key, keyLength);
    at = writeField(buffer, at, value, valueLength);
    this.#size = writeHeaders(buffer, at, headers);
  }

  /** The batch, at offset 0. Uncompressed, it is the writer's own memory: use the writer no further. */
  finish(options: BatchOptions): Buffer {
    const { compression, producerId = -1n, producerEpoch = -1, baseSequence = -1 } = options;
    let batch = this.#buffer.subarray(0, this.#size);
    if (compression !== 'none') {
      const records = compress(compression, batch.subarray(BATCH_HEADER_BYTES));
      batch = Buffer.allocUnsafe(BATCH_HEADER_BYTES + records.length);
      batch.set(records, BATCH_HEADER_BYTES);
    }
    const attributes =
      COMPRESSION_TYPES.indexOf(compression) |
      (options.isTransactional ? Attribute.transactional : 0) |
      (options.isControl ? Attribute.control : 0);

    setLogPosition(batch, 0n, -1);
    batch.writeInt32BE(batch.length - LOG_OVERHEAD, HeaderField.length);
    batch.writeInt8(MAGIC, HeaderField.magic);
    batch.writeInt16BE(attributes, HeaderField.attributes);
    batch.writeInt32BE(Math.max(this.#count - 1, 0), HeaderField.lastOffsetDelta);
    writeInt64(batch, BigInt(this.#baseTimestamp), HeaderField.baseTimestamp);
    writeInt64(batch, BigInt(this.#maxTimestamp), HeaderField.maxTimestamp);
    batch.writeInt32BE(this.#count, HeaderField.recordCount);
    setProducerState(batch, { producerId, producerEpoch, baseSequence });
    return batch;
  }

  /** Also takes note of the timestamp. */
  #deltaOf(timestamp: number): number {
    if (this.#count > 0 && timestamp === this.#baseTimestamp) return 0;
    if (!Number.isSafeInteger(timestamp) || timestamp < -1) {
      throw new InvalidOptionError(`A timestamp must be a whole number of milliseconds since 1970, not ${timestamp}.`);
    }
    if (this.#count === 0) this.#baseTimestamp = timestamp;
    if (timestamp > this.#maxTimestamp) this.#maxTimestamp = timestamp;
    return timestamp - this.#baseTimestamp;
  }

  #reserve(length: number): Buffer {
    if (this.#size + length > this.#buffer.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#buffer.length * 2, this.#size + length));
      this.#buffer.copy(larger, 0, 0, this.#size);
      this.#buffer = larger;
    }
    return this.#buffer;
  }
}

/** Rewrites a finished batch in place, and its CRC with it. */
export function setProducerState(batch: Buffer, { producerId, producerEpoch, baseSequence }: ProducerState): void {
  writeInt64(batch, producerId, HeaderField.producerId);
  batch.writeInt16BE(producerEpoch, HeaderField.producerEpoch);
  batch.writeInt32BE(baseSequence, HeaderField.baseSequence);
  updateCrc(batch);
}

/** Does in place what a leader does on appending. The CRC covers neither field. */
export function setLogPosition(batch: Buffer, baseOffset: bigint, leaderEpoch: number): void {
  writeInt64(batch, baseOffset, HeaderField.baseOffset);
  batch.writeInt32BE(leaderEpoch, HeaderField.partitionLeaderEpoch);
}

export function updateCrc(batch: Buffer): void {
  batch.writeUInt32BE(crc32c(batch, HeaderField.attributes, batch.length), HeaderField.crc);
}

const int64 = new DataView(new ArrayBuffer(8));

/** Buffer's own method does bigint arithmetic, at ten times the cost. */
function writeInt64(batch: Buffer, value: bigint, at: number): void {
  int64.setBigInt64(0, value);
  batch.writeInt32BE(int64.getInt32(0), at);
  batch.writeInt32BE(int64.getInt32(4), at + 4);
}
