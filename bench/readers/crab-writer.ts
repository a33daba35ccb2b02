import { KafkaClient } from 'kafka-crab-js';
import { write, writeJob } from './writing.js';

const job = writeJob();
const { brokers, topic } = job;
const producer = new KafkaClient({ brokers: brokers.join(), logLevel: 'error', diagnostics: false }).createProducer({
  // How long a call waits for its acknowledgements, which a busy machine may delay.
  queueTimeout: 60_000,
  configuration: { 'enable.idempotence': true, acks: 'all' },
});
await write(
  job,
  // Each call ends with a flush, so smaller ones cost more.
  { recordsInCall: 5_000, callsAtOnce: 4 },
  (key, payload) => ({ key, payload }),
  (messages) => producer.send({ topic, messages }),
);
