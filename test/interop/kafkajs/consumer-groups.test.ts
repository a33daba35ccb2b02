import { expect, test } from 'vitest';
import { createTopic, eventually } from '../../support/kafka.js';
import { eventsOf, newScene, range, untilLength } from '../../support/kafkajs-consumers.js';
import { onBoth, ours, real } from '../../support/kafkajs.js';

const idle = { eachMessage: () => undefined };

/** Gives the first member all of the leader's topics. Like NestJS's, it names version 1, and has JSON as user data. */
function allToOne({ AssignerProtocol: { MemberMetadata, MemberAssignment } }, id, heard = []) {
  return ({ cluster }) => ({
    name: 'AllToOne',
    version: 1,
    protocol({ topics }) {
      const userData = Buffer.from(JSON.stringify({ id }));
      return { name: this.name, metadata: MemberMetadata.encode({ version: this.version, topics, userData }) };
    },
    async assign({ members, topics }) {
      await cluster.refreshMetadata();
      const idOf = ({ memberMetadata }) => JSON.parse(MemberMetadata.decode(memberMetadata).userData).id;
      heard.push(members.map(idOf).sort());
      const [{ memberId }] = members.toSorted((a, b) => idOf(b) - idOf(a));
      const partitionsOf = (topic) => cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => partitionId);
      const assignment = Object.fromEntries(topics.map((topic) => [topic, partitionsOf(topic)]));
      return [{ memberId, memberAssignment: MemberAssignment.encode({ version: this.version, assignment }) }];
    },
  });
}

onBoth("a custom assigner gets the members' bytes, and may leave a member out", async (kafkajs) => {
  const scene = await newScene(kafkajs, { partitions: 2 });
  const heard = [];
  const first = await scene.consumer({ partitionAssigners: [allToOne(kafkajs, 1, heard)] });
  const extra = await createTopic();
  await first.subscribe({ topic: extra });
  const second = await scene.consumer({ partitionAssigners: [allToOne(kafkajs, 2, heard)] });
  const names = ['GROUP_JOIN', 'REBALANCING', 'RECEIVED_UNSUBSCRIBED_TOPICS'];
  const events = [first, second].map((consumer) => eventsOf(consumer, ...names));
  await first.run(idle);
  await second.run(idle);
  await untilLength(events[0], 3);
  await untilLength(eventsOf(first, 'FETCH'), 1);
  expect(heard).toEqual([[1], [1, 2]]);
  expect(events[0][2][1].memberAssignment).toEqual({});
  expect(events[1][0][1].topicsNotSubscribed).toEqual([extra]);
  return scene.plain(JSON.parse(JSON.stringify(events).replaceAll(extra, 'EXTRA')));
});

onBoth("a topic's pause outlives a rebalance", async (kafkajs) => {
  const scene = await newScene(kafkajs, { partitions: 2, records: 1 });
  const [consumer, other] = [await scene.consumer(), await scene.consumer()];
  const joins = eventsOf(consumer, 'GROUP_JOIN');
  const seen = [];
  const running = consumer.run({ eachMessage: ({ partition }) => seen.push(partition) });
  consumer.pause([{ topic: scene.topic }]);
  await running;
  const otherRunning = other.run(idle);
  other.pause([{ topic: scene.topic }]);
  await Promise.all([otherRunning, untilLength(joins, 2)]);
  await other.disconnect();
  await untilLength(joins, 3);
  expect([seen, consumer.paused()]).toEqual([[], [{ topic: scene.topic, partitions: [0, 1] }]]);
  consumer.resume([{ topic: scene.topic, partitions: [1] }]);
  await eventually(async () => expect(await scene.committed()).toEqual(['-1', '1']));
  expect([seen, consumer.paused()]).toEqual([[1], [{ topic: scene.topic, partitions: [0] }]]);
});

onBoth(
  'heartbeat() ends a long batch when the group rebalances, and what was resolved is committed',
  async (kafkajs) => {
    const scene = await newScene(kafkajs, { records: 3 });
    const [consumer, other] = [await scene.consumer(), await scene.consumer()];
    const crashes = eventsOf(consumer, 'CRASH');
    const seen = [];
    async function eachBatch({ batch, resolveOffset, heartbeat }) {
      if (seen.push(batch.firstOffset()) > 1) return;
      resolveOffset('0');
      try {
        for (;;) await new Promise((resolve) => setTimeout(resolve, 5)).then(heartbeat);
      } catch (error) {
        seen.push(error.type);
        throw error;
      }
    }
    await consumer.run({ eachBatch });
    await untilLength(seen, 1);
    await other.run({ eachBatch });
    await eventually(() => expect(seen).toEqual(['0', 'REBALANCE_IN_PROGRESS', '1']));
    expect(crashes).toEqual([]);
  },
);

