import { describe, expect, test } from 'vitest';
import { CreateTopics } from '../../../src/protocol/apis/admin/create-topics.js';
import { DeleteTopics } from '../../../src/protocol/apis/admin/delete-topics.js';
import { ListOffsets } from '../../../src/protocol/apis/list-offsets.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { ErrorCode } from '../../../src/protocol/error-codes.js';
import { ZERO_UUID } from '../../../src/protocol/schema.js';
import { numbered, proxied, readValues } from '../../producer/support.js';
import { brokerHas } from '../../support/features.js';
import { brokers, createTopic, newKafka, uniqueName } from '../../support/kafka.js';

describe('topics', () => {
  test('are created, described, widened and deleted', async () => {
    const admin = newKafka().admin();
    const [topic, plain] = [uniqueName('b'), uniqueName('a')];

    await admin.createTopics([{ topic, partitions: 2, replicationFactor: 1 }, { topic: plain }]);
    expect((await admin.listTopics()).filter((name) => name === topic || name === plain)).toEqual([plain, topic]);
    const led = (partition: number) => ({
      topic,
      partition,
      leader: expect.any(Number),
      replicas: expect.arrayContaining([expect.any(Number)]),
    });
    const topicId = brokerHas('topic ids') ? expect.stringMatching(/^[\w-]{22}$/) : null;
    expect(await admin.describeTopics([topic, plain])).toMatchObject([
      { topic, topicId, isInternal: false, partitions: [led(0), led(1)] },
      { topic: plain, partitions: [{ partition: 0 }] },
    ]);

    await admin.createPartitions([{ topic, totalCount: 3 }]);
    expect(await admin.describeTopics([topic])).toMatchObject([{ partitions: [led(0), led(1), led(2)] }]);

    await admin.deleteTopics([topic, plain]);
    expect(await admin.listTopics()).not.toContain(topic);
    await expect(admin.describeTopics([topic])).rejects.toMatchObject({ code: 'UNKNOWN_TOPIC_OR_PARTITION' });

    await admin.createTopics([{ topic }]);
    expect(await admin.describeTopics([topic])).toMatchObject([{ partitions: [led(0)] }]);
  });

  test('take their configs', async () => {
    const kafka = newKafka();
    const topic = uniqueName('small');
    await kafka.admin().createTopics([{ topic, configs: { 'max.message.bytes': 200 } }]);

    await expect(kafka.producer().send({ topic, value: 'x'.repeat(300) })).rejects.toMatchObject({
      code: 'MESSAGE_TOO_LARGE',
    });
  });

  test('are not reported as created until their leaders serve them', async () => {
    const { proxy, kafka } = await proxied();
    const topic = uniqueName('slow');
    proxy.onResponse(Metadata, ({ response }) => void response.topics[0]?.partitions.splice(0), {
      when: ({ response }) => response.topics.length > 0,
      times: 2,
    });
    proxy.onResponse(
      ListOffsets,
      ({ response }) => {
        for (const answer of response.topics.flatMap(({ partitions }) => partitions))
          answer.errorCode = ErrorCode.NOT_LEADER_OR_FOLLOWER;
      },
      { times: 2 },
    );

    await kafka.admin().createTopics([{ topic }]);

    expect(proxy.responses(ListOffsets).length).toBeGreaterThan(2);
    expect(proxy.responses(ListOffsets).at(-1)).toMatchObject({ topics: [{ partitions: [{ errorCode: 0 }] }] });
  });

  test('are changed at the controller, which is looked up again when it has moved', async () => {
    const { proxy, kafka } = await proxied();
    const topic = uniqueName('moved');
    const topics = [{ name: topic, errorCode: ErrorCode.NOT_CONTROLLER, errorMessage: null }];
    proxy.onRequest(CreateTopics, () => ({ reply: { topics, throttleTimeMs: 0 } }), { times: 1 });
    let looks = 0;
    const named: string[] = [];
    proxy.onResponse(Metadata, ({ response }) => {
      const node = response.brokers[looks++ % response.brokers.length];
      response.controllerId = node?.nodeId ?? -1;
      named.push(`${node?.host}:${node?.port}`);
    });

    await kafka.admin().createTopics([{ topic }]);

    const asked = await Promise.all(proxy.exchanges(CreateTopics).map(({ broker }) => proxy.addressOf(broker)));
    expect(asked.length).toBeGreaterThan(1);
    expect(asked).toEqual(named.slice(0, asked.length));
  });

  test('are not reported as deleted while a controller without topic ids still holds their names', async () => {
    const topic = await createTopic();
    const { proxy, kafka } = await proxied();
    proxy.onResponse(DeleteTopics, ({ response }) => {
      for (const answer of response.responses) answer.topicId = ZERO_UUID;
    });
    const topics = [{ name: topic, errorCode: ErrorCode.TOPIC_ALREADY_EXISTS, errorMessage: null }];
    proxy.onRequest(CreateTopics, () => ({ reply: { topics, throttleTimeMs: 0 } }), { times: 2 });
    const admin = kafka.admin();

    await admin.deleteTopics([topic]);

    expect(proxy.requests(CreateTopics).length).toBeGreaterThan(2);
    expect(await admin.listTopics()).not.toContain(topic);
  });

  test("a refusal has Kafka's code and names the topic", async () => {
    const admin = newKafka().admin();
    const [topic, other] = [await createTopic({ partitions: 2 }), uniqueName('other')];
    const refusal = (code: string, name: string) => ({
      code,
      retriable: false,
      message: expect.stringContaining(`'${name}'`),
    });

    await expect(admin.createTopics([{ topic }])).rejects.toMatchObject(refusal('TOPIC_ALREADY_EXISTS', topic));
    await expect(admin.createTopics([{ topic: 'a b' }])).rejects.toMatchObject(
      refusal('INVALID_TOPIC_EXCEPTION', 'a b'),
    );
    await expect(admin.createTopics([{ topic: other, replicationFactor: 9 }])).rejects.toMatchObject(
      refusal('INVALID_REPLICATION_FACTOR', other),
    );
    await expect(admin.createPartitions([{ topic, totalCount: 1 }])).rejects.toMatchObject(
      refusal('INVALID_PARTITIONS', topic),
    );
    await expect(admin.deleteTopics([other])).rejects.toMatchObject(refusal('UNKNOWN_TOPIC_OR_PARTITION', other));
  });

  test('a refusal after a lost answer says that the change may be our own', async () => {
    const { proxy, kafka } = await proxied();
    proxy.onResponse(CreateTopics, () => 'cut', { times: 1 });

    await expect(kafka.admin().createTopics([{ topic: uniqueName('lost') }])).rejects.toMatchObject({
      code: 'TOPIC_ALREADY_EXISTS',
      message: expect.stringContaining('An earlier try got no answer'),
    });
  });
});

