import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { checkFlags } from '../../src/cli/aggregate/flags.js';
import { parsePath, valueAt } from '../../src/cli/aggregate/path.js';
import { queryOf, type Group } from '../../src/cli/aggregate/query.js';
import { inOrder, newest, table } from '../../src/cli/aggregate/table.js';

const row = (group: Group, start?: number, ...figures: number[]) => ({
  group,
  window: start === undefined ? undefined : { start, end: start + 1 },
  figures: () => figures,
});

test('a path finds what the JSON holds, and nothing that JavaScript adds', () => {
  const json: unknown = JSON.parse('{"a":[{"b":0}],"x.y":2,"s":"text","__proto__":{"length":3}}');
  const at = (path: string) => valueAt(json, parsePath(path));
  expect(['a.0.b', 'a[0].b', 'x\\.y', '__proto__.length'].map(at)).toEqual([0, 0, 2, 3]);
  for (const path of ['a.1.b', 'a.length', 's.length', 's.0', 'constructor', 'x.y']) expect(at(path)).toBeUndefined();
  for (const path of ['', 'a.', '.a', 'a..b', 'a[b]', 'a\\']) expect(() => parsePath(path)).toThrow('must be a path');
});

test('no two columns share a name', () => {
  const query = queryOf({
    topic: 't',
    groupBy: parsePath('count'),
    sum: ['a.b', 'a_b', 'a.b'].map(parsePath),
    count: true,
  });
  expect(query.columns).toEqual(['count_2', 'sum_a_b', 'sum_a_b_2', 'count']);
});

test('flags that cannot work together are refused', () => {
  expect(() => checkFlags({ applicationId: 'a' })).toThrow("'--application-id' needs '--to'");
  expect(() => checkFlags({ timestampField: parsePath('at') })).toThrow("'--timestamp-field' needs '--window'");
  expect(() => checkFlags({ applicationId: 'a', topic: 't', to: 't' })).toThrow('would be read again');
});

test('calendar windows are shown by their dates in the zone', () => {
  const query = queryOf({ topic: 't', window: 'day', timeZone: 'Asia/Tokyo' });
  expect(table(query, [row('a', Date.parse('2026-02-28T15:00Z'), 1)], 80).map(stripVTControlCharacters)).toEqual([
    'key  day (Asia/Tokyo)  count',
    'a          2026-03-01      1',
  ]);
  expect(() => checkFlags({ window: 86_400_000, timeZone: 'UTC' })).toThrow("needs '--window day'");
  expect(() => queryOf({ topic: 't', window: 'day', timeZone: 'Mars' })).toThrow("no time zone 'Mars'");
});

test('a table fits its width, lines up wide characters, and spells out control characters', () => {
  const query = queryOf({ topic: 't', avg: [parsePath('x')], count: true });
  const rows = [row('七人の侍', undefined, 9, 1_200), row('\x1b[2J and much more', undefined, 8.5, 2)];
  expect(table(query, rows, 24).map(stripVTControlCharacters)).toEqual([
    'key         avg_x  count',
    '七人の侍     9.00  1,200',
    '\\x1b[2J a…   8.50      2',
  ]);
});

test('a screen too small for all shows the latest windows, with numbers in their order', () => {
  const rows = [row(10, 1), row(1, 0), row(10, 2), row(9, 1), row(9, 2), row(2, 0)];
  const shown = newest(rows, 3).sort(inOrder);
  expect(shown.map(({ group, window }) => `${group}@${window?.start}`)).toEqual(['9@1', '9@2', '10@2']);
});
