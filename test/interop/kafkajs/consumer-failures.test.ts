import { expect, test } from 'vitest';
import { eventually } from '../../support/kafka.js';
import { eventsOf, newScene, untilLength } from '../../support/kafkajs-consumers.js';
import { onBoth, ours } from '../../support/kafkajs.js';

const retry = { retries: 2, initialRetryTime: 10 };

onBoth('a failing message comes again, and then the consumer crashes and restarts', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 3 });
  const restartOnFailure = () => Promise.resolve(events.push(['restartOnFailure']) > 0);
  const consumer = await scene.consumer({ retry: { ...retry, restartOnFailure } });
  const events = eventsOf(consumer, 'CONNECT', 'GROUP_JOIN', 'STOP', 'DISCONNECT', 'CRASH');
  const failure = new Error('Not now');
  const seen = [];
  await consumer.run({
    eachMessage({ message }) {
      if (seen.push(message.offset) <= 4 && message.offset === '1') throw failure;
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['3']));
  expect(seen.join('')).toBe('011112');
  expect(events.map(([name]) => name).join(' ')).toBe(
    'CONNECT GROUP_JOIN STOP DISCONNECT restartOnFailure CRASH CONNECT GROUP_JOIN',
  );
  const error = { name: 'KafkaJSNumberOfRetriesExceeded', message: 'Not now', retryCount: 2, cause: failure };
  expect(events[5][1]).toMatchObject({ groupId: scene.groupId, restart: true, error });
});

const final = {
  'a TypeError': { failure: new TypeError('Oops'), calls: 1 },
  'an error that is not retriable': { failure: Object.assign(new Error('No'), { retriable: false }), calls: 1 },
  'a restartOnFailure that says no': { failure: new Error('No'), calls: 3 },
};
for (const [title, { failure, calls }] of Object.entries(final)) {
  onBoth(`${title} stops the consumer for good, with what was resolved committed`, async (kafkajs) => {
    const scene = await newScene(kafkajs, { records: 3 });
    const consumer = await scene.consumer({
      retry: { ...retry, restartOnFailure: () => Promise.resolve(calls === 1) },
    });
    const crashes = eventsOf(consumer, 'CRASH');
    const seen = [];
    await consumer.run({
      eachBatch({ batch, resolveOffset }) {
        seen.push(batch.firstOffset());
        resolveOffset('0');
        throw failure;
      },
    });
    await untilLength(crashes, 1);
    const [[, { error, restart }]] = crashes;
    expect([seen.length, restart, error.cause, await scene.committed()]).toEqual([calls, false, failure, ['1']]);
    return [seen, error.name, error.retriable];
  });
}

onBoth('a join that fails comes as a crash, and run resolves', async (kafkajs) => {
  const scene = await newScene(kafkajs);
  const consumer = await scene.consumer({ sessionTimeout: 2_000_000_000, rebalanceTimeout: 1_000 });
  const crashes = eventsOf(consumer, 'CRASH');
  await consumer.run({ eachMessage: () => undefined });
  const error = { name: 'KafkaJSProtocolError', type: 'INVALID_SESSION_TIMEOUT', code: 26 };
  expect(crashes).toMatchObject([['CRASH', { restart: false, error }]]);
});

onBoth('a stop waits for the running handler, and commits its message', async (kafkajs) => {
  const scene = await newScene(kafkajs, { records: 3 });
  const consumer = await scene.consumer();
  const seen = [];
  let stopping: Promise<void> | undefined;
  await consumer.run({
    async eachMessage({ message }) {
      stopping = consumer.stop();
      await scene.committed();
      seen.push(message.offset);
    },
  });
  await eventually(() => expect(stopping).toBeDefined());
  await stopping;
  expect([seen, await scene.committed()]).toEqual([['0'], ['1']]);
});

test.each([{}, { messagesConsumedConcurrently: 1 }])('a handler may await disconnect, with %o', async (options) => {
  const scene = await newScene(ours, { records: 4 });
  const consumer = await scene.consumer();
  const events = eventsOf(consumer, 'STOP', 'DISCONNECT');
  let committedMeanwhile;
  await consumer.run({
    ...options,
    async eachMessage({ message }) {
      if (message.offset !== '1') return;
      await consumer.disconnect();
      committedMeanwhile = await scene.committed();
    },
  });
  await untilLength(events, 2);
  expect([committedMeanwhile, await scene.committed()]).toEqual([['1'], ['2']]);
});

