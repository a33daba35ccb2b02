import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { postgresSink } from 'drover-kafka/sinks';
import { describe, expect, test } from 'vitest';
import { createTopic, newKafka } from '../../support/kafka.js';
import { newPostgres } from '../../support/postgres.js';
import { range, topicWith, write } from '../../support/records.js';
import { startRegistry } from '../../support/schema-registry.js';
import { lettersIn, numbered, numberedTopic } from '../../support/sinks.js';

const { server, sql, sinkFor } = await newPostgres();
const idsIn = async (table) => (await sql(`select id from ${table} order by id`)).map(([id]) => Number(id));

describe('values', () => {
  /** A column's type, the JSON for it, and what PostgreSQL then prints. */
  const CASES = [
    ['boolean', 'true', 't'],
    ['smallint', '-32768', '-32768'],
    ['integer', '2147483647', '2147483647'],
    ['bigint', '-9223372036854775808', '-9223372036854775808'],
    ['bigint', '-4294967297', '-4294967297'],
    ['bigint', '9007199254740993', '9007199254740993'],
    ['real', '0.1', '0.1'],
    ['double precision', '0.30000000000000004', '0.30000000000000004'],
    ['numeric(38,18)', '-12345678901234567890.123456789012345678', '-12345678901234567890.123456789012345678'],
    ['numeric(6,2)', '"0.5"', '0.50'],
    ['numeric(6,2)', '0', '0.00'],
    ['numeric(3,-2)', '12300', '12300'],
    ['numeric', '"1e-30"', `0.${'0'.repeat(29)}1`],
    ['text', String.raw`"a\tb\n\\.\n\\N'); drop table x; -- é😀"`, "a\tb\n\\.\n\\N'); drop table x; -- é😀"],
    ['text', '"é"', 'é'],
    ['text', JSON.stringify('ü'.repeat(200_000)), 'ü'.repeat(200_000)],
    ['varchar(2)', '"😀😀"', '😀😀'],
    ['bytea', '"AP8="', String.raw`\x00ff`],
    ['uuid', '"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'],
    ['date', '"0001-01-01"', '0001-01-01'],
    ['timestamptz', '"2026-03-01T14:30:00.000001+02:00"', '2026-03-01 12:30:00.000001+00'],
    ['timestamptz', '"1700-01-01T00:00:00.000001Z"', '1700-01-01 00:00:00.000001+00'],
    ['timestamp', '"9999-12-31 23:59:59.999999"', '9999-12-31 23:59:59.999999'],
    [
      'jsonb',
      '{"a":[9007199254740993,0.12345678901234567890],"__proto__":"x"}',
      '{"a": [9007199254740993, 0.12345678901234567890], "__proto__": "x"}',
    ],
    ['json', '"text"', '"text"'],
    ['text[]', '["a,b",null]', '{"a,b",NULL}'],
    ['numeric(4,1)[]', '[1.5,-2]', '{1.5,-2.0}'],
    ['integer[]', '[]', '{}'],
    ['positive[]', '[1]', '{1}'],
    ['positive', '7', '7'],
  ];
  const CAST = [
    ['mood', '"glad"', 'glad'],
    ['inet', '"10.1.2.3"', '10.1.2.3'],
    ['timetz', '"14:30+01:00"', '14:30:00+01'],
    ['interval', '"P1DT1.5S"', '1 day 00:00:01.5'],
    ['time', '"14:30:00.000001"', '14:30:00.000001'],
  ];
  const ready = sql("create type mood as enum ('glad'); create domain positive as integer check (value > 0)");

  test.each([
    ['straight into the table', CASES],
    ['by way of a temporary one', [...CASES, ...CAST]],
  ])('arrive exactly, %s', async (_, cases) => {
    const { topic } = await topicWith([`{${cases.map(([, json], at) => `"c${at}":${json}`).join()}}`, '{}']);
    const { table, land } = sinkFor(topic);
    await ready;
    await sql(`create table ${table} (${cases.map(([type], at) => `c${at} ${type}`).join()})`);
    await land();
    expect(await sql(`select * from ${table} order by c0`)).toEqual([
      cases.map(([, , text]) => text),
      cases.map(() => null),
    ]);
  });

  test('that the table would round, cut or refuse go to the dead-letter topic, and their neighbours are written', async () => {
    const bad = [
      ['"price":1.005', /'price' would be rounded/],
      ['"code":"ab "', /'code' is longer/],
      ['"at":"2026-01-01T00:00:00.5Z"', /'at' would be rounded/],
      ['"clock":"10:00:00.05"', /'clock' would be rounded/],
      ['"clock":"10:00:00+02:00"', /'clock' must be a time of day without a zone/],
      ['"clock":"2026-03-01 10:00:00"', /'clock' must be a time of day/],
      ['"zoned":"10:00:00"', /'zoned' must be a time of day with a zone/],
      ['"span":"0.1 years"', /'span' must be an interval in which only the seconds/],
      [String.raw`"data":{"a":"\u0000"}`, /'data' holds U\+0000/],
      ['"cash":1', /'cash' has a column of the type money/],
      ['"mood":"secret"', /'mood' is no mood\.$/],
      ['"count":-1', /'count' breaks the constraint 'positive_check'/],
      ['"price":99', /'price' breaks the constraint 'cheap'/],
      ['"id":0', /'id' breaks the constraint '.*_pkey'/],
      ['"parent":12345', /'parent' breaks the constraint '.*_fkey'/],
    ] as const;
    const values = bad.flatMap(([field], at) => [`{"id":${at}}`, `{"id":${100 + at},${field}}`]);
    const [{ topic }, deadLetter] = await Promise.all([topicWith(values), createTopic()]);
    const { table, land } = sinkFor(topic);
    await ready;
    await sql(`create table ${table} (id int primary key, price numeric(6,2) constraint cheap check (price < 50), code varchar(2),
      at timestamptz(0), clock time(1), zoned timetz, span interval, data jsonb, cash money, mood mood, count positive,
      parent int references ${table} deferrable initially deferred)`);

    await land({ onFailure: { deadLetter } });

    expect(await idsIn(table)).toEqual(range(0, bad.length));
    expect(await lettersIn(deadLetter)).toEqual(
      bad.map(([, reason], at) => [2 * at + 1, expect.stringMatching(reason)]),
    );
  });

  test('that break a constraint stop the sink at their offset, with all before them written', async () => {
    const { table, land } = sinkFor(await numberedTopic(5_000));
    await sql(`create table ${table} (id int check (id <> 3333))`);
    await expect(land()).rejects.toMatchObject({ code: 'RECORD_DOES_NOT_FIT', offset: 3333n, field: 'id' });
    expect(await idsIn(table)).toEqual(range(0, 3333));
  });
});

