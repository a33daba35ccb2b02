import { count, tumbling } from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { range } from '../../support/records.js';
import { countKeys, keysUpTo, newStreams, readJson, runningIn, sendJson, sendKeys } from '../../support/streams.js';

const START = Math.floor(Date.now() / 3_600_000 - 48) * 3_600_000;
const BROKER_ASSIGNS = { groupProtocol: 'consumer', heartbeatIntervalMs: undefined } as const;

test('instances that the broker assigns to join and count a backlog, while one comes and one goes', async () => {
  const [orders, payments, output] = await Promise.all([3, 3, 1].map((partitions) => createTopic({ partitions })));
  const send = async (from, to) => {
    const all = range(from, to).map((id) => ({ key: `o${id}`, value: id, timestamp: START + id * 1_000 }));
    await sendJson(orders, all);
    await sendJson(
      payments,
      all.map(({ key, timestamp }) => ({ value: key, timestamp })),
    );
  };
  const applicationId = uniqueName('app');
  const [first, second] = range(0, 2).map(() => {
    const app = newStreams({ applicationId, ...BROKER_ASSIGNS });
    const paid = app.stream(payments).selectKey(({ value }) => value);
    app
      .stream(orders)
      .join(paid, (order) => order, { name: 'paid', withinMs: 1_000, graceMs: 3_600_000 })
      .groupBy(({ value }) => `shop-${value % 2}`)
      .window(tumbling({ sizeMs: 3_600_000 }))
      .aggregate('hours', { orders: count() })
      .to(output);
    return app;
  });
  const counts = async () => Object.fromEntries((await readJson(output)).map(([shop, { orders }]) => [shop, orders]));

  await send(0, 1_000);
  void first.run();
  await first.ready();
  void second.run();
  await send(1_000, 2_000);
  await expect.poll(() => runningIn(second).length).toBeGreaterThan(0);
  await first.close();
  await send(2_000, 3_000);
  await expect.poll(counts).toEqual({ 'shop-0': 1_500, 'shop-1': 1_500 });
});

test('state is read where it is, and ownerOf says that it needs the other protocol', async () => {
  const [input, applicationId] = [await createTopic({ partitions: 2 }), uniqueName('app')];
  const keys = keysUpTo(8);
  await sendKeys(input, keys);
  const apps = range(0, 2).map(() => newStreams({ applicationId, ...BROKER_ASSIGNS }));
  const tables = apps.map((app) => countKeys(app, input));
  for (const app of apps) void app.run();
  await expect.poll(() => apps.map((app) => runningIn(app).length)).toEqual([1, 1]);
  const answersFor = (key) =>
    Promise.all(tables.map((table) => table.get(key).then(JSON.stringify, ({ code }) => code)));
  for (const key of keys)
    await expect.poll(async () => (await answersFor(key)).sort()).toEqual(['KEY_NOT_LOCAL', '{"count":1}']);
  await expect(tables[0].ownerOf('key-0')).rejects.toThrow("groupProtocol: 'classic'");
});

test('topics of one task that differ in size are refused, since the broker would split that task', async () => {
  const [small, large, output] = await Promise.all([1, 2, 1].map((partitions) => createTopic({ partitions })));
  const app = newStreams(BROKER_ASSIGNS);
  app.stream(small).merge(app.stream(large)).to(output);
  await expect(app.run()).rejects.toMatchObject({ code: 'NOT_COPARTITIONED' });
});

test('a topic that grows beside another of its task stops the program, since the broker would split tasks', async () => {
  const [grown, other, output] = await Promise.all([2, 2, 1].map((partitions) => createTopic({ partitions })));
  const app = newStreams(BROKER_ASSIGNS);
  app.stream(grown).merge(app.stream(other)).to(output);
  const ended = app.run().catch((error) => error);
  await app.ready();
  await newKafka()
    .admin()
    .createPartitions([{ topic: grown, totalCount: 4 }]);
  expect(await ended).toMatchObject({ code: 'NOT_COPARTITIONED' });
});
