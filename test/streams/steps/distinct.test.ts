import { serde } from 'drover-kafka';
import { count, TestDriver } from 'drover-kafka/streams';
import { expect, test } from 'vitest';

test.each([
  { rule: 'a repeat within the time is dropped, ends included', times: [0, 10, 11], passed: [0, 11] },
  { rule: 'a dropped record does not lengthen the time', times: [0, 8, 16, 24], passed: [0, 16] },
  { rule: 'a repeat may be earlier', times: [20, 10, 9], passed: [20, 9] },
  { rule: 'an id is remembered through the grace', times: [0, 20, 5], passed: [0, 20] },
  { rule: 'an id is forgotten after the grace', times: [0, 21, 5], passed: [0, 21, 5] },
  { rule: 'the repeats of a late record are dropped', times: [900, 1, 1, 2], passed: [900, 1] },
])('$rule', async ({ times, passed }) => {
  for (const statestoreCacheMaxBytes of [undefined, 0]) {
    const driver = new TestDriver({ partitions: 3, statestoreCacheMaxBytes });
    driver
      .stream('in')
      .distinct('once', { id: ({ value }) => value, withinMs: 10 })
      .to('out');
    for (const [n, timestamp] of times.entries()) await driver.send({ topic: 'in', key: `k${n}`, value: 7, timestamp });
    expect(driver.read('out').map(({ timestamp }) => timestamp)).toEqual(passed);
    expect(driver.dropped.map(({ reason }) => reason)).toEqual(Array(times.length - passed.length).fill('repeat'));
  }
});

test('a record keeps its key, its bytes and its headers, and a later step finds its key', async () => {
  const driver = new TestDriver({ partitions: 4 });
  const once = driver.stream('in', { key: serde.int }).distinct('once', { id: ({ value }) => value.id, withinMs: 10 });
  once.to('out');
  const counts = once.groupByKey().aggregate('counts', { n: count() });
  const key = Buffer.of(0, 0, 0, 200);
  await driver.sendBytes({ topic: 'in', key: null, value: '{ "id": 1.0 }', headers: { a: 'b' } });
  expect(driver.readBytes('out').map((r) => [r.key, String(r.value), [...r.headers].join()])).toEqual([
    [null, '{ "id": 1.0 }', 'a,b'],
  ]);
  for (const id of [2, 3, 4, 5, 2]) await driver.sendBytes({ topic: 'in', key, value: `{"id":${id}}` });
  expect(driver.readBytes('out').map((record) => record.key)).toEqual([key, key, key, key]);
  expect(await counts.get(200)).toEqual({ n: 4 });
});

test('a record that fails later does not count as seen, and one without an id fails', async () => {
  const driver = new TestDriver({ onFailure: 'skip' });
  driver
    .stream('in')
    .distinct('once', { id: ({ value }) => value.id, withinMs: 10 })
    .mapValues(({ value }) => value.text.length)
    .to('out');
  for (const value of [{ id: 1 }, { id: 1, text: 'abc' }, { text: '' }]) await driver.send({ topic: 'in', value });
  expect(driver.read('out').map(({ value }) => value)).toEqual([3]);
  expect(driver.failed.map(({ error }) => error.step)).toEqual(['mapValues', 'distinct']);
});
