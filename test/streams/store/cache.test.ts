import { expect, test } from 'vitest';
import { Cache } from '../../../src/streams/store/cache.js';
import { InMemoryStore } from '../../../src/streams/store/in-memory-store.js';
import { KeyFormat } from '../../../src/streams/store/key-format.js';
import { rowLimits } from '../../../src/streams/store/row-limit.js';
import { AS_ENCODED, Store } from '../../../src/streams/store/store.js';
import { RecordLimits } from '../../../src/streams/topics/record-limits.js';

test("a table's new row leaves the cache at its first commit, and stays once it is used again", async () => {
  const [cache, rows] = [new Cache(undefined), new InMemoryStore()];
  const spec = { name: 'orders', keys: new KeyFormat(), codec: AS_ENCODED };
  const topology = { changelogOf: (name) => name };
  const rowLimitOf = rowLimits({ sizes: new RecordLimits({}), topology, isStrict: true, warn: () => undefined });
  const store = new Store(spec, rows, { cache, rowLimitOf });
  const commit = async () => {
    await rows.write(await store.changes());
    store.committed();
  };

  store.put('a', '1');
  await commit();
  expect([store.cached('a'), cache.bytes]).toEqual([undefined, 0]);

  store.put('a', '2');
  await commit();
  expect(store.cached('a')?.value).toBe('2');

  store.delete('a');
  await commit();
  expect(store.stored('a')).toBeUndefined();
});
