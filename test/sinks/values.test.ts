import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseSchema, schemaText } from '../../src/sinks/schema/text.js';
import { rowCheck } from '../../src/sinks/values/checks.js';
import { parseJson } from '../../src/sinks/values/parse-json.js';
import { RowScanner } from '../../src/sinks/values/scanned-row.js';

const checked = (type, value) => rowCheck(parseSchema(`x ${type}`), { ignoreUnknownFields: false })(value)[0];
const cellOf = (type, json) => checked(type, parseJson(Buffer.from(`{"x": ${json}}`)));

test.each([
  ['byte', '-128', -128],
  ['long', '1.0', 1],
  ['long', '-0', 0],
  ['long', '9223372036854775807', 2n ** 63n - 1n],
  ['float', '0.1', Math.fround(0.1)],
  ['float', '"NaN"', NaN],
  ['double', '0.10000000000000001', 0.1],
  ['double', '9007199254740992', 2 ** 53],
  ['double', '5e-324', 5e-324],
  ['decimal(5,2)', '-1.5', '-1.50'],
  ['decimal(5,2)', '1.2500000000000000000000', '1.25'],
  ['decimal(2,2)', '"0.07"', '0.07'],
  ['decimal(30,20)', '1.00000000000000000001', '1.00000000000000000001'],
  ['decimal', '1e400', `1${'0'.repeat(400)}`],
  ['date', '"2024-02-29"', 19_782],
  ['timestamp', '"1969-12-31T23:59:59.999999000Z"', -1],
  ['timestamp', '"1970-01-01 01:00-0030"', 5_400_000_000],
  ['timestamp', '"0001-01-01T00:00:00Z"', -62_135_596_800_000_000n],
  ['timestamp', '"1970-01-01t02:00:01.5+02"', 1_500_000],
  ['timestamp', '"1970-01-01T00:01z"', 60_000_000],
  ['timestamp', '"1970-01-01T05:45:00+05:45"', 0],
  ['timestamp_ntz', '"1970-01-01 00:01"', 60_000_000],
  ['timestamp', '1772375400000', 1_772_375_400_000_000],
  ['timestamp_ntz', '"1970-01-01T00:00:01"', 1_000_000],
  ['json', '{"a":[1e400,"\\u0001"]}', '{"a":[1e400,"\\u0001"]}'],
  ['map<string,int>', '{"__proto__":1}', [['__proto__', 1]]],
  ['struct<constructor int, toString int>', '{"constructor":1}', [1, null]],
  ['array<struct<a int, b int>>', '[{"b":1,"a":2},{"a":3},null]', [[2, 1], [3, null], null]],
])('a %s takes %s', (type, json, cell) => {
  expect(cellOf(type, json)).toEqual(cell);
});

test.each([
  ['byte', '128', /from -128 to 127/],
  ['int', '"1"', /is a string/],
  ['long', '1.5', /whole number/],
  ['long', '1.0000000000000000001', /whole number/],
  ['long', '9223372036854775808', /64 bits/],
  ['long', '9007199254740993.0', /all its digits/],
  ['float', '16777217', /rounded/],
  ['float', '1e39', /rounded/],
  ['double', '9007199254740993', /rounded/],
  ['double', '0.12345678901234567890', /rounded/],
  ['double', '1e400', /rounded/],
  ['double', '1e-400', /rounded/],
  ['decimal(5,2)', '1.005', /rounded/],
  ['decimal(5,2)', '1000', /too large/],
  ['decimal', '1e999999999', /too large/],
  ['string', '1', /is a number/],
  ['string', '"a\\u0000"', /U\+0000/],
  ['string', '"\\ud83d"', /surrogate/],
  ['json', '{"\\u0000":1}', /U\+0000/],
  ['json', '["\\udc00"]', /surrogate/],
  ['json', '['.repeat(100_000) + ']'.repeat(100_000), /nests more than 1000/],
  ['varchar(2)', '"abc"', /longer than the 2/],
  ['binary', '"not base64"', /base64/],
  ['date', '"2023-02-29"', /no time/],
  ['date', '"2026-03-01T10:00:00Z"', /must be a date/],
  ['timestamp', '"2026-03-01T10:00:00"', /with a zone/],
  ['timestamp', '"2026-03-01T24:00:00Z"', /no time/],
  ['timestamp', '"2026-03-01T10:00:00.0000001Z"', /rounded/],
  ['timestamp', '1772375400', /milliseconds/],
  ['timestamp_ntz', '"2026-03-01T10:00:00Z"', /without a zone/],
  ['int not null', 'null', /not nullable/],
  ['struct<a int not null>', '{}', /'x.a' is missing/],
  ['struct<a int>', '{"__proto__":{"a":1}}', /'x.__proto__' has no column/],
  ['array<struct<a int>>', '[{},{"a":true}]', /'x\[1].a' is a boolean/],
  ['map<string,int>', '{"secret":""}', /'x\[\*]' is a string/],
])('a %s refuses a value (%#)', (type, json, reason) => {
  expect(() => cellOf(type, json)).toThrow(reason);
});

