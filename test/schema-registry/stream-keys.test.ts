import { RecordHeaders } from 'drover-kafka';
import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { count, sum, TestDriver, tumbling } from 'drover-kafka/streams';
import { beforeEach, describe, expect, test } from 'vitest';
import { storedKeys } from '../../src/streams/store/schema-keys.js';
import { RowEvidence } from '../../src/streams/topics/row-evidence.js';
import { avroRecord, startRegistry, withId } from '../support/schema-registry.js';

const KEY = avroRecord({ id: 'long' }, 'shop.Key');
const IDS = [1, 2, 3, 4, 5, 6];
const keyBytes = (schemaId, id) => withId(schemaId, Buffer.of(2 * id).toString('hex'));
const pairsIn = (driver) => driver.read('out').map(({ key, value }) => [key, value]);

let server, registry, driver;
beforeEach(async () => {
  server = await startRegistry();
  registry = new SchemaRegistry({ url: server.url });
  driver = new TestDriver({ partitions: 3, statestoreCacheMaxBytes: 0 });
});

describe('a key with a schema', () => {
  test('is one key under any id, before its payload or in a header', async () => {
    const [first, second] = ['old', 'new'].map((doc) => server.register('in-key', { ...KEY, doc }));
    const counts = driver.stream('in', { key: registry.avro() }).groupByKey().aggregate('counts', { n: count() });
    counts.toStream().to('out');
    const headers = { __key_schema_id: server.guidHeader('in-key') };
    for (const id of IDS) {
      await driver.sendBytes({ topic: 'in', key: keyBytes(first, id), value: '1' });
      await driver.sendBytes({ topic: 'in', key: keyBytes(second, id), value: '1' });
      await driver.sendBytes({ topic: 'in', key: Buffer.of(2 * id), value: '1', headers });
    }

    expect(await counts.range()).toEqual(IDS.map((id) => ({ key: { id: BigInt(id) }, value: { n: 3 } })));
    expect([await counts.get({ id: 2n }), await counts.get({ id: 2 })]).toEqual([{ n: 3 }, { n: 3 }]);
    const written = driver.readBytes('out').map(({ key, headers }) => [key, headers.size]);
    expect(written).toEqual(IDS.flatMap((id) => Array(3).fill([keyBytes(second, id), 0])));
    expect(server.subjects).toEqual(['in-key']);
  });

  test("is found in a global table, and comes through distinct() on a pattern's topic", async () => {
    const [schemaId] = ['orders-key', 'customers-key', 'out-key'].map((subject) => server.register(subject, KEY));
    const customers = driver.globalTable('customers', { name: 'customers', key: registry.avro() });
    driver
      .stream(/^ord/, { key: registry.avro() })
      .distinct('once', { id: ({ value }) => value, withinMs: 10 })
      .join(customers, (_, name) => name, { name: 'named', foreignKey: ({ value }) => ({ id: value }) })
      .to('out');
    await driver.send({ topic: 'customers', key: { id: 2 }, value: 'Ann' });
    for (const id of IDS) await driver.sendBytes({ topic: 'orders', key: keyBytes(schemaId, id), value: '2' });

    expect(pairsIn(driver)).toEqual([[{ id: 1n }, 'Ann']]);
    expect(await customers.range()).toEqual([{ key: { id: 2n }, value: 'Ann' }]);
  });

  test('is found as a foreign key, and stays the key of the result', async () => {
    for (const subject of ['orders-key', 'customers-key']) server.register(subject, KEY);
    const [orders, customers] = ['orders', 'customers'].map((name) =>
      driver.table(name, { name, key: registry.avro() }),
    );
    const foreignKey = ({ value }) => ({ id: value });
    const named = orders.join(customers, (_, name) => name, { name: 'named', foreignKey });
    const counts = named.groupBy(({ value }) => value).aggregate('counts', { n: count() });
    for (const id of IDS) await driver.send({ topic: 'orders', key: { id }, value: 1 });
    for (const id of IDS) await driver.send({ topic: 'orders', key: { id }, value: 2 + (id % 2) });
    for (const id of IDS) await driver.send({ topic: 'customers', key: { id }, value: `name${id}` });

    expect(await named.get({ id: 5 })).toBe('name3');
    expect(await counts.range()).toEqual(['name2', 'name3'].map((key) => ({ key, value: { n: 3 } })));
  });

  test.each([
    ['avro', 'AVRO', KEY],
    ['protobuf', 'PROTOBUF', 'syntax = "proto3"; message Key { int64 id = 1; string region = 2; }'],
    ['jsonSchema', 'JSON', '{"type":"object"}'],
  ])('of %s meets its equals in joins, also where a step has made it', async (format, type, schema) => {
    server.register('customers-key', schema, type);
    server.register('visits-key', `${typeof schema === 'string' ? schema : JSON.stringify(schema)} `, type);
    const key = registry[format]();
    const customers = driver.table('customers', { name: 'customers', key });
    const visits = driver.stream('visits', { key });
    const orders = driver.stream('orders').selectKey(({ value }) => ({ id: value }), { key });
    const pair = (a, b) => `${a} ${b}`;
    visits.join(customers, pair, { name: 'visitors' }).to('out');
    orders.join(customers, pair, { name: 'buyers' }).to('out', { key: registry[format]({ subject: 'customers-key' }) });
    const met = [];
    visits.join(orders, pair, { name: 'both', withinMs: 10 }).forEach(({ value }) => met.push(value));

    for (const id of IDS) {
      await driver.send({ topic: 'customers', key: { id }, value: `name${id}` });
      await driver.send({ topic: 'visits', key: { id }, value: 'visit' });
      await driver.send({ topic: 'orders', value: id });
    }

    expect(pairsIn(driver).map(([{ id }, value]) => [Number(id), value])).toEqual(
      IDS.flatMap((id) => [`visit name${id}`, `${id} name${id}`].map((value) => [id, value])),
    );
    expect(met).toEqual(IDS.map((id) => `visit ${id}`));
    await driver.send({ topic: 'customers', key: { id: 1 }, value: null });
    expect(await customers.get({ id: 1 })).toBeUndefined();
  });

  test("groups by its schema's values, and is registered for the output alone", async () => {
    const price = { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 };
    const key = registry.avro({ schema: avroRecord({ price }) });
    driver
      .stream('in')
      .groupBy(({ value }) => ({ price: value }), { key })
      .window(tumbling({ sizeMs: 10 }))
      .aggregate('sums', { total: sum(({ value }) => value) }, { emit: 'final' })
      .toStream()
      .to('out');
    for (const value of ['1.5', '1.50', 1.5]) await driver.send({ topic: 'in', value, partition: 0 });
    for (const partition of [0, 1, 2]) await driver.send({ topic: 'in', value: '1.5', timestamp: 99, partition });

    expect(pairsIn(driver)).toMatchObject([[{ price: '1.50' }, { total: '4.50' }]]);
    expect(server.subjects).toEqual(['out-key']);
    await expect(driver.send({ topic: 'in', value: '0.001' })).rejects.toThrow("'price' must be a decimal");
  });

  test('is stored as JSON that gives it back, whatever the order of its fields', () => {
    const stored = storedKeys(registry.avro());
    const key = { z: [1n, NaN, null], $bigint: '1', at: new Date(5), raw: Buffer.of(255) };
    const text =
      '{"$$bigint":"1","at":{"$date":"5"},"raw":{"$bytes":"/w=="},"z":[{"$bigint":"1"},{"$number":"NaN"},null]}';
    expect(stored.serialize(key)).toEqual(Buffer.from(text));
    expect(stored.deserialize(Buffer.from(text))).toEqual(key);
  });

  test("does not go on from rows that have a serde's bytes as keys", () => {
    const rows = new RowEvidence({ kind: 'aggregation', keys: 'schema' });
    rows.add(keyBytes(1, 1), Buffer.from('1::[1,{"n:count":1}]'));
    expect(rows.misfit).toContain("a serde's bytes");
  });
});

