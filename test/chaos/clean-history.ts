import type { Entry } from '../../chaos/history.js';
import { accountOf, inputsOf, type Group } from '../../chaos/workload.js';

const groups: Group[] = [
  { id: 'parallel', kind: 'parallel', protocol: 'eager', input: 'in' },
  { id: 'copying', kind: 'transactional', protocol: 'consumer', input: 'in', output: 'copies' },
  { id: 'summing', kind: 'aggregating', protocol: 'cooperative', input: 'in', output: 'totals' },
  { id: 'windowing', kind: 'windowed', protocol: 'cooperative', input: 'sales', output: 'windows' },
  { id: 'joining', kind: 'joining', protocol: 'cooperative', input: 'orders', output: 'regions' },
];

/** Of one account. Offset 2 was aborted, and 3 is its marker. */
const inputs = [
  { offset: 0, key: 'a', value: { id: 'a1', amount: 13 } },
  { offset: 1, key: 'a', value: { id: 'a2', amount: 26 } },
  { offset: 4, key: 'b', value: { id: 'b1', amount: 39 } },
];

/** Of that account too. The last one's window is still open. */
const sales = [1, 2, 2_001, 4_001].map((at, offset) => ({
  at,
  topic: 'sales',
  partition: 0,
  offset,
  id: `s${offset}`,
}));

/** It is both an order and that order's customer. */
const order = { at: 1, topic: 'orders', partition: 0, offset: 0 };

function windowResult(offset: number, ids: string[]): Entry {
  const value = { ids, window: { start: 2_000 * offset, end: 2_000 * (offset + 1) } };
  return { type: 'record', at: 190, topic: 'windows', partition: 0, offset, key: 'account-0', value };
}

/** One call of a handler, from `at` to a millisecond later. */
export function call(group: string, id: string, at: number, finished = true): [Entry, Entry] {
  const offset = inputs.find(({ value }) => value.id === id)?.offset ?? 2;
  return [
    { type: 'start', at, group, call: at, id, partition: 0, offset },
    { type: 'end', at: at + 1, call: at, finished },
  ];
}

export function commit(group: string, offset: number, at: number, metadata = '', topic = 'in'): Entry {
  return { type: 'commit', at, group, topic, partition: 0, offset, metadata };
}

/**
 * A small run that breaks no rule, with what the rules must allow: a retry, keys that pass one another, a kill in the
 * middle of a call, the next owner's repeats, and a transaction that is redone.
 */
export function cleanHistory() {
  const input = { topic: 'in', partition: 0 };
  const ends = [...new Set(groups.flatMap(inputsOf))].map((topic) => ({ topic, partition: 0, offset: 2 }));
  const totals = [13, 39, 78];
  const history: Record<'conductor' | 'producer' | 'killed' | 'survivor' | 'kafka', Entry[]> = {
    conductor: [
      { type: 'run', at: 0, version: 1, seed: 1, groups, resumeWithinMs: 1_000 },
      { type: 'fault', at: 90, since: 80, fault: { kind: 'move-leaders' }, tookEffect: true },
      { type: 'calm', at: 101, since: 100, ends },
    ],
    producer: [
      ...inputs.map(({ offset, value }): Entry => ({ type: 'acknowledged', at: 1, ...input, offset, id: value.id })),
      ...sales.map((sale): Entry => ({ type: 'acknowledged', ...sale })),
      { type: 'aborted', at: 2, ...input, offset: 2, id: 'x' },
      { type: 'acknowledged', ...order, id: 'o1' },
      { type: 'aborted', ...order, offset: 1, id: 'o2' },
    ],
    killed: [
      { type: 'assigned', at: 5, group: 'parallel', partitions: [0] },
      ...call('parallel', 'a1', 10, false),
      ...call('parallel', 'b1', 20),
      ...call('parallel', 'a1', 30),
      call('parallel', 'a2', 40)[0],
    ],
    survivor: [
      { type: 'assigned', at: 105, group: 'parallel', partitions: [0] },
      { type: 'reset', at: 106, group: 'parallel', ...input, offset: 0, reason: 'no-committed-offset' },
      ...call('parallel', 'a1', 110),
      ...call('parallel', 'a2', 120),
      { type: 'assigned', at: 125, group: 'copying', partitions: [0] },
      ...['a1', 'a2', 'a1', 'a2', 'b1'].flatMap((id, index) => call('copying', id, 130 + 10 * index)),
      ...inputs.map(({ value }): Entry => ({ type: 'processed', at: 180, group: 'summing', id: value.id })),
      ...sales.map(({ id }): Entry => ({ type: 'processed', at: 180, group: 'windowing', id })),
      { type: 'processed', at: 180, group: 'joining', id: 'o1' },
    ],
    kafka: [
      ...inputs.flatMap((record, offset): Entry[] => [
        { type: 'record', at: 1, ...input, ...record },
        { type: 'record', at: 190, ...record, topic: 'copies', partition: 0, offset },
        {
          type: 'record',
          at: 190,
          topic: 'totals',
          partition: 0,
          offset,
          key: accountOf(record.value),
          value: { count: offset + 1, sum: totals[offset], last: record.value.id },
        },
      ]),
      ...sales.map(({ id, ...sale }): Entry => ({ type: 'record', ...sale, key: 'sale', value: { id, amount: 13 } })),
      windowResult(0, ['s0', 's1']),
      windowResult(1, ['s2']),
      { type: 'record', ...order, key: 'key-0-0', value: { id: 'o1', amount: 15 } },
      { type: 'record', ...order, topic: 'regions', key: 'region-15', value: { count: 1, sum: 15, most: 15 } },
      ...groups.flatMap((group) => inputsOf(group).map((topic) => commit(group.id, 5, 200, '', topic))),
    ],
  };
  return history;
}
