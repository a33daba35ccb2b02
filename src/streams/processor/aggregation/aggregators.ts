import { InvalidOptionError } from '../../../base/errors.js';
import { callback, checkOptions, checkValue, integer } from '../../../base/options.js';
import { copyOf, copyOfStored } from '../../store/encoding.js';
import { placeOf } from '../../store/sorted-lists.js';
import { atOnce, checkFunction, required } from '../callbacks.js';
import { isDecimal } from './decimals.js';
import { exactSum, greater, lesser, mean, plus, type Figure } from './figures.js';
import { canonicalText, itemOf, rankOf } from './ranks.js';

/** Turns records into one figure. Its state must be plain data, with no instance of a class of your own. */
export interface Aggregator<R, Result, State = unknown> {
  /** Stored with the state, so that one aggregator never takes over another's. Default: `'custom'`. */
  readonly kind?: string;
  init(): State;
  /** Returns the new state, and may change the old one. */
  add(state: State, record: R): State;
  /** Joins the states of two sessions. Only session windows need it. */
  merge?(earlier: State, later: State): State;
  result(state: State): Result;
}

/** One that can aggregate a table too, whose rows change and go. */
export interface TableAggregator<R, Result, State = unknown> extends Aggregator<R, Result, State> {
  /** Takes a record that was added out of the state again. Drover's own aggregators keep rows of their own for that. */
  readonly subtract: 'built-in' | { subtract(state: State, record: R): State }['subtract'];
}

/** What `aggregator` takes. */
export interface AggregatorDefinition<R, State, Result = State> {
  readonly init: () => State;
  readonly add: (state: State, record: R) => State;
  /** Undoes `add`. Only tables need it. */
  readonly subtract?: (state: State, record: R) => State;
  /** Only sessions need it. */
  readonly merge?: (earlier: State, later: State) => State;
  /** Default: a copy of the state. */
  readonly result?: (state: State) => Result;
}

/** A number, a bigint or a decimal, as the function gives, or null where it may find none to give. */
export type NumberResult<Given> = Given extends number
  ? number
  : Given extends bigint
    ? bigint
    : Given extends string
      ? string
      : null;

type MaybeNumber = Figure | null | undefined;

/** What a numeric aggregator takes from each record. */
export type NumberReader<R = never> = (record: R) => Figure | null;

const readers = new WeakMap<object, NumberReader>();

/** Undefined unless it is `count`, `sum`, `min`, `max` or `avg`. */
export function readerOf(aggregator: object): NumberReader | undefined {
  return readers.get(aggregator);
}

/** What `top` and `countDistinct` take from each record. Null passes over it. */
export type BuiltIn =
  | { readonly kind: 'top'; readonly n: number; readonly rankOf: (record: never) => string | null }
  | { readonly kind: 'countDistinct'; readonly memberOf: (record: never) => string | null };

const builtIns = new WeakMap<object, BuiltIn>();

export function builtInOf(aggregator: object): BuiltIn | undefined {
  return builtIns.get(aggregator);
}

/** The user's functions, by the reader or the aggregator that wraps them. */
const wrapped = new WeakMap<object, readonly unknown[]>();

/** Those of the user's that decide its results. */
export function functionsOf(aggregator: object): readonly unknown[] {
  const { init, add, subtract, result } = aggregator as Record<string, unknown>;
  return wrapped.get(readerOf(aggregator) ?? builtInOf(aggregator) ?? aggregator) ?? [init, add, subtract, result];
}

function wrapping<T extends object>(given: readonly unknown[], wrapper: T): T {
  wrapped.set(wrapper, given);
  return wrapper;
}

/** The state of `countDistinct` in a stream: how many members it has, and the name of their set. */
export type Tally = readonly [size: number, set?: string];

/** Where a record has the tallies that follow from it, by each aggregator's `memberOf`. */
export const TALLIES = Symbol('tallies');

export function count(): TableAggregator<unknown, number, number> {
  return numeric(
    wrapping([], () => 1),
    {
      kind: 'count',
      init: () => 0,
      add: (n) => n + 1,
      merge: (a, b) => a + b,
      result: (n) => n,
    },
  );
}

/**
 * This and the other numeric aggregators pass over null and undefined, as SQL's do. A sum of whole numbers is exact:
 * it is a bigint once one of them was, or once it has passed 2^53. A sum of decimals, such as '19.90', is an exact
 * decimal, and the number 0 until there is one.
 */