test('a disconnect during a crash prevents the restart', async () => {
  const scene = await newScene(ours, { records: 1 });
  const restartOnFailure = () => consumer.disconnect().then(() => true);
  const consumer = await scene.consumer({ retry: { retries: 0, restartOnFailure } });
  const crashes = eventsOf(consumer, 'CRASH');
  await consumer.run({ eachMessage: () => Promise.reject(new Error('No')) });
  await eventually(() => expect(crashes).toMatchObject([['CRASH', { restart: false }]]));
});

test('failures of different messages do not add up to a crash', async () => {
  const scene = await newScene(ours, { records: 6 });
  const consumer = await scene.consumer({ retry });
  const crashes = eventsOf(consumer, 'CRASH');
  const failed = new Set();
  await consumer.run({
    eachMessage({ message }) {
      if (failed.size < failed.add(message.offset).size) throw new Error('Once');
    },
  });
  await eventually(async () => expect(await scene.committed()).toEqual(['6']));
  expect(crashes).toEqual([]);
});

test('messagesConsumedConcurrently keeps the order of each key through failures and a restart', async () => {
  const scene = await newScene(ours);
  const messages = Array.from({ length: 200 }, (_, index) => ({ key: String(index % 10), value: String(index) }));
  await scene.producer.send({ topic: scene.topic, messages });
  const consumer = await scene.consumer({ retry });
  const events = eventsOf(consumer, 'CRASH');
  const commits = eventsOf(consumer, 'COMMIT_OFFSETS');
  const done = [];
  let [busy, most, failures] = [0, 0, 0];
  await consumer.run({
    messagesConsumedConcurrently: 4,
    async eachMessage({ message }) {
      most = Math.max(most, ++busy);
      await new Promise(setImmediate);
      busy--;
      if (message.offset === '55' && ++failures <= 3) throw new Error('Not now');
      done.push({ key: String(message.key), value: String(message.value) });
    },
  });
  await untilLength(done, 200);
  await consumer.stop();
  const byKey = (a, b) => a.key - b.key;
  expect(done.toSorted(byKey)).toEqual(messages.toSorted(byKey));
  expect(most).toBe(4);
  expect(events).toMatchObject([['CRASH', { restart: true, error: { retryCount: 2, message: 'Not now' } }]]);
  expect(commits.at(-1)[1].topics).toEqual([{ topic: scene.topic, partitions: [{ partition: '0', offset: '200' }] }]);
  const [{ partitions }] = await scene.admin.fetchOffsets({ groupId: scene.groupId, topics: [scene.topic] });
  expect(partitions).toEqual([{ partition: 0, offset: '200', metadata: null }]);
});

test('under messagesConsumedConcurrently, pause and seek work, and no commit passes a running message', async () => {
  const scene = await newScene(ours, { records: 4 });
  const consumer = await scene.consumer();
  const seen = [];
  let committedMeanwhile;
  const running = consumer.run({
    messagesConsumedConcurrently: 4,
    autoCommitInterval: 10,
    async eachMessage({ message }) {
      if (message.offset === '2' && !committedMeanwhile) {
        await untilLength(seen, 2);
        await untilLength(eventsOf(consumer, 'HEARTBEAT'), 2);
        committedMeanwhile = await scene.committed();
      }
      seen.push(message.offset);
    },
  });
  consumer.pause([{ topic: scene.topic }]);
  consumer.seek({ topic: scene.topic, partition: 0, offset: '1' });
  await running;
  await untilLength(eventsOf(consumer, 'FETCH'), 2);
  expect(seen).toEqual([]);
  consumer.resume([{ topic: scene.topic }]);
  await eventually(async () => expect(await scene.committed()).toEqual(['4']));
  expect([seen, committedMeanwhile]).toEqual([['1', '3', '2'], ['2']]);
  consumer.seek({ topic: scene.topic, partition: 0, offset: '-2' });
  await eventually(() => expect(seen.slice(3)).toEqual(['0', '1', '2', '3']));
});
