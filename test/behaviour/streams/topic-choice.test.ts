import { count, tumbling } from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { range } from '../../support/records.js';
import { countKeys, keysUpTo, newStreams, readCounts, readJson, sendJson, sendKeys } from '../../support/streams.js';

const keys = keysUpTo(12);
const countedTo = (end) => Object.fromEntries(keys.map((key) => [key, range(1, end + 1)]));

test.each([
  { groupProtocol: 'classic', partitions: 5 },
  { groupProtocol: 'consumer', partitions: 2 },
])(
  'a pattern follows topics that come and go, and leaves out its own: $groupProtocol',
  async ({ groupProtocol, partitions }) => {
    const applicationId = uniqueName('app');
    const create = (name, partitions = 1) => createTopic({ name: `${applicationId}-${name}`, partitions });
    const [first, output, deadLetter] = await Promise.all([create('first', 2), create('output'), create('dlq')]);
    await sendKeys(first, keys);
    await sendKeys(deadLetter, keys);
    const runs = range(0, 2).map(() => {
      const app = newStreams({
        applicationId,
        groupProtocol,
        onFailure: { deadLetter },
        ...(groupProtocol === 'consumer' && { heartbeatIntervalMs: undefined }),
      });
      countKeys(app, new RegExp(`^${applicationId}`), output);
      return { app, done: app.run() };
    });
    await eventually(async () => expect(await readCounts(output)).toEqual(countedTo(1)));
    const second = await create('second', partitions);
    await sendKeys(second, keys);
    await sendKeys(first, keys);
    await eventually(async () => expect(await readCounts(output)).toEqual(countedTo(3)));
    await newKafka().admin().deleteTopics([first]);
    await sendKeys(second, keys);
    await eventually(async () => expect(await readCounts(output)).toEqual(countedTo(4)));
    await Promise.all(runs.map(({ app, done }) => Promise.all([app.close(), done])));
  },
);

test('windows go on closing once another topic matches, which is read from its beginning', async () => {
  const prefix = uniqueName('in');
  const [first, output] = await Promise.all([createTopic({ name: `${prefix}-a` }), createTopic()]);
  const app = newStreams({ autoOffsetReset: 'latest' });
  const counts = app
    .stream(new RegExp(`^${prefix}`))
    .groupByKey()
    .window(tumbling({ sizeMs: 1_000 }))
    .aggregate('counts', { count: count() }, { emit: 'final' });
  counts.to(output);
  void app.run();
  await app.ready();
  const start = Math.floor(Date.now() / 1_000 - 60) * 1_000;
  await sendJson(first, [{ key: 'k', value: 1, timestamp: start }]);
  const second = await createTopic({ name: `${prefix}-b`, partitions: 2 });
  await sendJson(
    second,
    [1, 2_000].map((ms) => ({ key: 'k', value: 1, timestamp: start + ms })),
  );
  await eventually(async () => expect(await readCounts(output)).toEqual({ k: [2] }));
  expect(await counts.windows('k')).toMatchObject([{ count: 1 }]);
});

test("time does not pass a new topic's first records before the topic is noticed", async () => {
  const prefix = uniqueName('in');
  const [first, output] = await Promise.all([createTopic({ name: `${prefix}-0` }), createTopic()]);
  const app = newStreams();
  app
    .stream(new RegExp(`^${prefix}`))
    .groupByKey()
    .window(tumbling({ sizeMs: 1_000 }))
    .aggregate('counts', { count: count() }, { emit: 'final' })
    .to(output);
  void app.run();
  const start = Math.floor(Date.now() / 1_000 - 60) * 1_000;
  const producer = newKafka().producer({ lingerMs: 0 });
  const send = (topic, second) => producer.send({ topic, key: 'k', value: '1', timestamp: start + second * 1_000 });
  await send(first, 0);
  for (const second of range(0, 3)) {
    await app.ready();
    await send(await createTopic({ name: `${prefix}-new-${second}` }), second);
    await send(first, second + 1);
    await eventually(async () => expect((await readCounts(output)).k).toHaveLength(second + 1));
  }
  expect(await readCounts(output)).toEqual({ k: [2, 2, 2] });
});

test('a program waits until its pattern matches, unless it is to stop at the end', async () => {
  const [name, output] = [uniqueName('in'), await createTopic()];
  const [waiting, ending] = [newStreams(), newStreams()];
  for (const app of [waiting, ending]) app.stream(new RegExp(`^${name}`)).to(output);
  void waiting.run();
  await expect(ending.run({ untilEnd: true })).rejects.toMatchObject({ code: 'MISSING_SOURCE_TOPIC' });
  await sendKeys(await createTopic({ name }), ['a']);
  await eventually(async () => expect(await readJson(output)).toEqual([['a', 0]]));
});

test("a chosen topic's limits are known before its first record", async () => {
  const [input, plain, compacted] = await Promise.all([
    createTopic(),
    createTopic(),
    createTopic({ configs: { 'cleanup.policy': 'compact' } }),
  ]);
  await sendJson(input, [{ value: compacted }, { key: 'a', value: compacted }, { value: plain }]);
  const app = newStreams({ onFailure: 'skip', processingGuarantee: 'exactly_once_v2' });
  app.stream(input).to(({ value }) => value);
  const skipped = [];
  await app.on('skip', ({ error }) => skipped.push(error.cause.code)).run({ untilEnd: true });
  expect([skipped, await readJson(compacted), await readJson(plain)]).toEqual([
    ['INVALID_RECORD'],
    [['a', compacted]],
    [[null, plain]],
  ]);
});

test('windowed results are refused a chosen topic that is compacted', async () => {
  const [input, compacted] = await Promise.all([
    createTopic(),
    createTopic({ configs: { 'cleanup.policy': 'compact' } }),
  ]);
  await sendKeys(input, ['a']);
  const app = newStreams();
  app
    .stream(input)
    .groupByKey()
    .window(tumbling({ sizeMs: 10 }))
    .aggregate('n', { n: count() })
    .to(() => compacted);
  await expect(app.run({ untilEnd: true })).rejects.toMatchObject({ cause: { code: 'OUTPUT_COMPACTED' } });
});
