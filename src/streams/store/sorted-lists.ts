/** Lists whose members are rows of their own, so that no row's size limits a list. It is stored data: see docs/internals/formats.md. */
import { serde } from '../../records/serde.js';
import type { Definition } from '../topology/definition.js';
import type { Encoded } from './encoding.js';
import { KeyFormat } from './key-format.js';
import { AS_ENCODED, type Store, type StoreSpec } from './store.js';

const NOT_ASCII = /[\u0080-\uffff]/;

/** The store of a step's own bookkeeping. Each character of an id is one byte, so ids sort as strings just as on disk. */
export function innerStore(name: string, definition: Definition): StoreSpec<Encoded> {
  return { name, keys: new KeyFormat(serde.bytes), codec: AS_ENCODED, definition };
}

/** A key's id with one character for each byte, as an inner store needs it. */
export function byteId({ encoding }: KeyFormat, id: string): string {
  return encoding === 'utf8' && NOT_ASCII.test(id) ? Buffer.from(id).toString('latin1') : id;
}

export function keyOfByteId(keys: KeyFormat, id: string): unknown {
  return keys.keyOf(keys.encoding === 'utf8' && NOT_ASCII.test(id) ? Buffer.from(id, 'latin1').toString() : id);
}

/** What the ids of a list's members start with. The store's other ids must not start with a digit. */
export function listOf(name: string): string {
  return `${name.length}:${name}:`;
}

export type Member = readonly [member: string, value: Encoded];

/** The ids of a store's uncommitted members, by list and in order. */
interface Index {
  readonly lists: Map<string, string[]>;
  /** How many of the uncommitted rows it has seen. */
  seen: number;
}

/** By a store's array of uncommitted rows, which each commit replaces. */
const indexes = new WeakMap<object, Index>();

/** Up to `limit` of a list's members that sort behind `after`, committed or not. It leaves the cache as it is. */
export function membersOf(store: Store<Encoded>, list: string, after: string | undefined, limit: number): Member[] {
  const from = after === undefined ? list : `${list}${after}\0`;
  const changed = indexOf(store).lists.get(list) ?? [];
  const found: Member[] = [];
  let next = placeOf(changed, from);
  const takeChanged = (upTo: string | undefined): void => {
    for (let id; found.length < limit && (id = changed[next]) !== undefined && id <= (upTo ?? id); next++) {
      const value = store.cached(id)?.value;
      if (value !== undefined) found.push([id.slice(list.length), value]);
    }
  };
  for (const [id, row] of committedRows(store, list, from, limit)) {
    takeChanged(id);
    if (found.length < limit && changed[next - 1] !== id) found.push([id.slice(list.length), store.decode(row)]);
    if (found.length === limit) return found;
  }
  takeChanged(undefined);
  return found;
}

/** The index of the first that does not sort before `text`. */
export function placeOf(sorted: readonly string[], text: string): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? text) < text) low = middle + 1;
    else high = middle;
  }
  return low;
}

function* committedRows({ bytesStore }: Store<Encoded>, list: string, from: string, pageRows: number) {
  const end = Buffer.from(`${list.slice(0, -1)};`, 'latin1');
  for (let start = from, count = pageRows; count === pageRows;) {
    const page = bytesStore.range(Buffer.from(start, 'latin1'), end, pageRows);
    for (const [key, row] of page) {
      const id = key.toString('latin1');
      yield [id, row] as const;
      start = `${id}\0`;
    }
    count = page.length;
  }
}

/** It catches up only when a list is read, so writing costs nothing. */
function indexOf({ uncommitted, journal }: Store<Encoded>): Index {
  const index = indexes.get(uncommitted) ?? { lists: new Map<string, string[]>(), seen: 0 };
  indexes.set(uncommitted, index);
  const { lists, seen } = index;
  // Other rows take the places of those that a failure takes back.
  journal?.note(() => (index.seen = seen));
  for (const { id } of uncommitted.slice(seen)) {
    const length = parseInt(id, 10);
    if (Number.isNaN(length)) continue;
    const list = id.slice(0, id.indexOf(':') + length + 2);
    const ids = lists.get(list) ?? [];
    lists.set(list, ids);
    const place = placeOf(ids, id);
    if (ids[place] !== id) ids.splice(place, 0, id);
  }
  index.seen = uncommitted.length;
  return index;
}
