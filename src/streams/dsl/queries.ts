/** Reading a table's state while the program runs. */
import { boolean, checkOptions, integer, waitRules, type Rule } from '../../base/options.js';
import type { WaitOptions } from '../../base/wait.js';
import type { KeyValue, Window } from '../record.js';
import { schemaKeysOf } from '../store/schema-keys.js';
import { firstRows, type Found, type KeyOwner, type QueryOptions, type StoreView } from '../store/store-view.js';
import type { StoreSpec } from '../store/store.js';
import { MAX_TIMESTAMP, parseWindowId, windowIdRange } from '../store/window-id.js';
import type { Timing } from '../time/timing.js';
import type { ProcessorNode } from '../topology/processor-node.js';

/** Both ends are included, and either may be left out. */
export interface RangeOptions<Bound> extends QueryOptions {
  readonly from?: Bound;
  readonly to?: Bound;
  /** Default: all. */
  readonly limit?: number;
}

/** A store, as the chain knows it. */
export interface Materialized {
  readonly spec: StoreSpec<unknown>;
  /** Of the records that change it. */
  readonly timing: Timing;
  /** Its changes. */
  readonly node: ProcessorNode;
  /** The calls and functions of the `filter` and `mapValues` steps between the store and this table. */
  readonly views?: readonly unknown[];
  /** Undefined for a row that the table does not show. */
  resultOf(stored: unknown, id: string, window?: Window): unknown;
}

const PAGE_ROWS = 1_000;

const anything: Rule = { expected: 'a key', accepts: (value) => value !== null };
const queryRules = { ...waitRules, allowStale: boolean };
const rangeRules = (bound: Rule) => ({ ...queryRules, from: bound, to: bound, limit: integer(1) });
export const keyRangeRules = rangeRules(anything);

export async function ownerOf({ spec, node }: Materialized, key: unknown, options: WaitOptions): Promise<KeyOwner> {
  checkOptions('ownerOf', options, waitRules);
  const id = schemaKeysOf(spec.keys.serde) ? await normalizedId(spec, key) : spec.keys.idOf(key);
  return node.topology.reader.ownerOf(spec.name, spec.keys.bytesOf(id), options);
}

export async function get(table: Materialized, key: unknown, options: QueryOptions): Promise<unknown> {
  checkOptions('get', options, queryRules);
  const { spec, node } = table;
  const id = schemaKeysOf(spec.keys.serde) ? await normalizedId(spec, key) : spec.keys.idOf(key);
  const found = await node.topology.reader.read(
    spec,
    spec.keys.bytesOf(id),
    (view) => [view.get(id)].filter((stored) => stored !== undefined).map((stored) => table.resultOf(stored, id)),
    options,
  );
  return found[0];
}

export async function range(
  table: Materialized,
  options: RangeOptions<unknown>,
): Promise<KeyValue<unknown, unknown>[]> {
  checkOptions('range', options, keyRangeRules);
  const { spec, node } = table;
  const { keys } = spec;
  const { limit = Infinity } = options;
  const [from = Buffer.alloc(0), to] = [options.from, options.to].map((key) =>
    key === undefined ? undefined : keys.bytesOf(keys.idOf(key)),
  );
  const rows = await node.topology.reader.read(
    spec,
    undefined,
    (view) => shownRows(table, view, from, to, limit),
    options,
  );
  return firstRows(rows, limit).map(({ id, value }) => ({ key: keys.keyOf(id), value }));
}

export async function windows(table: Materialized, key: unknown, options: RangeOptions<number>): Promise<unknown[]> {
  checkOptions('windows', options, rangeRules(integer(0, MAX_TIMESTAMP)));
  const { spec, node } = table;
  const { keys } = spec;
  const id = schemaKeysOf(keys.serde) ? await normalizedId(spec, key) : keys.idOf(key);
  const [from, to] = windowIdRange(id, options.from, options.to);
  const rows = await node.topology.reader.read(
    spec,
    keys.bytesOf(id),
    (view) =>
      view.range(keys.bytesOf(from), keys.bytesOf(to), Infinity).flatMap((row) => {
        const found = parseWindowId(row.id);
        return found.key === id ? { ...row, value: table.resultOf(row.value, row.id, found.window) } : [];
      }),
    options,
  );
  return firstRows(rows, options.limit ?? Infinity).map(({ value }) => value);
}

/** Reads on until it has `limit` rows that the table shows. */
function shownRows(table: Materialized, view: StoreView<unknown>, from: Buffer, to: Buffer | undefined, limit: number) {
  const shown: Found<unknown>[] = [];
  for (let start = from, size = limit; ; size = Math.max(limit, PAGE_ROWS)) {
    const page = view.range(start, to, size);
    for (const row of page) {
      const value = table.resultOf(row.value, row.id);
      if (value !== undefined && shown.push({ ...row, value }) === limit) return shown;
    }
    const last = page[size - 1];
    if (!last) return shown;
    start = Buffer.concat([last.key, Buffer.of(0)]);
  }
}

/** So that `{ id: 7 }` finds the key that was read as `{ id: 7n }`. */
async function normalizedId({ keys }: StoreSpec<unknown>, key: unknown): Promise<string> {
  return keys.idOf(await schemaKeysOf(keys.serde)?.normalized(key));
}