test.each([
  ['long', 2 ** 53],
  ['json', new Map([[1, 2]])],
  ['map<string,int>', new Map([['a', 2]])],
  ['timestamp', new Date(NaN)],
])('a %s refuses %o from a program', (type, x) => {
  expect(() => checked(type, { x })).toThrow(/The field 'x'/);
});

test('any double, float and instant reads back as it was printed', () => {
  const dates = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true });
  const finite = { noNaN: true, noDefaultInfinity: true };
  fc.assert(
    fc.property(fc.double(finite), fc.float(finite), dates, (double, float, date) => {
      for (const text of [String(double), double.toPrecision(17)])
        expect(Number(cellOf('double', text)) + 0).toBe(double + 0);
      expect(Number(cellOf('float', float.toPrecision(9))) + 0).toBe(float + 0);
      expect(BigInt(cellOf('timestamp', JSON.stringify(date)) as number)).toBe(BigInt(date.getTime()) * 1000n);
    }),
    { numRuns: 2_000 },
  );
});

test('a row that is scanned from bytes is the one that parsing and checking gives, and there is none where those fail', () => {
  const columns = parseSchema('s string, j json, n long, d decimal, b boolean not null, a array<int>').map(
    (column) => ({
      ...column,
      takesBytes: 'sj'.includes(column.name),
    }),
  );
  const plain = ([s, j, ...rest]) => [
    s && Buffer.from(s).toString(),
    j && JSON.stringify(JSON.parse(Buffer.from(j).toString())),
    ...rest,
  ];
  const fields = {
    s: fc.string({ unit: 'binary' }),
    j: fc.jsonValue({ maxDepth: 3 }),
    n: fc.maxSafeInteger(),
    d: fc.integer().map((n) => n / 8),
    b: fc.boolean(),
    a: fc.array(fc.nat()),
    x: fc.jsonValue({ maxDepth: 1 }),
  };
  const damage = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...Buffer.from('"\\{}[],:0-.eu \n\0'), 0xff)), {
    maxLength: 2,
  });
  let scanned = 0;
  fc.assert(
    fc.property(
      fc.record(fields, { requiredKeys: ['b'] }),
      damage,
      fc.boolean(),
      fc.nat(1),
      (value, changes, ignoreUnknownFields, indent) => {
        const bytes = Buffer.from(JSON.stringify(value, null, indent));
        for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
        const row = new RowScanner(columns, { ignoreUnknownFields }, []).row(
          Buffer.concat([bytes, Buffer.from('"}')]),
          0,
          bytes.length,
        );
        if (!row) return;
        scanned++;
        const [s, j, ...rest] = row;
        const text = s instanceof Uint8Array ? Buffer.from(s).toString() : s;
        expect(plain([text, j, ...rest])).toEqual(plain(rowCheck(columns, { ignoreUnknownFields })(parseJson(bytes))));
      },
    ),
    { numRuns: 20_000 },
  );
  expect(scanned).toBeGreaterThan(1_000);
});

describe('the text of a schema', () => {
  test.each([
    '\uFEFFid BIGINT NOT NULL,\r\n\t"a`b" NUMERIC (9, 2),\r\n größe\u00a0struct<x: double precision>,\r\n',
    'id long not null, `a``b` decimal(9,2), größe struct<x double>',
  ])('may be spelled as %j', (text) => {
    expect(schemaText(parseSchema(text))).toBe('id long not null, `a``b` decimal(9,2), größe struct<x double>');
  });

  test.each([
    ['', /ends, where it needs a name/],
    ['id', /ends, where it needs a type/],
    ['id lnog', /'lnog' at character 4, where it needs a type. Did you mean 'long'/],
    ['id long total double', /'total' at character 9, where it needs a comma/],
    ['id long, id int', /names 'id' twice/],
    ['x decimal(2,3)', /a number from 0 to 2/],
    ['x map<int,int>', /needs 'string'/],
    ['`x int', /needs a name/],
    [`x ${'array<'.repeat(10_000)}`, /nests more than 64/],
  ])('is refused with its place (%#)', (text, reason) => {
    expect(() => parseSchema(text)).toThrow(reason);
  });
});
