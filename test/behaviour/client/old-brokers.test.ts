import { Streams } from 'drover-kafka/streams';
import { describe, expect, test } from 'vitest';
import { EndTxn } from '../../../src/protocol/apis/end-txn.js';
import { InitProducerId } from '../../../src/protocol/apis/init-producer-id.js';
import { Produce } from '../../../src/protocol/apis/produce.js';
import { failureOf, refusal } from '../../producer/support.js';
import { committedValues } from '../../producer/transactions.js';
import { change, newStateDir, openDirectory, rowsOf } from '../../streams/store/directories.js';
import type { Feature } from '../../support/features.js';
import { balanced, committedOffsets, Member } from '../../support/group.js';
import { createTopic, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { drover } from '../../support/process.js';
import { newGroup } from '../../support/protocols.js';
import { brokerWithout } from '../../support/proxy/old-broker.js';
import { assigned, inNewGroup, pollFor, range, topicWith, write } from '../../support/records.js';
import { countKeys } from '../../support/streams.js';

async function without(feature: Feature) {
  const proxy = await brokerWithout(feature);
  return { proxy, kafka: newKafka({ brokers: proxy.brokers }) };
}

const naming = (version: string) => ({
  code: 'UNSUPPORTED_VERSION',
  retriable: false,
  message: expect.stringContaining(`needs Kafka ${version} or later`),
});

test('the consumer protocol names Kafka 4.0', async () => {
  const { kafka } = await without('the consumer protocol');
  const consumer = kafka.consumer({ ...inNewGroup(), topics: [await createTopic()], groupProtocol: 'consumer' });

  await expect(consumer.ready()).rejects.toMatchObject(naming('4.0'));
});

test('a share consumer names Kafka 4.2', async () => {
  const { kafka } = await without('share groups');
  const consumer = kafka.shareConsumer({ groupId: uniqueName('queue'), topics: [await createTopic()] });

  await expect(consumer.run(() => undefined)).rejects.toMatchObject(naming('4.2'));
});

test('eligible leaders name Kafka 3.8', async () => {
  const { kafka } = await without('eligible leaders');

  await expect(kafka.admin().listEligibleLeaders([await createTopic()])).rejects.toMatchObject(naming('3.8'));
});

test('looking at transactions names Kafka 3.0', async () => {
  const admin = (await without('describing transactions')).kafka.admin();

  await expect(admin.listTransactions()).rejects.toMatchObject(naming('3.0'));
  await expect(admin.describeTransactions([uniqueName('tx')])).rejects.toMatchObject(naming('3.0'));
});

test("a group's configs name Kafka 4.0", async () => {
  const admin = (await without('configs of groups')).kafka.admin();
  const group = { type: 'group', name: uniqueName('group') } as const;

  await expect(admin.describeConfigs([group])).rejects.toMatchObject(naming('4.0'));
  await expect(admin.incrementalAlterConfigs([{ ...group, delete: ['a'] }])).rejects.toMatchObject(naming('4.0'));
});

test("the admin's calls for share groups name Kafka 4.1", async () => {
  const admin = (await without('share groups')).kafka.admin();
  const [groupId, topic] = [uniqueName('share'), await createTopic()];

  expect(await admin.describeShareGroups([groupId])).toMatchObject([{ error: naming('4.1') }]);
  for (const call of [
    () => admin.listShareGroupOffsets(groupId),
    () => admin.alterShareGroupOffsets(groupId, [{ topic, partition: 0, offset: 0n }]),
    () => admin.deleteShareGroupOffsets(groupId, [topic]),
    () => admin.deleteShareGroups([groupId]),
  ])
    await expect(call()).rejects.toMatchObject(naming('4.1'));
});

test('the commands for share groups name the version, and do not take the group for missing', async () => {
  const flags = ['--bootstrap-server', (await brokerWithout('share groups')).brokers.join(), '--group', 'resize'];

  expect(await drover.run(['share-groups', ...flags, '--describe'])).toMatchObject({
    exitCode: 1,
    stderr: naming('4.1').message,
  });
  expect(await drover.run(['share-consume', ...flags, '--topic', 'images'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('Kafka 4.2 or later'),
  });
});

test('--topic-id names Kafka 2.8, and is not taken for a topic that is missing', async () => {
  const [proxy] = await Promise.all([brokerWithout('topic ids'), createTopic()]);
  const flags = ['--describe', '--if-exists', '--topic-id', 'ZHJvdmVyLXRlc3Qta2FmaQ'];

  const { exitCode, stderr } = await drover.run(['topics', '--bootstrap-server', proxy.brokers.join(), ...flags]);

  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('needs Kafka 2.8 or later')]);
});

