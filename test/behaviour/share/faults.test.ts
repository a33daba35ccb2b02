import { describe, expect, test } from 'vitest';
import type { ResponseOf } from '../../../src/protocol/api.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { ShareAcknowledge } from '../../../src/protocol/apis/share/share-acknowledge.js';
import { ShareFetch } from '../../../src/protocol/apis/share/share-fetch.js';
import { ShareGroupHeartbeat } from '../../../src/protocol/apis/share/share-group-heartbeat.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { newKafka } from '../../support/kafka.js';
import { counted, throughProxy, write } from '../../support/records.js';
import { Gates } from '../../support/running.js';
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

const refusedFetch = (errorCode: number) => ({
  reply: { errorCode, acquisitionLockTimeoutMs: 0, responses: [], nodeEndpoints: [] },
});
const refusedHeartbeat = (errorCode: number) => ({ reply: { errorCode, memberEpoch: 0, heartbeatIntervalMs: 0 } });
const partitionsIn = ({ responses }: ResponseOf<typeof ShareFetch>) =>
  responses.flatMap(({ partitions }) => partitions);
const hasRecords = ({ response }: { response: ResponseOf<typeof ShareFetch> }) =>
  partitionsIn(response).some(({ acquiredRecords }) => acquiredRecords.length > 0);

async function proxied(count: number) {
  const queue = await queueOf(counted(count));
  const { proxy, kafka } = await throughProxy();
  const consumer = worker(queue, kafka);
  return { queue, proxy, consumer, failures: failuresOf(consumer) };
}

describe('an acknowledgement', () => {
  test('whose answer is lost is reported, and not sent again', async () => {
    const { queue, proxy, consumer, failures } = await proxied(1);
    proxy.onResponse(ShareAcknowledge, () => 'cut', { times: 1 });
    for (const record of await pollSome(consumer)) consumer.acknowledge(record);

    await expect(consumer.commit()).rejects.toMatchObject({ code: 'COMMIT_FAILED' });

    await write(queue.topics[0], ['next']);
    expect((await acceptCount(consumer, 1)).map(deliveryOf)).toEqual(['1#1']);
    expect(acknowledgementsAt(proxy)).toEqual(['accept 0', 'accept 1']);
    expect(failures).toMatchObject([{ offsets: [0n], error: { code: 'CONNECTION_LOST' } }]);
  });

  test('after a disconnection is refused, and never reaches the next session', async () => {
    const { queue, proxy, consumer, failures } = await proxied(2);
    const [first, second] = await pollSome(consumer);
    if (!first || !second) return expect.unreachable();
    proxy.cutConnections();
    // Another member gets the first record, so the leader has ended the session by now.
    await using other = worker({ ...queue, maxPollRecords: 1 });
    expect((await acceptCount(other, 1)).map(deliveryOf)).toEqual(['0#2']);

    consumer.acknowledge(first);
    await expect(consumer.commit()).rejects.toMatchObject({ cause: { code: 'SHARE_SESSION_NOT_FOUND' } });
    consumer.acknowledge(second, 'reject');

    expect((await acceptCount(consumer, 1)).map(deliveryOf)).toEqual(['1#2']);
    expect(acknowledgementsAt(proxy)).toEqual(['accept 0', 'accept 1']);
    expect(failures).toMatchObject([{ offsets: [0n, 1n] }]);
  });

  test('that its partition refuses is an event, and the run goes on', async () => {
    const { proxy, consumer, failures } = await proxied(2);
    proxy.onResponse(
      ShareFetch,
      ({ response }) =>
        void Object.assign(partitionsIn(response)[0] ?? {}, { acknowledgeErrorCode: ErrorCode.INVALID_RECORD_STATE }),
      { when: ({ request }) => request.topics[0]?.partitions[0]?.acknowledgementBatches.length === 1, times: 1 },
    );

    await consumer.run(({ offset }, { stop }) => offset === 1n && stop());

    expect(failures).toMatchObject([{ offsets: [0n], error: { code: 'INVALID_RECORD_STATE' } }]);
    expect(acknowledgementsAt(proxy)).toEqual(['accept 0', 'accept 1']);
  });

  test('that rides on a fetch is awaited when the run stops', async () => {
    const { proxy, consumer, failures } = await proxied(1);
    const hold = proxy.holdResponses(ShareFetch, {
      when: ({ request }) => request.topics[0]?.partitions[0]?.acknowledgementBatches.length === 1,
    });
    const running = consumer.run(() => undefined);
    await hold.reached;

    const closed = consumer.close();
    hold.release();

    await Promise.all([running, closed]);
    expect(acknowledgementsAt(proxy)).toEqual(['accept 0']);
    expect(failures).toEqual([]);
  });

  test('follows a renewal that is under way, once', async () => {
    const { queue, proxy, consumer, failures } = await proxied(1);
    proxy.onResponse(ShareFetch, ({ response }) => void (response.acquisitionLockTimeoutMs = 1_500), {
      when: hasRecords,
      times: 1,
    });
    const hold = proxy.holdResponses(ShareAcknowledge, { when: ({ request }) => request.isRenewAck });
    const records = await pollSome(consumer);
    await hold.reached;

    for (const record of records) consumer.acknowledge(record);
    const committed = consumer.commit();
    hold.release();

    await committed;
    expect(acknowledgementsAt(proxy)).toEqual(['renew 0', 'accept 0']);
    expect(failures).toEqual([]);
    expect(await leftIn(queue)).toEqual([]);
  });
});