test('the cluster is described with its brokers', async () => {
  const { clusterId, controller, nodes } = await newKafka().admin().describeCluster();

  expect(clusterId).toMatch(/^[\w-]{22}$/);
  expect(nodes.map(({ host, port }) => `${host}:${port}`)).toEqual(brokers);
  expect(nodes.map(({ nodeId }) => nodeId)).toContain(controller);
});

describe('offsets', () => {
  test('are found at both ends and by time, and follow the deletion of records', async () => {
    const topic = await createTopic({ partitions: 2 });
    const kafka = newKafka();
    const admin = kafka.admin();
    const start = Date.now() - 60_000;
    const first = { topic, partition: 0 };
    await kafka
      .producer()
      .sendAll(numbered(5).map((value, index) => ({ ...first, value, timestamp: start + 10 * index })));

    expect(
      await admin.listOffsets([
        { topic, partition: 1, timestamp: 'latest' },
        { ...first, timestamp: 'latest' },
      ]),
    ).toMatchObject([
      { topic, partition: 1, offset: 0n, timestamp: null },
      { ...first, offset: 5n, timestamp: null },
    ]);
    expect(await admin.listOffsets([{ ...first, timestamp: start + 11 }])).toEqual([
      { ...first, offset: 2n, timestamp: start + 20, leaderEpoch: 0 },
    ]);
    expect(await admin.listOffsets([{ ...first, timestamp: start + 41 }])).toMatchObject([
      { offset: null, timestamp: null },
    ]);

    expect(await admin.deleteRecords([{ ...first, offset: 3n }])).toEqual([{ ...first, offset: 3n }]);
    expect(await admin.listOffsets([{ ...first, timestamp: 'earliest' }])).toMatchObject([{ offset: 3n }]);
    expect(await readValues(topic)).toEqual(['3', '4']);
    await expect(admin.deleteRecords([{ ...first, offset: 6n }])).rejects.toMatchObject({
      code: 'OFFSET_OUT_OF_RANGE',
    });
  });

  test('of a partition that does not exist are an error', async () => {
    const topic = await createTopic();
    await expect(
      newKafka()
        .admin()
        .listOffsets([{ topic, partition: 1, timestamp: 'latest' }]),
    ).rejects.toMatchObject({
      code: 'UNKNOWN_TOPIC_OR_PARTITION',
      message: expect.stringContaining(`${topic}-1`),
    });
  });

  test('of a group are listed, all or those asked for', async () => {
    const topic = await createTopic({ partitions: 3 });
    const kafka = newKafka();
    const admin = kafka.admin();
    const groupId = uniqueName('group');
    expect(await admin.listConsumerGroupOffsets(groupId)).toEqual([]);

    const consumer = kafka.consumer({ groupId, enableAutoCommit: false });
    const offsets = [
      { topic, partition: 2, offset: 7n, metadata: 'note' },
      { topic, partition: 0, offset: 0n },
    ];
    consumer.assign(offsets.map(({ partition }) => ({ topic, partition })));
    await consumer.commit(offsets);

    expect(await admin.listConsumerGroupOffsets(groupId)).toMatchObject(offsets.toReversed());
    const partitions = [2, 1].map((partition) => ({ topic, partition }));
    expect(await admin.listConsumerGroupOffsets(groupId, { partitions })).toMatchObject([
      { partition: 2, offset: 7n },
      { partition: 1, offset: null },
    ]);
  });
});

