// Runs installed, and in a bundle. The handler is a data: URL, so that the bundle needs no file beside it.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { Kafka } from 'drover-kafka';

const handler = `
  import { isMainThread } from 'node:worker_threads';
  export const value = { serialize() {}, deserialize: (bytes) => bytes.toString() };
  export default ({ value }) => { throw new RangeError(isMainThread ? 'main' : value); };`;

const topic = randomUUID();
const kafka = new Kafka({ brokers: process.argv[2] });
await kafka.admin().createTopics([{ topic }]);
await kafka.producer().send({ topic, value: 'on a thread' });
const consumer = kafka.consumer({ groupId: topic, topics: [topic], autoOffsetReset: 'earliest' });
const running = consumer.runInThreads(`data:text/javascript,${encodeURIComponent(handler)}`, { untilEnd: true });
await assert.rejects(running, new RangeError('on a thread'));
await kafka.close();
