import { InvalidOptionError } from '../../../base/errors.js';
import { checkValue, isObject, withMethods } from '../../../base/options.js';
import type { AnyRecord } from '../../record.js';
import { copyOf, copyOfStored } from '../../store/encoding.js';
import { atOnce, checkFunction } from '../callbacks.js';
import { builtInOf, type Aggregator } from './aggregators.js';
import { flattened } from './flat-fold.js';
import type { Distinct, Fold } from './fold.js';
import { canonicalText } from './ranks.js';

const aggregatorRule = withMethods('an aggregator, such as count() or aggregator({ ... })', 'init', 'add', 'result');
/** The state of each is a number or two. */
const NUMERIC_KINDS = new Set<unknown>(['count', 'sum', 'min', 'max', 'avg']);
const NUMERIC_STATE_LENGTH = 24;

/** States are stored by name and kind, so an edited program keeps those that it still has, and starts the others. */
export function foldOfAggregators(given: object, windowKind?: string): Fold {
  const entries = checkedAggregators(given, windowKind);
  const names = entries.map(([name]) => name);
  const aggregators = entries.map(([, aggregator]) => aggregator);
  const fields = entries.map(([name, { kind = 'custom' }]) => `${name}:${kind}`);
  const isNumeric = aggregators.every(({ kind }) => NUMERIC_KINDS.has(kind));
  const distincts = entries.flatMap(([name, aggregator], index) => {
    const builtIn = builtInOf(aggregator);
    if (builtIn?.kind !== 'countDistinct') return [];
    return { index, label: canonicalText('aggregate', name), memberOf: builtIn.memberOf as Distinct['memberOf'] };
  });
  const fold: Fold = {
    distincts: distincts.length > 0 ? distincts : undefined,
    fixedLength: isNumeric ? fields.join().length + fields.length * NUMERIC_STATE_LENGTH : undefined,
    init: () => aggregators.map((aggregator) => aggregator.init()),
    add(states: unknown[], record) {
      let index = 0;
      for (const aggregator of aggregators) states[index] = aggregator.add(states[index++], record);
      return states;
    },
    merge: (earlier: unknown[], later: unknown[]) =>
      aggregators.map((aggregator, index) => aggregator.merge?.(earlier[index], later[index])),
    result(states: unknown[], window) {
      const result = named(names, (index) => aggregators[index]?.result(states[index]));
      if (window) result.window = { ...window };
      return result;
    },
    toStored: (states: unknown[]) => named(fields, (index) => states[index]),
    fromStored: (stored: Record<string, unknown>) =>
      fields.map((field, index) => (Object.hasOwn(stored, field) ? stored[field] : aggregators[index]?.init())),
  };
  return flattened(fold, aggregators) ?? fold;
}

/** The state is a list that is empty, or holds the value. */
export function foldOfReducer(reducer: (value: never, next: never) => unknown): Fold {
  checkFunction('reduce', reducer);
  const merge = (earlier: unknown[], later: unknown[]): unknown[] =>
    earlier.length === 0 ? later : [atOnce('reduce', reducer(earlier[0] as never, later[0] as never))];
  return {
    init: () => [],
    add: (state: unknown[], { value }) => merge(state, [copyOf(value)]),
    merge,
    result: ([value]: unknown[], window) =>
      window ? { value: copyOfStored(value), window: { ...window } } : copyOfStored(value),
    toStored: ([value]: unknown[]) => ({ ':reduce': value }),
    fromStored: (stored: Record<string, unknown>) => (Object.hasOwn(stored, ':reduce') ? [stored[':reduce']] : []),
  };
}

function named(names: readonly string[], valueAt: (index: number) => unknown): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  let index = 0;
  for (const name of names) values[name] = valueAt(index++);
  return values;
}

export function checkedAggregators(given: object, windowKind?: string): [string, Aggregator<AnyRecord, unknown>][] {
  if (!isObject(given) || Object.keys(given).length === 0 || aggregatorRule.accepts(given))
    throw new InvalidOptionError('aggregate() takes a name and then aggregators by name, as in { orders: count() }.');
  const entries = Object.entries(given) as [string, Aggregator<AnyRecord, unknown>][];
  for (const [name, aggregator] of entries) {
    checkValue(`The aggregator '${name}'`, aggregator, aggregatorRule);
    if (name === '__proto__' || (name === 'window' && windowKind))
      throw new InvalidOptionError(`An aggregator cannot be named '${name}': its result already has such a property.`);
    if (windowKind === 'session' && typeof aggregator.merge !== 'function')
      throw new InvalidOptionError(`The aggregator '${name}' needs a merge function, since sessions can merge.`);
  }
  return entries;
}
