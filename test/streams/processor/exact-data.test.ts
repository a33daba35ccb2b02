import { serialize } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { serde } from 'drover-kafka';
import { aggregator, avg, count, last, max, min, session, sum, TestDriver, tumbling } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import { aggregateCodec } from '../../../src/streams/processor/aggregation/fold.js';
import { foldOfAggregators } from '../../../src/streams/processor/aggregation/user-folds.js';
import { decodeValue, encodeValue } from '../../../src/streams/store/encoding.js';

const BIG = 1234567890123456701n;
const SPACED = '{ "price": 0.10000000000000000001,\n "id": 1234567890123456701, "price": 1.50 }';
const valueOf = ({ value }) => value;
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const texts = (driver, part = 'value') => driver.readBytes('out').map((record) => record[part]?.toString('latin1'));

describe('what no step has replaced is written as it was read', () => {
  const sources = [
    ['JSON', undefined, SPACED],
    ['the JSON null', undefined, 'null'],
    ['deep JSON', undefined, nested(10_000)],
    ['text', serde.string, 'hello'],
    ['bytes', serde.bytes, '\xff\x00\xfe'],
    ['a long', serde.long, '\0\0\0\0\0\0\0\xff'],
  ];
  const late = (stream) =>
    stream
      .groupBy(() => 'k')
      .window(tumbling({ sizeMs: 10 }))
      .aggregate('w', { n: count() })
      .late();
  const other = (driver) => driver.stream('other', { value: serde.int });
  const programs = {
    filter: (stream) => stream.filter(() => true),
    selectKey: (stream) => stream.selectKey(() => 'k'),
    merge: (stream, driver) => other(driver).merge(stream),
    'late() behind a repartition topic': late,
    'late() behind a merge and a repartition topic': (stream, driver) => late(other(driver).merge(stream)),
  };

  describe.each(Object.entries(programs))('through %s', (_, program) => {
    test.each(sources)('%s', async (_, value, text) => {
      const driver = new TestDriver();
      program(driver.stream('in', { value }), driver).to('out');
      for (const timestamp of [100, 1])
        await driver.sendBytes({ topic: 'in', value: Buffer.from(text, 'latin1'), timestamp });
      expect(texts(driver).at(-1)).toBe(text);
    });
  });

  test("by a table's to, tombstones too", async () => {
    const driver = new TestDriver();
    driver.table('in', { name: 'latest' }).to('out');
    for (const value of [SPACED, null]) await driver.sendBytes({ topic: 'in', key: 'k', value });
    expect(texts(driver)).toEqual([SPACED, undefined]);
  });

  test('a key too, when only the value is replaced', async () => {
    const driver = new TestDriver();
    driver.stream('in', { key: serde.json() }).mapValues(valueOf).to('out');
    await driver.sendBytes({ topic: 'in', key: '{ "id": 1.0 }', value: '1.0' });
    expect(driver.readBytes('out').map(({ key, value }) => [String(key), String(value)])).toEqual([
      ['{ "id": 1.0 }', '1'],
    ]);
  });

  test('beside replaced values, which are JSON, and the driver reads each', async () => {
    const driver = new TestDriver();
    const lines = driver.stream('in', { value: serde.string });
    lines.merge(lines.mapValues(valueOf)).to('out');
    await driver.send({ topic: 'in', value: 'hello' });
    expect(texts(driver).sort()).toEqual(['"hello"', 'hello']);
    await driver.send({ topic: 'in', value: 'hello' });
    expect(driver.read('out').map(valueOf)).toEqual(['hello', 'hello']);
  });

  test.each([
    [serde.string, 'hello', '"hello"'],
    [undefined, SPACED, SPACED],
    [serde.json({ '~standard': { validate: ({ id }) => ({ value: { id } }) } }), SPACED, `{"id":${BIG}}`],
  ])('%#: unless to names another serde', async (value, given, written) => {
    const driver = new TestDriver();
    driver.stream('in', { value }).to('out', { value: serde.json() });
    await driver.sendBytes({ topic: 'in', value: given });
    expect(texts(driver)).toEqual([written]);
  });

  const slowJson = { ...serde.json(), deserialize: (bytes) => Promise.resolve(JSON.parse(bytes)) };
  test.each([serde.json(), slowJson])('%#: unless a function has changed it in place', async (value) => {
    const driver = new TestDriver();
    driver
      .stream('in', { value })
      .filter((record) => delete record.value.users[0].password)
      .to('out');
    for (const text of ['{ "users": [{ "password": 1 }] }', '{ "users": [{ }] }'])
      await driver.sendBytes({ topic: 'in', value: text });
    expect(texts(driver)).toEqual(['{"users":[{}]}', '{ "users": [{ }] }']);
  });

  const inCents = serde.json({
    '~standard': { validate: (read) => ({ value: { ...read, price: 100 * read.price } }) },
  });
  test.each([
    [serde.json(), 2],
    [slowJson, 2],
    [inCents, 200],
  ])(
    '%#: a change in place passes through repartition topics, and no transform applies twice',
    async (value, price) => {
      const driver = new TestDriver({ partitions: 3 });
      const table = driver
        .stream('in', { value })
        .filter((record) => delete record.value.password)
        .selectKey((record) => record.value.shop)
        .toTable('shops')
        .toStream()
        .groupBy((record) => record.value.shop.toUpperCase())
        .aggregate('sales', { sale: last(valueOf) });
      await driver.send({ topic: 'in', value: { shop: 'a', price: 2, password: 1 }, headers: { trace: 'x' } });
      await driver.send({ topic: 'in', value: { shop: 'b', price: 2 } });
      expect(await table.range()).toEqual([
        { key: 'A', value: { sale: { shop: 'a', price } } },
        { key: 'B', value: { sale: { shop: 'b', price } } },
      ]);
    },
  );
});

