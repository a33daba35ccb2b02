import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { range } from '../../support/records.js';
import { keysUpTo, newStreams, readJson, runningIn, sendJson } from '../../support/streams.js';

async function newTopics() {
  const [clicks, countries, output] = await Promise.all([2, 3, 1].map((partitions) => createTopic({ partitions })));
  return { clicks, countries, output };
}

function start({ clicks, countries, output }, options = {}, untilEnd = false) {
  const app = newStreams(options);
  const table = app.globalTable(countries, { name: 'countries' });
  app
    .stream(clicks)
    .leftJoin(table, (_, name) => name ?? 'none', { name: 'named', foreignKey: ({ value }) => value })
    .to(output);
  return { app, table, done: app.run({ untilEnd }) };
}

test('a global table is loaded before the first record is joined', async () => {
  const topics = await newTopics();
  const keys = keysUpTo(20_000);
  await sendJson(
    topics.clicks,
    keys.slice(-50).map((key) => ({ key, value: key })),
  );
  await sendJson(topics.countries, [
    ...keys.map((key) => ({ key, value: 'old' })),
    ...keys.slice(-49).map((key) => ({ key, value: key })),
    { key: keys.at(-50), value: null },
  ]);
  await start(topics, {}, true).done;
  const expected = keys.slice(-50).map((key, index) => [key, index === 0 ? 'none' : key]);
  expect((await readJson(topics.output)).sort()).toEqual(expected);
});

test('every instance has all rows, and no record misses a row that was written before it', async () => {
  const topics = await newTopics();
  const applicationId = uniqueName('app');
  const instances = range(0, 2).map(() => start(topics, { applicationId }));
  await eventually(() => expect(instances.map(({ app }) => runningIn(app).length)).toEqual([1, 1]));
  await newKafka()
    .admin()
    .createPartitions([{ topic: topics.countries, totalCount: 4 }]);
  const producer = newKafka().producer({ lingerMs: 0 });
  for (const [index, key] of keysUpTo(40).entries()) {
    await eventually(() => producer.send({ topic: topics.countries, partition: index % 4, key, value: `"${key}"` }));
    await producer.send({ topic: topics.clicks, key, value: `"${key}"` });
  }
  await eventually(async () => expect(await readJson(topics.output)).toHaveLength(40));
  expect((await readJson(topics.output)).filter(([key, name]) => key !== name)).toEqual([]);
  for (const { table } of instances) await eventually(async () => expect(await table.range()).toHaveLength(40));
});

test('a row that cannot be read stops the program, unless onFailure passes over it', async () => {
  const topics = await newTopics();
  await newKafka()
    .producer()
    .sendAll(['{', '"Germany"'].map((value) => ({ topic: topics.countries, key: 'de', value })));
  await expect(start(topics).done).rejects.toMatchObject({ code: 'DESERIALIZATION_FAILED' });
  expect(await start(topics, { onFailure: 'skip' }).table.get('de')).toBe('Germany');
});

test('a missing topic is named', async () => {
  const topics = { ...(await newTopics()), countries: uniqueName('missing') };
  await expect(start(topics).done).rejects.toMatchObject({ code: 'MISSING_SOURCE_TOPIC' });
});

test('a table whose topic is made anew loses its old rows', async () => {
  const topics = await newTopics();
  await sendJson(
    topics.countries,
    keysUpTo(30).map((key) => ({ key, value: 1 })),
  );
  const { table } = start(topics);
  expect(await table.range()).toHaveLength(30);
  await newKafka().admin().deleteTopics([topics.countries]);
  await eventually(() => createTopic({ name: topics.countries, partitions: 3 }));
  await sendJson(topics.countries, [{ key: 'new', value: 2 }]);
  await eventually(async () => expect(await table.range()).toEqual([{ key: 'new', value: 2 }]));
});
