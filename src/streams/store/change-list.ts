import { Memory } from '../../records/memory.js';
import { fieldLength, NULL_LENGTH } from '../../records/varint.js';
import type { Change } from './bytes-store.js';
import { rowHead, type Encoded } from './encoding.js';

const FIRST_BYTES = 4 * 1024;
/** A commit may have 100,000 rows. After this many, the event loop can turn. */
export const ROWS_AT_ONCE = 4_000;
const MAX_UTF8_BYTES_PER_UNIT = 3;

/**
 * A store's changes of one commit, in one buffer. They wait for Kafka and then for the `BytesStore`. As objects they
 * would outlive collections, and V8 answers that by growing its heap.
 */
export class ChangeList implements Iterable<Change> {
  /** How much of the buffer is in use. */
  bytes = 0;
  #buffer = Buffer.allocUnsafe(FIRST_BYTES);
  readonly #keyLengths: number[] = [];
  readonly #valueLengths: number[] = [];
  readonly #dueAts: number[] = [];
  readonly #areNew: boolean[] = [];

  get length(): number {
    return this.#keyLengths.length;
  }

  /** Without a value, the row is deleted. */
  add(id: string, idEncoding: BufferEncoding, value: Encoded | undefined, dueAt: number, isNew = false): void {
    this.#keyLengths.push(this.#append(id, idEncoding));
    this.#valueLengths.push(value === undefined ? NULL_LENGTH : this.#appendRow(rowHead(dueAt), value));
    this.#dueAts.push(dueAt);
    this.#areNew.push(isNew);
  }

  *[Symbol.iterator](): Iterator<Change> {
    const memory = new Memory(this.#buffer);
    for (let index = 0, at = 0; index < this.length; index++) {
      const key = memory.view(at, this.#keyLengths[index] ?? 0);
      const value = memory.field((at += key.length), this.#valueLengths[index] ?? NULL_LENGTH);
      at += value?.length ?? 0;
      yield { key, value, dueAt: this.#dueAts[index] ?? Infinity, isNew: this.#areNew[index] === true };
    }
  }

  #appendRow(head: string, value: Encoded): number {
    return typeof value === 'string' ? this.#append(head + value) : this.#append(head) + this.#append(value);
  }

  /** Returns how many bytes it took. */
  #append(part: Encoded, encoding?: BufferEncoding): number {
    const room = this.#buffer.length - this.bytes;
    if (part.length * MAX_UTF8_BYTES_PER_UNIT > room) this.#reserve(fieldLength(part));
    const length =
      typeof part === 'string' ? this.#buffer.write(part, this.bytes, encoding) : part.copy(this.#buffer, this.bytes);
    this.bytes += length;
    return length;
  }

  #reserve(length: number): void {
    if (this.bytes + length <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(2 * this.#buffer.length, this.bytes + length));
    this.#buffer.copy(larger, 0, 0, this.bytes);
    this.#buffer = larger;
  }
}

export function* inChunks(changes: Iterable<Change>): Iterable<{ rows: Change[]; isLast: boolean }> {
  let rows: Change[] = [];
  for (const change of changes) {
    if (rows.length === ROWS_AT_ONCE) {
      yield { rows, isLast: false };
      rows = [];
    }
    rows.push(change);
  }
  yield { rows, isLast: true };
}
