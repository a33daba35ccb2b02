import { serde } from 'drover-kafka';
import { count, TestDriver, tumbling } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';

const results = (driver) => driver.read('out').map(({ key, value, timestamp }) => `${key}=${value}@${timestamp}`);
const send = (driver, key, timestamp, value = 0) => driver.send({ topic: 'in', key, value, timestamp });

describe.each([{}, { statestoreCacheMaxBytes: 0 }, { onFailure: 'skip' }])('with %o', (options) => {
  function program(action, onTimer?) {
    const driver = new TestDriver(options);
    driver.stream('in').process('custom', action, { onTimer }).to('out');
    return driver;
  }
  const tell = ({ key, name, clock }, { forward }) => forward({ key, value: name ?? clock });

  test('a row expires by event time, and each put renews it', async () => {
    const driver = program(({ key }, { store, forward }) => {
      store.put(key, (store.get(key) ?? 0) + 1, { ttlMs: 10 });
      forward({ key, value: store.get(key) });
    });
    for (const time of [0, 9, 18, 28]) await send(driver, 'a', time);
    expect(results(driver)).toEqual(['a=1@0', 'a=2@9', 'a=3@18', 'a=1@28']);
  });

  test('timers fire in the order of their times, before the record that passes them', async () => {
    const driver = program((record, { schedule, forward }) => {
      forward(record);
      if (record.value) for (const afterMs of [20, 10, 10]) schedule({ afterMs });
    }, tell);
    await send(driver, 'a', 0, 1);
    await send(driver, null, 5, 1);
    await send(driver, 'c', 20);
    expect(results(driver)).toEqual(['a=1@0', 'null=1@5', 'a=event@10', 'null=event@15', 'a=event@20', 'c=0@20']);
  });

  test("a named timer replaces its key's earlier one, and can be cancelled", async () => {
    const driver = program(
      ({ value }, { schedule, cancel }) => (value ? schedule({ name: 'quiet', afterMs: 10 }) : cancel('quiet')),
      tell,
    );
    for (const [key, time, value] of [
      ['a', 0, 1],
      ['b', 1, 1],
      ['a', 5, 1],
      ['b', 6, 0],
      ['c', 99, 0],
    ])
      await send(driver, key, time, value);
    expect(results(driver)).toEqual(['a=quiet@15']);
  });

  test('a timer for the past fires at once, and one that sets the next misses no period', async () => {
    const driver = program(
      ({ value }, { schedule }) => value && schedule({ at: value }),
      ({ key, at }, { forward, schedule }) => (forward({ key, value: at }), schedule({ afterMs: 1 })),
    );
    await send(driver, 'a', 3, 2);
    expect(results(driver)).toEqual(['a=2@2', 'a=3@3']);
    await send(driver, 'b', 2_003);
    expect(driver.read('out').map(({ value }) => value)).toEqual(Array.from({ length: 2_000 }, (_, n) => n + 4));
  });

  test('a timer of the wall clock needs no record, and its results keep event time', async () => {
    const driver = program((_, { schedule }) => schedule({ afterMs: 100, clock: 'wall' }), tell);
    await send(driver, 'a', 7_000);
    await driver.advance(99);
    expect(results(driver)).toEqual([]);
    await driver.advance(1);
    await driver.advance(500);
    expect(results(driver)).toEqual(['a=wall@7000']);
  });
});

test('a record or a timer that fails leaves no row, timer or result', async () => {
  const driver = new TestDriver({ onFailure: { deadLetter: 'dlq' } });
  const work = ({ key, value, at }, { store, forward, schedule }) => {
    store.put('n', (store.get('n') ?? 0) + 1);
    forward({ key, value: store.get('n') });
    if (!at) schedule({ afterMs: 10 });
    if (value === 'bad' || at === 12) throw new Error('no');
  };
  driver.stream('in').process('custom', work, { onTimer: work }).to('out');
  for (const [key, time, value] of [
    ['a', 0],
    ['b', 1, 'bad'],
    [null, 2],
    ['d', 50],
  ])
    await send(driver, key, time, value);
  expect(results(driver)).toEqual(['a=1@0', 'null=2@2', 'a=3@10', 'd=4@50']);
  expect(driver.read('dlq').map(({ key }) => key)).toEqual(['b', null]);
});

test("a later step's failure counts even if the function catches it", async () => {
  const driver = new TestDriver();
  driver
    .stream('in')
    .process('custom', (record, { forward }) => {
      expect(() => forward(record)).toThrow();
    })
    .mapValues(() => JSON.parse('{'));
  await expect(send(driver, 'a', 0)).rejects.toMatchObject({ step: 'mapValues' });
});

test("a quiet partition's timers are not late in a later window", async () => {
  const driver = new TestDriver({ partitions: 2 });
  driver
    .stream('in')
    .process('custom', (_, { schedule }) => schedule({ afterMs: 5 }), {
      onTimer: (_, { forward }) => forward({ key: 'all', value: 1 }),
    })
    .groupByKey()
    .window(tumbling({ sizeMs: 10 }))
    .aggregate('fired', { fired: count() }, { emit: 'final' })
    .to('out');
  for (const [partition, timestamp] of [
    [0, 0],
    [1, 1],
    [1, 100],
  ])
    await driver.send({ topic: 'in', key: 'k', value: 0, partition, timestamp });
  expect(driver.read('out').map(({ value }) => value.fired)).toEqual([2]);
  expect(driver.dropped).toEqual([]);
});

test('keys keep their serde, and results may have headers of their own', async () => {
  const driver = new TestDriver();
  driver
    .stream('in', { key: serde.int })
    .process(
      'custom',
      ({ key }, { store, schedule }) => {
        store.put(key, 'int');
        store.put('7', 'text');
        schedule({ at: 0 });
      },
      {
        onTimer: ({ key }, { store, forward }) => forward({ key, value: store.get(key), headers: { by: 'timer' } }),
      },
    )
    .to('out');
  await send(driver, 7, 1);
  expect(driver.read('out').map(({ key, value, headers }) => [key, value, String(headers.get('by'))])).toEqual([
    [7, 'int', 'timer'],
  ]);
});

test.each([
  [() => Promise.resolve(), 'returned a promise'],
  [(_, { forward }) => forward('value'), 'takes { key, value }'],
  [(_, { forward }) => forward({ key: 1, value: 1 }), 'a key of type number'],
  [(_, { schedule }) => schedule({ at: 1 }), "needs the option 'onTimer'"],
  [(_, { schedule }) => schedule({ at: NaN }), "'at' must be"],
  [(_, { store }) => store.get(undefined), 'must be a string'],
  [(_, { store }) => store.put('a', undefined), 'delete() it'],
  [(_, { store }) => store.put('a', 1, { ttl: 5 }), "Did you mean 'ttlMs'"],
])('misuse fails the record: %#', async (action, message) => {
  const driver = new TestDriver();
  driver.stream('in').process('custom', action);
  await expect(send(driver, 'a', 0)).rejects.toThrow(message);
});

test('a context cannot be used once its function has returned', async () => {
  const driver = new TestDriver();
  let kept;
  driver.stream('in').process('custom', (_, context) => (kept = context));
  await send(driver, 'a', 0);
  expect(() => kept.store.delete('a')).toThrow('after its function had returned');
});
