import { setImmediate as nextTurn } from 'node:timers/promises';
import { KafkaError } from '../../base/errors.js';
import { inStep } from '../processor/processing-error.js';
import { unlessFuture } from '../time/partition-time.js';
import type { Definition } from '../topology/definition.js';
import type { BytesStore } from './bytes-store.js';
import type { Cache } from './cache.js';
import { ChangeList, ROWS_AT_ONCE } from './change-list.js';
import { DueQueue } from './due-queue.js';
import { decodeRow, decodeValue, type Encoded } from './encoding.js';
import type { Journal } from './journal.js';
import type { KeyFormat } from './key-format.js';
import type { RowLimit } from './row-limit.js';
import { MAX_SPAN_MS } from './window-id.js';

/** What a row takes on the heap besides its id and value. */
const ROW_BYTES = 160;
const DUE_ROW_BYTES = 64;
const MAX_UTF8_BYTES_PER_UNIT = 3;
/** No window's id looks like this. */
const STREAM_TIME_ID = 'stream-time';
const GRACE_ID = 'grace';

export interface Codec<V> {
  encode(value: V): Encoded;
  decode(encoded: Encoded): V;
  /** About how long the value is when it is encoded, found without encoding it. */
  lengthOf(value: V): number;
}

/** For values that the user's code may go on to change, which are therefore cached encoded. */
export const AS_ENCODED: Codec<Encoded> = {
  encode: (value) => value,
  decode: (encoded) => encoded,
  lengthOf: (value) => value.length,
};

export interface StoreSpec<V> {
  readonly name: string;
  readonly keys: KeyFormat;
  readonly codec: Codec<V>;
  /** Set where rows expire by event time. */
  readonly retentionMs?: number;
  /** Set where windows close by event time. */
  readonly graceMs?: number;
  /** What its rows mean. A program that has changed this is refused. */
  readonly definition?: Definition;
}

/** What all the stores of an instance share. */
export interface StoreHost {
  readonly cache: Cache;
  readonly rowLimitOf: (spec: Pick<StoreSpec<unknown>, 'name' | 'definition'>) => RowLimit;
}

interface Row<V> {
  readonly id: string;
  /** Undefined for a row that is known not to exist. */
  value: V | undefined;
  dueAt: number;
  bytes: number;
  isDirty: boolean;
  /** Whether the `BytesStore` has it. One that comes and goes between two commits needs no tombstone. */
  isStored: boolean;
}

/** One partition of a store: a write-back cache over its `BytesStore`. Changes stay here until Kafka has them. */
export class Store<V> {
  readonly spec: StoreSpec<V>;
  readonly bytesStore: BytesStore;
  readonly cache: Cache;
  readonly limit: RowLimit;
  /** Set under `onFailure`. */
  readonly journal: Journal | undefined;
  /** Gives the error for a row that a commit finds it cannot store. */
  explainRefusal: ((id: string, error: unknown) => Error) | undefined;
  /** Whatever else caches this store's rows forgets them here. */
  onEviction: (() => void) | undefined;
  readonly #rows = new Map<string, Row<V>>();
  #dirty: Row<V>[] = [];
  /** An update reads a row and then writes it. */
  #last: Row<V> | undefined;
  #due: DueQueue;
  #streamTime: number;
  #storedStreamTime: number;
  /** Stream time less grace, as it was when the grace last changed. */
  #closedUpTo = -Infinity;
  /** The row that says so, until it is stored. */
  #graceRow: string | undefined;
  #bytes = 0;
  #dueRows = 0;

  constructor(spec: StoreSpec<V>, bytesStore: BytesStore, { cache, rowLimitOf }: StoreHost, journal?: Journal) {
    this.spec = spec;
    this.bytesStore = bytesStore;
    this.cache = cache;
    this.limit = rowLimitOf(spec);
    this.journal = journal;
    this.#due = new DueQueue(bytesStore, spec.keys.encoding);
    const stored = spec.retentionMs === undefined ? undefined : bytesStore.get(Buffer.from(STREAM_TIME_ID));
    this.#streamTime = this.#storedStreamTime = stored ? unlessFuture(Number(this.#parse(stored).value)) : -1;
    if (spec.graceMs !== undefined) this.#adoptGrace(spec.graceMs);
  }

  /** Its operator's event time, kept with the rows so that a closed window stays closed. */
  get streamTime(): number {
    return this.#streamTime;
  }