describe('a session', () => {
  test('that is lost aborts its handlers, whose records come again', async () => {
    const { proxy, consumer, failures } = await proxied(1);
    const gates = new Gates((record) => deliveryOf(record as never));
    void consumer.run(gates.handler, { concurrency: 2 });
    await expect.poll(() => gates.running).toEqual(['0#1']);

    proxy.cutConnections();

    await expect.poll(() => gates.running).toEqual(['0#1', '0#2']);
    expect(gates.aborted).toEqual(['0#1']);
    gates.open();
    await consumer.close();
    expect(acknowledgementsAt(proxy)).toEqual(['accept 0']);
    expect(failures).toHaveLength(1);
  });

  test('that the broker has no room for is opened again at epoch 0, after a back-off', async () => {
    const { proxy, consumer } = await proxied(1);
    const times: number[] = [];
    proxy.onRequest(
      ShareFetch,
      () => (times.push(performance.now()), refusedFetch(ErrorCode.SHARE_SESSION_LIMIT_REACHED)),
      { times: 2 },
    );

    await acceptCount(consumer, 1);

    expect(proxy.requests(ShareFetch).slice(0, 3)).toMatchObject([
      { shareSessionEpoch: 0 },
      { shareSessionEpoch: 0 },
      { shareSessionEpoch: 0 },
    ]);
    expect((times[1] ?? 0) - (times[0] ?? 0)).toBeGreaterThan(50);
  });

  test('with a wrong epoch is closed, so that its records are free at once', async () => {
    const { proxy, consumer } = await proxied(1);
    const records = await pollSome(consumer);
    proxy.onRequest(ShareAcknowledge, ({ request }) => void (request.shareSessionEpoch += 7), { times: 1 });
    for (const record of records) consumer.acknowledge(record);

    await expect(consumer.commit()).rejects.toMatchObject({ cause: { code: 'INVALID_SHARE_SESSION_EPOCH' } });

    await expect
      .poll(() => proxy.requests(ShareAcknowledge).at(-1))
      .toMatchObject({ shareSessionEpoch: -1, topics: [] });
    expect((await acceptCount(consumer, 1)).map(deliveryOf)).toEqual(['0#2']);
  });
});

