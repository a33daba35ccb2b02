import type { Consumer } from 'drover-kafka';
import type { Check } from '../check.js';
import { PROTOCOLS } from '../protocols.js';
import { Sampler } from '../sampler.js';
import { exactly } from '../verdict.js';

/** Each resolves to the number of records that it read. */
const ways: readonly ((consumer: Consumer, signal: AbortSignal) => Promise<number>)[] = [
  async (consumer, signal) => {
    let read = 0;
    await consumer.run(() => read++, { signal, untilEnd: true, concurrency: 4 });
    return read;
  },
  async (consumer, signal) => {
    let read = 0;
    await consumer.runBatches((records) => (read += records.length), { signal, untilEnd: true, maxWaitMs: 1 });
    return read;
  },
  async (consumer, signal) => {
    let read = 0;
    for await (const records of consumer.batches({ signal, untilEnd: true })) read += records.length;
    return read;
  },
  async (consumer, signal) => {
    const records = await consumer.poll({ signal, timeoutMs: 60_000 });
    await consumer.commit(undefined, { signal });
    return records.length;
  },
];

/** One `Kafka` and one signal outlive consumers that each join, read one record, commit it and close. */
export const openClose: Check = {
  prepare: (kafka, { name }) => kafka.admin().createTopics([{ topic: name, partitions: 2 }]),

  async exercise(kafka, { name, cycles }) {
    const sampler = new Sampler();
    const producer = kafka.producer({ lingerMs: 0 });
    const { signal } = new AbortController();
    let [opened, read] = [0, 0];
    while (opened < cycles) {
      for (const way of ways.slice(0, cycles - opened)) {
        await producer.send({ topic: name, partition: opened % 2, value: 'x' });
        const protocol = PROTOCOLS[opened++ % PROTOCOLS.length];
        const consumer = kafka.consumer({ ...protocol, groupId: name, topics: [name], autoOffsetReset: 'earliest' });
        read += await way(consumer, signal);
        await consumer.close();
        await sampler.reached(opened / cycles);
      }
    }
    return [...sampler.verdict(), exactly('Records read, one by each consumer', read, cycles)];
  },
};
