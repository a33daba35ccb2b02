import { expect, test } from 'vitest';
import { createTopic, eventually, uniqueName } from '../../support/kafka.js';
import { eventsOf, newScene, range, untilLength } from '../../support/kafkajs-consumers.js';
import { onBoth, ours } from '../../support/kafkajs.js';

const TIME = Date.now();

onBoth('eachMessage gets plain messages with all their fields', async (kafkajs) => {
  const scene = await newScene(kafkajs);
  const headers = { one: 'a', many: ['b', 'c', 'd'] };
  const messages = [
    { key: 'k', value: 'v', headers, timestamp: String(TIME) },
    { value: null, timestamp: String(TIME + 7) },
  ];
  await scene.producer.send({ topic: scene.topic, messages, compression: kafkajs.CompressionTypes.GZIP });
  const consumer = await scene.consumer();
  const seen = [];
  await consumer.run({ eachMessage: ({ message, ...rest }) => seen.push({ ...message, rest: Object.keys(rest) }) });
  await eventually(async () => expect(await scene.committed()).toEqual(['2']));
  expect(seen).toMatchObject([
    { offset: '0', key: Buffer.from('k'), headers: { many: ['b', 'c', 'd'].map((text) => Buffer.from(text)) } },
    { offset: '1', key: null, value: null, headers: {}, timestamp: String(TIME + 7) },
  ]);
  return seen;
});

onBoth('the events of a run come in order, with their payloads', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 3 });
  const consumer = await scene.consumer();
  const names = [
    'CONNECT',
    'GROUP_JOIN',
    'START_BATCH_PROCESS',
    'END_BATCH_PROCESS',
    'COMMIT_OFFSETS',
    'STOP',
    'DISCONNECT',
  ];
  const events = eventsOf(consumer, ...names);
  const repeated = ['HEARTBEAT', 'FETCH_START', 'FETCH'].map((name) => eventsOf(consumer, name));
  await consumer.run({ eachMessage: () => undefined });
  await Promise.all([untilLength(events, 5), ...repeated.map((list) => untilLength(list, 1))]);
  const group = await consumer.describeGroup();
  await consumer.disconnect();
  expect(events.map(([name]) => name)).toEqual(names);
  expect(group).toMatchObject({ state: 'Stable', protocol: 'RoundRobinAssigner', members: [{}] });
  const { MemberMetadata, MemberAssignment } = kafkajs.AssignerProtocol;
  const [{ memberMetadata, memberAssignment }] = group.members;
  const member = [MemberMetadata.decode(memberMetadata), MemberAssignment.decode(memberAssignment)];
  return scene.plain([events, repeated.map(([first]) => first), consumer.events, member]);
});

onBoth('a backlog comes in the same batches, and all of it', async (kafkajs) => {
  const scene = await newScene(kafkajs, { partitions: 3 });
  for (let round = 0; round < 6; round++) await scene.send(100);
  const consumer = await scene.consumer({ maxBytesPerPartition: 2_500 });
  const batches = [[], [], []];
  await consumer.run({
    eachBatch: ({ batch }) =>
      batches[batch.partition].push([
        ...[batch.firstOffset(), batch.lastOffset(), batch.highWatermark, batch.offsetLag(), batch.offsetLagLow()],
        ...[batch.messages.length, batch.isEmpty()],
      ]),
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['600', '600', '600']));
  expect(batches[2][0]).toEqual(['0', '199', '600', '400', '599', 200, false]);
  return batches;
});

onBoth('resolveOffset decides where the next batch starts', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 5 });
  const consumer = await scene.consumer();
  const seen = [];
  await consumer.run({
    eachBatchAutoResolve: false,
    eachBatch({ batch, resolveOffset, uncommittedOffsets }) {
      if (seen.length > 0) resolveOffset((batch.messages[1] ?? batch.messages[0]).offset);
      seen.push([batch.messages.map(({ offset }) => offset).join(''), uncommittedOffsets()]);
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['5']));
  expect(seen.map(([offsets]) => offsets)).toEqual(['01234', '01234', '234', '4']);
  return scene.plain(seen);
});

