import type { TopicPartitionOffset } from 'kafkajs';
import { subscribed } from './kafkajs-consumer.js';
import { measureEither } from './latencies.js';
import { COMMIT_INTERVAL_MS } from './tally.js';

await measureEither(async (job, sink, isLive) => {
  const consumer = await subscribed(job, isLive);
  const offsets = new Map<number, TopicPartitionOffset>();
  const commit = (): Promise<void> => consumer.commitOffsets([...offsets.values()]);
  const timer = setInterval(() => void commit(), COMMIT_INTERVAL_MS);
  await consumer.run({
    // Its automatic commits wait for the broker after every batch, whatever their interval. Ours are as rare as the others'.
    autoCommit: false,
    eachBatch({ batch }) {
      const { topic, partition, messages } = batch;
      for (const message of messages) sink.touch(partition, message.value);
      offsets.set(partition, { topic, partition, offset: String(Number(batch.lastOffset()) + 1) });
      return Promise.resolve();
    },
  });
  await sink.finished;
  clearInterval(timer);
  await commit();
  await consumer.disconnect();
});
