import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { check, rules } from '../../chaos/checker/check.js';
import { finishedBeyond } from '../../chaos/checker/finished-map.js';
import type { Entry } from '../../chaos/history.js';
import { call, cleanHistory, commit } from './clean-history.js';

type Run = ReturnType<typeof cleanHistory>;

function brokenRules(plant: (run: Run) => unknown) {
  const run = cleanHistory();
  plant(run);
  return [...new Set(check(new Map(Object.entries(run))).violations.map(({ rule }) => rule))];
}

function indexOf(entries: Entry[], like: object) {
  const index = entries.findIndex((entry) => JSON.stringify({ ...entry, ...like }) === JSON.stringify(entry));
  expect(index).not.toBe(-1);
  return index;
}

const remove = (entries: Entry[], like: object, count = 1) => entries.splice(indexOf(entries, like), count);
const change = (entries: Entry[], like: object, changes: object) =>
  Object.assign(entries[indexOf(entries, like)] ?? {}, changes);
const repeat = (entries: Entry[], like: object) =>
  entries.push({ ...entries[indexOf(entries, like)], offset: 9 } as Entry);
const metadata = (...bytes: number[]) => `drover:1:${Buffer.from(bytes).toString('base64url')}`;
const firstWindow = (run: Run, ids: string[]) =>
  change(run.kafka, { topic: 'windows' }, { value: { ids, window: { start: 0, end: 2_000 } } });
const earlyCommit = (run: Run, offset: number, map = '') => run.kafka.unshift(commit('parallel', offset, 35, map));

/** A share group that has handled a1 and a2, and has these dead letters. */
function withQueue(run: Run, letters: string[]) {
  change(run.conductor, { type: 'run' }, { queue: { id: 'queue', input: 'in', deadLetter: 'letters' } });
  run.survivor.push(...call('queue', 'a1', 300), ...call('queue', 'a2', 310), ...call('queue', 'b1', 320, false));
  for (const id of letters)
    run.kafka.push({ type: 'record', at: 330, topic: 'letters', partition: 0, offset: 0, key: 'b', value: { id } });
}

