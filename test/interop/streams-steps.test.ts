import fc from 'fast-check';
import { expect, test } from 'vitest';
import { brokers, createTopic, uniqueName } from '../support/kafka.js';
import { nodeScript } from '../support/process.js';
import { range } from '../support/records.js';
import { newStateDir, readJson, sendJson } from '../support/streams.js';

const MINUTE_MS = 60_000;
const WITHIN_MS = 30 * MINUTE_MS;
/** Berlin's clocks go forward on the second day. */
const MIDNIGHTS = ['27T23', '28T23', '29T22', '30T22', '31T22'].map((time) => Date.parse(`2026-03-${time}:00Z`));

const instance = nodeScript(`
  import { Kafka } from 'drover-kafka';
  import { calendar, count, Streams } from 'drover-kafka/streams';

  const { brokers, killAfter, ...options } = JSON.parse(process.argv[1]);
  const topic = (name) => options.applicationId + '-' + name;
  const kafka = new Kafka({ brokers });
  const app = new Streams(kafka, {
    ...options, sessionTimeoutMs: 3000, heartbeatIntervalMs: 100, transactionTimeoutMs: 4000, fetchMaxWaitMs: 20,
    commitIntervalMs: 10, maxPollRecords: 50, statestoreCacheMaxBytes: 100_000,
  });
  let calls = 0;
  const counted = (value) => (++calls === killAfter && process.kill(process.pid, 'SIGKILL'), value);

  const once = app
    .stream(new RegExp('^' + topic('clicks')))
    .distinct('once', { id: ({ value }) => counted(value.id), withinMs: ${WITHIN_MS} });
  once
    .join(app.globalTable(topic('names'), { name: 'names' }), ({ n }, name) => counted({ n, name }), {
      name: 'named', foreignKey: ({ value }) => String(value.id % 5),
    })
    .to(({ value }) => topic(value.name));
  once
    .groupByKey()
    .window(calendar({ unit: 'day', timeZone: 'Europe/Berlin' }))
    .aggregate('days', { clicks: count() }, { emit: 'final' })
    .to(topic('days'));
  once
    .process('bursts', ({ key }, { store, schedule }) => {
      store.put(key, counted((store.get(key) ?? 0) + 1));
      schedule({ name: 'quiet', afterMs: ${WITHIN_MS} });
    }, {
      onTimer: ({ key, at }, { store, forward }) => (forward({ key, value: [at, store.get(key)] }), store.delete(key)),
    })
    .to(topic('bursts'));
  once
    .outerJoin(app.stream(topic('views'), { repartition: true }), (click, view) => counted([click?.n ?? null, view?.n ?? null]), {
      name: 'pairs', beforeMs: ${WITHIN_MS}, afterMs: ${WITHIN_MS / 3},
    })
    .to(topic('pairs'));
  await app.run({ untilEnd: true });
  await kafka.close();
`);

/** Each at a time of its own, in that order, over three days. The last ones close all that the others have opened. */
function eventsOf(seed) {
  const upTo = (max) => fc.integer({ min: 0, max });
  const drawn = fc.sample(fc.noBias(fc.tuple(upTo(9), upTo(11), upTo(20))), { seed, numRuns: 2_000 });
  const event = ([place, user, id], n, timestamp) => ({
    topic: ['clicks-eu', 'clicks-us', 'views'][place < 2 ? 0 : place < 7 ? 1 : 2],
    partition: place < 2 ? place : place < 7 ? place - 2 : place - 7,
    key: `user-${user}`,
    value: { id, n },
    timestamp,
  });
  const last = [0, 7].map((place) => event([place, `last${place}`, 99], -1, MIDNIGHTS[4] + place));
  return [...drawn.map((one, n) => event(one, n, MIDNIGHTS[0] + n * 2 * MINUTE_MS)), ...last];
}

