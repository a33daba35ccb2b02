/** The library's side, in a process of its own. Its arguments are the brokers, a topic, and the batches for each partition. */
import { Kafka, serde } from '../../dist/lib/index.mjs';
import { BATCH, check, CONNECTIONS, partitions, rateOf, values, type Value } from './load.js';

const [brokers = '', topic = '', batches] = process.argv.slice(2);
const total = CONNECTIONS * BATCH * Number(batches);
const kafka = new Kafka({ brokers });

const producer = kafka.producer({ value: serde.json<Value>() });
const sendTo = async (partition: number): Promise<void> => {
  const records = values.map((value) => ({ topic, partition, value }));
  for (let batch = 0; batch < Number(batches); batch++) await producer.sendAll(records);
};
const send = await rateOf(total, () => Promise.all(partitions.map(sendTo)));

const consumer = kafka.consumer({
  groupId: topic,
  value: serde.json<Value>(),
  autoOffsetReset: 'earliest',
  maxPollRecords: BATCH,
});
consumer.assign(partitions.map((partition) => ({ topic, partition })));
const poll = await rateOf(total, async () => {
  const due = partitions.map(() => 0);
  for (let count = 0; count < total;) {
    for (const record of await consumer.poll()) {
      const offset = due[record.partition] ?? 0;
      check(record, offset);
      due[record.partition] = offset + 1;
      count++;
    }
  }
});

await kafka.close();
console.log(JSON.stringify({ send, poll }));
