import { Kafka } from '../../dist/lib/index.mjs';
import { COMMIT_INTERVAL_MS, measure, SERIAL_FROM_END } from './tally.js';

await measure(async ({ brokers, topic, groupId }, tally) => {
  const kafka = new Kafka({ brokers });
  const consumer = kafka.consumer({
    groupId,
    topics: [topic],
    autoCommitIntervalMs: COMMIT_INTERVAL_MS,
    autoOffsetReset: 'earliest',
  });
  for await (const { partition, length, bytes, valueStarts, valueLengths } of consumer.columns()) {
    // What `tally.touch` does with a Buffer.
    for (let index = 0; index < length; index++) {
      const [start, size] = [valueStarts[index] ?? 0, valueLengths[index] ?? -1];
      if (size < 0) throw new Error('A record has no value.');
      tally.add(partition, size + bytes.readInt32LE(start + size - SERIAL_FROM_END));
    }
    if (tally.done) break;
  }
  await consumer.commit();
  await kafka.close();
});
