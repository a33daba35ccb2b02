/**
 * Aggregators over a table, whose rows change and go. Each takes a _part_ from a row, such as its price. The part is
 * stored, and it is that very part which leaves the state again, whatever the user's function would give by then.
 */
import { InvalidOptionError } from '../../../base/errors.js';
import type { KeyValue } from '../../record.js';
import type { Encoded } from '../../store/encoding.js';
import { listOf, membersOf, placeOf } from '../../store/sorted-lists.js';
import type { Store } from '../../store/store.js';
import { builtInOf, readerOf, type Aggregator, type BuiltIn, type TableAggregator } from './aggregators.js';
import { changeTotal, emptyTotal, totalOf, type ExactTotal } from './exact-total.js';
import { mean, type Figure } from './figures.js';
import { itemOf, rankOf } from './ranks.js';

/** A ranking's state holds this many more than it shows, so that most rows leave without a look at the store. */
const SPARE_RANKS = 3;
/** Ends a rank, and sorts before anything in one. */
const RANK_END = '\0';

type Row = KeyValue<unknown, unknown>;

/** Where a part enters or leaves. */
export interface Place {
  /** For the aggregator's own rows. */
  readonly store: Store<Encoded>;
  /** Names this aggregator in this group. */
  readonly owner: string;
  /** The id of the table's row. */
  readonly rowId: string;
  readonly groupKey: unknown;
}

export interface Retraction {
  /** Null for a row that it passes over. */
  partOf(row: never): unknown;
  init(): unknown;
  add(state: unknown, part: unknown, place: Place): unknown;
  subtract(state: unknown, part: unknown, place: Place): unknown;
  result(state: unknown): unknown;
}

export function retractionOf(name: string, aggregator: Aggregator<Row, unknown>): Retraction {
  const builtIn = builtInOf(aggregator);
  if (builtIn) return builtIn.kind === 'top' ? top(builtIn) : distinct(builtIn.memberOf);
  const read = readerOf(aggregator) as ((row: Row) => Figure | null) | undefined;
  if (!read) return custom(name, aggregator);
  switch (aggregator.kind) {
    case 'count':
      return { partOf: read, init: () => 0, add: (n: number) => n + 1, subtract: (n: number) => n - 1, result: Number };
    case 'sum':
      return total(read, totalOf);
    case 'avg':
      return total(read, (state) => (state[0] === 0 ? null : mean(totalOf(state), state[0])));
    default:
      return extreme(aggregator.kind === 'min' ? 'min' : 'max', read);
  }
}

function custom(name: string, aggregator: Aggregator<Row, unknown>): Retraction {
  const given = (aggregator as Partial<TableAggregator<Row, unknown>>).subtract;
  if (typeof given !== 'function')
    throw new InvalidOptionError(
      `The aggregator '${name}' cannot aggregate a table: when a row changes or goes, its old value must be taken ` +
        'out of the result again. Use aggregator({ init, add, subtract }), or count, sum, avg, min, max, top or countDistinct.',
    );
  return {
    partOf: ({ value }: Row) => value,
    init: () => aggregator.init(),
    add: (state, value, { groupKey }) => aggregator.add(state, { key: groupKey, value }),
    subtract: (state, value, { groupKey }) => given.call(aggregator, state, { key: groupKey, value }),
    result: (state) => aggregator.result(state),
  };
}

function total(partOf: Retraction['partOf'], result: (state: ExactTotal) => unknown): Retraction {
  return {
    partOf,
    init: emptyTotal,
    add: (state: ExactTotal, figure: Figure) => changeTotal(state, figure, 1),
    subtract: (state: ExactTotal, figure: Figure) => changeTotal(state, figure, -1),
    result,
  };
}

/** A member's row counts the table's rows that have it. */
function distinct(partOf: Retraction['partOf']): Retraction {
  const change =
    (sign: 1 | -1) =>
    (size: number, member: string, { store, owner }: Place) => {
      const id = `d${listOf(owner)}${member}`;
      const before = Number(store.get(id) ?? 0);
      if (before + sign === 0) store.delete(id);
      else store.put(id, String(before + sign));
      return size + Math.sign(before + sign) - Math.sign(before);
    };
  return { partOf, init: () => 0, add: change(1), subtract: change(-1), result: Number };
}

function top({ n, rankOf }: BuiltIn & { kind: 'top' }): Retraction {
  return ranking(n, rankOf, (items) => items);
}

function extreme(kind: 'min' | 'max', read: (row: Row) => Figure | null): Retraction {
  const partOf = (row: Row): string | null => {
    const figure = read(row);
    return figure === null ? null : rankOf(kind, figure, kind === 'min' ? 'ascending' : 'descending', figure);
  };
  return ranking(1, partOf, ([item = null]) => item);
}

/** All of a group's ranks are a list in the store. The state has its size, and its beginning. */
function ranking(n: number, partOf: Retraction['partOf'], result: (items: unknown[]) => unknown): Retraction {
  type State = [size: number, first: string[]];
  return {
    partOf,
    init: (): State => [0, []],
    add([size, first]: State, rank: string, { store, owner, rowId }): State {
      const member = rank + RANK_END + rowId;
      store.put(listOf(owner) + member, '1');
      const place = placeOf(first, member);
      if (place < first.length || first.length === size) first.splice(place, 0, member);
      return [size + 1, first.slice(0, n + SPARE_RANKS)];
    },
    subtract([size, first]: State, rank: string, { store, owner, rowId }): State {
      const [list, member] = [listOf(owner), rank + RANK_END + rowId];
      store.delete(list + member);
      const rest = first.filter((other) => other !== member);
      if (rest.length >= Math.min(n, size - 1)) return [size - 1, rest];
      const next = membersOf(store, list, first.at(-1), n + SPARE_RANKS - rest.length);
      return [size - 1, [...rest, ...next.map(([other]) => other)]];
    },
    result: ([, first]: State) =>
      result(first.slice(0, n).map((member) => itemOf(member.slice(0, member.indexOf(RANK_END))))),
  };
}
