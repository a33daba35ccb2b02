import { RecordHeaders } from '../../records/headers.js';
import type { AnyRecord, Window } from '../record.js';
import { decodeValue, encodeValue, type Encoded } from '../store/encoding.js';
import type { Store } from '../store/store.js';
import { Timelines } from '../store/timelines.js';
import { parseWindowId, windowId } from '../store/window-id.js';
import { unlessFuture } from '../time/partition-time.js';
import type { TimedStep } from '../time/time-plan.js';
import type { Forward, Operator, TaskContext } from './operator.js';
import { inStep } from './processing-error.js';
import { joined, type JoinSettings } from './tables.js';

export interface StreamJoinSettings extends JoinSettings {
  /** A right record without a partner is joined with null too. */
  readonly isOuter: boolean;
  /** How long before a left record its partner may be. */
  readonly beforeMs: number;
  readonly afterMs: number;
  readonly graceMs: number;
  readonly timed: TimedStep;
}

/** The row that counts the records that have been stored. */
const ADDED_ID = 'added';

/** A record meets this many partners at once, or fewer if their values and its own add up to this length. */
const AT_ONCE = { partners: 1_000, length: 2 * 1024 * 1024 };

/**
 * A record that has more partners meets the rest one by one, and the task may commit in between. It has a row
 * `rest:<n>`, which is due at once and holds its next partner's place, and a row `rest-of:<n>` with this.
 */
type Rest = [prefix: Side['prefix'], id: string, value: unknown, timestamp: number, headers: string, lastTime: number];
const REST = 'rest:';
const REST_OF = 'rest-of:';
const REST_DIGITS = 16;

/** One of the two streams. As in Java, its records age by its own time, however far ahead the other is. */
interface Side {
  /** Starts the ids of its records. */
  readonly prefix: 'L' | 'R';
  /** The row that holds its time. */
  readonly timeId: string;
  /** How long after one of its records a partner may be. */
  readonly reachMs: number;
  /** A record without a partner is joined with null. */
  readonly emitsAlone: boolean;
  /** A record can be matched until the side's time is further ahead of it than this. */
  readonly keepMs: number;
  /** The greatest of its timestamps, as far as stream time had reached them. */
  time: number;
}

interface Meeting {
  readonly rowId: string;
  readonly side: Side;
  readonly id: string;
  readonly record: AnyRecord;
  readonly partners: Window[];
}

/** A record's row. A record that may be emitted alone waits while it has had no result. */
type Kept = [value: unknown, isWaiting?: true];

/**
 * Joins two streams in a window. Each record is a row, `<side><key>@<timestamp>/<n>`, where n counts them all. It
 * falls due when it has waited in vain for a partner, and when it may have expired.
 */
export class StreamJoin implements Operator {
  readonly #task: TaskContext;
  readonly #store: Store<Encoded>;
  readonly #timelines: Timelines<Encoded>;
  readonly #settings: StreamJoinSettings;
  readonly #forward: Forward;
  readonly #timeOf: (record: AnyRecord) => number;
  readonly #left: Side;
  readonly #right: Side;
  #added: number;
  /** The record that is meeting the rest of its partners, and their places in reverse. */
  #rest: Meeting | undefined;

  constructor(task: TaskContext, store: Store<Encoded>, settings: StreamJoinSettings, forward: Forward) {
    this.#task = task;
    this.#store = store;
    this.#timelines = new Timelines(store);
    this.#settings = settings;
    this.#forward = forward;
    this.#timeOf = task.timeReaderOf(settings.timed);
    const { beforeMs, afterMs, graceMs, isLeft, isOuter } = settings;
    const side = (prefix: Side['prefix'], timeId: string, reachMs: number, emitsAlone: boolean): Side => ({
      prefix,
      reachMs,
      emitsAlone,
      timeId,
      // Java's retention, but never so short that a partner within the grace is missed.
      keepMs: Math.max(beforeMs + afterMs - 1, reachMs) + graceMs,
      time: unlessFuture(Number(store.stored(timeId) ?? -1)),
    });
    this.#left = side('L', 'left-time', afterMs, isLeft);
    this.#right = side('R', 'right-time', beforeMs, isOuter);
    this.#added = Number(store.stored(ADDED_ID) ?? 0);
  }

