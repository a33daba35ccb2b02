/** Never run: types.test.ts compiles it. */
import { serde, type Kafka, type KafkaError, type StandardSchema } from 'drover-kafka';
import { expectTypeOf } from 'vitest';

interface Order {
  id: number;
}
interface Refund {
  reason: string;
}
declare const kafka: Kafka;
declare const refundSchema: StandardSchema<Refund>;

for await (const { key, value, offset } of kafka.consumer({ groupId: 'g', topics: ['a'] }).records()) {
  expectTypeOf({ key, value, offset }).toEqualTypeOf<{ key: Buffer | null; value: Buffer | null; offset: bigint }>();
}

for (const { key, value } of await kafka
  .consumer({ topics: /a/, key: serde.long, value: serde.json<Order>() })
  .poll()) {
  expectTypeOf({ key, value }).toEqualTypeOf<{ key: bigint | null; value: Order }>();
}

for await (const records of kafka.consumer({ value: serde.nullable(serde.string) }).batches()) {
  expectTypeOf(records.map(({ value }) => value)).toEqualTypeOf<(string | null)[]>();
}

const topics = {
  orders: { value: serde.json<Order>() },
  refunds: { key: serde.int, value: serde.json(refundSchema) },
  audit: {},
};
await kafka.consumer({ groupId: 'g', key: serde.string, topics }).run(({ topic, key, value }) => {
  expectTypeOf(topic).toEqualTypeOf<'orders' | 'refunds' | 'audit'>();
  if (topic === 'orders') expectTypeOf({ key, value }).toEqualTypeOf<{ key: string | null; value: Order }>();
  if (topic === 'refunds') expectTypeOf({ key, value }).toEqualTypeOf<{ key: number | null; value: Refund }>();
  if (topic === 'audit') expectTypeOf(value).toEqualTypeOf<Buffer | null>();
});

for await (const batch of kafka.consumer({ groupId: 'g', topics }).columns()) {
  if (batch.topic === 'orders') expectTypeOf(batch.value(0)).toEqualTypeOf<Order>();
  if (batch.topic === 'refunds') expectTypeOf(batch.key(0)).toEqualTypeOf<number | null>();
}

kafka.consumer().on('offsetReset', ({ previousOffset }) => expectTypeOf(previousOffset).toEqualTypeOf<bigint | null>());

// @ts-expect-error -- An option is misspelt.
kafka.consumer({ groupID: 'g' });
// @ts-expect-error -- A serde is not called.
kafka.consumer({ value: serde.json });
// @ts-expect-error -- A topic is given a bare serde.
kafka.consumer({ topics: { orders: serde.string } });
// @ts-expect-error -- Offsets are bigint.
kafka.consumer().seek({ topic: 'a', partition: 0, offset: 1 });

const orders = kafka.consumer({ value: serde.json<Order>(), onDeserializationError: { deadLetter: 'a' } });
await orders.run(
  (_, { attempt, signal }) => expectTypeOf([attempt, signal] as const).toExtend<readonly [number, AbortSignal]>(),
  {
    orderBy: ({ value }) => String(value.id),
    retry: { attempts: Infinity, retryIf: (_, { value }) => value.id > 0, delayMs: (_, attempt) => attempt },
    onFailure: (_, { value }) => (value.id > 0 ? 'skip' : { deadLetter: 'a' }),
  },
);
await orders.runBatches((records, { offsets, fail }) => {
  expectTypeOf(records.map(({ value }) => value)).toEqualTypeOf<Order[]>();
  expectTypeOf(offsets.map(({ offset }) => offset)).toEqualTypeOf<bigint[]>();
  for (const record of records) fail(record, new Error());
});
await orders.runBatches((_, { offsets }) => expectTypeOf(offsets).toEqualTypeOf<undefined>(), { orderBy: 'key' });
orders.on('deadLetter', ({ deadLetterTopic }) => expectTypeOf(deadLetterTopic).toEqualTypeOf<string>());

// @ts-expect-error -- Bytes are no key to order by.
await orders.run(() => undefined, { orderBy: ({ key }) => key });
// @ts-expect-error -- Retries need a number of attempts.
await orders.run(() => undefined, { retry: { backoffMs: 5 } });
// @ts-expect-error -- A policy must answer.
await orders.run(() => undefined, { onFailure: () => undefined });
// @ts-expect-error -- Only batches have a size.
await orders.run(() => undefined, { maxRecords: 5 });

const typed = kafka.consumer({ groupId: 'g', topics: ['a'], value: serde.json<Order>() });
await typed.run(({ rawKey, rawValue }) => expectTypeOf([rawKey, rawValue]).toEqualTypeOf<(Buffer | null)[]>());

const writer = kafka.producer({ transactionalId: 't' });
await writer.transaction((tx) => tx.send({ topic: 'a', value: '', headers: { trace: undefined } }), {
  consumer: typed,
});
declare const wrapper: { [Name in keyof typeof typed]: (typeof typed)[Name] };
// @ts-expect-error A wrapper has the methods, but not the offsets.
await writer.transaction(() => undefined, { consumer: wrapper });

declare const error: KafkaError;
export const isTimeout = error.code === 'TIMEOUT';
// @ts-expect-error No error has this code.
export const isMistyped = error.code === 'TIME_OUT';