describe('integers beyond 2^53', () => {
  test.each([
    ['as text', ({ value }) => String(value.id)],
    ['as they are', ({ value }) => value.id],
  ])('are separate groups %s', async (_, idOf) => {
    const driver = new TestDriver({ partitions: 3, statestoreCacheMaxBytes: 0 });
    const table = driver
      .stream('in')
      .mapValues(valueOf)
      .groupBy(idOf)
      .aggregate('ids', { n: count(), id: last(({ value }) => value.id) });
    for (const id of [BIG, BIG + 1n, BIG]) await driver.send({ topic: 'in', value: { id } });
    expect(await table.range()).toEqual([
      { key: `${BIG}`, value: { n: 2, id: BIG } },
      { key: `${BIG + 1n}`, value: { n: 1, id: BIG + 1n } },
    ]);
  });

  test('are ids for gather', async () => {
    const driver = new TestDriver();
    const options = { id: valueOf, count: () => 1, partId: valueOf, partKey: valueOf, timeoutMs: 1 };
    driver.stream('heads').gather('wholes', driver.stream('parts'), options).to('out');
    await driver.send({ topic: 'heads', value: BIG });
    for (const value of [BIG + 1n, BIG]) await driver.send({ topic: 'parts', value });
    expect(driver.read('out').map(valueOf)).toEqual([{ status: 'complete', id: BIG, head: BIG, parts: [BIG] }]);
  });

  const figures = { sum: sum(valueOf), min: min(valueOf), max: max(valueOf), avg: avg(valueOf) };
  describe.each([
    ['each update', figures, 'update', Infinity],
    ['each commit', figures, 'commit', Infinity],
    ['a commit after each record', figures, 'commit', 1],
    ['a commit after two', figures, 'commit', 2],
    ['other aggregators beside them', { ...figures, last: last(valueOf) }, 'commit', 2],
  ])('in figures, with %s', (_, aggregators, emit, commitEvery) => {
    test.each([
      [[1, 2, BIG, 4, -BIG], { sum: 7n, min: -BIG, max: BIG, avg: 1.4 }],
      [[BIG + 1n, BIG], { sum: 2n * BIG + 1n, min: BIG, max: BIG + 1n, avg: Number(BIG) }],
      [[2 ** 53 - 1, 2], { sum: 2n ** 53n + 1n, min: 2, max: 2 ** 53 - 1, avg: 2 ** 52 }],
      [[0.5, 10n ** 20n], { sum: 1e20, min: 0.5, max: 10n ** 20n, avg: 5e19 }],
    ])('%#: are exact unless a fraction is added', async (values, expected) => {
      const driver = new TestDriver();
      const table = driver.stream('in').groupByKey().aggregate('figures', aggregators, { emit });
      for (const [index, value] of values.entries()) {
        await driver.send({ topic: 'in', key: 'small', value: 1 });
        await driver.send({ topic: 'in', key: 'k', value });
        if ((index + 1) % commitEvery === 0) await driver.commit();
      }
      await driver.commit();
      expect(await table.get('k')).toMatchObject(expected);
      expect(await table.get('small')).toMatchObject({ sum: values.length });
    });
  });

  test('stay exact when sessions merge', async () => {
    const driver = new TestDriver({ statestoreCacheMaxBytes: 0 });
    driver
      .stream('in')
      .groupByKey()
      .window(session({ gapMs: 5, graceMs: 100 }))
      .aggregate('s', figures)
      .to('out');
    for (const [timestamp, value] of [
      [0, BIG],
      [10, 1],
      [5, 1],
    ])
      await driver.send({ topic: 'in', key: 'k', value, timestamp });
    expect(driver.read('out').at(-1).value).toMatchObject({ sum: BIG + 2n, min: 1, max: BIG });
  });

  test('are added to a row of numbers that is already stored', () => {
    const fold = foldOfAggregators({ total: sum(valueOf) });
    const { state } = aggregateCodec(fold).decode('[1700000000000,{"total:sum":18}]');
    expect(fold.result(fold.add(state, { value: BIG }))).toEqual({ total: BIG + 18n });
  });
});

