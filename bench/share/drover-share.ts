import { Kafka } from '../../dist/lib/index.mjs';
import { measure, slowly } from '../readers/tally.js';

await measure(async ({ brokers, topic, groupId, partitions }, tally) => {
  const kafka = new Kafka({ brokers });
  const worker = kafka.shareConsumer({ groupId, topics: [topic], autoOffsetReset: 'earliest' });
  const running =
    partitions === 1
      ? worker.run((record) => slowly(tally, record.partition, record.value), { concurrency: 256 })
      : worker.run((record) => tally.touch(record.partition, record.value));
  await Promise.race([tally.finished, running]);
  await kafka.close();
});