test('a mistake in the arguments is named before anything is sent', async () => {
  const { proxy, kafka } = await proxied();
  const admin = kafka.admin();
  const orders = { topic: 'orders', partition: 0 };

  await expect(admin.createTopics([{ topic: 'a', partition: 3 } as never])).rejects.toThrow(
    "Did you mean 'partitions'?",
  );
  await expect(admin.createTopics({ topic: 'a' } as never)).rejects.toThrow('must be an array');
  await expect(admin.createTopics([{ topic: 'a' }, { topic: 'a' }])).rejects.toThrow("'a' twice");
  await expect(admin.createPartitions([{ topic: 'a' } as never])).rejects.toThrow("'totalCount' must be");
  await expect(admin.deleteTopics('orders' as never)).rejects.toThrow('must be an array');
  await expect(admin.deleteRecords([{ ...orders, offset: -1n }])).rejects.toThrow('0n or more');
  await expect(admin.listOffsets([{ ...orders, timestamp: 'last' as never }])).rejects.toThrow("'earliest', 'latest'");
  await expect(admin.listTopics({ internal: true } as never)).rejects.toThrow("Did you mean 'listInternal'?");
  expect(proxy.exchanges()).toEqual([]);
});

test('a call ends when its signal aborts, or the client closes', async () => {
  const { proxy, kafka } = await proxied();
  const admin = kafka.admin();
  const hold = proxy.holdRequests(Metadata);
  const controller = new AbortController();

  const [aborted, closed] = [admin.listTopics({ signal: controller.signal }), admin.describeCluster()];
  await hold.reached;
  controller.abort('enough');
  await expect(aborted).rejects.toBe('enough');
  await Promise.all([expect(closed).rejects.toMatchObject({ code: 'CLOSED' }), admin.close()]);
  await expect(admin.createTopics([])).rejects.toMatchObject({ code: 'CLOSED' });
});
