import { writeHeaders } from '../../records/header-codec.js';
import { NULL_LENGTH, type Field } from '../../records/varint.js';
import { NO_HEADERS, type OutgoingRecord } from './batch.js';

const MAX_PAGE_BYTES = 256 * 1024;
const ANY_PARTITION = -1;

// Where each number lies in a record's prefix. Its key, value and headers follow the prefix.
const TIMESTAMP = 0;
const PARTITION = 8;
const SIZE = 12;
const INDEX = 16;
const KEY_LENGTH = 20;
const VALUE_LENGTH = 24;
const TOTAL_LENGTH = 28;
const PREFIX_BYTES = 32;

export interface Page {
  readonly bytes: Buffer;
  used: number;
  next: Page | undefined;
}

/** A place in a `Spool`. A page is freed once no cursor is at it or before it. */
export interface Cursor {
  page: Page;
  at: number;
}

/**
 * Copies of one topic's waiting records, end to end in pages. Their callers may then reuse their buffers, and a record
 * costs no object while it waits.
 */
export class Spool {
  readonly #topic: string;
  #last: Page = { bytes: Buffer.alloc(0), used: 0, next: undefined };

  constructor(topic: string) {
    this.#topic = topic;
  }

  /** Where the next record that is written will be read. */
  get end(): Cursor {
    return { page: this.#last, at: this.#last.used };
  }

  write({ timestamp, partition, size, index, key, value, headers }: OutgoingRecord): void {
    const page = this.#pageWithRoom(PREFIX_BYTES + size);
    const { bytes, used: start } = page;
    const keyLength = put(bytes, start + PREFIX_BYTES, key);
    const valueAt = start + PREFIX_BYTES + Math.max(keyLength, 0);
    const valueLength = put(bytes, valueAt, value);
    const headersAt = valueAt + Math.max(valueLength, 0);
    page.used = headers.length === 0 ? headersAt : writeHeaders(bytes, headersAt, headers);
    bytes.writeDoubleLE(timestamp, start + TIMESTAMP);
    bytes.writeInt32LE(partition ?? ANY_PARTITION, start + PARTITION);
    bytes.writeUInt32LE(size, start + SIZE);
    bytes.writeUInt32LE(index, start + INDEX);
    bytes.writeInt32LE(keyLength, start + KEY_LENGTH);
    bytes.writeInt32LE(valueLength, start + VALUE_LENGTH);
    bytes.writeUInt32LE(page.used - start, start + TOTAL_LENGTH);
  }

  /** The record at the cursor, whose fields are views of its page. */
  read(cursor: Cursor): OutgoingRecord {
    if (cursor.at === cursor.page.used && cursor.page.next) {
      cursor.page = cursor.page.next;
      cursor.at = 0;
    }
    const { at } = cursor;
    const { bytes } = cursor.page;
    const partition = bytes.readInt32LE(at + PARTITION);
    const key = view(bytes, at + PREFIX_BYTES, bytes.readInt32LE(at + KEY_LENGTH));
    const valueAt = at + PREFIX_BYTES + (key?.length ?? 0);
    const value = view(bytes, valueAt, bytes.readInt32LE(at + VALUE_LENGTH));
    const headersAt = valueAt + (value?.length ?? 0);
    const end = at + bytes.readUInt32LE(at + TOTAL_LENGTH);
    return {
      topic: this.#topic,
      partition: partition === ANY_PARTITION ? undefined : partition,
      timestamp: bytes.readDoubleLE(at + TIMESTAMP),
      headers: headersAt === end ? NO_HEADERS : bytes.subarray(headersAt, end),
      index: bytes.readUInt32LE(at + INDEX),
      key,
      value,
      size: bytes.readUInt32LE(at + SIZE),
    };
  }

  /** Moves the cursor past the record that was just read. */
  pass(cursor: Cursor): void {
    cursor.at += cursor.page.bytes.readUInt32LE(cursor.at + TOTAL_LENGTH);
  }

  #pageWithRoom(needed: number): Page {
    const last = this.#last;
    if (last.used + needed <= last.bytes.length) return last;
    // Pages start small, since many topics may wait with a record each. A whole number of records leaves no gap.
    const wanted = Math.min(2 * last.bytes.length, MAX_PAGE_BYTES);
    const length = needed * Math.max(1, Math.floor(wanted / needed));
    return (this.#last = last.next = { bytes: Buffer.allocUnsafe(length), used: 0, next: undefined });
  }
}

/** Returns the field's length. */
function put(target: Buffer, at: number, field: Field): number {
  if (field === null) return NULL_LENGTH;
  if (typeof field === 'string') return target.write(field, at);
  target.set(field, at);
  return field.length;
}

function view(bytes: Buffer, at: number, length: number): Buffer | null {
  return length === NULL_LENGTH ? null : bytes.subarray(at, at + length);
}
