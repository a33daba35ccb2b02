import { Kafka, serde } from 'drover-kafka';
import { SchemaRegistry } from 'drover-kafka/schema-registry';
import { deltaSink, postgresSink, runSink } from 'drover-kafka/sinks';
import { avg, count, Streams } from 'drover-kafka/streams';
import { startBroker } from 'drover-kafka/testing';

const broker = await startBroker();
await using kafka = new Kafka({ brokers: broker.brokers });
const consumer = kafka.consumer({ groupId: 'billing', topics: ['orders'], value: serde.json<{ total: number }>() });

for await (const record of consumer.records()) {
  console.log(record.offset satisfies bigint, record.value.total satisfies number);
  // @ts-expect-error The serde's type reaches the record.
  console.log(record.value.price);
}

// These types need none of the formats' libraries.
const avro = new SchemaRegistry({ url: 'http://localhost:8081' }).avro<{ id: bigint }>();
await kafka.consumer({ topics: ['orders'], value: avro }).run(({ value }) => value.id satisfies bigint);

// Nor do these need the sinks' libraries.
for (const sink of [deltaSink({ table: 'lake' }), postgresSink({ table: 'orders' })])
  await runSink(kafka, sink, {
    groupId: 'tables',
    topics: ['orders'],
    value: avro,
    toRow: ({ value }) => ({ id: value.id + 1n }),
  });

new Streams(kafka, { applicationId: 'totals' })
  .stream('orders', { value: serde.json<{ total: number }>() })
  .groupByKey()
  .aggregate('totals', { average: avg(({ value }) => value.total), orders: count() })
  .forEach(({ value }) => {
    console.log(value.average satisfies number, value.orders satisfies number);
    // @ts-expect-error The result has what the aggregators give, and no more.
    console.log(value.sum);
  });