for (const { name, value, expected } of [
  { name: 'autoCommitThreshold', value: 2, expected: ['2', '4', '5'] },
  { name: 'autoCommitInterval', value: 0, expected: range(1, 6) },
]) {
  onBoth(`${name} adds commits within a batch`, async (kafkajs) => {
    const scene = await newScene(kafkajs, { records: 5 });
    const consumer = await scene.consumer();
    const commits = eventsOf(consumer, 'COMMIT_OFFSETS');
    await consumer.run({ [name]: value, eachMessage: () => undefined });
    await untilLength(commits, expected.length);
    expect(commits.map(([, { topics }]) => topics[0].partitions[0].offset)).toEqual(expected);
  });
}

onBoth('without autoCommit only the program commits, and a second run starts there', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 4 });
  const { topic, groupId } = scene;
  const consumer = await scene.consumer();
  const seen = [];
  await consumer.run({ autoCommit: false, eachMessage: ({ message }) => seen.push(message.offset) });
  await untilLength(seen, 4);
  expect(await scene.committed()).toEqual(['-1']);
  await consumer.commitOffsets([{ topic, partition: 0, offset: '2', metadata: 'mine' }]);
  await consumer.disconnect();
  const [{ partitions }] = await scene.admin.fetchOffsets({ groupId, topics: [topic] });
  expect(partitions).toEqual([{ partition: 0, offset: '2', metadata: 'mine' }]);

  await consumer.run({
    autoCommit: false,
    async eachBatch({ batch, resolveOffset, commitOffsetsIfNecessary, uncommittedOffsets }) {
      resolveOffset('2');
      await commitOffsetsIfNecessary(uncommittedOffsets());
      resolveOffset('3');
      await commitOffsetsIfNecessary();
      seen.push(batch.firstOffset());
    },
  });
  await untilLength(seen, 5);
  await consumer.stop();
  expect([seen, await scene.committed()]).toEqual([['0', '1', '2', '3', '2'], ['3']]);
});

onBoth('subscriptions add up, each with its own start', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 2 });
  const matched = await createTopic({ name: uniqueName('matched') });
  await scene.send(2, matched);
  const consumer = await scene.consumer();
  await consumer.subscribe({ topics: [new RegExp(`^${matched}$`)] });
  const seen = [];
  const fetches = eventsOf(consumer, 'FETCH');
  await consumer.run({ eachMessage: ({ topic, message }) => seen.push(`${topic === matched} ${message.offset}`) });
  await expect(consumer.subscribe({ topic: matched })).rejects.toBeInstanceOf(kafkajs.KafkaJSNonRetriableError);
  await untilLength(fetches, 2);
  await scene.send(1, matched);
  await eventually(() => expect(seen).toEqual(['false 0', 'false 1', 'true 2']));
});

onBoth('a seek works before the join, in a handler, and to the start', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 4 });
  const consumer = await scene.consumer();
  const seek = (offset) => consumer.seek({ topic: scene.topic, partition: 0, offset });
  const seen = [];
  void consumer.run({
    eachMessage({ message }) {
      if (seen.push(message.offset) === 1) seek('-2');
      if (seen.length === 3) seek('3');
    },
  });
  seek('2');
  await eventually(async () => expect([seen, await scene.committed()]).toEqual([['2', '0', '1', '3'], ['4']]));
});

test('a seek to -1 goes to the end and commits it, whatever fromBeginning says', async () => {
  const scene = await newScene(ours, { records: 4 });
  const consumer = await scene.consumer();
  const seen = [];
  await consumer.run({ eachMessage: ({ message }) => seen.push(message.offset) });
  consumer.seek({ topic: scene.topic, partition: 0, offset: '-1' });
  await eventually(async () => expect(await scene.committed()).toEqual(['4']));
  await scene.send(1);
  await eventually(() => expect(seen).toEqual(['4']));
});

onBoth('a seek makes the batch stale, and one out of range starts over', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 2 });
  const consumer = await scene.consumer();
  const seen = [];
  await consumer.run({
    eachBatch({ batch, isStale }) {
      if (seen.length === 0) consumer.seek({ topic: scene.topic, partition: 0, offset: '100' });
      seen.push([batch.firstOffset(), isStale()]);
    },
  });
  await eventually(() => expect(seen.flat()).toEqual(['0', true, '0', false]));
});

