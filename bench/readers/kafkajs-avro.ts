import { SchemaRegistry } from '@kafkajs/confluent-schema-registry';
import { readBatches } from './kafkajs-consumer.js';
import { EVENT_HEADER } from './orders.js';
import { measure, type Parsed } from './tally.js';

await measure(async (job, tally) => {
  const registry = new SchemaRegistry({ host: job.registry ?? '' });
  await readBatches(job, tally, false, async ({ partition, messages }) => {
    for (const { value, headers } of messages) {
      if (!value) throw new Error('A record has no value.');
      tally.addOrder(partition, (await registry.decode(value)) as Parsed, headers?.[EVENT_HEADER]);
    }
  });
});