describe("a value's schema id", () => {
  test('in a header stays with the bytes that were read, and goes with them', async () => {
    const id = server.register('in-value', '"int"');
    const value = registry.avro({ subject: 'in-value' });
    const moved = driver.stream('in', { value }).groupBy(() => 'k');
    moved
      .aggregate('sums', { total: sum((record) => record.value) })
      .toStream()
      .to('sums');
    const other = driver.stream('other', { value });
    other.to('same');
    other.mapValues((record) => record.value + 1).to('changed', { value });
    const headers = { __value_schema_id: server.guidHeader('in-value'), trace: 'x' };
    for (const topic of ['in', 'other']) await driver.sendBytes({ topic, value: Buffer.of(2), headers });

    const trace = RecordHeaders.from({ trace: 'x' });
    expect(driver.readBytes('same')).toMatchObject([{ value: Buffer.of(2), headers: RecordHeaders.from(headers) }]);
    expect(driver.readBytes('changed')).toMatchObject([{ value: withId(id, '04'), headers: trace }]);
    expect(driver.read('sums')).toMatchObject([{ value: { total: 1 }, headers: trace }]);
  });

  test('does not carry a value unencrypted into a topic whose subject has a rule', async () => {
    const domainRules = [{ name: 'pii', type: 'ENCRYPT', kind: 'TRANSFORM', mode: 'WRITEREAD' }];
    const id = server.register('in-value', '"int"');
    server.register('out-value', '"int"', 'AVRO', [], { domainRules });
    driver.stream('in', { value: registry.avro() }).to('out');

    await expect(driver.sendBytes({ topic: 'in', value: withId(id, '02') })).rejects.toThrow('unencrypted');
    expect(driver.readBytes('out')).toEqual([]);
  });

  test('keeps its context through a repartition topic, and is not passed on into another', async () => {
    server.register('plain-value', avroRecord({ a: 'int' }));
    server.register(':.prod:in-value', avroRecord({ b: 'int' }));
    const outId = server.register('out-value', avroRecord({ b: 'int' }));
    const value = registry.avro();
    const [prod, plain] = ['in', 'plain'].map((topic) => driver.stream(topic, { value }));
    const seen = [];
    const rekeyed = (stream, name) =>
      stream
        .selectKey(() => 'k')
        .toTable(name)
        .toStream();
    rekeyed(rekeyed(plain.merge(prod), 'once'), 'twice').forEach((record) => seen.push(record.value));
    rekeyed(prod, 'alone').to('out');
    for (const topic of ['in', 'plain']) await driver.sendBytes({ topic, value: withId(1, '02') });

    expect(seen).toEqual([{ b: 1 }, { a: 1 }]);
    expect(driver.readBytes('out')).toMatchObject([{ value: withId(outId, '02') }]);
  });
});
