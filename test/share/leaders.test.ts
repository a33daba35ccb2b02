import { startBroker } from 'drover-kafka/testing';
import { expect, test } from 'vitest';
import { ShareFetch } from '../../src/protocol/apis/share/share-fetch.js';
import { newKafka } from '../support/kafka.js';
import { startProxy } from '../support/proxy/proxy.js';
import { acceptCount, acknowledgementsAt, deliveryOf, failuresOf, pollSome, worker } from '../support/share.js';

test('after a change of leader, the new one gets no old acknowledgement, and the old one forgets the partition', async () => {
  await using broker = await startBroker({ nodes: 2, topics: { jobs: 4 } });
  const proxy = await startProxy(broker.brokers);
  await using kafka = newKafka({ brokers: proxy.brokers });
  const moved = { topic: 'jobs', partition: 0 };
  await kafka.producer().send({ ...moved, value: 'job' });
  const consumer = worker(
    { groupId: 'queue', topics: ['jobs'], autoOffsetReset: 'earliest', fetchMaxWaitMs: 20 },
    kafka,
  );
  const failures = failuresOf(consumer);
  const records = await pollSome(consumer);

  broker.moveLeader(moved);
  for (const record of records) consumer.acknowledge(record, 'reject');

  // A former leader no longer knows the group's partition.
  await expect(consumer.commit()).rejects.toMatchObject({ cause: { code: 'UNKNOWN_TOPIC_OR_PARTITION' } });
  expect((await acceptCount(consumer, 1)).map(deliveryOf)).toEqual([expect.stringMatching(/^0#/)]);
  expect(acknowledgementsAt(proxy).filter((each) => each === 'reject 0').length).toBeLessThanOrEqual(1);
  expect(acknowledgementsAt(proxy).at(-1)).toBe('accept 0');
  expect(failures).toMatchObject([{ ...moved, offsets: [0n] }]);
  await expect
    .poll(async () => [
      await consumer.poll({ timeoutMs: 20 }),
      proxy.requests(ShareFetch).flatMap(({ forgottenTopicsData }) => forgottenTopicsData),
    ])
    .toMatchObject([[], [{ partitions: [0] }]]);
});
