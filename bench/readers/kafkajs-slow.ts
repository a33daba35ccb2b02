import { Kafka, logLevel } from 'kafkajs';
import { measure, slowly } from './tally.js';

// One handler a partition is the most that it offers.
await measure(async ({ brokers, topic, groupId }, tally) => {
  const consumer = new Kafka({ brokers, logLevel: logLevel.ERROR }).consumer({ groupId });
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    partitionsConsumedConcurrently: 6,
    eachMessage: ({ partition, message }) => slowly(tally, partition, message.value),
  });
  await tally.finished;
  await consumer.disconnect();
});
