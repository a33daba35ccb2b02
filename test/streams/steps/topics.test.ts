import { count, TestDriver } from 'drover-kafka/streams';
import { expect, test } from 'vitest';

const pairs = (driver, topic) => driver.read(topic).map(({ key, value }) => [key, value]);

test.each([[['eu.clicks', 'us.clicks']], [/\.clicks$/g]])(
  '%s is one stream, whatever its partitions',
  async (topics) => {
    const driver = new TestDriver({ partitions: { 'eu.clicks': 2, 'us.clicks': 5 } });
    const counts = driver.stream(topics).groupByKey().aggregate('counts', { n: count() });
    counts.to('all.clicks');
    const keys = ['a', 'b', 'c', 'd', 'e', 'f'];
    for (const topic of ['eu.clicks', 'us.clicks']) for (const key of keys) await driver.send({ topic, key, value: 1 });
    expect(await counts.range()).toEqual(keys.map((key) => ({ key, value: { n: 2 } })));
    expect(driver.read('all.clicks')).toHaveLength(12);
    await expect(driver.send({ topic: 'all.clicks', value: 1 })).rejects.toThrow('does not read');
  },
);

test('topics that cannot be read are refused', () => {
  expect(() => new TestDriver().stream([])).toThrow('not an empty array');
  expect(() => new TestDriver().stream(['a', 'a'])).toThrow("reads topic 'a' twice");
  expect(() => new TestDriver().table(/a/, { name: 'a' })).toThrow('must be a string');
});

test('a function chooses the topic, but none that would come back', async () => {
  const driver = new TestDriver({ onFailure: 'skip' });
  driver.stream(/^in/).to(({ value }) => value);
  for (const value of ['a', 'b', 'a', 'in-too', 'test-x-changelog', 'no good', 7])
    await driver.send({ topic: 'in', key: 'k', value });
  expect([pairs(driver, 'a').length, pairs(driver, 'b'), pairs(driver, 'c')]).toEqual([2, [['k', 'b']], []]);
  expect(driver.failed.map(({ error }) => /program reads|topic's name/.exec(error.message)[0])).toEqual([
    'program reads',
    'program reads',
    "topic's name",
    "topic's name",
  ]);
});

test('a global table is joined by key or by foreign key, in any partition', async () => {
  const driver = new TestDriver({ partitions: { clicks: 5, countries: 2 } });
  const countries = driver.globalTable('countries', { name: 'countries' });
  const clicks = driver.stream('clicks');
  const foreignKey = ({ value }) => value.country;
  clicks.join(countries, (_, name) => name, { name: 'inner', foreignKey }).to('inner');
  clicks.leftJoin(countries, (_, name) => name ?? '?', { name: 'left', foreignKey }).to('left');
  clicks.join(countries, (_, name) => name, { name: 'keyed' }).to('keyed');
  for (const [key, value] of [
    ['de', 'Germany'],
    ['fr', 'France'],
    ['yu', 'Yugoslavia'],
    ['yu', null],
  ])
    await driver.send({ topic: 'countries', key, value });
  for (const [key, country] of [
    ['fr', 'de'],
    [null, 'fr'],
    ['x', 'yu'],
    ['y', undefined],
  ])
    await driver.send({ topic: 'clicks', key, value: { country } });
  expect(pairs(driver, 'inner')).toEqual([
    ['fr', 'Germany'],
    [null, 'France'],
  ]);
  expect(pairs(driver, 'left').map(([, name]) => name)).toEqual(['Germany', 'France', '?', '?']);
  expect(pairs(driver, 'keyed')).toEqual([['fr', 'France']]);
  expect([await countries.get('de'), await countries.get('yu')]).toEqual(['Germany', undefined]);
  expect(await countries.range({ from: 'e' })).toEqual([{ key: 'fr', value: 'France' }]);
});

test("of a global table's key in two partitions, the later record counts, whichever is read first", async () => {
  const records = [
    { key: 'a', value: 'old', partition: 1, timestamp: 1 },
    { key: 'a', value: 'new', partition: 0, timestamp: 2 },
    { key: 'b', value: 'old', partition: 0, timestamp: 1 },
    { key: 'b', value: null, partition: 1, timestamp: 2 },
  ];
  for (const order of [records, records.toReversed()]) {
    const driver = new TestDriver({ partitions: 2 });
    const table = driver.globalTable('table', { name: 'table' });
    driver.stream('in');
    for (const record of order) await driver.send({ topic: 'table', ...record });
    expect(await table.range()).toEqual([{ key: 'a', value: 'new' }]);
  }
});

test('a value that a global table cannot hold fails like one that cannot be read', async () => {
  const driver = new TestDriver({ onFailure: 'skip' });
  const value = { serialize: (text) => Buffer.from(text), deserialize: (bytes) => new URL(String(bytes)) };
  const table = driver.globalTable('table', { name: 'table', value });
  driver.stream('in');
  await driver.send({ topic: 'table', key: 'a', value: 'file:///a' });
  expect([driver.failed, await table.range()]).toMatchObject([[{ topic: 'table', offset: 0n }], []]);
});
