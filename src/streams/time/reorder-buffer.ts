/**
 * Sorts one partition of a repartition topic by its records' stamps, and then by sender.
 *
 * A sender's stamps never fall. So a record can go once every other sender has been seen further on, through a later
 * record or a watermark, or was idle after the record had been written. With senders A and B:
 *
 *     offset  0     1     2     3
 *     stamp   A:50  A:90  B:10  B:60      gives 2, 0 and 3; offset 1 waits until B has passed 90, or is idle
 *
 * Waiting records are still in Kafka, so they need no store. A commit at this point has the offset 1, and notes that
 * B is processed up to offset 3.
 */
import TinyQueue from 'tinyqueue';
import type { FetchedRecord } from '../../records/record.js';
import { Origin, UNKNOWN_SENDER } from './origin.js';
import type { Watermark } from './watermarks.js';

/** What a waiting record takes on the heap besides its fields. */
const RECORD_BYTES = 200;
/** Senders do not wait for one another within one millisecond. Beyond its share of this, one's ties go as they arrive. */
const MAX_TIED_BYTES = 32 * 1024 * 1024;
/** The least that is read between two searches for records that wait long. */
const SWEEP_AFTER_BYTES = 4 * 1024 * 1024;
/** A receiver that is far behind keeps only every other watermark. */
const MAX_PENDING_WATERMARKS = 64;

interface Waiting {
  record: FetchedRecord;
  readonly time: number;
  /** How many sweeps have found it here. */
  sweeps: number;
  next: Waiting | undefined;
}

interface Sender {
  readonly id: number;
  /** None of its records that are still to be read has an earlier stamp. */
  time: number;
  isIdle: boolean;
  /** The offset of its last record that has been processed. */
  processed: bigint;
  /** Of its waiting records. */
  bytes: number;
  first: Waiting | undefined;
  last: Waiting | undefined;
}

interface Listed {
  readonly watermark: Watermark;
  readonly end: bigint;
}

type Place = Pick<Sender, 'time' | 'id'>;

const NOWHERE: Place = { time: -1, id: UNKNOWN_SENDER };
const ANYWHERE: Place = { time: Infinity, id: UNKNOWN_SENDER };

export class ReorderBuffer {
  /** The next record in order, if it may go. */
  head: Waiting | undefined;
  readonly #senders = new Map<number, Sender>();
  /** The senders that have records here. */
  readonly #turns = new TinyQueue<Sender>([], (a, b) => (a.first?.time ?? 0) - (b.first?.time ?? 0) || a.id - b.id);
  /** Those that hold once more has been read, oldest first. */
  #pending: Listed[] = [];
  #current: Listed | undefined;
  #slowest = NOWHERE;
  #slowestActive = NOWHERE;
  #bytes = 0;
  #bytesSinceSweep = 0;

  constructor(processed: ReadonlyMap<number, bigint> = new Map()) {
    for (const [id, offset] of processed) this.#senderOf(id).processed = offset;
  }