export function sum<R>(of: (record: R) => number | null | undefined): TableAggregator<R, number, number>;
export function sum<R>(of: (record: R) => number | bigint | null | undefined): TableAggregator<R, number | bigint>;
export function sum<R>(of: (record: R) => string): TableAggregator<R, string>;
export function sum<R>(of: (record: R) => string | null | undefined): TableAggregator<R, string | 0>;
export function sum<R>(
  of: (record: R) => number | bigint | string | null | undefined,
): TableAggregator<R, number | bigint | string>;
export function sum<R>(of: (record: R) => MaybeNumber): TableAggregator<R, Figure> {
  const read = numbersOf('sum', of);
  return numeric<R, Figure, Figure>(read, {
    kind: 'sum',
    init: () => 0,
    add: (total, record) => exactSum(total, read(record) ?? 0),
    merge: exactSum,
    result: (total) => total,
  });
}

export function min<R, Given extends number | bigint | string | null | undefined>(
  of: (record: R) => Given,
): TableAggregator<R, NumberResult<Given>> {
  return extreme('min', of, lesser) as TableAggregator<R, NumberResult<Given>>;
}

export function max<R, Given extends number | bigint | string | null | undefined>(
  of: (record: R) => Given,
): TableAggregator<R, NumberResult<Given>> {
  return extreme('max', of, greater) as TableAggregator<R, NumberResult<Given>>;
}

/** Kept as a sum and a count. The result is a number, also of bigints. That of decimals is a decimal. */
export function avg<R, Given extends number | bigint | string | null | undefined>(
  of: (record: R) => Given,
): TableAggregator<R, NumberResult<Given extends bigint ? number : Given>> {
  const read = numbersOf('avg', of);
  const average: Aggregator<R, number | string | null, [sum: Figure, count: number]> = {
    kind: 'avg',
    init: () => [0, 0],
    add(state, record) {
      const value = read(record);
      if (value === null) return state;
      state[0] = plus(state[0], value);
      state[1]++;
      return state;
    },
    merge: (a, b) => [plus(a[0], b[0]), a[1] + b[1]],
    result: ([total, n]) => (n === 0 ? null : mean(total, n)),
  };
  return numeric(read, average) as TableAggregator<R, NumberResult<Given extends bigint ? number : Given>>;
}

/**
 * The `n` greatest numbers, bigints or decimals that `of` gives, greatest first and with repeats. With `pick`, the
 * result holds what that gives for the same records. Equal figures go by the JSON of those items.
 */
export function top<R, Given extends number | bigint | string | null | undefined>(
  n: number,
  of: (record: R) => Given,
): TableAggregator<R, NonNullable<NumberResult<Given>>[]>;
export function top<R, Item>(
  n: number,
  of: (record: R) => number | bigint | string | null | undefined,
  pick: (record: R) => Item,
): TableAggregator<R, Item[]>;
export function top<R>(n: number, of: (record: R) => MaybeNumber, pick?: (record: R) => unknown): object {
  checkValue('The number given to top()', n, integer(1));
  if (pick !== undefined) checkFunction('top', pick);
  const read = numbersOf('top', of);
  const rankIn = (record: R): string | null => {
    const figure = read(record);
    if (figure === null) return null;
    return rankOf('top', figure, 'descending', pick ? (atOnce('top', pick(record)) ?? null) : figure);
  };
  return builtIn<R, unknown[], string[]>(wrapping([of, pick], { kind: 'top', n, rankOf: rankIn }), {
    // A shorter list is no start for a longer one.
    kind: `top${n}`,
    init: () => [],
    add(ranks, record) {
      const rank = rankIn(record);
      if (rank !== null) ranks.splice(placeOf(ranks, rank), 0, rank);
      if (ranks.length > n) ranks.pop();
      return ranks;
    },
    merge: (earlier, later) => [...earlier, ...later].sort().slice(0, n),
    result: (ranks) => ranks.map(itemOf),
  });
}

/** How many different values `of` gives, exactly. They are compared by content. Null and undefined are passed over. */
export function countDistinct<R>(of: (record: R) => unknown): TableAggregator<R, number> {
  checkFunction('countDistinct', of);
  const memberOf = (record: R): string | null => {
    const value = atOnce('countDistinct', of(record)) ?? null;
    // One field of JSON may give either.
    const isSmall = typeof value === 'bigint' && Number.isSafeInteger(Number(value));
    return value === null ? null : canonicalText('countDistinct', isSmall ? Number(value) : value);
  };
  return builtIn<R, number, Tally>(wrapping([of], { kind: 'countDistinct', memberOf }), {
    kind: 'countDistinct',
    init: () => [0],
    add(_, record) {
      const tally = (record as { [TALLIES]?: Map<object, Tally> })[TALLIES]?.get(memberOf);
      if (tally) return tally;
      throw new InvalidOptionError('countDistinct() keeps its values in a store, so give it to aggregate() as it is.');
    },
    // `DistinctMembers` replaces it.
    merge: (earlier) => earlier,
    result: ([size]) => size,
  });
}

