import { serde } from 'drover-kafka';
import * as streams from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import { range } from '../../support/records.js';
import { changesOf, latest, PARTITIONS, plainShop, shop } from './shop.js';

const { TestDriver } = streams;
const pairsOf = (records) => records.map(({ key, value }) => [key, value]);

test.for([
  { seed: 1, statestoreCacheMaxBytes: undefined },
  { seed: 2, statestoreCacheMaxBytes: 0 },
  { seed: 3, statestoreCacheMaxBytes: 30_000, onFailure: 'skip' },
  { seed: 4, statestoreCacheMaxBytes: 30_000, emit: 'commit' },
])('every table is what a plain computation gives, after each change: %o', async ({ seed, emit, ...options }) => {
  const driver = new TestDriver({ ...options, partitions: PARTITIONS });
  const tables = Object.entries(shop(driver, streams, (name) => name, emit));
  const written = Object.fromEntries(tables.map(([name, table]) => (table.to(`${name}-out`), [name, []])));
  const changes = changesOf(seed, 300, seed === 2 ? 12 : 45);
  for (const [index, change] of changes.entries()) {
    await driver.send(change);
    if (emit && index % 5 !== 4) continue;
    if (emit) await driver.commit();
    const expected = plainShop(changes.slice(0, index + 1));
    for (const [name, table] of tables) {
      written[name].push(...pairsOf(driver.read(`${name}-out`)));
      expect(latest(written[name]), `${name} after ${index}`).toEqual(expected[name]);
      if (index % 10 === 9) expect(Object.fromEntries(pairsOf(await table.range()))).toEqual(expected[name]);
    }
  }
  for (const [name] of tables) expect(written[name].length, name).toBeGreaterThan(10);
  expect(driver.failed).toEqual([]);
});

function joining(call, options = {}, joiner = (order, customer) => `${order.item}+${customer}`) {
  const driver = new TestDriver({ partitions: { orders: 3, customers: 2 }, ...options });
  const [orders, customers] = ['orders', 'customers'].map((name) => driver.table(name, { name }));
  const joined = orders[call](customers, joiner, { name: 'joined', foreignKey: ({ value }) => value.by });
  joined.to('out');
  const send = (topic) => async (key, value) => {
    await driver.send({ topic, key, value });
    return driver.read<string, string>('out').map(({ key, value }) => `${key}=${value}`);
  };
  const [order, customer, result] = ['orders', 'customers', 'test-joined-repartition'].map(send);
  return { driver, joined, order, customer, result };
}

