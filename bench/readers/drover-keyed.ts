import { setImmediate } from 'node:timers/promises';
import { Kafka, type ConsumerRecord } from '../../dist/lib/index.mjs';
import { COMMIT_INTERVAL_MS, measure } from './tally.js';

await measure(async ({ brokers, topic, groupId }, tally) => {
  const kafka = new Kafka({ brokers });
  const consumer = kafka.consumer({
    groupId,
    topics: [topic],
    autoCommitIntervalMs: COMMIT_INTERVAL_MS,
    autoOffsetReset: 'earliest',
  });
  // The shortest real wait, so that all 256 places fill and keys have to take turns. A timer would time only itself.
  const handler = async (record: ConsumerRecord): Promise<void> => {
    await setImmediate();
    tally.touch(record.partition, record.value);
  };
  await Promise.race([tally.finished, consumer.run(handler, { concurrency: 256, orderBy: 'key' })]);
  await kafka.close();
});
