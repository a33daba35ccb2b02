import { serde } from 'drover-kafka';
import { expect, test } from 'vitest';
import { createTopic, newKafka, warningsOf } from '../../support/kafka.js';
import { counted, throughProxy, write } from '../../support/records.js';
import {
  acceptCount,
  acknowledgementsAt,
  deliveries,
  deliveryOf,
  failuresOf,
  leftIn,
  pollSome,
  queueOf,
  worker,
} from '../../support/share.js';

test('a released record comes again, and an accepted or a rejected one does not', async () => {
  const queue = await queueOf(counted(3));
  const consumer = worker(queue);
  const records = await pollSome(consumer);
  const types = ['accept', 'release', 'reject'] as const;

  // A leader refuses ranges that are out of order.
  for (const record of records.toReversed()) consumer.acknowledge(record, types[Number(record.offset)]);
  await consumer.commit();

  expect(await leftIn(queue)).toEqual(['1#2']);
});

test('only the acquired records of a batch are delivered, and no more than maxPollRecords are acquired', async () => {
  const queue = await queueOf(counted(100));
  const [first, second] = [worker({ ...queue, maxPollRecords: 10 }), worker(queue)];

  expect((await pollSome(first)).map(deliveryOf)).toEqual(deliveries(10));
  expect((await acceptCount(second, 90)).map(deliveryOf)).toEqual(deliveries(100).slice(10));
});

test('poll refuses to go on past a record without an answer, and a record is answered once', async () => {
  const consumer = worker(await queueOf(counted(1)));
  const [record] = await pollSome(consumer);
  if (!record) return expect.unreachable();

  await expect(consumer.poll()).rejects.toThrow(/Offset 0 of .* has not been acknowledged/);
  await expect(consumer.run(() => undefined)).rejects.toThrow('has not been acknowledged');
  expect(() => consumer.acknowledge({ ...record })).toThrow('not a copy');
  expect(() => consumer.acknowledge(record, 'done' as never)).toThrow("one of 'accept', 'release', 'reject'");
  consumer.acknowledge(record);
  expect(() => consumer.acknowledge(record)).toThrow('once');
  await consumer.commit();
});

test('in implicit mode the next poll accepts, and a close releases what the last one gave', async () => {
  const queue = await queueOf(counted(2));
  const consumer = worker({ ...queue, maxPollRecords: 1, shareAcknowledgementMode: 'implicit' });
  await pollSome(consumer);
  await pollSome(consumer);

  await consumer.close();

  expect(await leftIn(queue)).toEqual(['1#2']);
});

test('a close sends the acknowledgements that were not committed', async () => {
  const queue = await queueOf(counted(5));
  const consumer = worker(queue);
  for (const record of await pollSome(consumer)) consumer.acknowledge(record);

  await consumer.close();

  expect(await leftIn(queue)).toEqual([]);
});

test('records that are kept beyond maxPollIntervalMs are released, and the commit says so', async () => {
  const queue = await queueOf(counted(1));
  const consumer = worker({ ...queue, maxPollIntervalMs: 100 });
  const failures = failuresOf(consumer);
  const records = await pollSome(consumer);

  expect((await acceptCount(worker(queue), 1)).map(deliveryOf)).toEqual(['0#2']);

  expect(consumer.health().state).toBe('stuck');
  for (const record of records) consumer.acknowledge(record);
  await expect(consumer.commit()).rejects.toMatchObject({ code: 'COMMIT_FAILED', cause: { code: 'LOCK_LOST' } });
  expect(failures).toMatchObject([{ offsets: [0n] }]);
});

test('a caller that never waits still gets records', async () => {
  const consumer = worker(await queueOf(counted(1)));

  await expect.poll(async () => (await consumer.poll({ timeoutMs: 0 })).map(deliveryOf)).toEqual(['0#1']);
});

test('topics have serdes of their own', async () => {
  const [queue, other] = await Promise.all([queueOf(['{"n":1}']), createTopic()]);
  await write(other, ['text']);
  const topics = { [queue.topics[0]]: { value: serde.json() }, [other]: { value: serde.string } };

  const records = await acceptCount(newKafka().shareConsumer({ ...queue, topics }), 2);

  expect(records.map(({ value }) => value)).toEqual(expect.arrayContaining([{ n: 1 }, 'text']));
});

test('aborted records are not delivered, and markers are acknowledged even with nothing else to send', async () => {
  const queue = await queueOf([]);
  const [topic] = queue.topics;
  const { proxy, kafka } = await throughProxy();
  const producer = newKafka().producer({ transactionalId: queue.groupId });
  const aborted = producer.transaction(async ({ send }) => {
    await send({ topic, value: 'aborted' });
    throw new Error('Abort.');
  });
  await expect(aborted).rejects.toThrow('Abort.');
  await producer.transaction(({ send }) => send({ topic, value: 'committed' }));
  const consumer = worker(queue, kafka);

  expect((await acceptCount(consumer, 1)).map(({ value }) => String(value))).toEqual(['committed']);

  await expect
    .poll(async () => [await consumer.poll({ timeoutMs: 50 }), acknowledgementsAt(proxy)])
    .toEqual([[], expect.arrayContaining(['accept 2', 'gap 3'])]);
  expect(warningsOf(kafka)).toEqual([]);
});