  set streamTime(time: number) {
    if (this.journal && time !== this.#streamTime) this.#noteStreamTime(this.journal, this.#streamTime);
    this.#streamTime = time;
  }

  /** The time by which windows refuse records. After a longer grace it is ahead for a while, so that none reopens. */
  get closingTime(): number {
    return Math.max(this.#streamTime, this.#closedUpTo + (this.spec.graceMs ?? 0));
  }

  get isDirty(): boolean {
    return this.#dirty.length > 0 || this.streamTime !== this.#storedStreamTime;
  }

  /** When the first row falls due, or `Infinity`. */
  get dueAt(): number {
    for (let first; (first = this.#due.first);) {
      // A row that is not cached is as it was committed.
      if ((this.#rows.get(first.id) ?? first).dueAt === first.dueAt) return first.dueAt;
      this.#due.removeFirst();
    }
    return Infinity;
  }

  /** The id of the first row that is due by then. The caller must delete it, or give it a later time. */
  firstDue(time: number): string | undefined {
    return this.dueAt <= time ? this.#due.first?.id : undefined;
  }

  get(id: string): V | undefined {
    return (this.#last = this.#row(id)).value;
  }

  /** Call it after changing a value in place, too. */
  put(id: string, value: V, dueAt = Infinity): void {
    const { codec, name } = this.spec;
    const isEncoded = codec === (AS_ENCODED as Codec<unknown>);
    try {
      this.checkSize(id, isEncoded ? codec.encode(value) : '');
    } catch (error) {
      throw inStep(name, error);
    }
    const row = this.#change(id, value, dueAt);
    const length = codec.lengthOf(value);
    // A commit may have measured a growing value since its codec last did.
    if (isEncoded || bytesOf(row, length) > row.bytes) this.#resize(row, length);
  }

  delete(id: string): void {
    this.#resize(this.#change(id, undefined, Infinity));
  }

  /** Throws unless the row fits in a changelog record with this much to spare. Returns the limit for such a row. */
  checkSize(id: string, value: Encoded, spareBytes = 0): number {
    const { limit, spec } = this;
    if ((id.length + value.length) * MAX_UTF8_BYTES_PER_UNIT + spareBytes <= limit.maxBytes / 2) return limit.maxBytes;
    return limit.check(Buffer.byteLength(id, spec.keys.encoding) + Buffer.byteLength(value) + spareBytes, value);
  }

  cached(id: string): { readonly value: V | undefined } | undefined {
    return this.#rows.get(id);
  }

  /** A committed row, past the cache. */
  stored(id: string): V | undefined {
    const row = this.bytesStore.get(this.spec.keys.bytesOf(id));
    return row && this.decode(row);
  }

  decode(row: Buffer): V {
    return this.spec.codec.decode(this.#parse(row).value);
  }

  /** The rows that have changed since the last commit. */
  get uncommitted(): readonly { readonly id: string; readonly value: V | undefined }[] {
    return this.#dirty;
  }

  /** What the next commit must write. The time comes last: alone, it would make replayed records late. */
  async changes(): Promise<ChangeList> {
    const { keys } = this.spec;
    const changes = new ChangeList();
    if (this.#graceRow) changes.add(GRACE_ID, 'latin1', this.#graceRow, Infinity);
    let count = 0;
    for (const row of this.#dirty) {
      if (++count % ROWS_AT_ONCE === 0) await nextTurn();
      if (!row.isStored && row.value === undefined) continue;
      const encoded = row.value === undefined ? undefined : this.#encode(row.id, row.value);
      this.#resize(row, encoded?.length);
      changes.add(row.id, keys.encoding, encoded, row.dueAt, !row.isStored);
    }
    if (this.streamTime !== this.#storedStreamTime)
      changes.add(STREAM_TIME_ID, 'latin1', String(this.streamTime), Infinity);
    return changes;
  }

  /** The `BytesStore` now has all the changes. */
  committed(): void {
    // Many of a table's rows are never needed again, so a new one is cached only from its next use on.
    const dropsNewRows = this.spec.codec === (AS_ENCODED as Codec<unknown>) && !this.onEviction;
    this.#last = undefined;
    for (const row of this.#dirty) {
      if (dropsNewRows && !row.isStored) this.#drop(row);
      row.isDirty = false;
      row.isStored = row.value !== undefined;
    }
    this.#forgetChanges();
    this.#storedStreamTime = this.streamTime;
    this.#graceRow = undefined;
    this.#due = new DueQueue(this.bytesStore, this.spec.keys.encoding);
    this.charge(-this.#dueRows * DUE_ROW_BYTES);
    this.#dueRows = 0;
  }

  /** Forgets the oldest rows. Call it only when all are committed, or to throw the store away. */
  evict(shareToKeep: number): void {
    const target = this.#bytes * shareToKeep;
    this.#forgetChanges();
    this.onEviction?.();
    this.#last = undefined;
    for (const row of this.#rows.values()) {
      if (this.#bytes <= target) break;
      this.#drop(row);
    }
    if (this.#rows.size === 0) this.charge(-this.#bytes);
  }

  /** Counts memory against the cache. */
  charge(bytes: number): void {
    this.#bytes += bytes;
    this.cache.charge(bytes);
  }

  #adoptGrace(graceMs: number): void {
    const row = this.bytesStore.get(Buffer.from(GRACE_ID));
    const [former, closedUpTo] = row
      ? (decodeValue(this.#parse(row).value) as [number, number])
      : [graceMs, -MAX_SPAN_MS];
    this.#closedUpTo = former === graceMs ? closedUpTo : Math.max(closedUpTo, this.#streamTime - former);
    if (!row || former !== graceMs) this.#graceRow = JSON.stringify([graceMs, this.#closedUpTo]);
  }

  #encode(id: string, value: V): Encoded {
    try {
      const encoded = this.spec.codec.encode(value);
      this.checkSize(id, encoded);
      return encoded;
    } catch (error) {
      throw this.explainRefusal?.(id, error) ?? error;
    }
  }

  #drop(row: Row<V>): void {
    this.#rows.delete(row.id);
    this.charge(-row.bytes);
  }

  #forgetChanges(): void {
    this.cache.changedRows -= this.#dirty.length;
    this.#dirty = [];
  }

  #noteStreamTime(journal: Journal, time: number): void {
    journal.note(() => (this.#streamTime = time));
  }

  #noteRow(journal: Journal, row: Row<V>): void {
    const { value, dueAt, isDirty, bytes } = row;
    journal.note(() => {
      this.#set(row, value, dueAt);
      this.charge(bytes - row.bytes);
      row.bytes = bytes;
      if (isDirty) return;
      // Changes are taken back in reverse, so the row is the last.
      this.#dirty.pop();
      this.cache.changedRows--;
      row.isDirty = false;
    });
  }

  #change(id: string, value: V | undefined, dueAt: number): Row<V> {
    const row = this.#last?.id === id ? this.#last : this.#row(id);
    if (this.journal) this.#noteRow(this.journal, row);
    if (!row.isDirty) {
      this.#dirty.push(row);
      this.cache.changedRows++;
      row.isDirty = true;
    }
    this.#set(row, value, dueAt);
    return row;
  }

  #set(row: Row<V>, value: V | undefined, dueAt: number): void {
    row.value = value;
    if (dueAt !== row.dueAt && dueAt !== Infinity) {
      this.#due.add({ dueAt, id: row.id });
      this.#dueRows++;
      this.charge(DUE_ROW_BYTES);
    }
    row.dueAt = dueAt;
  }

  #row(id: string): Row<V> {
    return this.#rows.get(id) ?? this.#load(id);
  }

  #load(id: string): Row<V> {
    const bytes = this.bytesStore.get(this.spec.keys.bytesOf(id));
    const stored = bytes && this.#parse(bytes);
    const value = stored && this.spec.codec.decode(stored.value);
    const dueAt = stored?.dueAt ?? Infinity;
    const row = { id, value, dueAt, bytes: 0, isDirty: false, isStored: stored !== undefined };
    this.#resize(row, stored?.value.length);
    if (stored) this.cache.noteRead(row.bytes);
    this.#rows.set(id, row);
    return row;
  }

  #resize(row: Row<V>, encodedLength = 0): void {
    const bytes = bytesOf(row, encodedLength);
    this.charge(bytes - row.bytes);
    row.bytes = bytes;
  }

  #parse(row: Buffer): { value: Encoded; dueAt: number } {
    return parseRow(this.spec.name, row);
  }
}

export function parseRow(store: string, row: Buffer): { value: Encoded; dueAt: number } {
  const parsed = decodeRow(row);
  if (parsed) return parsed;
  throw new KafkaError('STATE_UNREADABLE', `Store '${store}' holds a row that this version cannot read.`);
}

function bytesOf({ id }: Row<unknown>, encodedLength: number): number {
  return ROW_BYTES + id.length + 2 * encodedLength;
}
