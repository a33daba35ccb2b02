import { expect, test } from 'vitest';
import { avg, count, max, min, sum, TestDriver } from '../../src/streams.js';
import { foldOfAggregators } from '../../src/streams/chain/folds.js';
import { newCell } from '../../src/streams/operators/fold.js';
import { CellTable } from '../../src/streams/operators/cell-table.js';

const of = ({ value }) => value.n;
const aggregators = { low: min(of), mean: avg(of), n: count(), high: max(of), total: sum(of) };
const latest = (records) => new Map(records.map(({ key, value, timestamp }) => [key, { value, timestamp }]));

test.each([
  ['has room', undefined],
  ['forces commits', 100_000],
])("emit: 'commit' answers and emits what emit: 'update' does, with a cache that %s", async (_, bytes) => {
  const driver = new TestDriver({ statestoreCacheMaxBytes: bytes });
  const grouped = driver.stream('in').groupByKey();
  const [held, eager] = ['commit', 'update'].map((emit) => {
    const table = grouped.aggregate(emit, aggregators, { emit });
    table.to(`${emit}-results`);
    return table;
  });

  for (let serial = 0; serial < 3_000; serial++) {
    const key = String(serial % 2 ? serial % 7 : serial % 601);
    const value = { n: serial % 5 === 0 ? null : ((serial * 37) % 101) / 4 - 10 };
    await driver.send({ topic: 'in', key, value, timestamp: (serial * 7_919) % 1_009 });
    if (serial % 250 === 0) expect(await held.range()).toEqual(await eager.range());
    expect(await held.get(key)).toEqual(await eager.get(key));
    if (serial % 1_000 !== 999) continue;
    await driver.commit();
    const expected = latest(driver.read('update-results'));
    expect(expected.size).toBeGreaterThan(400);
    expect(latest(driver.read('commit-results'))).toEqual(expected);
  }
});

test('cells in a table count against the cache until rows are evicted', () => {
  const fold = foldOfAggregators(aggregators);
  let bytes = 0;
  const store = { charge: (more) => (bytes += more) };
  const table = new CellTable(fold.numeric, store);
  for (const id of ['a', 'b']) table.hold(id, newCell(fold.init(), 0));
  table.beforeCommit();
  expect(bytes).toBeGreaterThan(0);
  store.onEviction();
  expect(bytes).toBe(0);
});
