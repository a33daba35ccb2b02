import { expect, test } from 'vitest';
import { TextWindow } from '../../src/records/text.js';

/** ASCII of every length around the limits, and the same with UTF-8, or a byte that is none, at either end. */
const fields = Array.from({ length: 200 }, (_, length) => Buffer.alloc(length, `\0${length}\x7f`)).flatMap((ascii) => [
  ascii,
  ...[Buffer.from('é'), Buffer.of(0x80)].flatMap((odd) => [Buffer.concat([odd, ascii]), Buffer.concat([ascii, odd])]),
]);
const expected = fields.map(String);

const memory = Buffer.concat(fields);
let end = 0;
const places = fields.map(({ length }) => [memory, (end += length) - length, length] as const);

test.each(['borrow', 'keep'] as const)('%s reads fields as toString does, past a window and in any order', (read) => {
  const window = new TextWindow();
  expect(places.map((place) => window[read](...place))).toEqual(expected);
  expect(places.toReversed().map((place) => window[read](...place))).toEqual(expected.toReversed());
});

test('a window does not mistake other memory for its own', () => {
  const window = new TextWindow();
  const texts = [Buffer.alloc(4, 'a'), Buffer.alloc(4, 'b')].map((bytes) => window.borrow(bytes, 0, 4));
  expect(texts).toEqual(['aaaa', 'bbbb']);
});