test.each([
  { title: 'from KafkaJS and back', steps: [[real], [ours], [real]] },
  { title: 'from KafkaJS to cooperative and back', steps: [[real], [ours, { cooperative: true }], [real]] },
])('a rolling restart $title loses no record', async ({ steps }) => {
  const scene = await newScene(ours, { partitions: 4, records: 50 });
  const seen = new Set();
  const members = [];
  let sent = 50;
  for (const [using, config = {}] of steps) {
    for (const slot of [0, 1]) {
      const sending = scene.send(25);
      sent += 25;
      await members[slot]?.disconnect();
      members[slot] = await scene.consumer(config, { using });
      await members[slot].run({
        async eachMessage({ partition, message }) {
          await new Promise((resolve) => setTimeout(resolve, 2));
          seen.add(`${partition} ${message.offset}`);
        },
      });
      await sending;
    }
    const protocol = config.cooperative ? 'cooperative-sticky' : 'RoundRobinAssigner';
    await eventually(async () => expect(await members[0].describeGroup()).toMatchObject({ state: 'Stable', protocol }));
  }
  await eventually(async () => expect(await scene.committed()).toEqual(Array(4).fill(String(sent))));
  expect(seen.size).toBe(4 * sent);
});

test('a cooperative member keeps the partitions that do not move', async () => {
  const scene = await newScene(ours, { partitions: 2, records: 1 });
  const [first, second] = [await scene.consumer({ cooperative: true }), await scene.consumer({ cooperative: true })];
  const seen = [[], []];
  // With nothing committed, a partition that was given up would be read again.
  const run = (consumer, list) =>
    consumer.run({ autoCommit: false, eachMessage: ({ message }) => list.push(message.offset) });
  await run(first, seen[0]);
  await untilLength(seen[0], 2);
  await run(second, seen[1]);
  await untilLength(seen[1], 1);
  await scene.send(1);
  await eventually(() => expect(seen.map((list) => list.join(''))).toEqual(['001', '01']));
});

test('a topic that only a follower subscribes to is read', async () => {
  const scene = await newScene(ours);
  const extra = await createTopic();
  await scene.send(1, extra);
  await (await scene.consumer()).run(idle);
  const follower = await scene.consumer({}, { subscription: { topic: extra, fromBeginning: true } });
  const seen = [];
  await follower.run({ eachMessage: ({ topic }) => seen.push(topic) });
  await eventually(() => expect(seen).toEqual([extra]));
});

test('a group that starts at the end misses nothing that is sent after its first join', async () => {
  const scene = await newScene(ours, { records: 2 });
  const consumer = await scene.consumer({ metadataMaxAge: 100 }, { subscription: { topic: scene.topic } });
  await consumer.run(idle);
  await consumer.stop();
  await scene.send(1);
  const seen = [];
  await consumer.run({ eachMessage: ({ partition, message }) => seen.push(`${partition} ${message.offset}`) });
  await scene.admin.createPartitions({ topicPartitions: [{ topic: scene.topic, count: 2 }] });
  const producer = scene.outside.producer();
  await producer.connect();
  await eventually(() => producer.send({ topic: scene.topic, messages: [{ partition: 1, value: 'new' }] }));
  await producer.disconnect();
  await eventually(() => expect(seen).toEqual(['0 2', '1 0']));
});

test('a group whose offset has been deleted goes on with the oldest record left', async () => {
  const scene = await newScene(ours, { records: 5 });
  const { topic } = scene;
  const earlier = await scene.consumer();
  await earlier.run();
  await earlier.commitOffsets([{ topic, partition: 0, offset: '1' }]);
  await earlier.disconnect();
  await scene.admin.fetchTopicOffsets(topic);
  await scene.admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '3' }] });
  const seen = [];
  const consumer = await scene.consumer({}, { subscription: { topic } });
  await consumer.run({ eachMessage: ({ message }) => seen.push(message.offset) });
  await eventually(() => expect(seen).toEqual(range(3, 5)));
});

onBoth('topics are assigned in the order of the subscription, and heartbeats keep their interval', async (kafkajs) => {
  const scene = await newScene(kafkajs);
  const later = await createTopic({ name: `a-${scene.topic}` });
  const consumer = await scene.consumer({ heartbeatInterval: 20, maxWaitTimeInMs: 1 });
  await consumer.subscribe({ topic: later });
  const joins = eventsOf(consumer, 'GROUP_JOIN');
  const times = [];
  consumer.on(consumer.events.HEARTBEAT, ({ timestamp }) => times.push(timestamp));
  await consumer.run(idle);
  await untilLength(times, 15);
  expect(Object.keys(joins[0][1].memberAssignment)).toEqual([scene.topic, later]);
  expect(Math.min(...times.slice(1).map((time, index) => time - times[index]))).toBeGreaterThanOrEqual(20);
});
