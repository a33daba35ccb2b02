import { aggregator, countDistinct, hopping, session, sliding, TestDriver, top, tumbling } from 'drover-kafka/streams';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { InMemoryStore } from '../../../src/streams/store/in-memory-store.js';
import { range } from '../../support/records.js';

const WINDOWS = {
  none: undefined,
  tumbling: tumbling({ sizeMs: 20, graceMs: 10 }),
  hopping: hopping({ sizeMs: 20, advanceMs: 7, graceMs: 10 }),
  sliding: sliding({ timeDifferenceMs: 12, graceMs: 30 }),
  session: session({ gapMs: 4, graceMs: 30 }),
};
const user = ({ value }) => value.user;

function aggregating(windows, aggregators, options = {}) {
  const driver = new TestDriver(options);
  const grouped = driver.stream('in').groupByKey();
  const results = [];
  (windows ? grouped.window(windows) : grouped).aggregate('all', aggregators).forEach(({ value }) => {
    if (value !== null) results.push(value);
  });
  const send = (value, timestamp = 0, key = 'k') => driver.send({ topic: 'in', key, value, timestamp });
  return { driver, results, send };
}

describe.for(Object.keys(WINDOWS))('with windows: %s', (kind) => {
  test.for([{}, { statestoreCacheMaxBytes: 0 }, { statestoreCacheMaxBytes: 8_000, onFailure: 'skip' }])(
    'each result is that of its records: %o',
    async (options) => {
      const values = aggregator({
        init: () => [],
        add(list, { value }) {
          if (options.onFailure && value.price === 3) throw new Error('Refused.');
          return [...list, value];
        },
        merge: (earlier, later) => [...earlier, ...later],
      });
      const price = ({ value }) => value.price;
      const aggregators = {
        users: countDistinct(user),
        prices: countDistinct(price),
        best: top(3, price, user),
        values,
      };
      const { results, send } = aggregating(WINDOWS[kind], aggregators, options);
      const record = fc.tuple(fc.option(fc.nat(9)), fc.nat(6), fc.nat(25), fc.constantFrom('k', 'é'));
      for (const [time, [user, price, ahead, key]] of fc.sample(fc.noBias(record), { seed: 5, numRuns: 300 }).entries())
        await send({ user, price }, Math.floor(1.5 * time) + ahead, key);

      expect(results.length).toBeGreaterThan(200);
      for (const { users, prices, best, values } of results) {
        const ranked = values.toSorted((a, b) => b.price - a.price || String(a.user).localeCompare(String(b.user)));
        expect({ users, prices, best }).toEqual({
          users: new Set(values.flatMap(({ user }) => user ?? [])).size,
          prices: new Set(values.map(({ price }) => price)).size,
          best: ranked.slice(0, 3).map(({ user }) => user),
        });
      }
    },
  );

  test('the members need not fit in a row, and go with their window', async () => {
    const write = vi.spyOn(InMemoryStore.prototype, 'write');
    const { driver, results, send } = aggregating(
      WINDOWS[kind],
      { users: countDistinct(user) },
      { maxRequestSize: 1_000 },
    );
    for (const n of range(0, 1_200)) await send({ user: `user-${n % 600}` });
    expect(results.at(-1).users).toBe(600);
    await driver.commit();
    const rows = () => [...new Set(write.mock.contexts)].flatMap((store) => store.range(Buffer.of(), undefined, 1e6));
    expect(rows().length).toBeGreaterThan(600);

    await send({ user: 'user-1' }, 1_000);
    await driver.commit();
    expect(results.at(-1).users).toBe(kind === 'none' ? 600 : 1);
    expect(rows().length < 20).toBe(kind !== 'none');
    write.mockRestore();
  });
});

test('values are distinct by their content', async () => {
  const given = [
    7,
    7n,
    '7',
    { a: 1, b: [2] },
    { b: [2], a: 1 },
    new Date(5),
    new Date(5),
    '\ud800',
    '\ud801',
    undefined,
  ];
  const { results, send } = aggregating(undefined, { n: countDistinct(({ value }) => given[value]) });
  for (const index of given.keys()) await send(index);
  expect(results.map(({ n }) => n)).toEqual([1, 1, 2, 3, 3, 4, 4, 5, 6, 6]);

  await expect(send(given.push(new Map()) - 1)).rejects.toThrow(/countDistinct\(\) can compare only/);
});

test('top gives the greatest figures with their repeats, and needs a whole number', async () => {
  const { results, send } = aggregating(undefined, { best: top(3, ({ value }) => value.price) });
  for (const price of [null, 5, 9, 1, 9]) await send({ price });
  expect(results.map(({ best }) => best)).toEqual([[], [5], [9, 5], [9, 5, 1], [9, 9, 5]]);
  expect(() => top(0, Number)).toThrow(/number given to top/);
});

describe('two large sessions merge', () => {
  const sessions = session({ gapMs: 4, graceMs: 30 });
  async function fill(send) {
    for (const n of range(0, 900)) await send({ user: n }, 0);
    for (const n of range(600, 1_600)) await send({ user: n }, 8);
  }

  test.for([{}, { onFailure: 'skip' }])('with one result: %o', async (options) => {
    const { results, send } = aggregating(
      sessions,
      { users: countDistinct(user) },
      { ...options, statestoreCacheMaxBytes: 0 },
    );
    await fill(send);
    results.length = 0;
    await send({ user: 'new' }, 4);
    await send({ user: 5 }, 4);
    expect(results.map(({ users }) => users)).toEqual([1_601, 1_601]);
  });

  test.for(['update', 'commit', 'final'] as const)('by a record that comes twice, with emit %s', async (emit) => {
    const driver = new TestDriver({ onFailure: 'skip' });
    const input = driver.stream('in');
    const counts = [];
    const refused = ({ value }) => {
      if (value.user === 'bad') throw new Error('Refused.');
      return true;
    };
    input
      .merge(input.filter(refused))
      .groupByKey()
      .window(sessions)
      .aggregate('all', { users: countDistinct(user) }, { emit })
      .forEach(({ value }) => value?.window.start === 0 && value.window.end === 8 && counts.push(value.users));
    const send = (value, timestamp) => driver.send({ topic: 'in', key: 'k', value, timestamp });
    await fill(send);
    await send({ user: 'bad' }, 4);
    await send({ user: 'new' }, 4);
    await driver.commit();
    await send({ user: 'later' }, 1_000);
    expect(counts).toEqual(emit === 'update' ? [1_601, 1_601] : [1_601]);
  });
});
