import kafkajs from 'kafkajs';
import { write, writeJob } from './writing.js';

const job = writeJob();
const { brokers, topic } = job;
const producer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.ERROR }).producer({ idempotent: true });
await producer.connect();
await write(
  job,
  // It has one request in flight, and prepares the other calls meanwhile. Larger calls cost more CPU.
  { recordsInCall: 1_000, callsAtOnce: 4 },
  (key, value) => ({ key, value }),
  (messages) => producer.send({ topic, messages, acks: -1 }),
);