const planted: [string, string[], (run: Run) => unknown][] = [
  ['an acknowledged record that is elsewhere', ['written'], (run) => change(run.producer, { id: 'b1' }, { offset: 7 })],
  [
    'an acknowledged record that vanished',
    ['written', 'handled'],
    (run) => run.producer.push({ type: 'acknowledged', at: 3, topic: 'in', partition: 0, offset: 5, id: 'c1' }),
  ],
  [
    'a record written twice',
    ['written', 'not-aborted', 'key-order', 'exact-copies'],
    (run) => repeat(run.kafka, { type: 'record', topic: 'in', key: 'b' }),
  ],
  ['a record that nobody handled', ['handled', 'commit-finished'], (run) => remove(run.killed, { id: 'b1' }, 2)],
  [
    'a record whose only call failed',
    ['handled', 'commit-finished'],
    (run) => change(run.killed, { type: 'end', call: 20 }, { finished: false }),
  ],
  ['a record that a share group dropped', ['queue-handled'], (run) => withQueue(run, [])],
  [
    'an aborted record in a share group, but not a dead letter',
    ['not-aborted'],
    (run) => {
      withQueue(run, ['b1']);
      run.survivor.push(...call('queue', 'x', 340));
    },
  ],
  ['an aborted record in a handler', ['not-aborted'], (run) => run.survivor.push(...call('parallel', 'x', 185))],
  [
    'an uncommitted record in an aggregation',
    ['not-aborted'],
    (run) => run.survivor.push({ type: 'processed', at: 185, group: 'summing', id: 'y' }),
  ],
  ['a commit ahead of its work', ['commit-finished'], (run) => earlyCommit(run, 2)],
  [
    'metadata that calls unfinished work finished',
    ['commit-finished'],
    (run) => earlyCommit(run, 0, metadata(0, 1, 1, 5)),
  ],
  ['a commit that goes back', ['commit-forward'], (run) => run.kafka.push(commit('parallel', 1, 210))],
  [
    'a call after a revocation',
    ['owned'],
    (run) =>
      run.survivor.push(
        { type: 'revoked', at: 184, group: 'parallel', partitions: [0] },
        ...call('parallel', 'b1', 185),
      ),
  ],
  [
    'two calls for one key at once',
    ['no-overlap'],
    (run) => run.survivor.push(...remove(run.survivor, { type: 'end', call: 110 })),
  ],
  ['a repeat within one ownership', ['key-order'], (run) => run.survivor.push(...call('parallel', 'a2', 185))],
  ['a key going back within one ownership', ['key-order'], (run) => run.survivor.push(...call('parallel', 'a1', 185))],
  [
    'a record overtaking one that failed',
    ['key-order'],
    (run) => change(run.survivor, { type: 'end', call: 110 }, { finished: false }),
  ],
  ['a record overtaking in a transaction', ['key-order'], (run) => remove(run.survivor, { call: 130 }, 2)],
  ['a lost copy', ['exact-copies'], (run) => remove(run.kafka, { topic: 'copies', key: 'b' })],
  ['a repeated copy', ['exact-copies'], (run) => repeat(run.kafka, { topic: 'copies' })],
  ['reordered copies', ['exact-copies'], (run) => run.kafka.push(...remove(run.kafka, { topic: 'copies' }))],
  [
    'an altered copy',
    ['exact-copies'],
    (run) => change(run.kafka, { topic: 'copies', key: 'b' }, { value: { id: 'b1', amount: 1 } }),
  ],
  ['an input left out of a total', ['exact-totals'], (run) => remove(run.kafka, { topic: 'totals', offset: 2 })],
  ['a repeated total', ['exact-totals'], (run) => repeat(run.kafka, { topic: 'totals', offset: 2 })],
  [
    'a wrong sum',
    ['exact-totals'],
    (run) => change(run.kafka, { topic: 'totals', offset: 2 }, { value: { count: 3, sum: 39, last: 'b1' } }),
  ],
  [
    'a wrong count',
    ['exact-totals'],
    (run) => change(run.kafka, { topic: 'totals', offset: 2 }, { value: { count: 4, sum: 78, last: 'b1' } }),
  ],
  ['an input that was late for its window', ['exact-windows'], (run) => firstWindow(run, ['s0'])],
  ['an input that a window counts twice', ['exact-windows'], (run) => firstWindow(run, ['s0', 's1', 's1'])],
  ['an input in the wrong window', ['exact-windows'], (run) => firstWindow(run, ['s0', 's1', 's3'])],
  ['a window without a result', ['exact-windows'], (run) => remove(run.kafka, { topic: 'windows', offset: 1 })],
  [
    'a window whose result comes in two parts',
    ['exact-windows'],
    (run) => run.kafka.push({ ...firstWindow(run, ['s0']) } as Entry) && firstWindow(run, ['s1']),
  ],
  ['a run that closes no window', ['exact-windows', 'eventful'], (run) => remove(run.kafka, { topic: 'windows' }, 2)],
  [
    'an order that a region counts twice',
    ['exact-joins'],
    (run) => change(run.kafka, { topic: 'regions' }, { value: { count: 2, sum: 30, most: 15 } }),
  ],
  [
    'a total in a former region',
    ['exact-joins'],
    (run) => change(run.kafka, { topic: 'regions' }, { key: 'region-1' }),
  ],
  ['a slow recovery', ['resumed'], (run) => change(run.kafka, { group: 'copying' }, { at: 1_101 })],
  ['a stall on a repartition topic', ['resumed'], (run) => remove(run.kafka, { topic: 'summing-totals-repartition' })],
  ['a crash', ['no-failure'], (run) => run.conductor.push({ type: 'failed', at: 50, message: 'It ended.' })],
  ['a lost position', ['no-failure'], (run) => change(run.survivor, { type: 'reset' }, { reason: 'out-of-range' })],
  [
    'a committed offset that was taken for none',
    ['no-failure'],
    (run) => change(run.survivor, { type: 'reset' }, { at: 800 }),
  ],
  [
    'a kind of fault that never takes effect',
    ['eventful'],
    (run) => {
      const fault = { kind: 'add-partition' } as const;
      run.conductor.push(...Array<Entry>(5).fill({ type: 'fault', at: 90, since: 80, fault, tookEffect: false }));
    },
  ],
  ['faults without effect', ['eventful'], (run) => change(run.conductor, { type: 'fault' }, { tookEffect: false })],
  ['a run that ends in a fault', ['eventful'], (run) => change(run.conductor, { type: 'fault' }, { at: 150 })],
  ['a run without aborts', ['eventful'], (run) => remove(run.producer, { type: 'aborted' })],
  [
    'a run without records',
    ['exact-joins', 'resumed', 'eventful'],
    (run) => [run.producer, run.killed, run.survivor, run.kafka].map((entries) => entries.splice(0)),
  ],
];

test('a clean history passes', () => {
  expect(brokenRules(() => undefined)).toEqual([]);
});

test('a commit may cover work that finished out of order', () => {
  expect(brokenRules((run) => earlyCommit(run, 1, metadata(1, 1, 1, 4)))).toEqual([]);
});

test.each(planted)('it catches %s', (_, expected, plant) => {
  expect(brokenRules(plant)).toEqual(expected);
});

test('every rule has something planted against it', () => {
  expect(new Set(planted.flatMap(([, expected]) => expected))).toEqual(new Set(Object.keys(rules)));
});

test('it reads both forms of the finished map, and refuses what it does not know', () => {
  expect(finishedBeyond(metadata(0xac, 0x02, 3, 1, 9, 1, 3, 6, 1, 0))).toEqual([301, 304, 305]);
  expect(finishedBeyond(metadata(7, 2, 3, 10, 0b1111_1101, 0b01))).toEqual([8, 16]);
  expect(() => finishedBeyond('drover:2:AA')).toThrow('does not know');
});

test('it shares no code with Drover', () => {
  const root = join(import.meta.dirname, '../..');
  const { metafile } = buildSync({
    entryPoints: ['chaos/checker/check.ts'],
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    write: false,
    metafile: true,
  });
  const files = Object.keys(metafile.inputs);
  expect(files).toContain('chaos/checker/commits.ts');
  expect(files.filter((file) => !file.startsWith('chaos/'))).toEqual([]);
});
