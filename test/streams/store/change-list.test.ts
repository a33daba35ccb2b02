import { expect, test } from 'vitest';
import { ChangeList } from '../../../src/streams/store/change-list.js';
import { decodeValue, encodeValue } from '../../../src/streams/store/encoding.js';

test('a list gives back text, bytes, deletions and empty keys, each time that it is read', () => {
  const changes = new ChangeList();
  changes.add('żółw', 'utf8', '"é"', Infinity);
  changes.add('\xff\x00', 'latin1', Buffer.of(0xff, 1), 12, true);
  changes.add('', 'utf8', undefined, Infinity);
  const expected = [
    { key: Buffer.from('żółw'), value: Buffer.from('1::"é"'), dueAt: Infinity, isNew: false },
    { key: Buffer.of(0xff, 0), value: Buffer.from('1:12:\xff\x01', 'latin1'), dueAt: 12, isNew: true },
    { key: Buffer.of(), value: null, dueAt: Infinity, isNew: false },
  ];
  expect([[...changes], [...changes]]).toEqual([expected, expected]);
});

test.each(['a', '€', '🐑'])('a list that outgrows its memory cuts no row of %s short', (character) => {
  const rows = [...Array(300).keys(), 100_000].map((length) => character.repeat(length));
  const changes = new ChangeList();
  for (const row of rows) changes.add(row.slice(0, 10), 'utf8', row, Infinity);
  expect(Array.from(changes, ({ key, value }) => [key, value].join(' '))).toEqual(
    rows.map((row) => `${row.slice(0, 10)} 1::${row}`),
  );
});

test('an array with holes is stored with its holes, which JSON would fill', () => {
  const sparse = Object.assign([], { 0: 1, 2: 3 });
  expect(decodeValue(encodeValue(sparse))).toStrictEqual(sparse);
});