describe('a partition', () => {
  test('whose leader refuses it without a hint is looked up again', async () => {
    const { proxy, consumer } = await proxied(2);
    let lookUps = 0;
    proxy.onRequest(ShareFetch, () => void (lookUps = proxy.requests(Metadata).length), { times: 1 });
    proxy.onResponse(
      ShareFetch,
      ({ response }) => {
        const refusal = {
          errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER,
          currentLeader: { leaderId: -1, leaderEpoch: -1 },
        };
        Object.assign(partitionsIn(response)[0] ?? {}, refusal, { acquiredRecords: [] });
      },
      { when: hasRecords, times: 1 },
    );

    await consumer.run((_, { stop }) => stop());

    expect(proxy.requests(Metadata).length).toBeGreaterThan(lookUps);
  });

  test('that is assigned before the metadata has it is fetched once it does', async () => {
    const queue = await queueOf(counted(1, { partition: 1 }), { partitions: 2 });
    const { proxy, kafka } = await throughProxy();
    const catchUp = proxy.onResponse(Metadata, ({ response }) => {
      for (const topic of response.topics)
        topic.partitions = topic.partitions.filter(({ partitionIndex }) => partitionIndex === 0);
    });
    const reading = acceptCount(worker(queue, kafka), 1);
    await expect.poll(() => proxy.requests(ShareFetch)).not.toEqual([]);

    catchUp();

    expect(await reading).toMatchObject([{ partition: 1 }]);
  });

  test('of a deleted topic gets its acknowledgement once, and the topic is read when it is made anew', async () => {
    const { queue, proxy, consumer, failures } = await proxied(1);
    const [topic] = queue.topics;
    const records = await pollSome(consumer);
    const admin = newKafka().admin();
    await admin.deleteTopics([topic]);

    for (const record of records) consumer.acknowledge(record);

    await expect(consumer.commit()).rejects.toMatchObject({ code: 'COMMIT_FAILED' });
    expect(acknowledgementsAt(proxy)).toEqual(['accept 0']);
    await admin.createTopics([{ topic, partitions: 1 }]);
    await write(topic, ['anew']);
    expect((await acceptCount(consumer, 1)).map(({ value }) => String(value))).toEqual(['anew']);
    expect(failures).toHaveLength(1);
  });

  test('with a damaged batch has it released, and the reader is told', async () => {
    const { queue, proxy, consumer } = await proxied(2);
    proxy.onResponse(ShareFetch, ({ response }) => void partitionsIn(response)[0]?.records.fill(7, 70, 72), {
      when: hasRecords,
      times: 1,
    });

    await expect(pollSome(consumer)).rejects.toMatchObject({
      code: 'CORRUPT_BATCH',
      message: expect.stringContaining('were released'),
    });

    await consumer.close();
    expect(await leftIn(queue)).toEqual(deliveries(2, 2));
  });
});

describe('a member', () => {
  test.each(['GROUP_ID_NOT_FOUND', 'UNKNOWN_MEMBER_ID', 'FENCED_MEMBER_EPOCH'] as const)(
    'that gets %s joins again at epoch 0, under its id',
    async (code) => {
      const { proxy, consumer } = await proxied(1);
      // With no partitions yet, the next heartbeat comes soon.
      proxy.onResponse(ShareGroupHeartbeat, ({ response }) => void (response.assignment = null), { times: 1 });
      proxy.onRequest(ShareGroupHeartbeat, () => refusedHeartbeat(ErrorCode[code]), {
        when: ({ request }) => request.memberEpoch > 0,
        times: 1,
      });

      await acceptCount(consumer, 1);

      const heartbeats = proxy.requests(ShareGroupHeartbeat);
      expect(heartbeats.slice(0, 3).map(({ memberEpoch }) => memberEpoch > 0)).toEqual([false, true, false]);
      expect(new Set(heartbeats.map(({ memberId }) => memberId)).size).toBe(1);
    },
  );

  test('leaves at the new coordinator if that has moved', async () => {
    const { proxy, consumer } = await proxied(1);
    await consumer.ready();
    proxy.onRequest(ShareGroupHeartbeat, () => refusedHeartbeat(ErrorCode.NOT_COORDINATOR), {
      when: ({ request }) => request.memberEpoch === -1,
      times: 1,
    });

    await consumer.close();

    expect(proxy.responses(ShareGroupHeartbeat).at(-1)).toMatchObject({ errorCode: ErrorCode.NONE, memberEpoch: -1 });
  });
});
