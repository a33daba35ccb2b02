import { Producer } from '@platformatic/kafka';
import { write, writeJob } from './writing.js';

const job = writeJob();
const { brokers, topic } = job;
const producer = new Producer({ clientId: 'bench', bootstrapBrokers: brokers, idempotent: true, acks: -1 });
await producer.initIdempotentProducer({});
await write(
  job,
  // It has one request in flight, and prepares the other calls meanwhile. Larger calls save no CPU.
  { recordsInCall: 2_000, callsAtOnce: 4 },
  (key, value) => ({ topic, key, value }),
  (messages) => producer.send({ messages }),
);
