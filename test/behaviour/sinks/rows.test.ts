import { readFileSync } from 'node:fs';
import { serde } from 'drover-kafka';
import { SchemaRegistry } from 'drover-kafka/schema-registry';
import Database from 'libsql';
import ts from 'typescript';
import { describe, expect, test } from 'vitest';
import { schemaText } from '../../../src/sinks/schema/text.js';
import { newFolder } from '../../support/folder.js';
import { brokers, createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { nodeScript } from '../../support/process.js';
import { range, topicWith, write } from '../../support/records.js';
import { startRegistry } from '../../support/schema-registry.js';
import { lettersIn, numbered, numberedTopic } from '../../support/sinks.js';
import { MemorySink } from './memory-sink.js';

const folder = newFolder();
const ownColumns = (sink) => schemaText(sink.columns.filter(({ name }) => !name.startsWith('_')));

describe('a record that does not fit', () => {
  const MISFITS = [
    ['{"id":"secret"}', /'id' is a string/],
    ['{"id":1,"Id":1}', /'Id' has no column. Did you mean 'id'/],
    ['{"id":1,"_offset":1}', /'_offset' has the name of a column that Drover fills in/],
    ['secret', /not JSON/],
    ['[1]', /The row is an array/],
    ['null', /The row is null/],
    [null, /tombstone/],
  ] as const;

  test('stops the sink with its offset and field, after all before it is written', async () => {
    const { topic } = await topicWith(['{"id":0}', '{"id":1}', '{"id":1.5}', '{"id":3}']);
    const sink = new MemorySink(topic);
    const error = { name: 'RecordDoesNotFitError', topic, partition: 0, offset: 2n, field: 'id' };
    await expect(sink.land()).rejects.toMatchObject(error);
    await expect(sink.land()).rejects.toThrow(`Offset 2 of ${topic}-0 does not fit the table. The field 'id'`);
    expect(sink.ids).toEqual([0, 1]);
  });

  test('goes to the dead-letter topic once, even if its commit is tried again, and no reason quotes it', async () => {
    const values = MISFITS.flatMap(([value], id) => [value, JSON.stringify({ id })]);
    const [{ topic }, deadLetter] = await Promise.all([topicWith(values), createTopic()]);
    const sink = new MemorySink(topic);
    let failures = 2;
    sink.beforeCommit = () => failures-- > 0 && Promise.reject(Object.assign(new Error('Away.'), { retriable: true }));
    expect(await sink.land({ onFailure: { deadLetter } })).toMatchObject({ deadLettersTotal: MISFITS.length });
    const letters = await lettersIn(deadLetter);
    expect(letters).toEqual(MISFITS.map(([, reason], at) => [2 * at, expect.stringMatching(reason)]));
    expect(letters.join()).not.toContain('secret');
    expect(sink.ids).toEqual(range(0, MISFITS.length));
  });

  test('is not passed by the offsets unless its dead letter is acknowledged', async () => {
    const configs = { 'max.message.bytes': '100' };
    const [{ topic }, deadLetter] = await Promise.all([
      topicWith(['{"id":0}', 'x'.repeat(500)]),
      createTopic({ configs }),
    ]);
    const sink = new MemorySink(topic);
    await expect(sink.land({ onFailure: { deadLetter } })).rejects.toMatchObject({ code: 'DEAD_LETTER_FAILED' });
    expect([...sink.offsets.values()].filter(({ offset }) => offset > 1n)).toEqual([]);
  });
});

test('ignoreUnknownFields leaves out fields without a column, at any depth', async () => {
  const sink = new MemorySink(
    (await topicWith(['{"id":1,"more":2,"to":{"city":"Oslo","zip":3}}'])).topic,
    'id long, to struct<city string>',
  );
  await sink.land({ ignoreUnknownFields: true });
  expect(sink.rows).toMatchObject([{ id: 1, to: ['Oslo'] }]);
});

test('toRow gets what the serdes make of a record, and passes one over with null', async () => {
  const sink = new MemorySink(await numberedTopic(4), 'id long, key string');
  const value = { serialize: () => null, deserialize: (bytes) => Promise.resolve(JSON.parse(String(bytes)).id) };
  await sink.land({ key: serde.string, value, toRow: ({ key, value: id }) => (id % 2 ? { id, key } : null) });
  expect(sink.rows).toMatchObject([
    { id: 1, key: '1', _offset: 1 },
    { id: 3, key: '3', _offset: 3 },
  ]);
});

test.each([
  [() => undefined, /returned nothing/],
  [() => Promise.resolve({}), /returned a promise/],
])('a toRow that is wrongly written stops the sink, and makes no dead letter (%#)', async (toRow, reason) => {
  const [topic, deadLetter] = await Promise.all([numberedTopic(1), createTopic()]);
  await expect(new MemorySink(topic).land({ toRow, onFailure: { deadLetter } })).rejects.toThrow(reason);
});

test.each([
  [{ groupId: undefined }, /'groupId' must be/],
  [{ flushInterval: 1 }, /Did you mean 'flushIntervalMs'/],
  [{ onFailure: 'skip' }, /'stop' or \{ deadLetter/],
  [{ onFailure: { deadLetter: 'orders' } }, /cannot take its dead letters/],
  [{ consumer: { autoOffsetReset: 'latest' } }, /which the sink decides/],
])('the options %j are refused at once', (options, reason) => {
  expect(() => new MemorySink('orders').start(options)).toThrow(reason);
});

describe('without a schema', () => {
  test('the error proposes one, which the records then fit', async () => {
    const { topic } = await topicWith([
      '{"id":1,"total":2,"at":"2026-03-01T10:00:00Z","unit price":null,"lines":[{"sku":"a"}]}',
      '{"id":9007199254740993,"total":2.5,"lines":[{"count":1}],"any":1}',
      '{"any":"x"}',
    ]);
    const sink = new MemorySink(topic, null);
    const error = await sink.land().catch((thrown) => thrown);
    expect(error.code).toBe('SINK_SCHEMA_MISSING');
    sink.schema = error.message.split('\n').at(-1).trim();
    expect(sink.schema).toBe(
      'id long, total double, at timestamp, `unit price` string, lines array<struct<sku string, count long>>, any json',
    );
    expect(await sink.land()).toMatchObject({ rowsWrittenTotal: 3 });
  });

  test('an empty topic has none to propose', async () => {
    await expect(new MemorySink(await createTopic(), null).land()).rejects.toThrow(/there are no records/);
  });

  async function withRegistry() {
    const [topic, server] = await Promise.all([createTopic(), startRegistry()]);
    const registry = new SchemaRegistry({ url: server.url });
    const send = (value, serializer) => newKafka().producer({ value: serializer }).send({ topic, value });
    return { topic, server, registry, send, sink: new MemorySink(topic, null) };
  }

  test("the table follows an Avro schema's new optional fields, nested ones too, but not a required one", async () => {
    const { registry, send, sink } = await withRegistry();
    const optional = { name: 'note', type: ['null', 'string'], default: null };
    const avro = (outer, inner) => {
      const line = { type: 'record', name: 'Line', fields: [{ name: 'sku', type: 'string' }, ...inner] };
      const price = { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 };
      const fields = [
        { name: 'price', type: price },
        { name: 'lines', type: { type: 'array', items: line } },
        ...outer,
      ];
      return registry.avro({ schema: { type: 'record', name: 'Order', fields } });
    };
    const running = sink.start({ value: registry.any() });
    await send({ price: '1.5', lines: [{ sku: 'a' }] }, avro([], []));
    await expect.poll(() => sink.rows).toHaveLength(1);
    await send({ price: '2', lines: [{ sku: 'b', note: 'inner' }], note: 'outer' }, avro([optional], [optional]));
    const failure = expect(running).rejects.toMatchObject({ offset: 2n, field: 'must' });
    await send({ price: '3', lines: [], must: 1 }, avro([{ name: 'must', type: 'int' }], []));
    await failure;
    expect(ownColumns(sink)).toBe('price decimal(9,2), lines array<struct<sku string, note string>>, note string');
    expect(sink.rows).toMatchObject([{ price: '1.50' }, { lines: [['b', 'inner']], note: 'outer' }]);
  });

  test('the columns come from Protobuf', async () => {
    const { registry, send, sink } = await withRegistry();
    const schema = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
      message Node { uint64 id = 1; google.protobuf.Timestamp at = 2; map<string, sint32> counts = 3; repeated Node children = 4; }`;
    await send(
      { id: 2n ** 64n - 1n, at: { seconds: 1n, nanos: 1000 }, counts: { a: -1 } },
      registry.protobuf({ schema }),
    );
    await sink.land({ value: registry.any() });
    expect(ownColumns(sink)).toBe('id decimal(20,0), at timestamp, counts map<string, integer>, children array<json>');
    expect(sink.rows).toMatchObject([{ id: '18446744073709551615', at: 1_000_001, counts: [['a', -1]], children: [] }]);
  });

  test('the columns come from a JSON Schema, whose numbers keep their digits', async () => {
    const { topic, server, registry, sink } = await withRegistry();
    const properties = {
      id: { type: 'integer' },
      to: { oneOf: [{ type: 'null' }, { $ref: '#/definitions/Place' }] },
      any: {},
    };
    const definitions = { Place: { type: 'object', properties: { city: { type: ['string', 'null'] } } } };
    const id = server.register(`${topic}-value`, { type: 'object', properties, definitions }, 'JSON');
    await write(topic, [
      { value: `\0\0\0\0${String.fromCharCode(id)}{"id":1,"to":{"city":"Oslo"},"any":0.12345678901234567891}` },
    ]);
    await sink.land({ value: registry.any() });
    expect(ownColumns(sink)).toBe('id long, to struct<city string>, any json');
    expect(sink.rows).toMatchObject([{ id: 1, to: ['Oslo'], any: '0.12345678901234567891' }]);
  });
});

test("the manual's own sink writes each record once", async () => {
  const [topic, file, groupId] = [await numberedTopic(20, 2), folder.path('orders.db'), uniqueName('group')];
  const [, example] = /## Your own sink[^]*?```ts\n([^]*?)```/.exec(readFileSync('docs/sinks.md', 'utf8'));
  const source = example
    .replace("'orders.db'", JSON.stringify(file))
    .replace("'localhost:9092'", JSON.stringify(brokers))
    .replace(
      "groupId: 'orders-sqlite', topics: ['orders']",
      JSON.stringify({ groupId, topics: [topic], untilEnd: true }).slice(1, -1),
    );
  const program = nodeScript(ts.transpile(source, { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2022 }));
  expect(await program.run()).toMatchObject({ exitCode: 0, stderr: '' });
  await write(topic, numbered(20, 30, 2));
  expect(await program.run()).toMatchObject({ exitCode: 0, stderr: '' });
  expect(new Database(file).prepare('select id from orders order by id').pluck().all()).toEqual(range(0, 30));
});