onBoth("a handler's pause stops its partition at the next message", async (kafkajs) => {
  const scene = await newScene(kafkajs, { partitions: 2, records: 3 });
  const consumer = await scene.consumer();
  const seen = [[], []];
  let resume;
  await consumer.run({
    eachMessage({ partition, message, pause }) {
      seen[partition].push(message.offset);
      if (partition === 0) resume ??= pause();
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['1', '3']));
  expect([seen[0], consumer.paused()]).toEqual([['0'], [{ topic: scene.topic, partitions: [0] }]]);
  resume();
  await eventually(() => expect(seen).toEqual([range(0, 3), range(0, 3)]));
});

onBoth('partitionsConsumedConcurrently limits the partitions at work', async (kafkajs) => {
  const scene = await newScene(kafkajs, { partitions: 3, records: 5 });
  const consumer = await scene.consumer();
  const busy = [];
  let most = 0;
  await consumer.run({
    partitionsConsumedConcurrently: 2,
    async eachMessage({ partition }) {
      most = Math.max(most, busy.push(partition));
      await eventually(() => expect(most).toBeGreaterThan(1));
      await new Promise(setImmediate);
      busy.pop();
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['5', '5', '5']));
  expect(most).toBe(2);
});

for (const readUncommitted of [false, true]) {
  onBoth(`transactions, with readUncommitted: ${readUncommitted}`, async (kafkajs) => {
    const scene = await newScene(kafkajs);
    const producer = scene.outside.producer({
      transactionalId: uniqueName('id'),
      retry: { initialRetryTime: 20, retries: 10 },
    });
    await producer.connect();
    const consumer = await scene.consumer({ readUncommitted });
    const ends = eventsOf(consumer, 'END_BATCH_PROCESS');
    const seen = [];
    await consumer.run({ eachMessage: ({ message }) => seen.push(String(message.value)) });
    for (const [end, lastOffset] of Object.entries({ abort: '1', commit: '3' })) {
      const transaction = await producer.transaction();
      await transaction.send({ topic: scene.topic, messages: [{ value: end }] });
      await transaction[end]();
      await eventually(() => expect(ends.at(-1)[1].lastOffset).toBe(lastOffset));
    }
    await producer.disconnect();
    expect(seen).toEqual(readUncommitted ? ['abort', 'commit'] : ['commit']);
    return readUncommitted || scene.plain(ends[0]);
  });
}

onBoth('wrong arguments, and calls before run, are refused', async (kafkajs) => {
  const scene = await newScene(kafkajs);
  const { topic } = scene;
  const consumer = await scene.consumer({ allowAutoTopicCreation: false });
  const kafka = new kafkajs.Kafka({ brokers: [] });
  const refused = kafkajs.KafkaJSNonRetriableError;
  expect(() => kafka.consumer({})).toThrow(refused);
  expect(() => kafka.consumer({ groupId: 'g', heartbeatInterval: 10, sessionTimeout: 10 })).toThrow(refused);
  expect(() => consumer.seek({ topic, partition: 0, offset: '1' })).toThrow(/run/);
  expect(() => consumer.seek({ topic, partition: 'ABC', offset: '1' })).toThrow(/ABC/);
  expect(() => consumer.seek({ topic, partition: 0, offset: 'ABC' })).toThrow(/ABC/);
  expect(() => consumer.pause([{ topic: null }])).toThrow(refused);
  expect(() => consumer.resume([{ topic }])).toThrow(/run/);
  expect(consumer.paused()).toEqual([]);
  await expect(consumer.commitOffsets([{ topic, partition: 0, offset: '-1' }])).rejects.toThrow(refused);
  await expect(consumer.subscribe({ topics: 'one' })).rejects.toThrow(refused);
  await expect(consumer.subscribe({ topics: [1] })).rejects.toThrow(refused);
  await expect(consumer.subscribe({ topic: uniqueName('missing') })).rejects.toMatchObject({
    name: 'KafkaJSProtocolError',
    type: 'UNKNOWN_TOPIC_OR_PARTITION',
  });
});
