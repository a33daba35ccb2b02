import { isPromiseLike } from '../../base/wait.js';
import type { ConsumerRecord } from '../../records/record.js';
import { serde, type Serde } from '../../records/serde.js';
import type { BytesStore, Change } from './bytes-store.js';
import { ChangeList } from './change-list.js';
import { decodeRow, decodeValue, encodeValue } from './encoding.js';
import type { KeyFormat } from './key-format.js';
import { schemaKeysOf } from './schema-keys.js';

const PAGE_ROWS = 1_000;

/** A key's last record in one partition. A row lists them with the latest first. */
type Version = [partition: number, timestamp: number, value: unknown];

/** Reads a global table's values. One that no row could hold fails as it is read, where its offset is known. */
export function globalValues(given: Serde<unknown>): Serde<unknown> {
  const checked = (value: unknown): unknown => (encodeValue([null, [[0, 0, value]]]), value);
  return serde.nullable({
    serialize: (value, context) => given.serialize(value, context),
    deserialize(bytes, context) {
      const value = given.deserialize(bytes, context);
      return isPromiseLike(value) ? Promise.resolve(value).then(checked) : checked(value);
    },
  });
}

/**
 * All of a global table's rows. A key may be in several partitions, as after the topic has grown. Its latest record then
 * counts, whichever partition is read first.
 */
export class GlobalRows {
  /** Once it is set, no earlier record is still to come, so a tombstone need not be kept. */
  isLoaded = false;
  readonly #keys: KeyFormat;
  readonly #bytesStore: BytesStore;
  readonly #hasSchema: boolean;

  constructor(keys: KeyFormat, bytesStore: BytesStore) {
    this.#keys = keys;
    this.#bytesStore = bytesStore;
    this.#hasSchema = schemaKeysOf(keys.serde) !== undefined;
  }

  get(key: unknown): unknown {
    return this.#versionsOf(this.#idOf(key))[0]?.[2] ?? undefined;
  }

  /** Both ends are included. */
  range(from: unknown, to: unknown, limit: number): { key: unknown; value: unknown }[] {
    const keys = this.#keys;
    const [first, last] = [from, to].map((key) => (key === undefined ? undefined : keys.bytesOf(this.#idOf(key))));
    const found = [];
    for (let start = first ?? Buffer.alloc(0); ;) {
      const page = this.#bytesStore.range(start, last, PAGE_ROWS);
      for (const [bytes, row] of page) {
        const [id, versions] = contentOf(row);
        const value = versions[0]?.[2] ?? null;
        if (value === null) continue;
        if (found.push({ key: keys.keyOf(id ?? bytes.toString(keys.encoding)), value }) === limit) return found;
      }
      const end = page[PAGE_ROWS - 1];
      if (!end) return found;
      start = Buffer.concat([end[0], Buffer.of(0)]);
    }
  }

  /** Takes records that have keys, in the order of their offsets. */
  apply(records: readonly ConsumerRecord<unknown, unknown>[]): Promise<void> {
    return this.#bytesStore.write(this.#changesOf(records), 0n);
  }

  #changesOf(records: readonly ConsumerRecord<unknown, unknown>[]): Iterable<Change> {
    const changed = new Map<string, { key: unknown; versions: Version[] }>();
    for (const { key, partition, timestamp, value } of records) {
      const id = this.#idOf(key);
      const others = (changed.get(id)?.versions ?? this.#versionsOf(id)).filter(([other]) => other !== partition);
      const versions = [...others, [partition, timestamp, value] satisfies Version];
      changed.set(id, { key, versions: versions.sort((a, b) => b[1] - a[1] || b[0] - a[0]) });
    }
    const changes = new ChangeList();
    for (const [id, { key, versions }] of changed) {
      const isGone = this.isLoaded && versions.every(([, , value]) => value === null);
      const row = isGone ? undefined : encodeValue([this.#hasSchema ? this.#keys.idOf(key) : null, versions]);
      changes.add(id, this.#keys.encoding, row, Infinity);
    }
    return changes;
  }

  #versionsOf(id: string): Version[] {
    const row = this.#bytesStore.get(this.#keys.bytesOf(id));
    return row ? contentOf(row)[1] : [];
  }

  /** A join cannot wait for the registry to say which of a key's numbers are bigints, so here 7 and 7n are one. */
  #idOf(key: unknown): string {
    const id = this.#keys.idOf(key);
    return this.#hasSchema ? id.replace(/\{"\$bigint":"(-?\d+)"\}/g, '$1') : id;
  }
}

/** `id` is the key's exact form, where the row's own id has lost that. */
function contentOf(row: Buffer): [id: string | null, versions: Version[]] {
  return decodeValue(decodeRow(row)?.value ?? '') as [string | null, Version[]];
}
