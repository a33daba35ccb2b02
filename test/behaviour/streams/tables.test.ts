import { count, countDistinct, session, sum } from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { latest } from '../../streams/tables/shop.js';
import { createTopic, uniqueName } from '../../support/kafka.js';
import { range } from '../../support/records.js';
import { newStateDir, newStreams, readJson, sendJson } from '../../support/streams.js';

const newTopics = (...counts) => Promise.all(counts.map((partitions) => createTopic({ partitions })));
const tableOf = (app, topic, name) => app.table(topic, { name });

test('on a backlog, a stream meets a join by foreign key as it was at the time', async () => {
  const [orders, customers, clicks, output] = await newTopics(3, 2, 4, 1);
  const start = Date.now() - 60_000;
  const keys = range(0, 20).map(String);
  const rounds = range(0, 10);
  const each = (step, valueOf) =>
    rounds.flatMap((round) =>
      keys.map((key) => ({ key, value: valueOf(key, round), timestamp: start + 3 * round + step })),
    );
  await sendJson(
    customers,
    each(0, (key, round) => `${key} in ${round}`),
  );
  await sendJson(
    orders,
    each(1, (key, round) => String((Number(key) + round) % 20)),
  );
  await sendJson(
    clicks,
    each(2, (_, round) => round),
  );

  const app = newStreams();
  const named = tableOf(app, orders, 'orders').join(tableOf(app, customers, 'customers'), (_, name) => name, {
    name: 'named',
    foreignKey: ({ value }) => value,
  });
  app
    .stream(clicks)
    .join(named, (round: number, name: string) => `${round}: ${name}`, { name: 'met' })
    .to(output);
  await app.run({ untilEnd: true });
  const expected = each(0, (key, round) => `${round}: ${(Number(key) + round) % 20} in ${round}`);
  expect((await readJson(output)).sort()).toEqual(expected.map(({ key, value }) => [key, value]).sort());
});

test('a change that reaches many rows commits on its way, and the next owner finishes it', async () => {
  const [orders, customers, output] = await newTopics(2, 1, 1);
  const keys = range(0, 5_000).map(String);
  await sendJson(
    orders,
    keys.map((key) => ({ key, value: 'ann' })),
  );
  const applicationId = uniqueName('app');
  const run = (failsAt) => {
    const app = newStreams({ applicationId, statestoreCacheMaxBytes: failsAt ? 0 : undefined });
    const met = { rows: 0 };
    const joiner = (_, name) => {
      if (++met.rows === failsAt) throw new Error('Stopped.');
      return name;
    };
    tableOf(app, orders, 'orders')
      .join(tableOf(app, customers, 'customers'), joiner, { name: 'named', foreignKey: ({ value }) => value })
      .to(output);
    return app.run({ untilEnd: true }).then(() => met.rows);
  };
  expect(await run(undefined)).toBe(0);
  await sendJson(customers, [{ key: 'ann', value: 'Ann' }]);
  await expect(run(10)).rejects.toThrow('Stopped.');
  expect(await run(undefined)).toBe(5_000 - 9);
  expect((await readJson(output)).sort()).toEqual(keys.map((key) => [key, 'Ann']).sort());
});

test('a table aggregation with other aggregators is refused, and one that lists them otherwise goes on', async () => {
  const [orders, output] = await newTopics(2, 1);
  const options = { applicationId: uniqueName('app'), stateDir: newStateDir() };
  const run = (aggregators) => {
    const app = newStreams(options);
    tableOf(app, orders, 'orders')
      .groupBy(() => 'all')
      .aggregate('totals', aggregators)
      .to(output);
    return app.run({ untilEnd: true });
  };
  await sendJson(orders, [
    { key: 'a', value: 5 },
    { key: 'b', value: 7 },
  ]);
  await run({ rows: count(), total: sum(({ value }) => value) });
  await expect(run({ rows: count(), values: countDistinct(String) })).rejects.toMatchObject({
    code: 'STATE_DEFINITION_CHANGED',
  });
  await sendJson(orders, [{ key: 'a', value: null }]);
  await run({ total: sum(({ value }) => value), rows: count() });
  expect(latest(await readJson(output))).toEqual({ all: { rows: 1, total: 7 } });
});

