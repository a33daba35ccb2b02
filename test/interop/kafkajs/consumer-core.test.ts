/** What the drop-in's consumer has from Drover's core, without being asked. */
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Fetch } from '../../../src/protocol/apis/fetch.js';
import { ListOffsets } from '../../../src/protocol/apis/list-offsets.js';
import { Metadata } from '../../../src/protocol/apis/metadata.js';
import { OffsetForLeaderEpoch } from '../../../src/protocol/apis/offset-for-leader-epoch.js';
import { brokers, eventually, newKafka, uniqueName } from '../../support/kafka.js';
import { eventsOf, newScene, range, untilLength } from '../../support/kafkajs-consumers.js';
import { onBoth, ours } from '../../support/kafkajs.js';
import { startProxy } from '../../support/proxy/proxy.js';
import { write } from '../../support/records.js';

async function behindProxy(kafkajs, records, partitions = 1) {
  const proxy = await startProxy(brokers);
  return { proxy, scene: await newScene(kafkajs, { records, partitions, through: proxy.brokers }) };
}

/** Waits for the requests, which go on when the `HEARTBEAT` events do not. */
function untilHeartbeats(consumer, count) {
  const requests = eventsOf(consumer, 'REQUEST');
  return eventually(() =>
    expect(requests.filter(([, { apiName }]) => apiName === 'Heartbeat').length).toBeGreaterThanOrEqual(count),
  );
}

onBoth("a handler's heartbeat() gives one event, however many intervals have passed", async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 1 });
  const consumer = await scene.consumer({ heartbeatInterval: 50, maxWaitTimeInMs: 5_000 });
  const [beats, counts] = [eventsOf(consumer, 'HEARTBEAT'), []];
  await consumer.run({
    async eachMessage({ heartbeat }) {
      const before = beats.length;
      await new Promise((resolve) => setTimeout(resolve, 500)).then(heartbeat);
      counts.push(beats.length - before);
    },
  });
  await eventually(() => expect(counts).toEqual([1]));
});

test("after resetOffsets to the earliest, ours and Drover's own consumer start there, whatever their policy", async () => {
  const scene = await newScene(ours, { partitions: 2, records: 3 });
  const { topic, groupId } = scene;
  await scene.admin.fetchTopicOffsets(topic);
  await scene.admin.deleteTopicRecords({ topic, partitions: [{ partition: 1, offset: '2' }] });
  await scene.admin.resetOffsets({ groupId, topic, earliest: true });
  const consumer = await scene.consumer({}, { subscription: { topics: [topic], fromBeginning: false } });
  const seen = [];
  await consumer.run({ eachMessage: ({ partition, message }) => seen.push(`${partition}:${message.offset}`) });
  await eventually(async () => expect(await scene.committed()).toEqual(['3', '3']));
  await consumer.disconnect();
  expect(seen.sort()).toEqual(['0:0', '0:1', '0:2', '1:2']);

  await scene.admin.resetOffsets({ groupId, topic, earliest: true });
  const own = newKafka().consumer({ groupId, topics: [topic], autoOffsetReset: 'latest' });
  const read = [];
  for await (const { partition, offset } of own.records({ untilEnd: true })) read.push(`${partition}:${offset}`);
  expect(read.sort()).toEqual(seen);
});

