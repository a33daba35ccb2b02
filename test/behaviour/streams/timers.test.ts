import { calendar, count } from 'drover-kafka/streams';
import { expect, test } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { createTopic, uniqueName } from '../../support/kafka.js';
import { assigned, readToEnd } from '../../support/records.js';
import { keysUpTo, newStreams, readJson, sendJson } from '../../support/streams.js';

const settings = [
  {},
  { processingGuarantee: 'at_least_once', groupProtocol: 'consumer', heartbeatIntervalMs: undefined },
];

test.each(settings)('timers of both clocks fire once, on an instance that did not set them: %o', async (options) => {
  const [input, output] = await Promise.all([createTopic({ partitions: 3 }), createTopic()]);
  const [applicationId, keys, start] = [uniqueName('app'), keysUpTo(9), Date.now() - 60_000];
  const program = () => {
    const app = newStreams({ applicationId, ...options });
    const remember = ({ key, value }, { store, schedule }) => {
      if (value === 0) return;
      store.put(key, value);
      schedule({ afterMs: 1_000 });
      schedule({ afterMs: 1_500, clock: 'wall' });
    };
    const onTimer = ({ key, clock }, { store, forward }) => forward({ key, value: `${clock} ${store.get(key)}` });
    app.stream(input).process('custom', remember, { onTimer }).to(output);
    return app;
  };
  await sendJson(
    input,
    keys.map((key) => ({ key, value: key, timestamp: start })),
  );
  await program().run({ untilEnd: true });
  await sendJson(
    input,
    keys.map((key) => ({ key, value: 0, timestamp: start + 1_000 })),
  );
  void program().run();
  const expected = keys.flatMap((key) => ['event', 'wall'].map((clock) => [key, `${clock} ${key}`]));
  await eventually(async () => expect((await readJson(output)).sort()).toEqual(expected));
});

test('the ids that distinct has seen leave its changelog', async () => {
  const [input, applicationId, start] = [await createTopic(), uniqueName('app'), Date.now() - 60_000];
  for (const [ids, timestamp] of [
    [keysUpTo(5), start],
    [['last'], start + 21],
  ]) {
    await sendJson(
      input,
      ids.map((value) => ({ value, timestamp })),
    );
    const app = newStreams({ applicationId });
    app.stream(input).distinct('once', { id: ({ value }) => value, withinMs: 10 });
    await app.run({ untilEnd: true });
  }
  const rows = new Map(
    (await readBytes(`${applicationId}-once-changelog`)).map(({ key, value }) => [String(key).split('@')[0], value]),
  );
  expect([rows.size, [...rows].flatMap(([id, value]) => (value ? id : [])).sort()]).toEqual([
    7,
    ['last', 'stream-time'],
  ]);
});

const days = (timeZone) => (stream) =>
  stream
    .groupByKey()
    .window(calendar({ unit: 'day', timeZone }))
    .aggregate('step', { n: count() });
const joins = (call) => (stream) =>
  stream[call](
    stream.mapValues(() => 1),
    () => 1,
    { name: 'step', withinMs: 5 },
  );

test.each([
  ['another time zone', days('Europe/Berlin'), days('Europe/London')],
  ['an outer join for a left one', joins('leftJoin'), joins('outerJoin')],
  ['process() for a table', (stream) => stream.toTable('step'), (stream) => stream.process('step', () => undefined)],
])('%s is refused on the same state', async (_, before, after) => {
  const [input, applicationId] = [await createTopic(), uniqueName('app')];
  await sendJson(input, [{ key: 'a', value: 1 }]);
  const run = (build) => {
    const app = newStreams({ applicationId });
    build(app.stream(input));
    return app.run({ untilEnd: true });
  };
  await run(before);
  await expect(run(after)).rejects.toMatchObject({ code: 'STATE_DEFINITION_CHANGED' });
});

function readBytes(topic) {
  return readToEnd(assigned([{ topic, partition: 0 }]));
}