  readonly left = (record: AnyRecord): void => this.#process(this.#left, record);

  readonly right = (record: AnyRecord): void => this.#process(this.#right, record);

  advance(time: number): void {
    if (time <= this.#store.streamTime) return;
    this.#store.streamTime = time;
    this.closeDue();
  }

  closeDue(): void {
    this.#task.forEachDue(this.#store, Math.max(0, this.#store.streamTime), this.#close);
  }

  #process(side: Side, record: AnyRecord): void {
    const { value, timestamp } = record;
    const id = this.#admit(side, record);
    if (id === undefined) return;
    const other = this.#otherThan(side);
    const partners = this.#find(other, id, timestamp - other.reachMs, timestamp + side.reachMs);
    const isAlone = side.emitsAlone && partners.length === 0;
    const isWaiting = isAlone && this.#waitsUntil(side, timestamp) > this.#store.streamTime;
    this.#add(side, id, timestamp, isWaiting ? [value, true] : [value]);
    if (isAlone && !isWaiting) this.#forward(this.#alone(side, record));
    this.#meetAll(side, id, record, partners);
  }

  /** Moves time on. Returns the id of the record's key, or undefined if the record can have no partner. */
  #admit(side: Side, record: AnyRecord): string | undefined {
    const store = this.#store;
    const { key, value, timestamp } = record;
    store.streamTime = Math.max(store.streamTime, this.#timeOf(record));
    const time = Math.min(timestamp, store.streamTime);
    if (key !== null && time > side.time) this.#moveTime(side, time);
    if (key !== null && value !== null) {
      if (time === store.streamTime) this.closeDue();
      return store.spec.keys.idOf(key);
    }
    if (value !== null && side.emitsAlone) this.#forward(this.#alone(side, record));
    else this.#task.drop(value === null ? 'null-value' : 'null-key', store.spec.name);
    return undefined;
  }

