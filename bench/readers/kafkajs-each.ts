import { subscribed } from './kafkajs-consumer.js';
import { measure } from './tally.js';

await measure(async (job, tally) => {
  const consumer = await subscribed(job);
  await consumer.run({
    // eslint-disable-next-line @typescript-eslint/require-await -- The same handler as Drover's.
    eachMessage: async ({ partition, message }) => tally.touch(partition, message.value),
  });
  await tally.finished;
  await consumer.disconnect();
});
