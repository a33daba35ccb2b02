import { Command } from 'commander';
import { expect, test } from 'vitest';
import { parseExactJson } from '../../src/base/formats/exact-json.js';
import { parseJsonLine } from '../../src/cli/console/json-lines.js';
import { addSearchOptions } from '../../src/cli/search/flags.js';
import { matcherOf } from '../../src/cli/search/matcher.js';
import { Search } from '../../src/cli/search/search.js';
import { RecordHeaders } from '../../src/records/headers.js';

const JSON_TEXT = '{"id":9007199254740993,"total":1.50,"a.b":"x=y","items":[{"sku":"007"}],"paid":true,"note":null}';
const headers = RecordHeaders.from([
  ['trace.id', 'one'],
  ['trace.id', 'two'],
]);

test.each([
  ['--where id=9007199254740993', true],
  ['--where id=9007199254740992', false],
  ['--where total=1.5', true],
  ['--where value.total=1.50', true],
  ['--where a\\.b=x=y', true],
  ['--where items[0].sku=007', true],
  ['--where items.0.sku=7', false],
  ['--where paid=true --where note=null', true],
  ['--where paid=true --where missing=null', false],
  ['--where trace.id=one --where headers.trace.id=two', true],
  ['--where trace.id=on', false],
  ['--key k1 --grep sku --grep two', true],
  ['--key k', false],
  ['--grep s.u', false],
])('%s is %s, of JSON and of what a registry decoded', (line, expected) => {
  const matches = matcherOf(addSearchOptions(new Command()).parse(line.split(' '), { from: 'user' }).opts());
  const values = [Buffer.from(JSON_TEXT), { value: parseExactJson(JSON_TEXT), schemaId: 1 }];
  expect(values.map((value) => matches({ key: Buffer.from('k1'), value, headers }))).toEqual([expected, expected]);
});

test.each([
  ['Müller', String.raw`{"name":"M\u00fcller"}`, true],
  ['"name":"Müller"', String.raw`{"name":"M\u00FCller"}`, true],
  ['東京😀', String.raw`["\u6771\u4eac\ud83d\ude00"]`, true],
  ['/a?b=c', String.raw`["\/a?b\u003dc"]`, true],
  [String.raw`M\u00fcller`, String.raw`["M\u00fcller"]`, true],
  ['ü', String.raw`["\\u00fc"]`, false],
  ['Müller', String.raw`["M\u00f6ller"]`, false],
])('--grep %s in %s is %s, whatever JSON has escaped', (text, json, expected) => {
  const search = new Search({ grep: [text] }, { hasRegistry: false, jsonOf: undefined });
  const value = Buffer.from(json);
  expect(!search.rulesOut(value) && search.matches({ key: null, value, headers, timestamp: 0 })).toBe(expected);
});

test.each([
  ['{"value":"secret"', /not a JSON object/],
  ['{"key":"secret"}', /must have a value/],
  ['{"value":"a","secret":1}', /no other fields/],
  ['{"value":{"secret":1}}', /--schema-registry/],
  ['{"value":{"base64":"secret!"}}', /not valid base64/],
  ['{"value":"secret\\ud800"}', /surrogate/],
  ['{"value":"a","headers":{"secret":"b"}}', /pairs/],
  ['{"value":"a","timestamp":"secret"}', /timestamp/],
  ['{"value":"secret\xff"}', /UTF-8/],
])('an import refuses the line %s without quoting it', (line, message) => {
  const parse = () => parseJsonLine(Buffer.from(line, 'latin1'));
  expect(parse).toThrow(message);
  expect(parse).not.toThrow('secret');
});

test("an import hands a decoded value to the registry's serde as JSON, with all its digits", () => {
  const line = Buffer.from('{"key":"k","value":{"id":9007199254740993}}');
  const { key, value } = parseJsonLine(line, { withSchema: { value: true } });
  expect([String(key), String(value)]).toEqual(['k', '{"id":9007199254740993}']);
});
