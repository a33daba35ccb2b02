import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { brokers, createTopic, uniqueName } from '../../support/kafka.js';
import { drover } from '../../support/process.js';
import { assigned, readToEnd, write } from '../../support/records.js';
import { avroRecord, startRegistry, withId } from '../../support/schema-registry.js';

const price = { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 };
const at = { type: 'long', logicalType: 'timestamp-millis' };
const ORDER = avroRecord({ shop: 'long', price, at, blob: ['null', 'bytes'] });
const LINES = [
  '{"shop":9007199254740993,"price":"1.50","at":"2026-03-01T14:30:00.000Z","blob":{"base64":"/w=="}}',
  '{"shop":9007199254740993,"price":"2.25","at":"2026-03-01T14:31:00.000Z","blob":null}',
];
const ALL = ['--from-beginning', '--until-end'];

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'drover-registry-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

function fileWith(name: string, content: string): string {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

function on(topic: string, ...common: string[]) {
  return (command: string, args: string[] = [], stdin = '') =>
    drover.run([command, '--bootstrap-server', brokers.join(), '--topic', topic, ...common, ...args], { stdin });
}

test('produce, consume and both kinds of aggregate go through the registry, with every digit', async () => {
  const [server, topic, to] = [await startRegistry(), await createTopic(), await createTopic()];
  const run = on(topic, '--schema-registry', server.url);
  server.register(`${topic}-key`, 'syntax = "proto3"; message Key { uint64 id = 1; }', 'PROTOBUF');
  const keyed = LINES.map((line) => `{"id":18446744073709551615}\t${line}`);
  const flags = [
    '--value-schema',
    fileWith('order.avsc', JSON.stringify(ORDER)),
    '--registry-keys',
    '--property',
    'parse.key=true',
  ];
  expect(await run('produce', flags, keyed.join('\n'))).toMatchObject({ exitCode: 0, stderr: '' });
  await write(topic, [{ value: 'plain' }]);

  const query = ['--group-by', 'shop', '--sum', 'price', '--sum', 'shop', '--avg', 'shop', '--until-end', '--json'];
  const [printed, whole, inMemory, job, refused] = await Promise.all([
    run('consume', [...ALL, '--registry-keys', '--property', 'print.key=true']),
    run('consume', [...ALL, '--json', '--skip-message-on-error']),
    run('aggregate', [...query, '--window', '1h', '--timestamp-field', 'at']),
    run('aggregate', [...query, '--application-id', uniqueName('job'), '--to', to, '--state-dir', scratch()]),
    run('produce', [], '{"shop":"secret"}'),
  ]);

  expect(printed).toMatchObject({ lines: keyed, exitCode: 1, stderr: expect.stringMatching(/offset 2.*magic byte/) });
  expect(whole).toMatchObject({ exitCode: 0, lines: LINES.map((line) => expect.stringContaining(`"value":${line}`)) });
  const total = { shop: '9007199254740993', sum_price: 3.75 };
  expect(JSON.parse(inMemory.stdout)).toMatchObject({ ...total, window_start: '2026-03-01T14:00:00.000Z' });
  expect(inMemory.stderr).toContain('Skipped 1 record with a value that no schema');
  const figures = '"avg_shop":9007199254740993,"sum_price":3.75,"sum_shop":18014398509481986}';
  expect(inMemory.stdout).toContain(figures);
  expect(job.lines.at(-1) ?? job.stderr).toBe(`{"shop":"9007199254740993",${figures}`);
  expect(String((await readToEnd(assigned({ topic: to, partition: 0 }))).at(-1)?.value)).toBe(job.lines.at(-1));
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/Line 1 .*'shop' must be a bigint/) });
});

test("a search looks into the registry's values, and their export is imported byte for byte", async () => {
  const [server, topic, copy] = [await startRegistry(), await createTopic(), await createTopic()];
  const [run, runOnCopy] = [topic, copy].map((name) => on(name, '--schema-registry', server.url));
  const schema = ['--value-schema', fileWith('order.avsc', JSON.stringify(ORDER))];
  await run('produce', schema, LINES.join('\n'));

  const search = ['--where', 'shop=9007199254740993', '--where', 'at=2026-03-01T14:31:00.000Z', '--grep', '2.25'];
  expect((await run('consume', [...ALL, ...search])).lines).toEqual([LINES[1]]);

  const { stdout } = await run('consume', [...ALL, '--json']);
  expect(await runOnCopy('produce', ['--json', ...schema], stdout)).toMatchObject({ exitCode: 0 });
  const valuesIn = async (name) => (await readToEnd(assigned({ topic: name, partition: 0 }))).map(({ value }) => value);
  expect(await valuesIn(copy)).toEqual(await valuesIn(topic));
});

test('a properties file names the registry and its credentials, and still serves plain topics', async () => {
  const [server, topic] = [await startRegistry(), await createTopic()];
  server.authorization = `Basic ${Buffer.from('me:secret').toString('base64')}`;
  const file = fileWith('client.properties', `schema.registry.url=${server.url}\nbasic.auth.user.info=me:secret`);
  const run = on(topic, '--command-config', file);
  expect(await run('produce', [], 'plain')).toMatchObject({ exitCode: 0, stderr: '' });
  server.register(`${topic}-value`, '"long"');
  await run('produce', [], '7');

  const [read, refused] = await Promise.all([
    run('consume', ALL),
    run('consume', [...ALL, '--skip-message-on-error', '--command-property', 'basic.auth.user.info=me:wrong']),
  ]);

  expect(read).toMatchObject({ lines: ['plain', '7'], stderr: 'Processed a total of 2 messages\n' });
  expect(refused).toMatchObject({
    lines: ['plain'],
    exitCode: 1,
    stderr: expect.stringContaining('refused the user name'),
  });
});

