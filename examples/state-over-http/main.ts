import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Kafka, optionsFromEnv } from 'drover-kafka';
import { count, Streams } from 'drover-kafka/streams';
import { serveClicks } from './server.js';

const [topic = 'clicks'] = process.argv.slice(2);
const { APPLICATION_ID = 'state-over-http', STATE_DIR, PORT = '0' } = process.env;

const server = createServer().listen(Number(PORT), '127.0.0.1');
await once(server, 'listening');
const self = `127.0.0.1:${(server.address() as AddressInfo).port}`;

const kafka = new Kafka(optionsFromEnv({ KAFKA_BOOTSTRAP_SERVERS: 'localhost:9092', ...process.env }).client);
const app = new Streams(kafka, {
  applicationId: APPLICATION_ID,
  stateDir: STATE_DIR,
  applicationServer: self,
  numStandbyReplicas: 1,
  sessionTimeoutMs: 10_000,
  heartbeatIntervalMs: 500,
});
const clicks = app.stream(topic).groupByKey().aggregate('clicks', { clicks: count() });
server.on('request', serveClicks(clicks, self));

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void app.close());
console.log(`Listening on http://${self}`);

try {
  await app.run();
} finally {
  server.close();
  await kafka.close();
}
