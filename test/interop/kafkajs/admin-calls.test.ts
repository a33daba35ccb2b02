import { expect, onTestFinished, test } from 'vitest';
import { fill } from '../../support/group.js';
import { brokers, createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { connectedAdmin, failureOf, unnamed } from '../../support/kafkajs-admin.js';
import { onBoth, ours, real } from '../../support/kafkajs.js';

const byPartition = <T extends { partition: number }>(entries: T[]) =>
  entries.toSorted((a, b) => a.partition - b.partition);
const UNKNOWN = { name: 'KafkaJSProtocolError', type: 'UNKNOWN_TOPIC_OR_PARTITION', code: 3 };

test('the enums and the calls are those of KafkaJS', () => {
  const enums = [
    'AclResourceTypes',
    'AclOperationTypes',
    'AclPermissionTypes',
    'ResourcePatternTypes',
    'ConfigResourceTypes',
    'ConfigSource',
  ] as const;
  for (const name of enums) expect(ours[name], name).toEqual(real[name]);
  const [theirs, mine] = [real, ours].map(({ Kafka }) => new Kafka({ brokers }).admin());
  expect(Object.keys(mine).sort()).toEqual(Object.keys(theirs).sort());
  expect(mine.events).toEqual(theirs.events);
});

onBoth('an admin tells of connecting and disconnecting', async (kafkajs) => {
  const admin = new kafkajs.Kafka({ brokers }).admin();
  const heard: string[] = [];
  admin.on(admin.events.CONNECT, ({ type }) => heard.push(type));
  admin.on(admin.events.DISCONNECT, ({ type }) => heard.push(type));
  // eslint-disable-next-line @typescript-eslint/unbound-method -- The calls must work without their object.
  const { connect, disconnect, describeCluster } = admin;
  await connect();
  const cluster = await describeCluster();
  await disconnect();
  expect(heard).toEqual(['admin.connect', 'admin.disconnect']);
  expect(cluster.brokers.map(({ host, port }) => `${host}:${port}`)).toEqual(brokers);
  return cluster;
});

onBoth('topics are created, widened, described and deleted', async (kafkajs) => {
  const [admin, topic, tried] = [await connectedAdmin(kafkajs), uniqueName('t'), uniqueName('t')];
  expect(await admin.createTopics({ topics: [{ topic: tried }], validateOnly: true, waitForLeaders: false })).toBe(
    true,
  );
  expect(await admin.createTopics({ topics: [{ topic, numPartitions: 2 }], waitForLeaders: false })).toBe(true);
  expect(await admin.createTopics({ topics: [{ topic }] })).toBe(false);
  await admin.createPartitions({ topicPartitions: [{ topic, count: 5 }], validateOnly: true });
  const widened = await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
  const partitions = await eventually(async () => {
    const { topics } = await admin.fetchTopicMetadata({ topics: [topic] });
    expect(topics).toMatchObject([{ name: topic, partitions: { length: 3 } }]);
    return topics[0].partitions.sort((a, b) => a.partitionId - b.partitionId);
  });
  expect((await admin.listTopics()).filter((name) => [topic, tried].includes(name))).toEqual([topic]);
  expect((await admin.fetchTopicMetadata()).topics.map(({ name }) => name)).toContain(topic);
  await admin.deleteTopics({ topics: [topic] });
  await eventually(async () => expect(await admin.listTopics()).not.toContain(topic));
  return { widened, partitions };
});

onBoth("a cluster's refusals have KafkaJS's classes and fields", async (kafkajs) => {
  const [admin, topic, missing] = [
    await connectedAdmin(kafkajs),
    await createTopic({ partitions: 2 }),
    uniqueName('z'),
  ];
  const { TOPIC } = kafkajs.ConfigResourceTypes;
  const move = (name: string) =>
    admin.alterPartitionReassignments({
      topics: [{ topic: name, partitionAssignment: [{ partition: 0, replicas: [77] }] }],
    });
  const failures = {
    create: await failureOf(admin.createTopics({ topics: [{ topic }, { topic: missing, numPartitions: 0 }] })),
    narrow: await failureOf(admin.createPartitions({ topicPartitions: [{ topic, count: 1 }] })),
    widen: await failureOf(admin.createPartitions({ topicPartitions: [{ topic: missing, count: 2 }] })),
    remove: await failureOf(admin.deleteTopics({ topics: [missing] })),
    metadata: await failureOf(admin.fetchTopicMetadata({ topics: [missing] })),
    offsets: await failureOf(admin.fetchTopicOffsets(missing)),
    byTime: await failureOf(admin.fetchTopicOffsetsByTimestamp(missing, 1)),
    committed: await failureOf(admin.fetchOffsets({ groupId: missing, topics: [missing] })),
    configs: await failureOf(
      admin.describeConfigs({ resources: [{ type: TOPIC, name: missing }], includeSynonyms: false }),
    ),
    alter: await failureOf(
      admin.alterConfigs({
        resources: [{ type: TOPIC, name: topic, configEntries: [{ name: 'x', value: '1' }] }],
        validateOnly: false,
      }),
    ),
    groups: await failureOf(admin.deleteGroups([missing])),
    move: await failureOf(move(topic)),
    moveMissing: await failureOf(move(missing)),
    acls: await failureOf(
      admin.describeAcls({
        resourceType: kafkajs.AclResourceTypes.ANY,
        resourcePatternType: kafkajs.ResourcePatternTypes.ANY,
        operation: kafkajs.AclOperationTypes.ANY,
        permissionType: kafkajs.AclPermissionTypes.ANY,
      }),
    ),
  };
  expect(failures).toMatchObject({
    create: {
      name: 'KafkaJSAggregateError',
      errors: [{ type: 'TOPIC_ALREADY_EXISTS' }, { type: 'INVALID_PARTITIONS' }],
    },
    metadata: UNKNOWN,
    groups: { name: 'KafkaJSDeleteGroupsError', groups: [{ errorCode: 69 }] },
    move: { errors: [{ type: 'INVALID_REPLICA_ASSIGNMENT', partition: 0 }] },
    acls: { type: 'SECURITY_DISABLED' },
  });
  return failures;
});

onBoth('wrong arguments are refused without a connection', async ({ Kafka }) => {
  const admin = new Kafka({ brokers }).admin() as unknown as Record<string, (given: unknown) => Promise<unknown>>;
  const calls: [string, unknown][] = [
    ['createTopics', { topics: null }],
    ['createTopics', { topics: [{ topic: 'a' }, { topic: 'a' }] }],
    ['createTopics', { topics: [{ topic: 'a', configEntries: [{ name: 'b' }] }] }],
    ['createPartitions', { topicPartitions: [] }],
    ['deleteTopics', { topics: [1] }],
    ['fetchTopicMetadata', { topics: [null] }],
    ['fetchTopicOffsets', null],
    ['fetchTopicOffsetsByTimestamp', null],
    ['fetchOffsets', { groupId: 'g', topics: 'a' }],
    ['setOffsets', { groupId: 'g', topic: 'a', partitions: [] }],
    ['resetOffsets', { groupId: 'g' }],
    ['deleteGroups', [1]],
    ['deleteTopicRecords', { topic: ['a'] }],
    ['describeConfigs', { resources: [{ type: 1999 }] }],
    ['alterConfigs', { resources: [{ type: 2, name: 'a', configEntries: [{}] }] }],
    ['createAcls', { acl: [] }],
    ['describeAcls', { principal: 1 }],
    [
      'deleteAcls',
      { filters: [{ resourceType: 1, resourcePatternType: 1, operation: 1, permissionType: 1, principal: null }] },
    ],
    ['alterPartitionReassignments', { topics: [{ topic: 'a', partitionAssignment: [{ partition: -1 }] }] }],
    ['listPartitionReassignments', { topics: [{ topic: 'a', partitions: ['0'] }] }],
  ];
  for (const [name, given] of calls)
    expect(await failureOf(admin[name](given)), name).toEqual({ name: 'KafkaJSNonRetriableError', retriable: false });
});

onBoth(
  'offsets are found by time, end before an open transaction, and move up as records are deleted',
  async (kafkajs) => {
    const [admin, topic, kafka] = [await connectedAdmin(kafkajs), await createTopic({ partitions: 2 }), newKafka()];
    const [producer, start] = [kafka.producer(), Date.now()];
    await Promise.all(
      [0, 1, 2, 3].flatMap((step) =>
        [0, 1].map((partition) => producer.send({ topic, partition, value: '', timestamp: start + step })),
      ),
    );
    const at = async (time?: number) =>
      byPartition(await admin.fetchTopicOffsetsByTimestamp(topic, time)).map(({ offset }) => offset);
    expect([await at(start + 2), await at(start + 9), await at(), await at(-2)]).toEqual([
      ['2', '2'],
      ['4', '4'],
      ['4', '4'],
      ['0', '0'],
    ]);

    const remove = (...partitions: { partition: number; offset: string }[]) =>
      admin.deleteTopicRecords({ topic, partitions });
    const failures = [
      await failureOf(remove({ partition: 0, offset: '2' }, { partition: 2, offset: '1' })),
      await failureOf(remove({ partition: 0, offset: '1' }, { partition: 1, offset: '99' })),
    ];
    expect(failures).toMatchObject([{ partitions: [{ partition: 2 }] }, { cause: { partitions: [{ offset: '99' }] } }]);
    await remove({ partition: 1, offset: '-1' });
    await kafka.producer({ transactionalId: uniqueName('tx') }).transaction(async (transaction) => {
      await transaction.send({ topic, partition: 0, value: '' });
      expect(byPartition(await admin.fetchTopicOffsets(topic))).toEqual([
        { partition: 0, offset: '4', high: '4', low: '1' },
        { partition: 1, offset: '4', high: '4', low: '4' },
      ]);
    });
    return failures;
  },
);

onBoth("a group's offsets are set, reset and resolved, and the group is deleted", async (kafkajs) => {
  const [admin, topic, groupId] = [await connectedAdmin(kafkajs), await createTopic(), uniqueName('g')];
  await fill(topic, 1, 5);
  const read = async (more = {}) => {
    const found = await admin.fetchOffsets({ groupId, topics: [topic], ...more });
    expect(found).toEqual([{ topic, partitions: [{ partition: 0, offset: expect.any(String), metadata: null }] }]);
    return found[0].partitions[0].offset;
  };
  expect(await read()).toBe('-1');
  await admin.setOffsets({ groupId, topic, partitions: [{ partition: 0, offset: '3' }] });
  expect(await read({ topics: undefined })).toBe('3');
  await admin.resetOffsets({ groupId, topic, earliest: true });
  expect([await read(), await read({ resolveOffsets: true }), await read()]).toEqual(['-2', '0', '0']);
  expect((await admin.listGroups()).groups.map((group) => group.groupId)).toContain(groupId);
  expect(await admin.deleteGroups([groupId])).toEqual([{ groupId, errorCode: 0 }]);
  return unnamed(await admin.describeGroups([groupId]), groupId);
});

onBoth('a running group is described with its bytes, and keeps its offsets', async (kafkajs) => {
  const [admin, topic, groupId] = [
    await connectedAdmin(kafkajs),
    await createTopic({ partitions: 2 }),
    uniqueName('g'),
  ];
  const consumer = new real.Kafka({ brokers, logLevel: real.logLevel.NOTHING }).consumer({
    groupId,
    maxWaitTimeInMs: 100,
  });
  onTestFinished(() => consumer.disconnect());
  await consumer.subscribe({ topic });
  await consumer.run({ eachMessage: () => Promise.resolve() });

  const { groups } = await admin.describeGroups([groupId]);
  const [{ memberId, memberAssignment, memberMetadata, ...member }] = groups[0].members;
  expect(real.AssignerProtocol.MemberAssignment.decode(memberAssignment)?.assignment[topic].sort()).toEqual([0, 1]);
  expect(real.AssignerProtocol.MemberMetadata.decode(memberMetadata)?.topics).toEqual([topic]);
  expect(memberId).toMatch(/^kafkajs-/);
  expect((await admin.listGroups()).groups).toContainEqual({ groupId, protocolType: 'consumer' });
  const reset = await failureOf(admin.resetOffsets({ groupId, topic, earliest: false }));
  expect(reset.name).toBe('KafkaJSNonRetriableError');
  return unnamed([{ ...groups[0], members: [member] }, await failureOf(admin.deleteGroups([groupId]))], groupId);
});

onBoth('alterConfigs replaces the whole set, which describeConfigs shows with synonyms', async (kafkajs) => {
  const [admin, name] = [await connectedAdmin(kafkajs), await createTopic({ configs: { 'retention.ms': '5000' } })];
  const { TOPIC, BROKER } = kafkajs.ConfigResourceTypes;
  const alter = (value: string, validateOnly: boolean) =>
    admin.alterConfigs({
      resources: [{ type: TOPIC, name, configEntries: [{ name: 'cleanup.policy', value }] }],
      validateOnly,
    });
  const altered = [await alter('compact', false), await alter('delete', true)];
  const broker = String((await admin.describeCluster()).controller);
  const resources = [
    { type: TOPIC, name, configNames: ['cleanup.policy', 'retention.ms'] },
    { type: BROKER, name: broker, configNames: ['num.partitions'] },
  ];
  return eventually(async () => {
    const described = await admin.describeConfigs({ resources, includeSynonyms: true });
    expect(
      described.resources[0].configEntries.filter(
        ({ configSource }) => configSource === kafkajs.ConfigSource.TOPIC_CONFIG,
      ),
    ).toMatchObject([{ configName: 'cleanup.policy', configValue: 'compact' }]);
    return unnamed({ altered, described }, name);
  });
});

onBoth('a move to where a partition is leaves nothing to list', async (kafkajs) => {
  const [admin, topic] = [await connectedAdmin(kafkajs), await createTopic()];
  const [{ replicas }] = (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions;
  await admin.alterPartitionReassignments({ topics: [{ topic, partitionAssignment: [{ partition: 0, replicas }] }] });
  expect(await admin.listPartitionReassignments({ topics: [{ topic, partitions: [0] }] })).toEqual({ topics: [] });
});

test('records are deleted from a topic that the admin has not looked at', async () => {
  const [admin, topic] = [await connectedAdmin(ours), await createTopic()];
  await fill(topic, 1, 3);
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '2' }] });
  expect(await admin.fetchTopicOffsets(topic)).toMatchObject([{ low: '2' }]);
});

test('an admin works again right after a disconnect', async () => {
  const [admin, topic] = [await connectedAdmin(ours), await createTopic()];
  await admin.listTopics();
  await admin.disconnect();
  await admin.connect();
  expect(await admin.listTopics()).toContain(topic);
});

onBoth("an admin's requests are events", async (kafkajs) => {
  const admin = await connectedAdmin(kafkajs);
  const heard: { type: string; payload: { apiName: string } }[] = [];
  admin.on(admin.events.REQUEST, (event) => heard.push(event));
  await admin.listGroups();
  const event = heard.find(({ payload }) => payload.apiName === 'ListGroups');
  expect(event).toMatchObject({ type: 'admin.network.request', payload: { apiKey: 16, broker: brokers[0] } });
  return Object.keys(event?.payload ?? {}).sort();
});
