import { once } from 'node:events';
import { promisify } from 'node:util';
import confluent from '@confluentinc/kafka-javascript';
import { write, writeJob } from './writing.js';

const FLUSH_TIMEOUT_MS = 60_000;
/** Its own thread sends meanwhile. A flush empties the pipeline, so they are rare. */
const RECORDS_BETWEEN_FLUSHES = 250_000;

const job = writeJob();
const { brokers, topic } = job;
// The callback API, with no delivery report for each record: a flush says that all are acknowledged.
const producer = new confluent.Producer(
  {
    'bootstrap.servers': brokers.join(),
    'enable.idempotence': true,
    'queue.buffering.max.messages': RECORDS_BETWEEN_FLUSHES,
  },
  { acks: -1 },
);
await once(producer.connect(), 'ready');
const flush = promisify((callback: (error: unknown) => void) => producer.flush(FLUSH_TIMEOUT_MS, callback));
await write(
  job,
  { recordsInCall: RECORDS_BETWEEN_FLUSHES, callsAtOnce: 1 },
  // It takes each record as it comes, and needs no object for it.
  (key, value): unknown => producer.produce(topic, null, value, key),
  () => flush(),
);
