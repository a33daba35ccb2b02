import { Kafka } from 'drover-kafka';
import { expect, test } from 'vitest';

const options = { groupId: 'jobs', topics: ['jobs'] };
// No call here gets as far as connecting.
const kafka = new Kafka({ brokers: 'localhost:1' });

test.each([
  [{ groupId: undefined }, "'groupId' must be"],
  [{ topics: /jobs/ }, 'takes no pattern'],
  [{ autoOffsetReset: 'none' }, "must be 'earliest', 'latest', or"],
  [{ enableAutoCommit: false }, 'commits no offsets'],
  [{ groupInstanceId: 'a' }, 'no static members'],
  [{ maxPolRecords: 1 }, "Did you mean 'maxPollRecords'?"],
])('a share consumer refuses %o', (given, message) => {
  expect(() => kafka.shareConsumer({ ...options, ...given } as never)).toThrow(message);
});

test('what needs an order does not compile, and says why', async () => {
  await using worker = kafka.shareConsumer(options);

  // @ts-expect-error -- There is no order.
  await expect(worker.run(() => undefined, { orderBy: 'key' })).rejects.toThrow('in no order');
  // @ts-expect-error -- There are no transactions.
  await expect(worker.run(() => undefined, { transaction: {} })).rejects.toThrow('inside a transaction');
  // @ts-expect-error -- There is no position.
  expect(worker.seek).toThrow('drover share-groups --reset-offsets');
});
