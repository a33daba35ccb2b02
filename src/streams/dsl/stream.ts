/** The typed chain. Its classes lead to one another, so they share a file; the work is done in the files beside it. */
import { InvalidOptionError } from '../../base/errors.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Aggregator, TableAggregator } from '../processor/aggregation/aggregators.js';
import { foldOfAggregators, foldOfReducer } from '../processor/aggregation/user-folds.js';
import type { ProcessContext } from '../processor/process/context.js';
import type { KeyValue, StreamRecord, Window, WindowedRecord } from '../record.js';
import type { KeyOwner, QueryOptions } from '../store/store-view.js';
import type { ProcessorNode } from '../topology/processor-node.js';
import { distinct, type DistinctOptions } from './distinct.js';
import { gather, type Gathered, type GatherOptions } from './gather.js';
import { GlobalTable, joinGlobal, type GlobalJoinOptions } from './global-table.js';
import { aggregateTable, groupTable, type Grouping } from './grouped-table.js';
import {
  joinStream,
  joinTable,
  type JoinCall,
  type Joiner,
  type JoinOptions,
  type WindowedJoinOptions,
} from './joins.js';
import { addProcess, type ProcessOptions } from './process.js';
import { get, ownerOf, range, windows, type Materialized, type RangeOptions } from './queries.js';
import {
  aggregate,
  aggregateWindows,
  materialize,
  type AggregateOptions,
  type WindowedAggregateOptions,
} from './stateful.js';
import {
  filter,
  flatMap,
  forEach,
  map,
  mapValues,
  merge,
  selectKey,
  to,
  type KeyOptions,
  type SinkOptions,
} from './steps.js';
import { filterTable, joinTables, mapTable, type ForeignKeyJoinOptions } from './tables.js';
import { windowingOf, Windows } from './windows.js';

/** Aggregators by the names that their results get. */
export type Aggregators<R, Results> = { readonly [Name in keyof Results]: Aggregator<R, Results[Name]> };

/** Aggregators for a table, each of which can subtract. */
export type TableAggregators<R, Results> = { readonly [Name in keyof Results]: TableAggregator<R, Results[Name]> };

/** The result of one window. */
export type Windowed<Results> = Results & { readonly window: Window };

/** What a function that must not be `async` returns. A promise does not compile. */
export type AtOnce<Result> = Result &
  (Result extends PromiseLike<unknown> ? 'Only forEach() may return a promise.' : unknown);

/** A record type for each member of a union of values, so that a test of `record.value` narrows the record. */
export type RecordOfEach<Key, Value> = Value extends unknown ? StreamRecord<Key, Value> : never;

let materializedOf: <Key, Value, Change>(table: Table<Key, Value, Change>) => Materialized;

/** Records, each an event of its own. No function given to it may return a promise, but that of `forEach`. */
export class Stream<Key, Value> {
  readonly #node: ProcessorNode;

  /** @internal */
  constructor(node: ProcessorNode) {
    this.#node = node;
  }