  #moveTime(side: Side, time: number): void {
    const before = side.time;
    this.#task.journal?.note(() => (side.time = before));
    this.#store.put(side.timeId, String((side.time = time)));
  }

  #nextNumber(): number {
    this.#task.journal?.note(() => this.#added--);
    this.#store.put(ADDED_ID, String(++this.#added));
    return this.#added - 1;
  }

  #otherThan(side: Side): Side {
    return side === this.#left ? this.#right : this.#left;
  }

  #meetAll(side: Side, id: string, record: AnyRecord, partners: readonly Window[]): void {
    const other = this.#otherThan(side);
    const { recordBytes } = this.#task;
    let length = 0;
    for (const [index, place] of partners.entries()) {
      if (index === AT_ONCE.partners || length > AT_ONCE.length)
        return this.#leaveRest(side, id, record, place, partners.at(-1)?.start ?? place.start);
      length += recordBytes + (this.#store.get(windowId(other.prefix + id, place))?.length ?? 0);
      this.#forward(this.#pair(side, record, this.#match(other, id, place), place));
    }
  }

  /** Returns the value of the record at this place, which no longer waits for a partner. */
  #match(side: Side, id: string, place: Window): unknown {
    const [value, isWaiting] = this.#read(side, id, place);
    if (isWaiting) this.#write(side, id, place, [value]);
    return value;
  }

  #pair(side: Side, record: AnyRecord, partner: unknown, { start }: Window): AnyRecord {
    return side === this.#left
      ? this.#result(record, record.value, partner, start)
      : this.#result(record, partner, record.value, start);
  }

  #alone(side: Side, record: AnyRecord): AnyRecord {
    return side === this.#left ? this.#result(record, record.value, null) : this.#result(record, null, record.value);
  }

  #leaveRest({ prefix }: Side, id: string, record: AnyRecord, next: Window, lastTime: number): void {
    const n = String(this.#nextNumber()).padStart(REST_DIGITS, '0');
    const rest: Rest = [
      prefix,
      id,
      record.value,
      record.timestamp,
      record.headers.encoded.toString('base64'),
      lastTime,
    ];
    this.#store.put(REST_OF + n, encodeValue(rest));
    this.#store.put(REST + n, encodeValue(next), 0);
    this.#task.continueLater();
  }

  #meetNext(rowId: string): void {
    const store = this.#store;
    if (this.#rest?.rowId !== rowId) this.#rest = this.#readRest(rowId);
    const { side, id, record, partners } = this.#rest;
    const [place, next] = [partners.pop(), partners.at(-1)];
    if (next) {
      store.put(rowId, encodeValue(next), 0);
    } else {
      store.delete(rowId);
      store.delete(REST_OF + rowId.slice(REST.length));
      this.#rest = undefined;
    }
    if (!place) return;
    const partner = this.#match(this.#otherThan(side), id, place);
    this.#task.emitAlone(store.spec, record.key, () => this.#pair(side, record, partner, place), this.#forward);
  }

  #readRest(rowId: string): Meeting {
    const store = this.#store;
    const n = rowId.slice(REST.length);
    const next = decodeValue(store.get(rowId) ?? '') as Window;
    const [prefix, id, value, timestamp, encoded, lastTime] = decodeValue(store.get(REST_OF + n) ?? '') as Rest;
    const side = prefix === this.#left.prefix ? this.#left : this.#right;
    const headers = new RecordHeaders(Buffer.from(encoded, 'base64'));
    // A partner that came later has met this record by itself.
    const partners = this.#timelines
      .between(this.#otherThan(side).prefix + id, next.start, lastTime)
      .filter(({ start, end }) => end < Number(n) && (start > next.start || end >= next.end))
      .reverse();
    return { rowId, side, id, record: { key: store.spec.keys.keyOf(id), value, timestamp, headers }, partners };
  }

  #find(side: Side, id: string, from: number, to: number): Window[] {
    return this.#timelines.between(side.prefix + id, Math.max(from, side.time - side.keepMs, 0), to);
  }

  #add(side: Side, id: string, timestamp: number, kept: Kept): void {
    const { name } = this.#settings;
    if (timestamp < side.time - side.keepMs) return this.#task.drop('late', name);
    try {
      this.#write(side, id, { start: timestamp, end: this.#added }, kept);
    } catch (error) {
      throw inStep(name, error);
    }
    this.#nextNumber();
  }

  #read(side: Side, id: string, place: Window): Kept {
    return decodeValue(this.#store.get(windowId(side.prefix + id, place)) ?? '[null]') as Kept;
  }

  #write(side: Side, id: string, place: Window, kept: Kept): void {
    const dueAt = kept[1] ? this.#waitsUntil(side, place.start) : this.#nextLookAt(side, place);
    this.#timelines.put(side.prefix + id, place, encodeValue(kept), dueAt);
  }

  #waitsUntil({ reachMs }: Side, timestamp: number): number {
    return timestamp + reachMs + this.#settings.graceMs + 1;
  }

  /**
   * Due times go by stream time, which a side's own time trails. A margin spares most rows a second look, and the rows
   * of a side that stands still are looked at ever more rarely.
   */
  #nextLookAt({ keepMs }: Side, { start }: Window): number {
    const age = this.#store.streamTime - start;
    return start + Math.ceil(1.5 * Math.max(keepMs, age)) + 1;
  }

  readonly #close = (rowId: string): void => {
    if (rowId.startsWith(REST)) return this.#meetNext(rowId);
    const { key: sideAndId, window: place } = parseWindowId(rowId);
    const side = sideAndId.startsWith(this.#left.prefix) ? this.#left : this.#right;
    const id = sideAndId.slice(1);
    const kept = this.#read(side, id, place);
    const [value, isWaiting] = kept;
    // The program may have been edited since the row got its due time.
    if (isWaiting && this.#waitsUntil(side, place.start) > this.#store.streamTime)
      return this.#write(side, id, place, kept);
    if (place.start < side.time - side.keepMs) this.#timelines.delete(sideAndId, place);
    else this.#write(side, id, place, [value]);
    if (!isWaiting || !side.emitsAlone) return;
    const key = this.#store.spec.keys.keyOf(id);
    const record = { key, value, timestamp: place.start, headers: RecordHeaders.EMPTY };
    this.#task.emitAlone(this.#store.spec, key, () => this.#alone(side, record), this.#forward);
  };

  #result(
    { key, timestamp, headers }: Omit<AnyRecord, 'value'>,
    left: unknown,
    right: unknown,
    partnerTime = -1,
  ): AnyRecord {
    const value = joined(this.#settings, left, right);
    return { key, value, timestamp: Math.max(timestamp, partnerTime), headers };
  }
}
