import { InvalidOptionError } from '../../../base/errors.js';
import { callback, checkOptions } from '../../../base/options.js';
import { copyOf, copyOfStored } from '../../store/encoding.js';
import { atOnce, checkFunction, required } from '../callbacks.js';
import { isDecimal } from './decimals.js';
import { exactSum, greater, lesser, mean, plus, type Figure } from './figures.js';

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

export function count(): Aggregator<unknown, number, number> {
  return numeric(() => 1, {
    kind: 'count',
    init: () => 0,
    add: (n) => n + 1,
    merge: (a, b) => a + b,
    result: (n) => n,
  });
}

/**
 * This and the other numeric aggregators pass over null and undefined, as SQL's do. A sum of whole numbers is exact:
 * it is a bigint once one of them was, or once it has passed 2^53. A sum of decimals, such as '19.90', is an exact
 * decimal, and the number 0 until there is one.
 */
export function sum<R>(of: (record: R) => number | null | undefined): Aggregator<R, number, number>;
export function sum<R>(of: (record: R) => number | bigint | null | undefined): Aggregator<R, number | bigint>;
export function sum<R>(of: (record: R) => string): Aggregator<R, string>;
export function sum<R>(of: (record: R) => string | null | undefined): Aggregator<R, string | 0>;
export function sum<R>(
  of: (record: R) => number | bigint | string | null | undefined,
): Aggregator<R, number | bigint | string>;
export function sum<R>(of: (record: R) => MaybeNumber): Aggregator<R, Figure> {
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
): Aggregator<R, NumberResult<Given>> {
  return extreme('min', of, lesser) as Aggregator<R, NumberResult<Given>>;
}

export function max<R, Given extends number | bigint | string | null | undefined>(
  of: (record: R) => Given,
): Aggregator<R, NumberResult<Given>> {
  return extreme('max', of, greater) as Aggregator<R, NumberResult<Given>>;
}

/** Kept as a sum and a count. The result is a number, also of bigints. That of decimals is a decimal. */
export function avg<R, Given extends number | bigint | string | null | undefined>(
  of: (record: R) => Given,
): Aggregator<R, NumberResult<Given extends bigint ? number : Given>> {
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
  return numeric(read, average) as Aggregator<R, NumberResult<Given extends bigint ? number : Given>>;
}

/** Of the record that was processed first. */
export function first<R, Result>(of: (record: R) => Result): Aggregator<R, Result> {
  return kept('first', of);
}

/** Of the record that was processed last. */
export function last<R, Result>(of: (record: R) => Result): Aggregator<R, Result> {
  return kept('last', of);
}

/** One of your own. Without `result`, the result is a copy of the state. */
export function aggregator<R, State, Result = State>(definition: {
  readonly init: () => State;
  readonly add: (state: State, record: R) => State;
  readonly merge?: (earlier: State, later: State) => State;
  readonly result?: (state: State) => Result;
}): Aggregator<R, Result, State> {
  checkOptions('aggregator', definition, { init: callback, add: callback, merge: callback, result: callback });
  const { merge, result = (state) => copyOfStored<unknown>(state) as Result } = definition;
  const add = required('aggregator', 'add', definition.add);
  return {
    init: required('aggregator', 'init', definition.init),
    add(state, record) {
      const next = atOnce('aggregator', add(state, record));
      if (next === undefined) throw new InvalidOptionError("An aggregator's add() must return the new state.");
      return next;
    },
    merge,
    result,
  };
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
): Aggregator<R, Figure | null, Figure | null> {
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
): Aggregator<R, Result, State> {
  readers.set(Object.freeze(made), read);
  return made;
}

/** One `NaN` or other text would spoil a key's figure for good. */
function numbersOf<R>(call: string, of: (record: R) => MaybeNumber): NumberReader<R> {
  checkFunction(call, of);
  return (record) => {
    const value: unknown = of(record) ?? null;
    if (value === null || (typeof value === 'number' && Number.isFinite(value)) || typeof value === 'bigint')
      return value;
    if (isDecimal(value)) return value;
    const what = typeof value === 'number' ? String(value) : `a value of type ${typeof atOnce(call, value)}`;
    throw new InvalidOptionError(
      `The function given to ${call}() returned ${what}, not a finite number, a bigint, a decimal such as '19.90' or null.`,
    );
  };
}