describe("the command lines of Confluent's console tools", () => {
  const properties = (...pairs: string[]) => pairs.flatMap((pair) => ['--property', pair]);
  const PROTO = 'syntax = "proto3"; message Other {} message Order { int64 order_id = 1; }';

  test.each([
    ['Avro', JSON.stringify(avroRecord({ note: ['null', 'string'] })), [], '{"note":{"string":"x"}}', '020278'],
    ['Protobuf', PROTO, ['value.schema.full.name=Order'], '{"orderId":"7"}', '0202 0807'],
    ['JSON Schema', '{"type":"object"}', [], '{"a":1}', '7b2261223a317d'],
  ])('write and print %s', async (_, schema, more, line, hex) => {
    const [server, topic] = [await startRegistry(), await createTopic()];
    const run = on(topic, ...properties(`schema.registry.url=${server.url}`));

    const written = await run('produce', properties(`value.schema=${schema}`, ...more), line);

    expect(written).toMatchObject({ exitCode: 0, stderr: '' });
    expect(await readToEnd(assigned({ topic, partition: 0 }))).toMatchObject([{ value: withId(1, hex) }]);
    expect(await run('consume', ALL)).toMatchObject({ lines: [line], stderr: 'Processed a total of 1 messages\n' });
  });

  test('take keys, files, ids, references and credentials, and print ids', async () => {
    const [server, topic] = [await startRegistry(), await createTopic()];
    server.authorization = `Basic ${Buffer.from('me:pw').toString('base64')}`;
    const named = server.register('named', avroRecord({ n: 'int' }));
    const login = ['basic.auth.credentials.source=USER_INFO', 'schema.registry.basic.auth.user.info=me:pw'];
    const run = on(topic, ...properties(`schema.registry.url=${server.url}`, ...login));
    const keyed = properties('parse.key=true', 'key.separator=|', 'null.marker=NULL');
    const inFile = properties(
      'key.schema="string"',
      `value.schema.file=${fileWith('order.json', '\ufeff["shop.Order"]')}`,
      'value.refs=[{"name":"shop.Order","subject":"named","version":1}]',
    );
    const reader = ['--line-reader', 'io.confluent.kafka.formatter.AvroMessageReader'];
    await run('produce', [...keyed, ...inFile, ...reader], '"a"|{"shop.Order":{"n":1}}\n"b"|NULL');
    const byId = [`value.schema.id=${named}`, 'key.serializer=org.apache.kafka.common.serialization.LongSerializer'];
    await run('produce', [...keyed, ...properties(...byId)], '-2|{"n":2}');
    await write(topic, [{ value: Buffer.of(6), headers: { __value_schema_id: withId(named, '') } }]);

    const printing = properties('print.key=true', 'print.schema.ids=true', 'schema.id.separator=#');
    const [ids, longs] = await Promise.all([
      run('consume', [
        ...ALL,
        ...printing,
        '--formatter',
        'io.confluent.kafka.formatter.AvroMessageFormatter',
        '--skip-message-on-error',
      ]),
      run('consume', [
        '--partition',
        '0',
        '--offset',
        '2',
        '--until-end',
        ...printing,
        '--key-deserializer',
        'LongDeserializer',
      ]),
    ]);

    const idOf = (schema) =>
      server.register(
        'probe',
        schema,
        'AVRO',
        schema.includes('[') ? [{ name: 'shop.Order', subject: 'named', version: 1 }] : [],
      );
    const [keyId, valueId] = [idOf('"string"'), idOf('["shop.Order"]')];
    expect(ids.lines).toEqual([`"a"#${keyId}\t{"n":1}#${valueId}`, `"b"#${keyId}\tnull#null`, 'null#null\t{"n":3}#1']);
    expect(longs.lines).toEqual(['-2\t{"n":2}#1', 'null\t{"n":3}#1']);
  });

  test('write nothing where they cannot be honoured', async () => {
    const [server, topic] = [await startRegistry(), await createTopic()];
    const url = `schema.registry.url=${server.url}`;
    const cases = [
      [['value.schema="int"'], 'needs a registry'],
      [[url], 'no subject'],
      [[url, 'value.schema="int"', 'auto.register=false'], 'autoRegister is false'],
      [[url, 'value.schema="int"', 'value.rule.set={}'], 'value.rule.set'],
      [[url, 'value.shema="int"'], "Did you mean 'value.schema'"],
    ] as const;
    const results = await Promise.all(cases.map(([pairs]) => on(topic)('produce', properties(...pairs), '1')));

    expect(results.map(({ exitCode }) => exitCode)).not.toContain(0);
    expect(results.map(({ stderr }) => stderr)).toEqual(cases.map(([, text]) => expect.stringContaining(text)));
    expect([await readToEnd(assigned({ topic, partition: 0 })), server.subjects]).toEqual([[], []]);
  });
});