describe('a table', () => {
  test('is created with the source columns, and nested values as jsonb', async () => {
    const value = '{"id":1,"lines":[{"sku":"a"}]}';
    const { topic } = await topicWith([{ value, timestamp: Date.UTC(2026, 2, 1) }]);
    const { table, land } = sinkFor(topic, { schema: 'id long not null, lines array<struct<sku string>>' });
    await land();
    expect(await sql(`select *, pg_typeof(lines) from ${table}`)).toEqual([
      ['1', '[{"sku": "a"}]', topic, '0', '0', '2026-03-01 00:00:00+00', 'jsonb'],
    ]);
  });

  test('takes names as they are spelled, and never as SQL', async () => {
    const names = ['a"; drop table x; --', 'Id', 'id', '$1', '__proto__', 'form', 'é'.repeat(31)];
    const { topic } = await topicWith([JSON.stringify(Object.fromEntries(names.map((name, at) => [name, at])))]);
    const schema = names.map((name) => `\`${name}\` int`).join();
    await sql('create schema "My.Shop"');
    await sinkFor(topic, { table: `"My.Shop".o'r"; --`, schema, upsert: names.slice(0, 2) }).land();
    const [[row]] = await sql(`select to_json(t) from "My.Shop"."o'r""; --" t`);
    expect(Object.entries(JSON.parse(row)).slice(0, names.length)).toEqual(names.map((name, at) => [name, at]));
    expect(() => postgresSink({ table: 't', schema: `${'é'.repeat(32)} int` })).toThrow(/1 to 63 bytes/);
    expect(() => postgresSink({ table: 'x'.repeat(64) })).toThrow(/1 to 63 bytes/);
  });

  test('fills in its defaults for a missing field, but not for a null', async () => {
    const { table, land } = sinkFor(
      (await topicWith(['{"id":1}', '{"id":2,"state":null}', '{"id":3,"state":"paid"}'])).topic,
    );
    await sql(`create table ${table} (serial bigint generated always as identity, id int, state text default 'new',
      twice int generated always as (2 * id) stored)`);
    await land();
    expect(await sql(`select id, state, twice from ${table} order by id`)).toEqual([
      ['1', 'new', '2'],
      ['2', null, '4'],
      ['3', 'paid', '6'],
    ]);
  });

  test("gains a column for a new optional field of the registry's schema", async () => {
    const [topic, { url }] = await Promise.all([createTopic(), startRegistry()]);
    const registry = new SchemaRegistry({ url });
    const fields = [
      { name: 'id', type: 'long' },
      { name: 'note', type: ['null', 'string'], default: null },
    ];
    const send = (count, value) =>
      newKafka()
        .producer({
          value: registry.avro({ schema: { type: 'record', name: 'Order', fields: fields.slice(0, count) } }),
        })
        .send({ topic, value });
    const { table, land } = sinkFor(topic);
    await send(1, { id: 2n ** 62n + 1n });
    await land({ value: registry.any() });
    await send(2, { id: 2n, note: 'new' });
    await land({ value: registry.any() });
    expect(await sql(`select id, note from ${table} order by _offset`)).toEqual([
      ['4611686018427387905', null],
      ['2', 'new'],
    ]);
  });

  test('that is altered under a running sink is read again, and one that is dropped stops it', async () => {
    const topic = await numberedTopic(1);
    const { table, start } = sinkFor(topic, { schema: 'id int' });
    const running = start({ flushIntervalMs: 0 });
    await expect.poll(() => idsIn(table)).toEqual([0]);
    await sql(`alter table ${table} alter id type real`);
    await write(topic, numbered(1, 2));
    await expect.poll(() => idsIn(table)).toEqual([0, 1]);
    await sql(`drop table ${table}`);
    const failure = expect(running).rejects.toThrow(/The table is gone/);
    await write(topic, numbered(2, 3));
    await failure;
  });

  test('starts at the beginning if it is new, whatever its group or a table of its name has read', async () => {
    const { table, land } = sinkFor(await numberedTopic(10, 2), { schema: 'id long' });
    await land();
    await land({}, { table: `${table}_2` });
    await sql(`drop table ${table}`);
    await land();
    expect([await idsIn(table), await idsIn(`${table}_2`)]).toEqual([range(0, 10), range(0, 10)]);
  });

  test('keeps its offsets through a rename and a dump of its schema, and is refused if it is restored without them', async () => {
    const topic = await numberedTopic(5);
    const { land } = sinkFor(topic, { table: 'kept.orders', schema: 'id long' });
    const dumpAndRestore = (part, drop) => {
      const dump = execFileSync(join(server.bin, 'pg_dump'), [part, server.url], { encoding: 'utf8' });
      execFileSync(join(server.bin, 'psql'), ['-v', 'ON_ERROR_STOP=1', server.url], {
        input: `${drop};\n${dump}`,
        stdio: 'pipe',
      });
    };
    await sql('create schema kept');
    await land({}, { table: 'kept.old' });
    await sql('alter table kept.old rename to orders');
    dumpAndRestore('--schema=kept', 'drop schema kept cascade');
    await write(topic, numbered(5, 8));
    await land();
    expect(await idsIn('kept.orders')).toEqual(range(0, 8));

    dumpAndRestore('--table=kept.orders', 'drop table kept.orders');
    await expect(land()).rejects.toMatchObject({ code: 'SINK_OFFSETS_INVALID' });
    await sql("update kept.drover_offsets set table_id = 'kept.orders' where table_name = 'orders'");
    await land();
    expect(await idsIn('kept.orders')).toEqual(range(0, 8));
  });

  test.each([
    ['create unlogged table % (id int)', {}, /unlogged/],
    ['create view % as select 1 as id', {}, /is a view/],
    [
      'create table % (id int, other int, unique (id, other))',
      { upsert: ['id'] },
      /needs a primary key or a unique index/,
    ],
    ['create table % (id int)', { upsert: ['Id'] }, /Did you mean 'id'/],
    ['create table % (id int, _offset text)', {}, /'_offset', which must be a long/],
  ])('is refused after: %s', async (statement, options, reason) => {
    const { table, land } = sinkFor(await numberedTopic(1), options);
    await sql(statement.replace('%', table));
    await expect(land()).rejects.toThrow(reason);
  });

  test('with offsets of a later version is refused', async () => {
    const { table, land } = sinkFor(await numberedTopic(1), { schema: 'id long' });
    await land();
    await sql(`update drover_offsets set version = 2 where table_name = '${table}'`);
    await expect(land()).rejects.toThrow(/version 2/);
  });
});

