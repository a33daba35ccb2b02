import { expect, test } from 'vitest';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';

test('incrementalAlterConfigs sets and deletes what it names, and leaves the rest', async () => {
  const name = await createTopic({ configs: { 'retention.ms': '5000', 'segment.ms': '600000' } });
  const admin = newKafka().admin();

  await admin.incrementalAlterConfigs([
    { type: 'topic', name, set: { 'max.message.bytes': 1000 }, delete: ['retention.ms'] },
  ]);

  const own = async () => {
    const [{ configs }] = await admin.describeTopicConfigs([name]);
    return Object.fromEntries(configs.filter(({ source }) => source === 'topic').map((one) => [one.name, one.value]));
  };
  await expect.poll(own).toEqual({ 'max.message.bytes': '1000', 'segment.ms': '600000' });
  const producer = newKafka().producer({ compressionType: 'none' });
  const send = () => producer.send({ topic: name, value: 'x'.repeat(2000) }).catch((error) => error.code);
  await expect.poll(send).toBe('MESSAGE_TOO_LARGE');
});

test('incrementalAlterConfigs refuses an unknown setting, a missing topic and a contradiction', async () => {
  const [name, admin] = [await createTopic(), newKafka().admin()];
  const alter = (change: object) => admin.incrementalAlterConfigs([{ type: 'topic', name, ...change }]);
  const set = { 'retention.ms': 1 };

  await expect(alter({ set: { 'retension.ms': 1 } })).rejects.toThrow(/retension\.ms/);
  await expect(alter({ name: uniqueName('none'), set })).rejects.toMatchObject({ code: 'UNKNOWN_TOPIC_OR_PARTITION' });
  await expect(alter({ set, delete: ['retention.ms'] })).rejects.toMatchObject({ code: 'INVALID_OPTION' });
});

test('items are added to a list and taken from it, and a dry run changes nothing', async () => {
  const [topic, admin] = [{ type: 'topic', name: await createTopic() } as const, newKafka().admin()];
  const policy = async () => {
    const [{ configs }] = await admin.describeConfigs([{ ...topic, configNames: ['cleanup.policy'] }]);
    return configs.map(({ value }) => value?.split(',').sort());
  };

  await admin.incrementalAlterConfigs([{ ...topic, set: { 'cleanup.policy': 'delete' } }]);
  await admin.incrementalAlterConfigs([{ ...topic, append: { 'cleanup.policy': ['compact'] } }]);
  expect(await policy()).toEqual([['compact', 'delete']]);
  await admin.incrementalAlterConfigs([{ ...topic, subtract: { 'cleanup.policy': ['delete'] } }]);
  expect(await policy()).toEqual([['compact']]);
  await admin.incrementalAlterConfigs([{ ...topic, delete: ['cleanup.policy'] }], { validateOnly: true });
  expect(await policy()).toEqual([['compact']]);
});

test('a broker that the cluster lacks is named, with those that it has', async () => {
  await expect(
    newKafka()
      .admin()
      .describeConfigs([{ type: 'broker', name: '77' }]),
  ).rejects.toMatchObject({
    code: 'BROKER_NOT_AVAILABLE',
    message: expect.stringMatching(/Broker 77 .* which are \d/),
  });
});

test('validateOnly creates nothing, and ifNotExists leaves a topic as it is', async () => {
  const [old, fresh, admin] = [await createTopic(), uniqueName('fresh'), newKafka().admin()];
  const topics = [old, fresh].map((topic) => ({ topic, partitions: 2 }));

  await expect(admin.createTopics(topics, { validateOnly: true })).rejects.toMatchObject({
    code: 'TOPIC_ALREADY_EXISTS',
  });
  await admin.createPartitions([{ topic: old, totalCount: 5 }], { validateOnly: true });
  expect(await admin.listTopics()).not.toContain(fresh);
  await admin.createTopics(topics, { ifNotExists: true });

  expect((await admin.describeTopics([old, fresh])).map(({ partitions }) => partitions.length)).toEqual([1, 2]);
});

test('ACLs say that the cluster has no authorizer, and an empty filter deletes nothing', async () => {
  const admin = newKafka().admin();

  await expect(admin.describeAcls()).rejects.toMatchObject({ code: 'SECURITY_DISABLED' });
  await expect(admin.deleteAcls([{ principal: undefined }])).rejects.toMatchObject({ code: 'INVALID_OPTION' });
});
