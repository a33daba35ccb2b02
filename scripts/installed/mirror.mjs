import assert from 'node:assert/strict';
import { Kafka } from 'drover-kafka';
import { Mirror } from 'drover-kafka/mirror';
import { startBroker } from 'drover-kafka/testing';

const brokers = [await startBroker({ topics: { orders: 2 } }), await startBroker()];
const [source, target] = brokers.map((broker) => new Kafka({ brokers: broker.brokers }));
await source.producer({ compressionType: 'lz4' }).send({ topic: 'orders', value: 'one' });

await new Mirror(source, target).run({ untilEnd: true });

assert.deepEqual(
  brokers[1].records('orders').map(({ value }) => String(value)),
  ['one'],
);
for (const each of [source, target, ...brokers]) await each.close();