test('a handler may block the event loop, or just take its time, for longer than a session', async () => {
  const scene = await newScene(ours, { partitions: 1, records: 3 });
  const consumer = await scene.consumer({ sessionTimeout: 1_500, rebalanceTimeout: 20_000 });
  const events = eventsOf(consumer, 'GROUP_JOIN', 'CRASH');
  const beats = eventsOf(consumer, 'HEARTBEAT');
  let beatsWhileSilent;
  const seen = [];
  await consumer.run({
    async eachMessage({ message }) {
      seen.push(message.offset);
      if (message.offset === '0') {
        // A health check must see a handler that hangs, though the member stays in its group.
        await untilLength(scene.warnings, 1);
        const before = beats.length;
        await untilHeartbeats(consumer, 5);
        beatsWhileSilent = beats.length - before;
      }
      if (message.offset === '1') execFileSync(process.execPath, ['-e', 'setTimeout(() => {}, 3000)']);
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['3']));
  expect([seen, events.length, beatsWhileSilent]).toEqual([range(0, 3), 1, 0]);
  await untilLength(eventsOf(consumer, 'HEARTBEAT'), 2);
  expect(scene.warnings).toEqual([expect.stringContaining('neither returned nor called heartbeat() for 1500 ms')]);
});

test('a handler that outlasts the rebalance time-out loses its partition, and never overlaps with the next', async () => {
  const scene = await newScene(ours, { records: 2 });
  const config = { sessionTimeout: 1_000, rebalanceTimeout: 1_000 };
  const [slow, other] = [await scene.consumer(config), await scene.consumer(config)];
  const joins = eventsOf(slow, 'GROUP_JOIN');
  const seen = [];
  await slow.run({
    partitionsConsumedConcurrently: 2,
    async eachBatch({ batch, isStale }) {
      if (seen.push(`from ${batch.firstOffset()}`) > 1) return;
      await other.run({ autoCommit: false, eachMessage: () => undefined });
      await other.disconnect();
      await eventually(() => expect(joins.slice(1).at(-1)[1].memberAssignment).toEqual({ [scene.topic]: [0] }));
      await untilHeartbeats(slow, 3);
      seen.push(`stale: ${isStale()}`);
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['2']));
  expect(seen).toEqual(['from 0', 'stale: true', 'from 0']);
});

test('all four codecs are read, with none registered', async () => {
  const scene = await newScene(ours);
  const codecs = ['gzip', 'snappy', 'lz4', 'zstd'];
  for (const codec of codecs) await write(scene.topic, [codec.repeat(100), codec], { compressionType: codec });
  const seen = [];
  await (await scene.consumer()).run({ eachMessage: ({ message }) => seen.push(String(message.value)) });
  await eventually(() => expect(seen).toEqual(codecs.flatMap((codec) => [codec.repeat(100), codec])));
});

test('a damaged batch is never delivered, and crashes the consumer after the records before it', async () => {
  const { proxy, scene } = await behindProxy(ours, 2);
  await write(scene.topic, ['intact']);
  proxy.onResponse(Fetch, ({ response }) => {
    for (const data of response.responses.flatMap(({ partitions }) => partitions))
      data.records &&= Buffer.from(data.records.toString('latin1').replace('intact', 'broken'), 'latin1');
  });
  const consumer = await scene.consumer();
  const crashes = eventsOf(consumer, 'CRASH');
  const seen = [];
  await consumer.run({ eachMessage: ({ message }) => seen.push(message.offset) });
  await untilLength(crashes, 1);
  const error = { name: 'KafkaJSNonRetriableError', message: expect.stringContaining('CRC does not match') };
  expect(crashes).toMatchObject([['CRASH', { restart: false, error }]]);
  expect([seen, await scene.committed()]).toEqual([['0', '1'], ['2']]);
});

test("a new leader's shorter log is read from where it differs", async () => {
  const { proxy, scene } = await behindProxy(ours, 5);
  const seen = [];
  const consumer = await scene.consumer({ metadataMaxAge: 50 });
  await consumer.run({ eachMessage: ({ message }) => seen.push(message.offset) });
  await eventually(async () => expect(await scene.committed()).toEqual(['5']));

  proxy.onResponse(Metadata, ({ response }) => {
    for (const partition of response.topics.flatMap(({ partitions }) => partitions)) partition.leaderEpoch++;
  });
  const hideEpoch = ({ request }) => {
    for (const asked of request.topics.flatMap(({ partitions }) => partitions)) asked.currentLeaderEpoch = -1;
  };
  for (const api of [Fetch, ListOffsets]) proxy.onRequest(api, hideEpoch);
  const partitions = [{ partition: 0, errorCode: 0, leaderEpoch: 0, endOffset: 3n }];
  proxy.onRequest(OffsetForLeaderEpoch, () => ({
    reply: { throttleTimeMs: 0, topics: [{ topic: scene.topic, partitions }] },
  }));
  await eventually(() => expect(seen.join('')).toBe('0123434'));
});

onBoth('rackId and the fetch sizes reach the broker', async (kafkajs) => {
  const { proxy, scene } = await behindProxy(kafkajs, 0);
  const consumer = await scene.consumer({ rackId: 'east', minBytes: 2, maxBytes: 500, maxBytesPerPartition: 1_000 });
  await consumer.run({ eachMessage: () => undefined });
  const asked = { rackId: 'east', minBytes: 2, maxBytes: 500, maxWaitMs: 50, isolationLevel: 1 };
  await eventually(() => expect(proxy.requests(Fetch)[0]).toMatchObject(asked));
});

onBoth("offsets that the same client's transaction has committed are no longer uncommitted", async (kafkajs) => {
  const { topic, groupId } = await newScene(kafkajs, { records: 2 });
  const kafka = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING });
  const producer = kafka.producer({ transactionalId: uniqueName('id') });
  const consumer = kafka.consumer({ groupId, maxWaitTimeInMs: 50 });
  await Promise.all([producer.connect(), consumer.connect()]);
  await consumer.subscribe({ topic, fromBeginning: true });
  const counts = [];
  await consumer.run({
    autoCommit: false,
    async eachBatch({ resolveOffset, uncommittedOffsets }) {
      resolveOffset('1');
      const { topics } = uncommittedOffsets();
      const transaction = await producer.transaction();
      await transaction.sendOffsets({ consumerGroupId: groupId, topics });
      await transaction.commit();
      counts.push(topics.length, uncommittedOffsets().topics.length);
    },
  });
  await untilLength(counts, 2).finally(() => Promise.all([consumer.disconnect(), producer.disconnect()]));
  expect(counts).toEqual([1, 0]);
});

