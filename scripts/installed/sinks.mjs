// Runs twice: before the sinks' libraries are installed, and then with the argument 'installed'.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { promisify } from 'node:util';
import { Kafka } from 'drover-kafka';
import { deltaSink, postgresSink, runSink } from 'drover-kafka/sinks';
import { startBroker } from 'drover-kafka/testing';

const broker = await startBroker({ topics: { orders: 1 } });
const kafka = new Kafka({ brokers: broker.brokers, logger: { warn() {} } });
await kafka.producer().send({ topic: 'orders', value: '{"id":1}' });
// It hangs up on pg, which shows that pg has loaded and connected.
const database = createServer((socket) => socket.destroy());
await once(database.listen(0, '127.0.0.1'), 'listening');
const postgres = postgresSink({ table: 'orders', url: `postgres://app@127.0.0.1:${database.address().port}/shop` });
const land = (sink) =>
  runSink(kafka, sink, {
    groupId: 'tables',
    topics: ['orders'],
    untilEnd: true,
    consumer: { defaultApiTimeoutMs: 500 },
  });

if (process.argv[2] === 'installed') {
  await assert.rejects(land(postgres), { code: 'SINK_UNAVAILABLE' });
  const flags = [
    '--bootstrap-server',
    broker.brokers.join(),
    '--topic',
    'orders',
    '--group',
    'lake',
    '--table',
    'lake',
  ];
  const run = () =>
    promisify(execFile)('node_modules/.bin/drover', ['sink', 'delta', ...flags, '--schema', 'id long', '--until-end']);
  assert.match((await run()).stdout, /^Wrote 1 row/);
  assert.match((await run()).stdout, /^Wrote 0 rows/);
} else {
  await assert.rejects(land(postgres), { code: 'LIBRARY_MISSING', message: /npm install pg/ });
  await assert.rejects(land(deltaSink({ table: 'lake' })), {
    code: 'LIBRARY_MISSING',
    message: /npm install hyparquet/,
  });
}

await kafka.close();
await broker.close();
database.close();