  /** No record that is still to go has an earlier stamp, unless its sender was idle. */
  get floor(): number {
    const watermark = this.#current?.watermark.time ?? -1;
    return this.head?.time ?? Math.min(watermark, this.#turns.peek()?.first?.time ?? Infinity);
  }

  /** As of the newest watermark, no sender has anything more. */
  get isIdle(): boolean {
    return this.#turns.length === 0 && this.#pending.length === 0 && this.#current?.watermark.isIdle === true;
  }

  get heldUntil(): number {
    return this.#current?.watermark.heldUntil ?? Infinity;
  }

  /** The waiting record with the lowest offset. */
  get oldest(): FetchedRecord | undefined {
    let oldest: FetchedRecord | undefined;
    for (const { first } of this.#turns.data)
      if (first && (!oldest || first.record.offset < oldest.offset)) oldest = first.record;
    return oldest;
  }

  processedFrom(offset: bigint): Map<number, bigint> {
    const beyond = [...this.#senders.values()].filter(({ processed }) => processed >= offset);
    return new Map(beyond.map(({ id, processed }) => [id, processed]));
  }

  push(records: readonly FetchedRecord[]): void {
    for (const record of records) {
      const origin = Origin.of(record.headers);
      const sender = this.#senderOf(origin?.sender ?? UNKNOWN_SENDER);
      const waiting = { record, time: origin?.progress ?? -1, sweeps: 0, next: undefined };
      if (waiting.time > sender.time) sender.time = waiting.time;
      if (record.offset <= sender.processed) continue;
      const size = sizeOf(record);
      sender.bytes += size;
      this.#bytes += size;
      this.#bytesSinceSweep += size;
      if (sender.last) {
        sender.last = sender.last.next = waiting;
      } else {
        sender.first = sender.last = waiting;
        this.#turns.push(sender);
      }
    }
    if (this.#bytesSinceSweep > SWEEP_AFTER_BYTES + 2 * this.#bytes) this.#sweep();
    this.#review();
  }

  /** Call `readUpTo` after it. */
  addWatermark(watermark: Watermark, end: bigint): void {
    if (this.#pending.length >= MAX_PENDING_WATERMARKS) this.#pending = this.#pending.filter((_, at) => at % 2 === 0);
    this.#pending.push({ watermark, end });
    for (const { id } of watermark.senders) this.#senderOf(id);
    this.#review();
  }

  /** All records before this offset have been pushed. */
  readUpTo(offset: bigint): void {
    const reached = this.#pending.splice(0, this.#pending.findLastIndex(({ end }) => end <= offset) + 1).at(-1);
    if (!reached) return;
    this.#current = reached;
    // One that is not named belongs to an earlier form of the program, and sends no more.
    for (const sender of this.#senders.values()) sender.isIdle = true;
    for (const { id, time, isIdle } of reached.watermark.senders) {
      const sender = this.#senderOf(id);
      sender.time = Math.max(sender.time, time);
      sender.isIdle = isIdle;
    }
    this.#review();
  }

  /** The head has been processed. */
  shift(): void {
    const sender = this.#turns.pop();
    if (!sender?.first) return;
    const { record, next } = sender.first;
    const size = sizeOf(record);
    sender.bytes -= size;
    this.#bytes -= size;
    sender.processed = record.offset;
    sender.first = next;
    if (next) this.#turns.push(sender);
    else sender.last = undefined;
    this.#findHead();
  }

  /** A record is a view of all that was fetched with it. Those that wait long are copied, so that the rest can be freed. */
  #sweep(): void {
    this.#bytesSinceSweep = 0;
    for (const { first } of this.#turns.data)
      for (let waiting = first; waiting; waiting = waiting.next)
        if (++waiting.sweeps === 2) waiting.record = waiting.record.copy((size) => Buffer.allocUnsafe(size));
  }

  #review(): void {
    // Until a watermark has named the senders, one that has not been seen may be the slowest.
    if (this.#current ?? this.#pending[0]) {
      let [slowest, slowestActive] = [ANYWHERE, ANYWHERE];
      for (const sender of this.#senders.values()) {
        if (sender.id === UNKNOWN_SENDER) continue;
        if (isBefore(sender, slowest)) slowest = sender;
        if (!sender.isIdle && isBefore(sender, slowestActive)) slowestActive = sender;
      }
      [this.#slowest, this.#slowestActive] = [slowest, slowestActive];
    }
    this.#findHead();
  }

  #findHead(): void {
    const sender = this.#turns.peek();
    this.head = sender?.first && this.#mayGo(sender.first, sender) ? sender.first : undefined;
  }

  #mayGo({ record, time }: Waiting, { id, last, bytes }: Sender): boolean {
    const wasListed = this.#current !== undefined && record.offset < this.#current.end;
    const limit = wasListed ? this.#slowestActive : this.#slowest;
    if (time !== limit.time) return time < limit.time;
    return id <= limit.id || (last?.time === time && bytes > MAX_TIED_BYTES / this.#senders.size);
  }

  #senderOf(id: number): Sender {
    let sender = this.#senders.get(id);
    if (!sender) {
      sender = { id, time: -1, isIdle: false, processed: -1n, bytes: 0, first: undefined, last: undefined };
      this.#senders.set(id, sender);
    }
    return sender;
  }
}

function isBefore(a: Place, b: Place): boolean {
  return a.time < b.time || (a.time === b.time && a.id < b.id);
}

function sizeOf({ keyLength, valueLength, headers }: FetchedRecord): number {
  return RECORD_BYTES + keyLength + valueLength + headers.encoded.length;
}
