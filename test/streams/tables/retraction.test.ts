import { aggregator, avg, count, countDistinct, last, max, min, sum, TestDriver, top } from 'drover-kafka/streams';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { range } from '../../support/records.js';

const figure = ({ value }) => value.n;

/** `put` changes a row, and returns the results that this set off. */
function grouping(aggregators, options = {}) {
  const driver = new TestDriver({ partitions: 3, ...options });
  const results = [];
  const rows = driver.stream('rows').mapValues(({ value }) => (value === null ? null : given[value]));
  const given = [];
  const groups = rows
    .toTable('rows')
    .groupBy(({ value }) => value.group)
    .aggregate('totals', aggregators);
  groups.forEach(({ key, value }) => results.push([key, value]));
  const put = async (key, n, group = 'g') => {
    // Values go past the serde, which would not keep their types.
    await driver.send({
      topic: 'rows',
      key: String(key),
      value: n === undefined ? null : given.push({ n, group }) - 1,
    });
    return results.splice(0);
  };
  return { driver, groups, put };
}

test('a row that stays in its group gives one result, and the last to go gives a tombstone', async () => {
  const { groups, put } = grouping({ rows: count(), total: sum(figure) });
  expect(await put('a', 5)).toEqual([['g', { rows: 1, total: 5 }]]);
  expect(await put('a', 7)).toEqual([['g', { rows: 1, total: 7 }]]);
  expect(await put('a', 7)).toEqual([]);
  expect(await put('a', 7, 'h')).toEqual([
    ['g', null],
    ['h', { rows: 1, total: 7 }],
  ]);
  expect(await put('a', 7, null)).toEqual([['h', null]]);
  expect(await groups.range()).toEqual([]);
});

test('floats leave a sum without a trace', async () => {
  const floats = fc.double({ noNaN: true, noDefaultInfinity: true });
  await fc.assert(
    fc.asyncProperty(fc.array(floats, { maxLength: 8 }), floats, floats, async (passing, a, b) => {
      const { groups, put } = grouping({ total: sum(figure), average: avg(figure) });
      await put('a', a);
      for (const [key, n] of passing.entries()) await put(key, n);
      await put('b', b);
      for (const key of passing.keys()) await put(key);
      const { total, average } = await groups.get('g');
      expect([Number(total), average + 0]).toEqual([a + b + 0, (a + b) / 2 + 0]);
    }),
    { seed: 22 },
  );
});

test('a sum has the type and the digits of the rows that are left', async () => {
  const { put } = grouping({ total: sum(figure) });
  const total = async (key, n) => (await put(key, n))[0][1].total;
  expect(await total('a', Number.MAX_SAFE_INTEGER)).toBe(Number.MAX_SAFE_INTEGER);
  expect(await total('b', 2)).toBe(2n ** 53n + 1n);
  expect(await total('a', 1n)).toBe(3n);
  expect(await total('a', '0.125')).toBe('2.125');
  expect(await total('b', '19.90')).toBe('20.025');
  expect(await total('a', null)).toBe('19.90');
  expect(await total('b', 4)).toBe(4);
});

test('numbers, bigints and decimals rank by their size', async () => {
  const sorted = [-1e300, -(10n ** 20n), '-10.5', -10, -1.25, -1.2, '-0.001', 0, 5e-324, 0.1, '0.11', 1, 9, 10n, 1e21];
  const { groups, put } = grouping({ least: min(figure), most: max(figure), best: top(2, figure) });
  for (const index of sorted.keys()) await put((index * 7) % 15, sorted[(index * 7) % 15]);
  for (let [low, high] = [0, sorted.length - 1]; low < high; low++, high--) {
    const best = [sorted[high], sorted[high - 1]];
    expect(await groups.get('g')).toEqual({ least: sorted[low], most: sorted[high], best });
    await put(low);
    await put(high);
  }
});

test('a group may have more values than a row could hold', async () => {
  const aggregators = { least: min(figure), best: top(2, figure), values: countDistinct(figure) };
  const { groups, put } = grouping(aggregators, { maxRequestSize: 2_000, statestoreCacheMaxBytes: 100_000 });
  for (const n of range(0, 1_000)) await put(n, n >> 1);
  for (const n of range(0, 301)) await Promise.all([put(n), put(999 - n)]);
  expect(await groups.get('g')).toEqual({ least: 150, best: [349, 348], values: 200 });
});

test('a change that fails leaves its row as it was in the group, and the next one counts', async () => {
  const picky = aggregator({
    init: () => [],
    add: (list, { value }) => (list.push(value.n), value.n === 13 ? undefined : list),
    subtract: (list, { value }) => list.toSpliced(list.indexOf(value.n), 1),
  });
  const { driver, put } = grouping({ a: min(figure), b: countDistinct(figure), c: picky }, { onFailure: 'skip' });
  for (const n of range(1, 8)) await put(n, n);
  expect(await put(1, 13)).toEqual([]);
  expect(await put(1, NaN)).toEqual([]);
  for (const n of range(2, 7)) await put(n);
  expect(await put(8, 7)).toEqual([['g', { a: 1, b: 2, c: [1, 7, 7] }]]);
  expect(await put(1, 9)).toEqual([['g', { a: 7, b: 2, c: [7, 7, 9] }]]);
  expect(driver.failed).toHaveLength(2);
});

test('an aggregator that cannot subtract is refused', () => {
  for (const given of [last(figure), aggregator({ init: () => 0, add: (n) => n + 1 })])
    expect(() => grouping({ given })).toThrow(/'given' cannot aggregate a table.*subtract/);
});