function expectedOf(events) {
  const views = events.filter(({ topic }) => topic === 'views');
  const once = [];
  for (const click of events.filter(({ topic }) => topic !== 'views'))
    if (!once.some(({ value, timestamp }) => value.id === click.value.id && click.timestamp - timestamp <= WITHIN_MS))
      once.push(click);
  const isClosed = ({ value }) => value.n >= 0;
  const named = (rest) =>
    once
      .filter(({ value }) => value.id % 5 === rest)
      .map(({ key, value }) => [key, { n: value.n, name: `name-${rest}` }]);
  const [days, bursts] = [[], []];
  for (const key of new Set(once.filter(isClosed).map((click) => click.key))) {
    const times = once.filter((click) => click.key === key).map(({ timestamp }) => timestamp);
    for (const [start, end] of range(0, 4).map((day) => MIDNIGHTS.slice(day))) {
      const clicks = times.filter((time) => time >= start && time < end).length;
      if (clicks > 0) days.push([key, { clicks, window: { start, end } }]);
    }
    let from = 0;
    for (const [index, time] of times.entries()) {
      if (times[index + 1] < time + WITHIN_MS) continue;
      bursts.push([key, [time + WITHIN_MS, index + 1 - from]]);
      from = index + 1;
    }
  }
  const meet = (click, view) =>
    click.key === view.key &&
    view.timestamp >= click.timestamp - WITHIN_MS &&
    view.timestamp <= click.timestamp + WITHIN_MS / 3;
  const pairs = [
    ...once.filter(isClosed).flatMap((click) => {
      const partners = views.filter((view) => meet(click, view)).map(({ value }) => value.n);
      return (partners.length > 0 ? partners : [null]).map((n) => [click.key, [click.value.n, n]]);
    }),
    ...views
      .filter((view) => isClosed(view) && !once.some((click) => meet(click, view)))
      .map(({ key, value }) => [key, [null, value.n]]),
  ];
  return { 'name-0': named(0), 'name-1': named(1), days, bursts, pairs };
}

test.for([
  { seed: 1, lives: [[]] },
  { seed: 2, lives: [[400, 1_500], [900]] },
  { seed: 3, lives: [[2_500], [100, 2_000], []] },
])(
  'with seed $seed and kills after $lives calls, the steps give what a plain computation does',
  async ({ seed, lives }) => {
    const applicationId = uniqueName('app');
    const topic = (name) => `${applicationId}-${name}`;
    const events = eventsOf(seed);
    const expected = expectedOf(events);
    const sizes = { 'clicks-eu': 2, 'clicks-us': 5, views: 3, names: 2 };
    const create = (name) =>
      createTopic({ name: topic(name), partitions: sizes[name], configs: { 'retention.ms': '-1' } });
    await Promise.all(Object.keys({ ...sizes, ...expected }).map(create));
    await sendJson(
      topic('names'),
      ['0', '1'].map((key) => ({ key, value: `name-${key}` })),
    );
    for (const name of ['clicks-eu', 'clicks-us', 'views'])
      await sendJson(
        topic(name),
        events.flatMap(({ topic, ...record }) => (topic === name ? record : [])),
      );

    const signals = [];
    await Promise.all(
      lives.map(async (kills) => {
        const stateDir = newStateDir();
        for (const killAfter of [...kills, undefined]) {
          const { exitCode, signal, stderr } = await instance.start([
            JSON.stringify({ brokers, applicationId, stateDir, killAfter }),
          ]).exited;
          if (signal) signals.push(signal);
          else expect(exitCode, stderr).toBe(0);
        }
      }),
    );
    expect(signals.length > 0).toBe(lives.flat().length > 0);
    const spelled = (pairs) => pairs.map((pair) => JSON.stringify(pair)).sort();
    for (const [name, wanted] of Object.entries(expected)) {
      expect(wanted.length).toBeGreaterThan(30);
      expect(spelled(await readJson(topic(name))), name).toEqual(spelled(wanted));
    }
  },
);
