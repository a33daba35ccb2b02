import { expect, test } from 'vitest';
import { createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { connectedProducer, failureOf, valuesIn } from '../../support/kafkajs-producer.js';
import { onBoth, ours, type KafkaJS } from '../../support/kafkajs.js';

const REFUSED = { name: 'KafkaJSNonRetriableError', retriable: false };
const transactional = (kafkajs: KafkaJS, transactionalId = uniqueName('id')) =>
  connectedProducer(kafkajs, { transactionalId });
const one = (topic: string, value: string) => ({ topic, messages: [{ value }] });
const holds = (topic: string, ...values: string[]) =>
  eventually(async () => expect(await valuesIn(topic)).toEqual(values));

onBoth('only committed transactions are read, beside plain sends', async (kafkajs) => {
  const [topic, producer] = [await createTopic(), await transactional(kafkajs)];
  const aborted = await producer.transaction();
  expect(await aborted.send(one(topic, 'aborted'))).toMatchObject([{ topicName: topic, baseOffset: '0' }]);
  await producer.send({ ...one(topic, 'plain'), acks: 1 });
  await aborted.abort();
  await (await producer.transaction()).commit();
  const committed = await producer.transaction();
  await committed.sendBatch({ topicMessages: [one(topic, 'committed')], compression: kafkajs.CompressionTypes.GZIP });
  await committed.commit();
  await holds(topic, 'plain', 'committed');
});

onBoth('calls at the wrong time are refused', async (kafkajs) => {
  const [topic, producer] = [await createTopic(), await transactional(kafkajs)];
  expect(await failureOf((await connectedProducer(kafkajs)).transaction())).toEqual(REFUSED);
  for (const end of ['commit', 'abort'] as const) {
    const tx = await producer.transaction();
    expect(await failureOf(producer.transaction())).toEqual(REFUSED);
    expect(await failureOf(tx.send({ ...one(topic, 'a'), acks: 1 }))).toEqual(REFUSED);
    expect(tx.isActive()).toBe(true);
    await tx[end]();
    expect(tx.isActive()).toBe(false);
    for (const call of ['send', 'sendBatch', 'sendOffsets', 'commit', 'abort'] as const)
      expect(await failureOf(tx[call](undefined as never))).toEqual(REFUSED);
  }
});

onBoth('offsets count only if the transaction commits, in a group that has members', async (kafkajs) => {
  const [topic, groupId] = [await createTopic({ partitions: 2 }), uniqueName('group')];
  const member = newKafka().consumer({ groupId, topics: [topic], enableAutoCommit: false });
  await member.ready();
  for (const [partition, end] of [
    [0, 'abort'],
    [1, 'commit'],
  ] as const) {
    // One producer each: KafkaJS's sendOffsets fails while the broker is still ending the transaction before.
    const tx = await (await transactional(kafkajs)).transaction();
    await tx.sendOffsets({ consumerGroupId: groupId, topics: [{ topic, partitions: [{ partition, offset: '77' }] }] });
    await tx[end]();
  }
  const committed = await member.committed([0, 1].map((partition) => ({ topic, partition })));
  expect(committed.filter(({ offset }) => offset === 77n)).toMatchObject([{ partition: 1 }]);
});

onBoth('a newer producer with the same id fences the older', async (kafkajs) => {
  const [topic, id] = [await createTopic(), uniqueName('id')];
  const older = await (await transactional(kafkajs, id)).transaction();
  await older.send(one(topic, 'older'));
  const newer = await (await transactional(kafkajs, id)).transaction();
  const failure = await failureOf(older.commit());
  expect(failure.type).toBe('INVALID_PRODUCER_EPOCH');
  await newer.send(one(topic, 'newer'));
  await newer.commit();
  await holds(topic, 'newer');
  return failure;
});

test('a commit takes in the sends that nobody awaited, and fails with them', async () => {
  const topic = await createTopic({ configs: { 'max.message.bytes': '1000' } });
  const producer = await transactional(ours);
  const failing = await producer.transaction();
  await failing.send(one(topic, 'lost'));
  const [, refusal] = await Promise.all([
    failureOf(failing.send(one(topic, 'x'.repeat(2000)))),
    failureOf(failing.commit()),
  ]);
  expect(refusal.type).toBe('MESSAGE_TOO_LARGE');
  await failing.abort();
  const [other, next] = [await createTopic(), await producer.transaction()];
  await Promise.all([next.send(one(other, 'kept')), next.send(one(topic, 'kept')), next.commit()]);
  await holds(topic, 'kept');
  await holds(other, 'kept');
});

test('disconnect aborts an open transaction, so that readers do not wait for it', async () => {
  const [topic, producer] = [await createTopic(), await transactional(ours)];
  const tx = await producer.transaction();
  await tx.send(one(topic, 'open'));
  await producer.send(one(topic, 'plain'));
  await producer.disconnect();
  expect(tx.isActive()).toBe(false);
  await holds(topic, 'plain');
});
