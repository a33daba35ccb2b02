/** The header that says where a record in a repartition topic comes from. It is stored data: see docs/internals/formats.md. */
import type { PartitionOffset } from '../../base/partitions.js';
import { crc32c } from '../../records/crc32c.js';
import { RecordHeaders, withHeader, withoutHeader } from '../../records/headers.js';

const NAME = 'drover.origin';
const VERSION = 1;
const At = { SENDER: 1, PROGRESS: 5, TIMESTAMP: 11, TOPIC: 19, PARTITION: 23, OFFSET: 26, END: 34 } as const;
const PARTITION_BYTES = 3;
const PROGRESS_BYTES = 6;
/** Follows the stamp if the value is encoded as state is, where the others are their input's bytes. */
const ENCODED_VALUE = 1;

/** Most records have no other header. Theirs are copied from this one, and read without parsing. */
const ALONE = RecordHeaders.from([[NAME, Buffer.alloc(At.END, VERSION).fill(0, At.SENDER)]]).encoded;
const START = ALONE.length - At.END;

/** The greatest that a stamp can hold. */
export const MAX_PROGRESS = 2 ** (8 * PROGRESS_BYTES) - 2;

/** Stands for the records of versions that wrote no header. */
export const UNKNOWN_SENDER = 0;

export function senderId(feeder: number, partition: number): number {
  return (feeder + 1) * 2 ** (8 * PARTITION_BYTES) + partition;
}

export function hashOf(name: string): number {
  const bytes = Buffer.from(name);
  return crc32c(bytes, 0, bytes.length);
}

/** An input record, with its topic as the hash of its name. */
export interface InputPlace extends Omit<PartitionOffset, 'topic'> {
  readonly topicHash: number;
}

export interface Stamp {
  readonly sender: number;
  /** The sender's clock, or -1. */
  readonly progress: number;
  /** The record's event time, which a broker may refuse or replace as its timestamp. */
  readonly timestamp: number;
  /** Undefined for a result that no single record set off. */
  readonly input: InputPlace | undefined;
}

export function withOrigin(headers: RecordHeaders | undefined, stamp: Stamp, hasEncodedValue = false): RecordHeaders {
  const bytes = Buffer.allocUnsafe(ALONE.length);
  bytes.set(ALONE);
  bytes.writeUInt32BE(stamp.sender, START + At.SENDER);
  bytes.writeUIntBE(stamp.progress + 1, START + At.PROGRESS, PROGRESS_BYTES);
  bytes.writeDoubleBE(stamp.timestamp, START + At.TIMESTAMP);
  if (stamp.input) {
    bytes.writeUInt32BE(stamp.input.topicHash, START + At.TOPIC);
    bytes.writeUIntBE(stamp.input.partition, START + At.PARTITION, PARTITION_BYTES);
    bytes.writeBigUInt64BE(stamp.input.offset, START + At.OFFSET);
  }
  if (!headers && !hasEncodedValue) return new RecordHeaders(bytes);
  const value = bytes.subarray(START);
  return withHeader(headers ?? RecordHeaders.EMPTY, NAME, hasEncodedValue ? Buffer.of(...value, ENCODED_VALUE) : value);
}

/** A stamp as it was read. Its fields are decoded when they are asked for. */
export class Origin implements Stamp {
  readonly #bytes: Buffer;
  readonly #start: number;

  /** Undefined if the headers have none that this version can read. */
  static of(headers: RecordHeaders): Origin | undefined {
    const origin = isAlone(headers) ? new Origin(headers.encoded, START) : Origin.#among(headers);
    return origin && Number.isSafeInteger(origin.timestamp) ? origin : undefined;
  }

  static #among(headers: RecordHeaders): Origin | undefined {
    const value = headers.get(NAME);
    return value && value.length >= At.END && value[0] === VERSION ? new Origin(value, 0) : undefined;
  }

  private constructor(bytes: Buffer, start: number) {
    this.#bytes = bytes;
    this.#start = start;
  }

  get sender(): number {
    return this.#bytes.readUInt32BE(this.#start + At.SENDER);
  }

  get progress(): number {
    return this.#bytes.readUIntBE(this.#start + At.PROGRESS, PROGRESS_BYTES) - 1;
  }

  get timestamp(): number {
    return this.#bytes.readDoubleBE(this.#start + At.TIMESTAMP);
  }

  get hasEncodedValue(): boolean {
    return this.#bytes[this.#start + At.END] === ENCODED_VALUE;
  }

  get topicHash(): number {
    return this.#bytes.readUInt32BE(this.#start + At.TOPIC);
  }

  get input(): InputPlace | undefined {
    const { topicHash } = this;
    if (topicHash === 0) return undefined;
    const partition = this.#bytes.readUIntBE(this.#start + At.PARTITION, PARTITION_BYTES);
    return { topicHash, partition, offset: this.#bytes.readBigUInt64BE(this.#start + At.OFFSET) };
  }
}

/** The headers as they were before `withOrigin`. */
export function withoutOrigin(headers: RecordHeaders): RecordHeaders {
  return isAlone(headers) ? RecordHeaders.EMPTY : withoutHeader(headers, NAME);
}

function isAlone({ encoded }: RecordHeaders): boolean {
  if (encoded.length !== ALONE.length) return false;
  for (let at = 0; at <= START; at++) if (encoded[at] !== ALONE[at]) return false;
  return true;
}