test('countDistinct knows its members after a restore', async () => {
  const [visits, output] = await newTopics(2, 1);
  const applicationId = uniqueName('app');
  for (const from of [0, 50]) {
    await sendJson(
      visits,
      range(from, from + 100).map((value) => ({ key: 'page', value })),
    );
    const app = newStreams({ applicationId });
    app
      .stream(visits)
      .groupByKey()
      .aggregate('visitors', { n: countDistinct(({ value }) => value) })
      .to(output);
    await app.run({ untilEnd: true });
  }
  expect(latest(await readJson(output))).toEqual({ page: { n: 150 } });
});

test('a regrouping does not fall back to at-least-once by itself', async () => {
  const [orders] = await newTopics(1);
  const app = newStreams({ isolationLevel: 'read_uncommitted' });
  tableOf(app, orders, 'orders')
    .groupBy(() => 'all')
    .aggregate('totals', { rows: count() });
  await expect(app.run({ untilEnd: true })).rejects.toThrow("Step 'totals' must run exactly once");
});

test.for(['classic', 'consumer'])(
  'a stream meets a table that is joined with totals derived from it, as it was at the time: %s',
  async (groupProtocol) => {
    const [orders, customers, clicks, output] = await newTopics(3, 2, 2, 1);
    const start = Date.now() - 60_000;
    const keys = range(0, 8).map(String);
    const each = (step, valueOf) =>
      range(0, 5).flatMap((round) =>
        keys.map((key) => ({ key, value: valueOf(key, round), timestamp: start + 3 * round + step })),
      );
    await sendJson(
      customers,
      each(0, (_, round) => round),
    );
    await sendJson(
      orders,
      each(1, (key, round) => ({ customer: String((Number(key) + round) % 8), price: 10 * round })),
    );
    await sendJson(
      clicks,
      each(2, (_, round) => round),
    );

    const app = newStreams({
      groupProtocol,
      ...(groupProtocol === 'consumer' && { heartbeatIntervalMs: undefined, sessionTimeoutMs: undefined }),
    });
    const rounds = tableOf(app, customers, 'customers');
    const totals = tableOf(app, orders, 'orders')
      .join(rounds, (order, round) => ({ ...order, round }), {
        name: 'placed',
        foreignKey: ({ value }) => value.customer,
      })
      .groupBy(({ value }) => value.customer)
      .aggregate('totals', { total: sum(({ value }) => value.price + value.round) });
    const accounts = rounds.leftJoin(totals, (round, spent) => [round, spent?.total], { name: 'accounts' });
    app
      .stream(clicks)
      .leftJoin(accounts, (round, account) => [round, account], { name: 'met' })
      .join(rounds, (met, round) => [...met, round], { name: 'again' })
      .to(output);
    await app.run({ untilEnd: true });
    const expected = each(0, (_, round) => [round, [round, 11 * round], round]);
    expect((await readJson(output)).sort()).toEqual(expected.map(({ key, value }) => [key, value]).sort());
  },
);

test('a merge of large sessions commits on its way, and the next owner finishes it', async () => {
  const [visits, output] = await newTopics(1, 1);
  const [applicationId, start] = [uniqueName('app'), Date.now() - 60_000];
  const visit = (ms) => (value) => ({ key: 'page', value, timestamp: start + ms });
  const run = (isStopping) => {
    const app = newStreams({ applicationId, statestoreCacheMaxBytes: isStopping ? 0 : undefined });
    const seen = [];
    app
      .stream(visits)
      .filter(({ value }) => seen.push(value) > 0)
      .groupByKey()
      .window(session({ gapMs: 4, graceMs: 30 }))
      .aggregate('visitors', { n: countDistinct(({ value }) => value) })
      .toStream()
      .filter(({ value }) => {
        if (isStopping && value) throw new Error('Stopped.');
        return value?.n > 1_000;
      })
      .mapValues(({ value }) => value.n)
      .to(output);
    return app.run({ untilEnd: true }).then(() => seen);
  };
  await sendJson(visits, [...range(0, 900).map(visit(0)), ...range(600, 1_600).map(visit(8))]);
  await run(false);
  await sendJson(visits, [visit(4)('new')]);
  await expect(run(true)).rejects.toThrow('Stopped.');
  expect(await run(false)).toEqual([]);
  expect(await readJson(output)).toEqual([['page', 1_601]]);
});
