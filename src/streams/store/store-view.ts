import type { WaitOptions } from '../../base/wait.js';
import type { ReadableRows } from './bytes-store.js';
import type { GlobalRows } from './global-rows.js';
import { parseRow, type Store, type StoreSpec } from './store.js';

type Viewed<V> = Pick<Store<V>, 'spec' | 'cached' | 'uncommitted' | 'stored' | 'decode'> & {
  readonly bytesStore: ReadableRows;
};

/** Rows that no task changes, such as a standby's, in the shape of a store. */
export function storedRows<V>(spec: StoreSpec<V>, bytesStore: ReadableRows): Viewed<V> {
  const decode = (row: Buffer): V => spec.codec.decode(parseRow(spec.name, row).value);
  const stored = (id: string): V | undefined => {
    const row = bytesStore.get(spec.keys.bytesOf(id));
    return row && decode(row);
  };
  return { spec, bytesStore, decode, stored, cached: () => undefined, uncommitted: [] };
}

/** What a query sees of one partition of a store. Reading through it leaves the cache as it is. */
export class StoreView<V> {
  readonly #store: Viewed<V>;
  readonly #isCommittedOnly: boolean;

  constructor(store: Viewed<V>, isCommittedOnly: boolean) {
    this.#store = store;
    this.#isCommittedOnly = isCommittedOnly;
  }

  get(id: string): V | undefined {
    const cached = this.#isCommittedOnly ? undefined : this.#store.cached(id);
    return cached ? cached.value : this.#store.stored(id);
  }

  /** The first `limit` rows from `from` to `to`, both included, in the order of their keys' bytes. */
  range(from: Buffer, to: Buffer | undefined, limit: number): Found<V>[] {
    const store = this.#store;
    const { keys } = store.spec;
    const changed = (this.#isCommittedOnly ? [] : store.uncommitted)
      .map(({ id, value }) => ({ id, key: keys.bytesOf(id), value }))
      .filter(({ key }) => key.compare(from) >= 0 && (!to || key.compare(to) <= 0));
    const changedIds = new Set(changed.map(({ id }) => id));
    const unchanged = store.bytesStore
      .range(from, to, limit + changed.length)
      .map(([key, row]) => ({ id: key.toString(keys.encoding), key, value: store.decode(row) }))
      .filter(({ id }) => !changedIds.has(id));
    return firstRows([...unchanged, ...changed.filter((row): row is Found<V> => row.value !== undefined)], limit);
  }
}

export interface Found<V> {
  readonly id: string;
  readonly key: Buffer;
  readonly value: V;
}

export function firstRows<V>(rows: Found<V>[], limit: number): Found<V>[] {
  return rows.sort((a, b) => a.key.compare(b.key)).slice(0, limit);
}

/** An instance that has some state. */
export interface StateHost {
  readonly memberId: string;
  /** What that instance has set as its `applicationServer`. */
  readonly applicationServer: string | null;
  readonly isLocal: boolean;
}

/** The instance that has a key's state. */
export interface KeyOwner extends StateHost {
  readonly partition: number;
  /** The instances that keep a copy, which answers queries with `allowStale`. */
  readonly standbys: StateHost[];
}

/** Options of a table's `get`. */
export interface QueryOptions extends WaitOptions {
  /** Lets a standby on this instance answer, which may lack the latest changes. Default: false. */
  readonly allowStale?: boolean;
}

/** How tables reach the state of a running program, or of the test driver. */
export interface StateReader {
  /**
   * What `read` finds in each local partition of the store, where it finds anything.
   * With a key, finding nothing is an error if another instance has that key's partition.
   */
  read<V, Found>(
    spec: StoreSpec<V>,
    key: Buffer | undefined,
    read: (view: StoreView<V>) => readonly Found[],
    options: QueryOptions,
  ): Promise<Found[]>;
  /** Waits until the global table is loaded. */
  readGlobal<Found>(name: string, read: (rows: GlobalRows) => Found, options: WaitOptions): Promise<Found>;
  ownerOf(store: string, key: Buffer, options: WaitOptions): Promise<KeyOwner>;
}
