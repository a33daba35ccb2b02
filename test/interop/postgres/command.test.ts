import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { expect, test } from 'vitest';
import { newFolder } from '../../support/folder.js';
import { createTopic, eventually, newKafka } from '../../support/kafka.js';
import { newPostgres } from '../../support/postgres.js';
import { drover } from '../../support/process.js';
import { topicWith } from '../../support/records.js';
import { avroRecord, startRegistry } from '../../support/schema-registry.js';
import { numberedTopic } from '../../support/sinks.js';

const { server, sql, sinkFor } = await newPostgres();
const folder = newFolder();
const { hostname, port, username, password } = new URL(server.url);
const env = { PGHOST: hostname, PGPORT: port, PGUSER: username, PGPASSWORD: password, PGDATABASE: 'postgres' };

function commandFor(topic: string) {
  const { table, command } = sinkFor(topic);
  const start = (...flags: string[]) => drover.start([...command, ...flags], { env });
  return { table, start, land: (...flags: string[]) => start('--until-end', ...flags).exited };
}

test('proposes a schema, stops at a record that does not fit, and passes it with --dead-letter', async () => {
  const [{ topic }, deadLetter] = await Promise.all([
    topicWith(['{"id":1}', '{"id":2,"more":true}', '{"id":3}']),
    createTopic(),
  ]);
  const { table, land } = commandFor(topic);
  expect(await land()).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/ id long, more boolean\n$/) });
  const file = folder.saved('schema.txt', Buffer.from('\uFEFFid long\r\n', 'utf16le'));
  expect(await land('--schema-file', file)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/Offset 1 of .* 'more' has no column/),
  });
  expect(await land('--dead-letter', deadLetter)).toMatchObject({
    exitCode: 0,
    stdout: 'Wrote 1 row in 1 commit, and 1 dead letter.\n',
  });
  expect(await sql(`select id from ${table} order by id`)).toEqual([['1'], ['3']]);
});

test('takes the columns from a registry, which a properties file may name for plain topics too', async () => {
  const [topic, { url }] = await Promise.all([createTopic(), startRegistry()]);
  const value = new SchemaRegistry({ url }).avro({ schema: avroRecord({ id: 'long' }) });
  await newKafka()
    .producer({ value })
    .send({ topic, value: { id: 7n } });
  const config = [
    '--command-config',
    folder.saved('client.properties', `schema.registry.url=${url}\nauto.offset.reset=latest`),
  ];
  const [avro, plain] = [commandFor(topic), commandFor(await numberedTopic(1))];
  await Promise.all([avro.land(...config), plain.land(...config, '--schema', 'id long')]);
  expect(await sql(`select id from ${avro.table} union select id from ${plain.table} order by 1`)).toEqual([
    ['0'],
    ['7'],
  ]);
});

test('serves its metrics and health, and ends in good order on SIGTERM', async () => {
  const child = commandFor(await numberedTopic(3)).start('--schema', 'id long', '--metrics-port', '0', '--json');
  const url = await eventually(() => /http:\/\/127[\d.:]+/.exec(child.stderr)[0]);
  await expect.poll(async () => (await fetch(`${url}/metrics`)).text()).toMatch(/drover_sink_rows_total\{.*\} 3\n/);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  const { exitCode, stdout } = await child.stop();
  expect([exitCode, JSON.parse(stdout)]).toMatchObject([0, { rowsWrittenTotal: 3 }]);
});
