import type { WaitOptions } from '../../base/wait.js';
import type { Store, StoreSpec } from './store.js';

/** What a query sees of one partition of a store. Reading through it leaves the cache as it is. */
export class StoreView<V> {
  readonly #store: Store<V>;
  readonly #isCommittedOnly: boolean;

  constructor(store: Store<V>, isCommittedOnly: boolean) {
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

/** The instance that has a key's state. */
export interface KeyOwner {
  readonly partition: number;
  readonly memberId: string;
  /** What that instance has set as its `applicationServer`. */
  readonly applicationServer: string | null;
  readonly isLocal: boolean;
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
    options: WaitOptions,
  ): Promise<Found[]>;
  ownerOf(store: string, key: Buffer, options: WaitOptions): Promise<KeyOwner>;
}