describe('exactly-once processing names Kafka 2.5', () => {
  test('under run, before any handler has run', async () => {
    const [{ kafka }, { topic }] = await Promise.all([without('offsets in transactions'), topicWith(['a'])]);
    const consumer = kafka.consumer({ ...inNewGroup(), topics: [topic], autoOffsetReset: 'earliest' });
    const transaction = kafka.producer({ transactionalId: uniqueName('writer') });
    const handled: unknown[] = [];

    await expect(consumer.run((record) => handled.push(record), { transaction })).rejects.toMatchObject(naming('2.5'));
    expect(handled).toEqual([]);
  });

  test('in Streams, before any record is read', async () => {
    const [{ kafka }, { topic }] = await Promise.all([
      without('offsets in transactions'),
      topicWith([{ key: 'a', value: '1' }]),
    ]);
    const options = { applicationId: uniqueName('app'), stateDir: newStateDir() };
    await using app = new Streams(kafka, { ...options, processingGuarantee: 'exactly_once_v2' });
    const counted: unknown[] = [];
    countKeys(app, topic).forEach((result) => void counted.push(result));

    await expect(app.run()).rejects.toMatchObject(naming('2.5'));
    expect(counted).toEqual([]);
  });

  test('by hand, even outside a group, and commits nothing', async () => {
    const [{ kafka }, input, output] = await Promise.all([
      without('offsets in transactions'),
      topicWith(['a']),
      createTopic(),
    ]);
    const group = inNewGroup();
    const consumer = assigned(input, { ...group, enableAutoCommit: false }, kafka);
    const writer = kafka.producer({ transactionalId: uniqueName('writer') });
    await pollFor(consumer, 1);

    const failure = await failureOf(writer.transaction((tx) => tx.send({ topic: output, value: 'a' }), { consumer }));

    expect(failure).toMatchObject({ outcome: 'aborted', retriable: false, cause: naming('2.5') });
    expect([await committedValues(output), await committedOffsets(group.groupId, input.topic)]).toEqual([[], [null]]);
  });
});

describe('a producer that cannot get a new epoch', () => {
  async function newWriter() {
    const [{ proxy, kafka }, topic] = await Promise.all([without('new producer epochs'), createTopic()]);
    const producer = kafka.producer({ transactionalId: uniqueName('writer') });
    const commit = (value: string) => producer.transaction((tx) => tx.send({ topic, value }));
    const epochsTaken = () => proxy.responses(InitProducerId).filter(({ errorCode }) => errorCode === 0).length;
    return { proxy, topic, producer, commit, epochsTaken };
  }

  test('goes on under the old one after an abort that leaves nothing in doubt', async () => {
    const { topic, producer, commit, epochsTaken } = await newWriter();

    await failureOf(
      producer.transaction((tx) => tx.send({ topic, value: 'a' }).then(() => Promise.reject(new Error()))),
    );
    await commit('b');

    expect([await committedValues(topic), epochsTaken()]).toEqual([['b'], 1]);
  });

  test('names Kafka 2.5 after a failed write', async () => {
    const { proxy, topic, commit, epochsTaken } = await newWriter();
    proxy.onRequest(Produce, (exchange) => refusal(exchange, 'INVALID_RECORD'), { times: 1 });
    expect(await failureOf(commit('a'))).toMatchObject({ code: 'INVALID_RECORD' });

    expect(await failureOf(commit('b'))).toMatchObject(naming('2.5'));
    expect([await committedValues(topic), epochsTaken()]).toEqual([[], 1]);
  });

  test('names Kafka 2.5 after a commit that may yet arrive, in the middle of the next transaction', async () => {
    const { proxy, topic, commit, epochsTaken } = await newWriter();
    proxy.onRequest(EndTxn, () => 'cut', { times: 1 });
    await commit('a');

    expect(await failureOf(commit('b'))).toMatchObject(naming('2.5'));
    expect([await committedValues(topic), epochsTaken()]).toEqual([['a'], 1]);
  });
});

test('a static leader that has restarted, and is not told that it leads, watches the topics of the others', async () => {
  const { kafka } = await without('reasons for joining');
  const [{ group }, other] = await Promise.all([newGroup(1, { metadataMaxAgeMs: 200 }), createTopic()]);
  const before = new Member({ ...group, kafka, groupInstanceId: 'a' });
  await balanced([before], 1);
  const follower = new Member({ ...group, kafka, groupInstanceId: 'a-2', topics: [other] });
  await eventually(() => expect(follower.partitions).toEqual([0]));
  await before.consumer.close();
  await balanced([new Member({ ...group, kafka, groupInstanceId: 'a' })], 1);

  await kafka.admin().createPartitions([{ topic: other, totalCount: 2 }]);

  await eventually(() => expect(follower.partitions).toEqual([0, 1]));
});

describe('without topic ids, a state folder', () => {
  async function restoredOnce(changes: ReturnType<typeof change>[]) {
    const [{ kafka }, topic] = await Promise.all([without('topic ids'), createTopic()]);
    const stateDir = newStateDir();
    const append = (more: typeof changes) =>
      write(
        topic,
        more.map(({ key, value }) => ({ key, value })),
      );
    const restore = async () => {
      const { folder, restore, events } = await openDirectory(stateDir, { kafka });
      const rows = rowsOf(await restore(topic));
      await folder.close();
      return { rows, ...events.at(-1) };
    };
    await append(changes);
    await restore();
    return { topic, append, restore };
  }

  test('resumes, though later records change its rows', async () => {
    const { append, restore } = await restoredOnce([
      ...range(0, 1500).map((n) => change('a', String(n))),
      change('b', '1'),
      change('b', null),
    ]);
    await append([change('a', 'new'), change('b', 'back')]);

    expect(await restore()).toEqual(
      expect.objectContaining({ reason: 'resumed', restored: 2, rows: { a: '1::new', b: '1::back' } }),
    );
  });

  test.each([
    { part: 'a value', last: change('b', '9'), rows: { a: '1::1', b: '1::9' } },
    { part: 'a tombstone', last: change('b', null), rows: { a: '1::1' } },
  ])('is thrown away if its changelog is made anew and only $part differs', async ({ last, rows }) => {
    const { topic, append, restore } = await restoredOnce([change('a', '1'), change('b', '2')]);
    await newKafka().admin().deleteTopics([topic]);
    await eventually(() => createTopic({ name: topic }));
    await append([change('a', '1'), last]);

    expect(await restore()).toEqual(expect.objectContaining({ reason: 'topic-changed', rows }));
  });
});
