import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonLayout } from '../../src/records/json-layout.js';
import { JsonReader } from '../../src/records/json-reader.js';
import { TextWindow } from '../../src/records/text.js';

/** Reads the text from among other bytes, by the layout of the sample. */
function readLike(sample, text, { gap = '', behind = '' } = {}) {
  const field = Buffer.from(text);
  const bytes = Buffer.concat([Buffer.from('{"a":'), field, Buffer.from(behind)]);
  return JsonLayout.of(sample, gap).read(new TextWindow(), bytes, 5, 5 + field.length);
}

function expectAsParsed(read, text) {
  const parsed = JSON.parse(text);
  // This tells -0 from 0 and compares prototypes, and the text shows the order.
  expect(isDeepStrictEqual(read, parsed), text).toBe(true);
  expect(JSON.stringify(read)).toBe(JSON.stringify(parsed));
}

test.each([
  '{"a":0,"b":-0,"c":-0.0,"d":999999999999999,"e":-12.5,"f":0.00000000000001,"g":0.1,"h":1.10}',
  '{"yes":true,"no":false,"none":null}',
  '{"empty":"","short":"abc","long":"more than twelve bytes of text","other":"żółć 🐑 \x7f"}',
  '{"":1,"ż":2,"a\\"b":3}',
  '{"__proto__":{"isAdmin":true},"constructor":1,"toString":2}',
  '{"outer":{"inner":{"n":1},"s":"x"},"last":2}',
])('a layout reads %s as JSON.parse does', (text) => {
  expectAsParsed(readLike(JSON.parse(text), text), text);
});

test('a layout reads values of other types than its sample has', () => {
  const text = '{"a":"text","b":null,"c":7}';
  expectAsParsed(readLike({ a: 1, b: { c: 1 }, c: [] }, text), text);
});

test('a layout reads the spaces that Python writes', () => {
  const text = '{"a": 1, "b": {"c": "d"}}';
  expectAsParsed(readLike(JSON.parse(text), text, { gap: ' ' }), text);
});

test('each record gets objects of its own', () => {
  const text = Buffer.from('{"a":{"b":1}}');
  const layout = JsonLayout.of({ a: { b: 0 } }, '');
  const read = () => layout.read(new TextWindow(), text, 0, text.length);
  Object.assign(read().a, { b: 2, c: 3 });
  expect(read()).toEqual({ a: { b: 1 } });
});

test.each(
  [
    ...['01', '-01', '-', '1.', '.5', '-.5', '+1', '1.2.3', '1e3', '9007199254740993', '0.1234567890123456'],
    ...['tru', 'truer', 'fals', 'falsy', 'nul', 'NaN', '', '[1]', '{}', '{"b":1}', '1,"a":2', '1}', '1 '],
    ...['"open', '"a\\nb"', '"four\\"', '"a\nb"', '"text\ttext"', '"a"b"'],
  ].map((value) => `{"a":${value}}`),
)('a layout leaves %j to JSON.parse', (text) => {
  expect(readLike({ a: 1 }, text)).toBeUndefined();
});

test('a record that is cut short is not completed by the bytes behind it', () => {
  const text = '{"a":12.5,"b":"some text","c":{"d":false},"e":true}';
  for (let length = 0; length < text.length; length++) {
    for (const behind of [text.slice(length), ''])
      expect(readLike(JSON.parse(text), text.slice(0, length), { behind })).toBeUndefined();
  }
});

test('every decimal of up to 15 digits is the number that JSON.parse gives', () => {
  fc.assert(
    fc.property(fc.bigInt(0n, 10n ** 15n - 1n), fc.integer({ min: 1, max: 14 }), (digits, places) => {
      const padded = String(digits).padStart(places + 1, '0');
      const text = `{"n":${padded.slice(0, -places)}.${padded.slice(-places)}}`;
      expect(readLike({ n: 0 }, text)).toEqual(JSON.parse(text));
    }),
    { numRuns: 5_000 },
  );
});

test('whatever a layout reads from damaged text, JSON.parse reads the same', () => {
  const scalar = fc.oneof(
    fc.integer(),
    fc.integer().map((n) => n / 100),
    fc.constantFrom(true, false, null),
    fc.string({ unit: 'grapheme', maxLength: 6 }),
  );
  const objectOf = (value) => fc.dictionary(fc.string({ maxLength: 5 }), value, { minKeys: 1, maxKeys: 3 });
  const byte = fc.oneof(fc.constantFrom(...Buffer.from('"\\{}[],:.-0 9e\n')), fc.nat(255));
  let reads = 0;
  fc.assert(
    fc.property(objectOf(fc.oneof(scalar, objectOf(scalar))), fc.nat(), byte, (sample, place, damage) => {
      const bytes = Buffer.from(JSON.stringify(sample));
      bytes[place % bytes.length] = damage;
      const read = JsonLayout.of(sample, '').read(new TextWindow(), bytes, 0, bytes.length);
      if (read === undefined) return;
      reads++;
      expectAsParsed(read, bytes.toString());
    }),
    { numRuns: 5_000 },
  );
  expect(reads).toBeGreaterThan(100);
});

/** Reads the values in turn, and says how many of them were parsed. */
function parsesOf(values) {
  let parses = 0;
  const reader = new JsonReader((text) => (parses++, JSON.parse(text)));
  const read = values.map((value) => {
    const bytes = Buffer.from(JSON.stringify(value));
    return reader.read(new TextWindow(), bytes, 0, bytes.length);
  });
  expect(read).toEqual(values);
  return parses;
}

const many = (length, make) => Array.from({ length }, (_, n) => make(n));

test('of records with one layout, only the first and the odd ones are parsed', () => {
  expect(parsesOf(many(1_000, (n) => (n % 100 === 99 ? [n] : { n })))).toBe(11);
});

test('a reader takes up the new layout of a topic that has changed', () => {
  expect(parsesOf([...many(100, (n) => ({ n })), ...many(5_000, (m) => ({ m }))])).toBeLessThan(1_000);
});

test.each([
  ['many long strings', (n) => ({ n, a: 'x'.repeat(20), b: { c: 'y'.repeat(20), d: 'ż' } })],
  ['a field that comes and goes', (n) => (n % 4 === 3 ? { n, extra: 1 } : { n })],
])('records with %s are left to JSON.parse, which is faster for them', (_, make) => {
  expect(parsesOf(many(2_000, make))).toBeGreaterThan(1_700);
});

test('records without a common layout are all read', () => {
  expect(parsesOf(many(2_000, (n) => (n % 3 === 0 ? n : { [n]: null })))).toBe(2_000);
});