  filter<Kept extends RecordOfEach<Key, Value>>(
    predicate: (record: RecordOfEach<Key, Value>) => record is Kept,
  ): Stream<Key, Kept['value']>;
  filter<Kept extends Value>(
    predicate: (record: StreamRecord<Key, Value>) => record is StreamRecord<Key, Kept>,
  ): Stream<Key, Kept>;
  filter(predicate: (record: RecordOfEach<Key, Value>) => boolean): Stream<Key, Value>;
  // eslint-disable-next-line @typescript-eslint/unified-signatures -- A union of the two would not type the parameter.
  filter(predicate: (record: StreamRecord<Key, Value>) => boolean): Stream<Key, Value>;
  filter(predicate: (record: never) => boolean): object {
    return new Stream(filter(this.#node, predicate));
  }

  /** Keeps the key, so nothing after it needs to repartition. */
  mapValues<Next>(mapper: (record: StreamRecord<Key, Value>) => AtOnce<Next>): Stream<Key, Next> {
    return new Stream(mapValues(this.#node, mapper));
  }

  /** Without a serde, a bigint becomes its digits. */
  selectKey(selector: (record: StreamRecord<Key, Value>) => string | bigint): Stream<string, Value>;
  selectKey(
    selector: (record: StreamRecord<Key, Value>) => string | bigint | null | undefined,
  ): Stream<string | null, Value>;
  selectKey<Next>(
    selector: (record: StreamRecord<Key, Value>) => Next | null | undefined,
    options: KeyOptions<Next>,
  ): Stream<Next | null, Value>;
  selectKey(selector: (record: StreamRecord<Key, Value>) => unknown, options = {}): object {
    return new Stream(selectKey('selectKey', this.#node, selector, options));
  }

  map<Next>(mapper: (record: StreamRecord<Key, Value>) => KeyValue<string | null, Next>): Stream<string | null, Next>;
  map<NextKey, Next>(
    mapper: (record: StreamRecord<Key, Value>) => KeyValue<NextKey | null, Next>,
    options: KeyOptions<NextKey>,
  ): Stream<NextKey | null, Next>;
  map(mapper: (record: StreamRecord<Key, Value>) => unknown, options = {}): object {
    return new Stream(map(this.#node, mapper, options));
  }

  flatMap<Next>(
    mapper: (record: StreamRecord<Key, Value>) => Iterable<KeyValue<string | null, Next>>,
  ): Stream<string | null, Next>;
  flatMap<NextKey, Next>(
    mapper: (record: StreamRecord<Key, Value>) => Iterable<KeyValue<NextKey | null, Next>>,
    options: KeyOptions<NextKey>,
  ): Stream<NextKey | null, Next>;
  flatMap(mapper: (record: StreamRecord<Key, Value>) => Iterable<unknown>, options = {}): object {
    return new Stream(flatMap('flatMap', this.#node, mapper, options));
  }

  merge<OtherKey extends Key | null, Other>(other: Stream<OtherKey, Other>): Stream<Key | OtherKey, Value | Other> {
    return new Stream(merge([this.#node, this.#nodeOf('merge', other)]));
  }

  groupByKey(): GroupedStream<NonNullable<Key>, Value> {
    return new GroupedStream(this.#node);
  }

  /** Repartitions through an internal topic that is named after the aggregation. */
  groupBy(
    selector: (record: StreamRecord<Key, Value>) => string | bigint | null | undefined,
  ): GroupedStream<string, Value>;
  groupBy<Next>(
    selector: (record: StreamRecord<Key, Value>) => Next | null | undefined,
    options: KeyOptions<Next>,
  ): GroupedStream<Next, Value>;
  groupBy(selector: (record: StreamRecord<Key, Value>) => unknown, options = {}): object {
    return new GroupedStream(selectKey('groupBy', this.#node, selector, options));
  }

  /** Keeps each key's latest value in a store of this name. A null value deletes. */
  toTable(name: string): Table<NonNullable<Key>, NonNullable<Value>, Value> {
    return new Table(materialize(this.#node, name));
  }

  /** Joins each record with the table's value for its key, or with the other stream's records in a window. */
  join<OtherKey, Other, Next>(
    table: GlobalTable<OtherKey, Other>,
    joiner: (value: NonNullable<Value>, other: Other) => Next,
    options: GlobalJoinOptions<StreamRecord<Key, NonNullable<Value>>, NoInfer<OtherKey>>,
  ): Stream<Key, Next>;
  join<Other, Next>(
    table: Table<NonNullable<Key>, Other, unknown> | GlobalTable<NonNullable<Key>, Other>,
    joiner: (value: NonNullable<Value>, other: Other) => Next,
    options: JoinOptions,
  ): Stream<NonNullable<Key>, Next>;
  join<OtherKey extends Key | null, Other, Next>(
    stream: Stream<OtherKey, Other>,
    joiner: (value: NonNullable<Value>, other: NonNullable<Other>) => Next,
    options: WindowedJoinOptions,
  ): Stream<NonNullable<Key>, Next>;
  join(other: object, joiner: Joiner, options: JoinOptions): object {
    return this.#join('join', other, joiner, options);
  }

  /** As `join`, but a record without a partner is joined with null: for two streams, once its window has closed. */
  leftJoin<OtherKey, Other, Next>(
    table: GlobalTable<OtherKey, Other>,
    joiner: (value: NonNullable<Value>, other: Other | null) => Next,
    options: GlobalJoinOptions<StreamRecord<Key, NonNullable<Value>>, NoInfer<OtherKey>>,
  ): Stream<Key, Next>;
  leftJoin<Other, Next>(
    table: Table<NonNullable<Key>, Other, unknown> | GlobalTable<NonNullable<Key>, Other>,
    joiner: (value: NonNullable<Value>, other: Other | null) => Next,
    options: JoinOptions,
  ): Stream<Key, Next>;
  leftJoin<OtherKey extends Key | null, Other, Next>(
    stream: Stream<OtherKey, Other>,
    joiner: (value: NonNullable<Value>, other: NonNullable<Other> | null) => Next,
    options: WindowedJoinOptions,
  ): Stream<Key, Next>;
  leftJoin(other: object, joiner: Joiner, options: JoinOptions): object {
    return this.#join('leftJoin', other, joiner, options);
  }

  /** As `leftJoin` of two streams, but the other's records without a partner are joined with null too. */
  outerJoin<OtherKey extends Key | null, Other, Next>(
    stream: Stream<OtherKey, Other>,
    joiner: (value: NonNullable<Value> | null, other: NonNullable<Other> | null) => Next,
    options: WindowedJoinOptions,
  ): Stream<Key | OtherKey, Next> {
    return new Stream(joinStream('outerJoin', this.#node, this.#nodeOf('outerJoin', stream), joiner, options));
  }

  /** Drops the repeats of a record. It sends the records through a repartition topic, and they keep their keys. */
  distinct(name: string, options: DistinctOptions<StreamRecord<Key, Value>>): Stream<Key, Value> {
    return new Stream(distinct(this.#node, name, options));
  }

  /**
   * Calls your function for each record, with a store, timers and a way to give results. It may not return a promise.
   * Name the types of the results and the rows, as in `process<Alert, number>(…)`.
   */
  process<Next = unknown, State = unknown>(
    name: string,
    action: (record: StreamRecord<Key, Value>, context: ProcessContext<Key, Next, State>) => void,
    options?: ProcessOptions<Key, Next, State>,
  ): Stream<Key, Next>;
  process<Next = unknown, State = unknown, NextKey = unknown>(
    name: string,
    action: (record: StreamRecord<Key, Value>, context: ProcessContext<Key, Next, State, NextKey | null>) => void,
    options: ProcessOptions<Key, Next, State, NextKey | null> & KeyOptions<NextKey>,
  ): Stream<NextKey | null, Next>;
  process(name: string, action: unknown, options = {}): object {
    return new Stream(addProcess(this.#node, name, action, options));
  }

  /** Takes this stream's records as heads, each saying how many parts its whole has, and emits each whole once. */
  gather<PartKey, Part, Id extends string | number | bigint>(
    name: string,
    parts: Stream<PartKey, Part>,
    options: GatherOptions<StreamRecord<Key, Value>, StreamRecord<PartKey, Part>, Id>,
  ): Stream<string, Gathered<Value, Part, Id>> {
    return new Stream(gather(name, this.#node, this.#nodeOf('gather', parts), options));
  }

  /** A function chooses the topic for each record. */
  to(topic: string | ((record: StreamRecord<Key, Value>) => string), options: SinkOptions<Key, Value> = {}): void {
    to(this.#node, topic, options);
  }

  /** A promise that it returns is awaited before the next record. After a crash it may see records again. */
  forEach(action: (record: StreamRecord<Key, Value>) => unknown): void {
    forEach(this.#node, action);
  }

  #join(call: JoinCall, other: object, joiner: Joiner, options: JoinOptions): object {
    if (other instanceof GlobalTable) return new Stream(joinGlobal(call, this.#node, other, joiner, options));
    if (other instanceof Table && materializedOf(other).node.topology === this.#node.topology)
      return new Stream(joinTable(call, this.#node, materializedOf(other), joiner, options));
    return new Stream(joinStream(call, this.#node, this.#nodeOf(call, other), joiner, options));
  }

  #nodeOf(call: string, other: unknown): ProcessorNode {
    if (other instanceof Stream && other.#node.topology === this.#node.topology) return other.#node;
    const what = call === 'join' || call === 'leftJoin' ? 'a stream, or a table without windows,' : 'a stream';
    throw new InvalidOptionError(`${call}() takes ${what} of the same program.`);
  }
}

/** Records that are about to be aggregated by key. Those without a key are dropped, and without windows, those without a value. */
export class GroupedStream<Key, Value> {
  readonly #node: ProcessorNode;

  /** @internal */
  constructor(node: ProcessorNode) {
    this.#node = node;
  }

  /** `name` names the store and its changelog: keep it when you edit the program. */
  aggregate<Results>(
    name: string,
    aggregators: Aggregators<StreamRecord<Key, NonNullable<Value>>, Results>,
    options: AggregateOptions = {},
  ): Table<Key, Results> {
    return new Table(aggregate(this.#node, name, foldOfAggregators(aggregators), options));
  }

  /** A key's first value is its first result. */
  reduce(
    name: string,
    reducer: (value: NonNullable<Value>, next: NonNullable<Value>) => NonNullable<Value>,
    options: AggregateOptions = {},
  ): Table<Key, NonNullable<Value>> {
    return new Table(aggregate(this.#node, name, foldOfReducer(reducer), options));
  }

  window(windows: Windows<'hopping' | 'calendar'>): WindowedStream<Key, Value>;
  window(windows: Windows<'sliding'>): WindowedStream<Key, NonNullable<Value>>;
  /** Sessions that merge into another are emitted as tombstones, unless results are final. */
  window(windows: Windows): WindowedStream<Key, Value, null>;
  window(windows: Windows): WindowedStream<Key, Value, null> {
    if (windows instanceof Windows) return new WindowedStream(this.#node, windows);
    throw new InvalidOptionError(
      'window() takes what tumbling(), hopping(), sliding(), session() or calendar() returns.',
    );
  }
}

/** Records that are about to be aggregated by key and window. */
export class WindowedStream<Key, Value, Tombstone = never> {
  readonly #node: ProcessorNode;
  readonly #windows: Windows;

  /** @internal */
  constructor(node: ProcessorNode, windows: Windows) {
    this.#node = node;
    this.#windows = windows;
  }

  aggregate<Results, Emit extends WindowedAggregateOptions['emit'] = 'update'>(
    name: string,
    aggregators: Aggregators<StreamRecord<Key, Value>, Results>,
    options: WindowedAggregateOptions & { readonly emit?: Emit } = {},
  ): WindowedTable<Key, Windowed<Results>, Value, Emit extends 'final' ? never : Tombstone> {
    const [windowing, { kind }] = [windowingOf(this.#windows), this.#windows];
    return new WindowedTable(
      aggregateWindows(this.#node, name, windowing, foldOfAggregators(aggregators, kind), options),
    );
  }

  /** Each result is `{ value, window }`. */
  reduce<Emit extends WindowedAggregateOptions['emit'] = 'update'>(
    name: string,
    reducer: (value: Value, next: Value) => Value,
    options: WindowedAggregateOptions & { readonly emit?: Emit } = {},
  ): WindowedTable<Key, Windowed<{ readonly value: Value }>, Value, Emit extends 'final' ? never : Tombstone> {
    return new WindowedTable(
      aggregateWindows(this.#node, name, windowingOf(this.#windows), foldOfReducer(reducer), options),
    );
  }
}

/** The current value of each key. `Change` is what its stream of changes holds, which may include tombstones. */
export class Table<Key, Value, Change = Value> {
  readonly #materialized: Materialized;

  static {
    materializedOf = (table) => table.#materialized;
  }

  /** @internal */
  constructor(materialized: Materialized) {
    this.#materialized = materialized;
  }

  /** A row that no longer passes is deleted. The function is called for queries too, so it must depend on the row alone. */
  filter<Kept extends Value>(
    predicate: (record: KeyValue<Key, Value>) => record is KeyValue<Key, Kept>,
  ): Table<Key, Kept, Kept | null>;
  filter(predicate: (record: KeyValue<Key, Value>) => boolean): Table<Key, Value, Value | null>;
  filter(predicate: (record: KeyValue<Key, Value>) => boolean): object {
    return new Table(filterTable(this.#materialized, predicate));
  }

  /** Null deletes the row. The function is called for queries too, so it must depend on the row alone. */
  mapValues<Next>(
    mapper: (record: KeyValue<Key, Value>) => AtOnce<Next>,
  ): Table<Key, NonNullable<Next>, Next | Extract<Change, null>> {
    return new Table(mapTable(this.#materialized, mapper));
  }

  /** Joins each row with the other table's row of the same key, or of its `foreignKey`, whenever either changes. */
  join<OtherKey, Other, Next>(
    table: Table<OtherKey, Other, unknown>,
    joiner: (value: Value, other: Other) => AtOnce<Next>,
    options: ForeignKeyJoinOptions<KeyValue<Key, Value>, NoInfer<OtherKey>>,
  ): Table<Key, NonNullable<Next>, Next | null>;
  join<Other, Next>(
    table: Table<Key, Other, unknown>,
    joiner: (value: Value, other: Other) => AtOnce<Next>,
    options: JoinOptions,
  ): Table<Key, NonNullable<Next>, Next | null>;
  join(other: object, joiner: Joiner, options: JoinOptions): object {
    return this.#join('join', other, joiner, options);
  }

  /** As `join`, but a row without a partner is joined with null. */
  leftJoin<OtherKey, Other, Next>(
    table: Table<OtherKey, Other, unknown>,
    joiner: (value: Value, other: Other | null) => AtOnce<Next>,
    options: ForeignKeyJoinOptions<KeyValue<Key, Value>, NoInfer<OtherKey>>,
  ): Table<Key, NonNullable<Next>, Next | null>;
  leftJoin<Other, Next>(
    table: Table<Key, Other, unknown>,
    joiner: (value: Value, other: Other | null) => AtOnce<Next>,
    options: JoinOptions,
  ): Table<Key, NonNullable<Next>, Next | null>;
  leftJoin(other: object, joiner: Joiner, options: JoinOptions): object {
    return this.#join('leftJoin', other, joiner, options);
  }

  /** Has a row for each key of either table. */
  outerJoin<Other, Next>(
    table: Table<Key, Other, unknown>,
    joiner: (value: Value | null, other: Other | null) => AtOnce<Next>,
    options: JoinOptions,
  ): Table<Key, NonNullable<Next>, Next | null>;
  outerJoin(other: object, joiner: Joiner, options: JoinOptions): object {
    return this.#join('outerJoin', other, joiner, options);
  }

  /** A row for which it gives null or undefined is in no group. */
  groupBy(selector: (record: KeyValue<Key, Value>) => string | bigint | null | undefined): GroupedTable<string, Value>;
  groupBy<Next>(
    selector: (record: KeyValue<Key, Value>) => Next | null | undefined,
    options: KeyOptions<Next>,
  ): GroupedTable<Next, Value>;
  groupBy(selector: (record: KeyValue<Key, Value>) => unknown, options = {}): object {
    return new GroupedTable(groupTable(this.#materialized, selector, options));
  }

  toStream(): Stream<Key, Change> {
    return new Stream(this.#materialized.node);
  }

  to(topic: string | ((record: StreamRecord<Key, Change>) => string), options: SinkOptions<Key, Change> = {}): void {
    to(this.#materialized.node, topic, options);
  }

  forEach(action: (record: StreamRecord<Key, Change>) => unknown): void {
    forEach(this.#materialized.node, action);
  }

  /** Undefined if the key has no value. Rejects with `KEY_NOT_LOCAL` if another instance has the key. */
  get(key: Key, options: QueryOptions = {}): Promise<Value | undefined> {
    return get(this.#materialized, key, options) as Promise<Value | undefined>;
  }

  /** This instance's keys, in the order of their bytes. */
  range(options: RangeOptions<Key> = {}): Promise<KeyValue<Key, Value>[]> {
    return range(this.#materialized, options) as Promise<KeyValue<Key, Value>[]>;
  }

  ownerOf(key: Key, options: WaitOptions = {}): Promise<KeyOwner> {
    return ownerOf(this.#materialized, key, options);
  }

  #join(call: JoinCall | 'outerJoin', other: object, joiner: Joiner, options: JoinOptions): object {
    const right = other instanceof Table ? other.#materialized : undefined;
    return new Table(joinTables(call, this.#materialized, right, joiner, options));
  }
}

/** A table's rows that are about to be aggregated by another key. */
export class GroupedTable<Key, Value> {
  readonly #grouping: Grouping;

  /** @internal */
  constructor(grouping: Grouping) {
    this.#grouping = grouping;
  }

  /** Each result is that of the rows that the group has now. A group whose last row goes is deleted, with a tombstone. */
  aggregate<Results>(
    name: string,
    aggregators: TableAggregators<KeyValue<Key, Value>, Results>,
    options: AggregateOptions = {},
  ): Table<Key, Results, Results | null> {
    return new Table(aggregateTable(this.#grouping, name, aggregators, options));
  }
}

/** The result of each window of each key. */
export class WindowedTable<Key, Result, Input = unknown, Tombstone = never> {
  readonly #materialized: Materialized & { readonly late: ProcessorNode };

  /** @internal */
  constructor(materialized: Materialized & { readonly late: ProcessorNode }) {
    this.#materialized = materialized;
  }

  toStream(): Stream<Key, Result | Tombstone> {
    return new Stream(this.#materialized.node);
  }

  /** The records that came too late for every window. Without a step on this stream, they are dropped. */
  late(): Stream<Key, Input> {
    return new Stream(this.#materialized.late.describedAs('late'));
  }

  to(
    topic: string | ((record: WindowedRecord<Key, Result | Tombstone>) => string),
    options: SinkOptions<Key, Result> = {},
  ): void {
    to(this.#materialized.node, topic, options);
  }

  forEach(action: (record: WindowedRecord<Key, Result | Tombstone>) => unknown): void {
    forEach(this.#materialized.node, action);
  }

  /** The key's retained windows that start in this time, earliest first. Rejects as a table's `get` does. */
  windows(key: Key, options: RangeOptions<number> = {}): Promise<Result[]> {
    return windows(this.#materialized, key, options) as Promise<Result[]>;
  }

  ownerOf(key: Key, options: WaitOptions = {}): Promise<KeyOwner> {
    return ownerOf(this.#materialized, key, options);
  }
}