/** Of the record that was processed first. */
export function first<R, Result>(of: (record: R) => Result): Aggregator<R, Result> {
  return kept('first', of);
}

/** Of the record that was processed last. */
export function last<R, Result>(of: (record: R) => Result): Aggregator<R, Result> {
  return kept('last', of);
}

/** One of your own. With `subtract`, it can aggregate a table too. */
export function aggregator<R, State, Result = State>(
  definition: AggregatorDefinition<R, State, Result> & { readonly subtract: (state: State, record: R) => State },
): TableAggregator<R, Result, State>;
export function aggregator<R, State, Result = State>(
  definition: AggregatorDefinition<R, State, Result>,
): Aggregator<R, Result, State>;
export function aggregator<R, State, Result>(definition: AggregatorDefinition<R, State, Result>): object {
  const rules = { init: callback, add: callback, subtract: callback, merge: callback, result: callback };
  checkOptions('aggregator', definition, rules);
  const { subtract, merge, result = (state) => copyOfStored<unknown>(state) as Result } = definition;
  const checked = (name: string, change: (state: State, record: R) => State) => (state: State, record: R) => {
    const next = atOnce('aggregator', change(state, record));
    if (next === undefined) throw new InvalidOptionError(`An aggregator's ${name}() must return the new state.`);
    return next;
  };
  return wrapping([definition.init, definition.add, subtract, definition.result], {
    add: checked('add', required('aggregator', 'add', definition.add)),
    init: required('aggregator', 'init', definition.init),
    subtract: subtract && checked('subtract', subtract),
    merge,
    result,
  });
}

/** The state is a list that is empty, or holds the value. */
function kept<R, Result>(kind: 'first' | 'last', of: (record: R) => Result): Aggregator<R, Result, Result[]> {
  checkFunction(kind, of);
  const isFirst = kind === 'first';
  return {
    kind,
    init: () => [],
    add: (state, record) => (isFirst && state.length > 0 ? state : [copyOf(atOnce(kind, of(record)))]),
    merge: (earlier, later) => (isFirst ? earlier : later),
    result: (state) => copyOfStored(state[0] as Result),
  };
}

function extreme<R>(
  kind: string,
  of: (record: R) => MaybeNumber,
  pick: (a: Figure, b: Figure) => Figure,
): TableAggregator<R, Figure | null, Figure | null> {
  const read = numbersOf(kind, of);
  const merge = (a: Figure | null, b: Figure | null): Figure | null =>
    a === null || b === null ? (a ?? b) : pick(a, b);
  return numeric<R, Figure | null, Figure | null>(read, {
    kind,
    init: () => null,
    add: (state, record) => merge(state, read(record)),
    merge,
    result: (state) => state,
  });
}

/** Frozen, since an `add` that was put in later would be passed over. */
function numeric<R, Result, State>(
  read: NumberReader<R>,
  made: Aggregator<R, Result, State>,
): TableAggregator<R, Result, State> {
  const frozen = Object.freeze({ ...made, subtract: 'built-in' } as const);
  readers.set(frozen, read);
  return frozen;
}

function builtIn<R, Result, State>(
  what: BuiltIn,
  made: Aggregator<R, Result, State>,
): TableAggregator<R, Result, State> {
  const frozen = Object.freeze({ ...made, subtract: 'built-in' } as const);
  builtIns.set(frozen, what);
  return frozen;
}

/** One `NaN` or other text would spoil a key's figure for good. */
function numbersOf<R>(call: string, of: (record: R) => MaybeNumber): NumberReader<R> {
  checkFunction(call, of);
  return wrapping([of], (record: R) => {
    const value: unknown = of(record) ?? null;
    if (value === null || (typeof value === 'number' && Number.isFinite(value)) || typeof value === 'bigint')
      return value;
    if (isDecimal(value)) return value;
    const what = typeof value === 'number' ? String(value) : `a value of type ${typeof atOnce(call, value)}`;
    throw new InvalidOptionError(
      `The function given to ${call}() returned ${what}, not a finite number, a bigint, a decimal such as '19.90' or null.`,
    );
  });
}