test('subscribe waits for a topic that the broker creates', async () => {
  const scene = await newScene(ours);
  const topic = uniqueName('created');
  const consumer = await scene.consumer({}, { subscription: { topic } });
  const joins = eventsOf(consumer, 'GROUP_JOIN');
  await consumer.run();
  expect(Object.keys(joins[0][1].memberAssignment)).toEqual([topic]);
});

test('a consumer with no topic and no handler joins, and a missing connect() does not matter', async () => {
  const consumer = new ours.Kafka({ brokers, logLevel: ours.logLevel.NOTHING }).consumer({
    groupId: uniqueName('group'),
  });
  const events = eventsOf(consumer, 'CONNECT', 'GROUP_JOIN', 'STOP', 'DISCONNECT');
  await consumer.run();
  await consumer.disconnect();
  expect(events.map(([name]) => name)).toEqual(['CONNECT', 'GROUP_JOIN', 'STOP', 'DISCONNECT']);
});

test('a header keeps any name', async () => {
  const scene = await newScene(ours);
  const pairs = ['__proto__', 'constructor', '__proto__'].map((name, index) => [name, String(index)]);
  await write(scene.topic, [{ value: '', headers: pairs }]);
  const seen = [];
  await (
    await scene.consumer()
  ).run({ eachMessage: ({ message }) => seen.push(Object.entries(message.headers).join(' ')) });
  await eventually(() => expect(seen).toEqual(['__proto__,0,2 constructor,1']));
});

test('offsets are written right across thousands, and what arrives during a batch comes as one', async () => {
  const scene = await newScene(ours, { records: 2_100 });
  const batches = [];
  await (
    await scene.consumer()
  ).run({
    async eachBatch({ batch }) {
      if (batches.push(batch.messages.map(({ offset }) => offset)) > 1) return;
      for (let round = 0; round < 3; round++) await scene.send(1);
    },
  });
  await eventually(() => expect(batches).toEqual([range(0, 2_100), range(2_100, 2_103)]));
});

onBoth('under minBytes, every fetch waits its full time for all partitions', async (kafkajs) => {
  const { proxy, scene } = await behindProxy(kafkajs, 1, 2);
  const consumer = await scene.consumer({ minBytes: 100_000, maxWaitTimeInMs: 100 });
  const ends = eventsOf(consumer, 'END_BATCH_PROCESS');
  await consumer.run({ eachBatch: () => scene.send(1) });
  await untilLength(ends, 8);
  await consumer.stop();
  const waits = proxy.requests(Fetch).flatMap(({ maxBytes, maxWaitMs }) => (maxBytes > 0 ? maxWaitMs : []));
  expect(new Set(waits)).toEqual(new Set([100]));
});
