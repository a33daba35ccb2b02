import type { AnyRecord, Window } from '../../record.js';
import { decodeValue, encodeValue, type Encoded } from '../../store/encoding.js';
import type { Codec } from '../../store/store.js';

/** When an aggregation gives a result: for each record, the latest at each commit, or once when a window closes. */
export type Emit = 'update' | 'commit' | 'final';

/** A `countDistinct` among a fold's aggregators. */
export interface Distinct {
  /** Of its state, in the fold's list. */
  readonly index: number;
  /** Its name, as part of a row's id. */
  readonly label: string;
  readonly memberOf: (record: AnyRecord) => string | null;
}

/** How records become one state, whether by aggregators or by a reducer. `add` and `merge` may change their input. */
export interface Fold {
  /** About how long a stored state is, if it cannot grow. */
  readonly fixedLength?: number;
  /** Its state is a flat list of figures, so `slice` copies it. */
  readonly isFlat?: boolean;
  /** Set if it has any. Their members need a store of their own. */
  readonly distincts?: readonly Distinct[] | undefined;
  init(): unknown;
  add(state: unknown, record: AnyRecord): unknown;
  merge(earlier: unknown, later: unknown): unknown;
  result(state: unknown, window?: Window): unknown;
  toStored(state: unknown): unknown;
  fromStored(stored: unknown): unknown;
}

/** The state of one key, or of one of its windows. */
export interface Aggregate {
  state: unknown;
  /** The greatest of its records'. */
  timestamp: number;
  /** Its final result has been emitted. */
  isFinal: boolean;
  /** Its result waits for the commit. */
  isPending: boolean;
  /** Of its encoding when that was last made, or 0 for a new aggregate. */
  length: number;
  growth: Growth | undefined;
}

/** What has happened to a state that can grow since it was last encoded. `AggregateUpdater` keeps it. */
export interface Growth {
  /** The records added since the aggregate was made or read. */
  updates: number;
  /** The records added since the last encoding, and how much they are expected to have added at most. */
  unchecked: number;
  expectedBytes: number;
  /** The bytes that a record added, on average, before that encoding. */
  rate: number;
  /** The limit of its row at that encoding, which depends on how well it compresses. */
  maxBytes: number | undefined;
  /** Under `onFailure`: that encoding, and those records. */
  snapshot: Encoded | undefined;
  records: KeptRecord[];
}

export interface KeptRecord {
  readonly rest: AnyRecord;
  /** Its key and value. */
  readonly encoded: Encoded;
}

export function newAggregate(state: unknown, timestamp: number): Aggregate {
  return { state, timestamp, isFinal: false, isPending: false, length: 0, growth: undefined };
}

export function addTo(aggregate: Aggregate, fold: Fold, record: AnyRecord): void {
  aggregate.state = fold.add(aggregate.state, record);
  aggregate.timestamp = Math.max(aggregate.timestamp, record.timestamp);
}

/** `[timestamp, state]`, and `true` behind them once the result is final. */
export function aggregateCodec(fold: Fold): Codec<Aggregate> {
  return {
    // A snapshot and the records since take about as much again.
    lengthOf: ({ length, growth }) => fold.fixedLength ?? (growth?.snapshot === undefined ? length : 2 * length),
    encode: ({ state, timestamp, isFinal }) =>
      encodeValue(isFinal ? [timestamp, fold.toStored(state), true] : [timestamp, fold.toStored(state)]),
    decode(encoded) {
      const [timestamp, stored, isFinal = false] = decodeValue(encoded) as [number, unknown, boolean?];
      const length = Buffer.byteLength(encoded);
      return { state: fold.fromStored(stored), timestamp, isFinal, isPending: false, length, growth: undefined };
    },
  };
}
