/**
 * Adds records to aggregates. The user's functions change a state in place, and encoding it after every record would cost
 * far more than aggregating. So a state that can grow is encoded only now and then, which shows its size and that it
 * can be stored: ever more rarely as it ages, and ever more often as it nears the limit of a row.
 *
 * Under `onFailure` an aggregate also keeps that encoding, and the records that it has got since. To take a failed record
 * back, the state is built anew from those.
 */
import { RecordHeaders } from '../../../records/headers.js';
import type { AnyRecord } from '../../record.js';
import { decodeValue, encodeValue, type Encoded } from '../../store/encoding.js';
import type { Journal } from '../../store/journal.js';
import { SPARE_BYTES } from '../../store/row-limit.js';
import type { Store } from '../../store/store.js';
import type { TaskContext } from '../operator.js';
import { inStep } from '../processing-error.js';
import { addTo, type Aggregate, type Fold, type Growth, type KeptRecord } from './fold.js';

/** Encoding a state of this length costs about as much as processing a record. */
const SMALL_LENGTH = 2_048;
/** What even an empty record is expected to add. */
const MIN_GROWTH_BYTES = 16;

export class AggregateUpdater {
  readonly #task: TaskContext;
  readonly #store: Store<Aggregate>;
  readonly #fold: Fold;

  constructor(task: TaskContext, store: Store<Aggregate>, fold: Fold, keyOfRow: (id: string) => string) {
    this.#task = task;
    this.#store = store;
    this.#fold = fold;
    store.explainRefusal = (id, error) => store.limit.refusedLate(keyOfRow(id), error);
  }

  /** `key` is the id of the record's key. */
  add(key: string, aggregate: Aggregate, record: AnyRecord): void {
    try {
      const { fixedLength } = this.#fold;
      if (fixedLength === undefined) return this.#addAndCheck(key, aggregate, record);
      this.#store.checkSize(key, '', fixedLength + SPARE_BYTES);
      this.remember(key, aggregate);
      addTo(aggregate, this.#fold, record);
    } catch (error) {
      throw inStep(this.#store.spec.name, error);
    }
  }

  /** An aggregate that shares nothing with this one. */
  copy(key: string, aggregate: Aggregate): Aggregate {
    return { ...this.#store.spec.codec.decode(this.#encodeEarlier(key, aggregate)), isFinal: false };
  }

  /** Call it before the aggregate's state is changed or given away, so that a failure can bring it back. */
  remember(key: string, aggregate: Aggregate): void {
    const { journal } = this.#task;
    if (journal) this.#noteIn(journal, key, aggregate);
  }

  #noteIn(journal: Journal, key: string, aggregate: Aggregate): void {
    const { state, timestamp } = aggregate;
    if (this.#fold.isFlat) {
      const copy = (state as unknown[]).slice();
      return journal.note(() => Object.assign(aggregate, { state: copy, timestamp }));
    }
    // A new aggregate is in no row yet.
    if (aggregate.length === 0 && this.#fold.fixedLength === undefined) return;
    const growth = aggregate.growth && { ...aggregate.growth };
    const snapshot = growth?.snapshot ?? this.#encodeEarlier(key, aggregate);
    const { length } = aggregate;
    const count = growth?.records.length ?? 0;
    if (aggregate.growth) aggregate.growth.snapshot = snapshot;
    journal.note(() => {
      if (growth) growth.records = growth.records.slice(0, count);
      Object.assign(aggregate, { state: this.#replay(snapshot, growth?.records ?? []), timestamp, length, growth });
    });
  }

  #replay(snapshot: Encoded, records: readonly KeptRecord[]): unknown {
    let { state } = this.#store.spec.codec.decode(snapshot);
    for (const { rest, encoded } of records) {
      const [key, value] = decodeValue(encoded) as [unknown, unknown];
      state = this.#fold.add(state, { ...rest, key, value });
    }
    return state;
  }

  #addAndCheck(key: string, aggregate: Aggregate, record: AnyRecord): void {
    const { limit } = this.#store;
    const { journal, recordBytes } = this.#task;
    const growth = (aggregate.growth ??= newGrowth());
    const expected = Math.max(recordBytes + MIN_GROWTH_BYTES, growth.rate);
    const room = limit.roomAbove(SPARE_BYTES + key.length + aggregate.length, growth.maxBytes);
    const isNearLimit = 2 * (growth.expectedBytes + expected) >= room;
    // A check beforehand shows that a refusal afterwards is this record's doing.
    if (isNearLimit && growth.unchecked > 0) this.#checked(aggregate, growth, this.#encodeEarlier(key, aggregate));
    this.remember(key, aggregate);

    const updates = ++growth.updates;
    const isDue =
      isNearLimit ||
      (updates & (updates - 1)) === 0 ||
      (limit.isStrict && (aggregate.length <= SMALL_LENGTH || limit.isWatched(key))) ||
      (journal !== undefined && growth.expectedBytes + expected >= aggregate.length);
    const kept = journal && !isDue ? keep(record) : undefined;
    addTo(aggregate, this.#fold, record);
    growth.expectedBytes += expected;
    growth.unchecked++;
    if (kept) growth.records.push(kept);
    else if (isDue || journal)
      this.#checked(
        aggregate,
        growth,
        growth.unchecked > 1 ? this.#encodeEarlier(key, aggregate) : this.#encode(key, aggregate),
      );
  }

  #checked(aggregate: Aggregate, growth: Growth, encoded: Encoded): void {
    const length = Buffer.byteLength(encoded);
    growth.rate = aggregate.length === 0 ? 0 : (length - aggregate.length) / growth.unchecked;
    growth.unchecked = growth.expectedBytes = 0;
    aggregate.length = length;
    if (!this.#task.journal) return;
    growth.snapshot = encoded;
    growth.records = [];
  }

  #encode(key: string, aggregate: Aggregate): Encoded {
    const encoded = this.#store.spec.codec.encode(aggregate);
    const maxBytes = this.#store.checkSize(key, encoded, SPARE_BYTES);
    if (aggregate.growth) aggregate.growth.maxBytes = maxBytes;
    return encoded;
  }

  /** For a state that a record before the present one may have spoilt. */
  #encodeEarlier(key: string, aggregate: Aggregate): Encoded {
    const { limit, spec } = this.#store;
    try {
      return aggregate.growth?.unchecked ? this.#encode(key, aggregate) : spec.codec.encode(aggregate);
    } catch (error) {
      throw limit.refusedLate(key, error);
    }
  }
}

function newGrowth(): Growth {
  return { updates: 0, unchecked: 0, expectedBytes: 0, rate: 0, maxBytes: undefined, snapshot: undefined, records: [] };
}

/** A copy, since steps may change the record. Undefined if it is not plain data. */
function keep(record: AnyRecord): KeptRecord | undefined {
  const { key, value, headers } = record;
  const own = headers === RecordHeaders.EMPTY ? headers : new RecordHeaders(Buffer.from(headers.encoded));
  try {
    return { rest: { ...record, key: null, value: null, headers: own }, encoded: encodeValue([key, value]) };
  } catch {
    return undefined;
  }
}