describe('an upsert', () => {
  const entry = (key, value, more = {}) => ({ key, value: value && JSON.stringify(value), ...more });

  test.each([
    ['in one batch', {}],
    ['a record at a time', { bufferMemory: 1 }],
  ])('keeps the last of each key, and deletes for a tombstone, %s', async (_, options) => {
    const { topic } = await topicWith([
      entry('1', { id: 1, name: 'a', since: 5 }),
      entry('2', { id: 2, name: 'b' }),
      entry('3', { id: 3, name: 'c', since: 5 }),
      entry('1', { id: 1, name: 'd' }),
      entry('2', null),
      entry('3', null),
      entry('3', { name: 'e' }),
      entry('{"id":9}', null),
    ]);
    const { table, land } = sinkFor(topic, { upsert: ['id'] });
    await sql(`create table ${table} (id bigint primary key, name text not null, since int not null default 0)`);
    await land(options);
    expect(await sql(`select * from ${table} order by id`)).toEqual([
      ['1', 'd', '5'],
      ['3', 'e', '0'],
    ]);
  });

  test('goes by timestamps for a key that is in several partitions, and by offsets within one', async () => {
    const topic = await createTopic({ partitions: 2 });
    const at = (partition, seconds) => ({ partition, timestamp: Date.now() - 100_000 + seconds * 1_000 });
    await write(topic, [
      entry('a', { n: 1 }, at(0, 10)),
      entry('a', { n: 2 }, at(1, 20)),
      entry('b', { n: 1 }, at(1, 10)),
      entry('b', { n: 2 }, at(0, 20)),
      entry('c', { n: 1 }, at(0, 20)),
      entry('c', { n: 2 }, at(0, 10)),
    ]);
    const { table, land } = sinkFor(topic, { schema: 'id string, n int', upsert: ['id'] });
    await land();
    await write(topic, [entry('a', null, at(0, 15))]);
    await land();
    expect(await sql(`select id, n from ${table} order by id`)).toEqual([
      ['a', '2'],
      ['b', '2'],
      ['c', '2'],
    ]);
  });

  test.each(['timestamptz', 'bigint'])(
    'keeps a key deleted when its older value comes from another partition, with _timestamp as %s',
    async (type) => {
      const topic = await createTopic({ partitions: 2 });
      const now = Date.now();
      const at = (partition, ms) => ({ partition, timestamp: now + ms });
      const { table, land } = sinkFor(topic, { upsert: ['id'] });
      await sql(`create table ${table} (id int primary key, _partition int, _timestamp ${type})`);
      await write(
        topic,
        ['1', '2', '3', '4'].map((key) => entry(key, null, at(1, 0))),
      );
      await land();
      await sql(`update drover_deletions set written_at = now() - interval '8 days'
        where table_id = '${table}'::regclass and key_hash = sha256('[4]')`);
      await write(topic, [
        entry('1', {}, at(0, -1)),
        entry('2', {}, at(0, 1)),
        entry('3', {}, at(1, -1)),
        entry('1', null, at(1, 0)),
      ]);
      await land();
      await write(topic, [entry('1', {}, at(0, -1))]);
      await land();
      expect(await idsIn(table)).toEqual([2, 3]);
      expect(await sql(`select count(*) from drover_deletions where table_id = '${table}'::regclass`)).toEqual([['3']]);
    },
  );

  test('writes a backlog in large commits, whichever fields its rows leave to defaults', async () => {
    const [topic, names] = [await createTopic({ partitions: 3 }), ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h']];
    const rowOf = (id) => ({
      id,
      ...Object.fromEntries(names.filter((_, bit) => (id >> bit) & 1).map((name) => [name, 1])),
    });
    const ids = range(0, 25_600);
    await write(topic, [
      ...ids.map((id) => entry(String(id), rowOf(id), { partition: id % 3 })),
      ...ids.slice(12_800).map((id) => entry(String(id), null, { partition: id % 3 })),
    ]);
    const { table, land } = sinkFor(topic, { upsert: ['id'] });
    await sql(`create table ${table} (id int primary key, ${names.map((name) => `${name} int default 0`).join()},
      _partition int, _timestamp timestamptz)`);
    expect(await land({ flushIntervalMs: 60_000 })).toMatchObject({ failureTotal: 0 });
    expect(await sql(`select count(*), sum(${names.join('+')}) from ${table}`)).toEqual([['12800', '51200']]);
  });

  test('by several columns deletes by the fields of the key', async () => {
    const keys = [
      { shop: 'x', id: 1 },
      { shop: 'y', id: 1 },
    ];
    const { topic } = await topicWith([
      ...keys.map((key) => entry(JSON.stringify(key), key)),
      entry(JSON.stringify(keys[0]), null),
    ]);
    const { table, land } = sinkFor(topic, { schema: 'shop string, id int', upsert: ['shop', 'id'] });
    await land();
    expect(await sql(`select shop from ${table}`)).toEqual([['y']]);
  });

  test("stops at a tombstone if the records' keys are not those of the rows, until toKey says how they are", async () => {
    const { topic } = await topicWith([entry('user-a', { id: 'a' }), entry('user-a', null)]);
    const { table, land } = sinkFor(topic, { schema: 'id string', upsert: ['id'] });
    await expect(land()).rejects.toMatchObject({ code: 'RECORD_DOES_NOT_FIT', offset: 1n });
    // The tombstone is now the first record to be read.
    await expect(land()).rejects.toMatchObject({ code: 'RECORD_DOES_NOT_FIT', offset: 1n });
    await land({ toKey: ({ key }) => ({ id: String(key).slice(5) }) });
    expect(await sql(`select id from ${table}`)).toEqual([]);
  });
});

test.each([
  ['a wrong password', (url) => url.replace(/:[^:@]+@/, ':hunter2@'), /password authentication failed/],
  ['a missing database', (url) => `${url.replace(/:[^:@]+@/, ':only-for-tests@')}x`, /does not exist/],
  ['a URL that cannot be read', () => 'postgres://user:hunter2#@127.0.0.1:port/db', /URL of PostgreSQL/],
])('%s stops the sink, and the error holds no password', async (_, urlOf, reason) => {
  const { land } = sinkFor(await numberedTopic(1), { url: urlOf(server.url), schema: 'id long' });
  const error = await land().catch((thrown) => thrown);
  expect(error.message).toMatch(reason);
  expect(JSON.stringify(error)).not.toMatch(/hunter2|only-for-tests/);
});
