import { Kafka, serde, type Serde } from '../../dist/lib/index.mjs';
import { EVENT_HEADER } from './orders.js';
import { COMMIT_INTERVAL_MS, measure, type Parsed } from './tally.js';

async function avro(url: string): Promise<Serde<Parsed>> {
  const { SchemaRegistry } = await import('../../dist/lib/schema-registry.mjs');
  return new SchemaRegistry({ url }).avro<Parsed>();
}

await measure(async ({ brokers, topic, groupId, registry }, tally) => {
  const kafka = new Kafka({ brokers });
  const consumer = kafka.consumer({
    groupId,
    topics: [topic],
    autoCommitIntervalMs: COMMIT_INTERVAL_MS,
    autoOffsetReset: 'earliest',
    value: registry === undefined ? serde.json<Parsed>() : await avro(registry),
  });
  for await (const records of consumer.batches()) {
    for (const { partition, value, headers } of records) tally.addOrder(partition, value, headers.get(EVENT_HEADER));
    if (tally.done) break;
  }
  await consumer.commit();
  await kafka.close();
});