describe('a join by foreign key', () => {
  test('a row that moves gives one result, and its former partner no longer reaches it', async () => {
    const { order, customer } = joining('join');
    await customer('ann', 'Ann');
    await customer('bob', 'Bob');
    expect(await order('1', { item: 'tea', by: 'ann' })).toEqual(['1=tea+Ann']);
    expect(await order('1', { item: 'tea', by: 'bob' })).toEqual(['1=tea+Bob']);
    expect(await customer('ann', 'Anna')).toEqual([]);
    expect(await order('1', { item: 'tea' })).toEqual(['1=null']);
    expect(await customer('bob', 'Bobby')).toEqual([]);
  });

  test('a result that a later one has overtaken is dropped, also after a deletion', async () => {
    const { driver, joined, result } = joining('join');
    expect(await result('1', [7, 'new'])).toEqual(['1=new']);
    expect(await result('1', [6, 'old'])).toEqual([]);
    expect(await result('1', [8, null])).toEqual(['1=null']);
    await driver.advance(60_000);
    expect(await result('1', [7, 'new'])).toEqual([]);
    expect(await joined.get('1')).toBeUndefined();

    // Only by now is the deleted row's version gone from the store.
    await driver.advance(300_000);
    expect(await result('1', [7, 'new'])).toEqual(['1=new']);
  });

  test('a change reaches thousands of rows once each, committed or not', async () => {
    const { driver, order, customer } = joining('leftJoin');
    for (const n of range(0, 1_500)) {
      await order(String(n), { item: n, by: 'ann' });
      if (n === 700) await driver.commit();
    }
    await order('5', null);
    const expected = range(0, 1_500).flatMap((n) => (n === 5 ? [] : `${n}=${n}+Ann`));
    expect((await customer('ann', 'Ann')).sort()).toEqual(expected.sort());
  });

  test('a row whose joiner fails keeps no other row from its result', async () => {
    const joiner = ({ item }, name) => `${item.toUpperCase()}+${name}`;
    const { driver, order, customer } = joining('join', { onFailure: { deadLetter: 'dlq' } }, joiner);
    for (const [key, item] of Object.entries({ 1: 'tea', 2: 7, 3: 'jam' })) await order(key, { item, by: 'ann' });
    expect(await customer('ann', 'Ann')).toEqual(['1=TEA+Ann', '3=JAM+Ann']);
    expect(await order('1', { item: 8, by: 'ann' })).toEqual([]);
    expect(await order('2', null)).toEqual([]);
    expect(await customer('ann', 'Anna')).toEqual(['1=TEA+Anna', '3=JAM+Anna']);
    expect(driver.failed.map(({ error }) => error.step)).toEqual(['joined', 'joined']);
  });

  test("a foreign key has the type of the other table's keys", async () => {
    await expect(joining('join').order('1', { by: 7 })).rejects.toThrow(/foreignKey\(\) gave a key of type number/);

    const driver = new TestDriver({ partitions: 3 });
    const customers = driver.table('customers', { name: 'customers', key: serde.int });
    const joined = driver
      .table('orders', { name: 'orders' })
      .join(customers, (_, name) => name, { name: 'joined', foreignKey: ({ value }) => value });
    await driver.send({ topic: 'orders', key: 'a', value: 200 });
    await driver.send({ topic: 'customers', key: 200, value: 'Ann' });
    expect(await joined.get('a')).toBe('Ann');
  });
});

test('a stream meets the rows that a derived table shows', async () => {
  const driver = new TestDriver({ partitions: 3 });
  const prices = driver.table<string, number>('prices', { name: 'prices' });
  const shown = prices.filter(({ value }) => value > 0).mapValues(({ key, value }) => `${key}:${value}`);
  driver
    .stream('clicks')
    .leftJoin(shown, (_, price) => ({ price }), { name: 'priced' })
    .to('out');
  for (const value of [5, -1]) {
    await driver.send({ topic: 'prices', key: 'tea', value });
    await driver.send({ topic: 'clicks', key: 'tea', value: {} });
  }
  expect(driver.read('out').map(({ value }) => value.price)).toEqual(['tea:5', null]);
});

test("a query's limit counts the rows that pass a filter", async () => {
  const driver = new TestDriver();
  const large = driver.table('numbers', { name: 'numbers' }).filter(({ value }) => value > 6);
  for (const value of range(0, 10)) await driver.send({ topic: 'numbers', key: String(value), value });
  expect((await large.range({ limit: 2 })).map(({ value }) => value)).toEqual([7, 8]);
  expect([await large.get('6'), await large.get('7')]).toEqual([undefined, 7]);
});

test('what cannot be joined is refused with its reason', async () => {
  const driver = new TestDriver();
  const [a, b] = ['a', 'b'].map((name) => driver.table(name, { name }));
  expect(() => a.join(driver.stream('c') as never, String, { name: 'x' })).toThrow(/takes a table without windows/);
  expect(() => a.outerJoin(b, String, { name: 'x', foreignKey: String })).toThrow(/takes no 'foreignKey'/);
  a.leftJoin(b, () => undefined, { name: 'x' });
  await expect(driver.send({ topic: 'a', key: 'k', value: 1 })).rejects.toThrow(/gave undefined/);

  const other = new TestDriver();
  const quoted = other.table('b', { name: 'b', key: serde.json() });
  other.table('a', { name: 'a' }).join(quoted, String, { name: 'x' });
  await expect(other.send({ topic: 'a', key: 'k', value: 1 })).rejects.toThrow(/write the same key differently/);
});