describe('what would not come back is refused at the record that brings it', () => {
  class Money {
    cents = 5;
    get euros() {
      return this.cents / 100;
    }
  }
  const own = (init) => ({ till: aggregator({ init, add: (state) => state }) });
  const mapped = (stream, value) => stream.mapValues(() => value);

  test.each([
    [
      'a Set in a result',
      (s) =>
        s
          .groupByKey()
          .aggregate(
            'a',
            own(() => new Set([1])),
          )
          .to('out'),
      'a Set at $.till.',
    ],
    [
      'an instance in an aggregate',
      (s) =>
        s.groupByKey().aggregate(
          'a',
          own(() => ({ cash: new Money() })),
        ),
      'Money at $.till.cash,',
    ],
    ['an instance in last()', (s) => s.groupByKey().aggregate('a', { l: last(() => [new Money()]) }), 'Money at $[0],'],
    [
      'an instance in a reducer',
      (s) =>
        mapped(s, new Money())
          .groupByKey()
          .reduce('a', (a) => a),
      'Money at $,',
    ],
    ['an instance in a table', (s) => mapped(s, new Map([[1, new Money()]])).toTable('a'), 'Money at $[0],'],
    ['a subclass of Set', (s) => mapped(s, new (class Tags extends Set {})()).toTable('a'), 'Tags at $,'],
    ['a subclass of Array', (s) => mapped(s, new (class Row extends Array {})()).toTable('a'), 'Row at $,'],
    [
      'an instance in a repartition topic',
      (s) =>
        mapped(s, { cash: new Money() })
          .groupBy(() => 'k')
          .aggregate('a', { n: count() }),
      'Money at $.cash,',
    ],
    ['depth in a table', (s) => mapped(s, JSON.parse(nested(1001))).toTable('a'), 'more than 1000 levels'],
    ['depth in a result', (s) => mapped(s, JSON.parse(nested(10_000))).to('out'), 'more than 1000 levels'],
    ['half an emoji as a key', (s) => s.groupBy(() => '😀'.slice(0, 1)).aggregate('a', { n: count() }), 'surrogate'],
  ])('%s', async (_, build, message) => {
    const driver = new TestDriver();
    build(driver.stream('in'));
    await expect(driver.send({ topic: 'in', key: 'k', value: 1 })).rejects.toMatchObject({
      at: { topic: 'in', offset: 0n },
      message: expect.stringContaining(message),
    });
  });
});

describe('state comes back as it was', () => {
  const circular = { name: 'ring' };
  circular.next = circular;

  test.each([
    [{ at: new Date(5), tags: new Set([1n]), prices: new Map([[{ id: 1 }, NaN]]), pattern: /a/g }],
    [[Buffer.from('abc'), Uint8Array.of(1), Float64Array.of(0.5), BigInt64Array.of(BIG), new ArrayBuffer(2)]],
    [{ zero: -0 }],
    [circular],
  ])('%#', (value) => expect(decodeValue(encodeValue(value))).toStrictEqual(value));

  test("with another realm's built-in classes, as under Jest", () => {
    const value = runInNewContext('({ list: [new Date(5), new Set([1])] })');
    expect(decodeValue(encodeValue(value))).toStrictEqual({ list: [new Date(5), new Set([1])] });
  });

  test.each([
    (inner) => [inner],
    (inner) => ({ inner }),
    (inner) => new Set([inner]),
    (inner) => new Map([[0, inner]]),
  ])('%#: at 1,000 levels', (wrap) => {
    let value = 1;
    for (let depth = 0; depth < 1000; depth++) value = wrap(value);
    expect(encodeValue(decodeValue(encodeValue(value))).equals(encodeValue(decodeValue(serialize(value))))).toBe(true);
    expect(() => encodeValue(wrap(value))).toThrow(/more than 1000 levels/);
  });

  test('from an older row that is deeper than a new one may be', () => {
    const fold = foldOfAggregators({ tree: last(valueOf) });
    const { state } = aggregateCodec(fold).decode(serialize([0, { 'tree:last': [JSON.parse(nested(1200))] }]));
    expect(JSON.stringify(fold.result(state).tree)).toBe(nested(1200));
  });
});
