import { aggregator, count, countDistinct, resetStreams, sum, top } from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { latest } from '../../streams/tables/shop.js';
import { createTopic, newKafka, uniqueName } from '../../support/kafka.js';
import { newStreams, readJson, sendJson } from '../../support/streams.js';

const refusal = (what: string) => ({
  code: 'STATE_DEFINITION_CHANGED',
  message: expect.stringMatching(new RegExp(`${what}.*drover streams-reset`)),
});
const nothing = () => undefined;
const value = (row) => row.value;
const doubled = (row) => 2 * row.value;
const all = () => 'all';

/** Each run gets the tables `a`, which has rows, and `b`, which has none. */
async function application(common = {}) {
  const applicationId = uniqueName('app');
  const [a, b, output] = await Promise.all([2, 2, 1].map((partitions) => createTopic({ partitions })));
  const send = (rows) =>
    sendJson(
      a,
      Object.entries(rows).map(([key, value]) => ({ key, value })),
    );
  await send({ p: 1, q: 2, r: 3, s: 4 });
  const run = (steps, options = {}) => {
    const app = newStreams({ applicationId, ...common, ...options });
    steps(app.table(a, { name: 'a' }), app.table(b, { name: 'b' }))?.to(output);
    return app.run({ untilEnd: true });
  };
  const reset = () => resetStreams(newKafka(), { applicationId, inputTopics: [a, b] });
  return { run, send, reset, results: async () => latest(await readJson(output)) };
}

const totals = (of) => (a) => a.groupBy(all).aggregate('step', { total: sum(of) });

test('a step that is added to a table with rows is refused until a reset', async () => {
  const { run, reset, results } = await application();
  await run(nothing);
  const steps = [
    totals(value),
    (a, b) => a.leftJoin(b, all, { name: 'step' }),
    (a, b) => b.join(a, all, { name: 'step', foreignKey: all }),
  ];
  for (const step of steps) await expect(run(step)).rejects.toMatchObject(refusal("without step 'step'.*table 'a'"));
  await reset();
  await run(totals(value));
  expect(await results()).toEqual({ all: { total: 10 } });
});

test('a step that is added to a table without rows starts', async () => {
  const { run } = await application();
  await run(nothing);
  await expect(run((_, b) => totals(value)(b))).resolves.toBeUndefined();
});

test('a step that comes back after its table has changed is refused', async () => {
  const { run, send } = await application({ processingGuarantee: 'at_least_once' });
  await run(totals(value));
  await send({ p: null });
  await run(nothing);
  await expect(run(totals(value), { acceptEditedFunctions: true })).rejects.toMatchObject(refusal('without step'));
});

test('each edited function is refused', async () => {
  const { run } = await application();
  const given = { filter: value, map: value, joiner: all, key: all, group: all, sum: value, pick: value, of: value };
  const program = (edit) => (a, b) => {
    const use = { ...given, ...edit };
    const own = aggregator({ init: () => 0, add: edit.add ?? ((n) => n), subtract: (n) => n });
    const joined = a.filter(use.filter).mapValues(use.map).leftJoin(b, use.joiner, { name: 'j', foreignKey: use.key });
    const aggregators = { n: count(), s: sum(use.sum), t: top(1, value, use.pick), d: countDistinct(use.of), own };
    a.groupBy(use.group).aggregate('step', aggregators);
    return joined;
  };
  await run(program({}));
  for (const name of [...Object.keys(given), 'add'])
    await expect(run(program({ [name]: doubled })), name).rejects.toMatchObject(refusal('has been edited'));
  await run(program({}));
});

test('an edit that was accepted once stays accepted, and a row leaves with what it had added', async () => {
  const { run, send, results } = await application();
  await run(totals(value));
  await send({ r: null });
  await run(totals(doubled), { acceptEditedFunctions: true });
  await send({ s: null });
  await run(totals(doubled));
  expect(await results()).toEqual({ all: { total: 3 } });
});
