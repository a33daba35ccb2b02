import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonFieldsOf } from '../../src/bridge/records/json-fields.js';

test('finds the compact text of every key and value, however the body is spaced', () => {
  const field = fc.oneof(fc.jsonValue(), fc.string({ unit: fc.constantFrom(...Array.from('"\\{}[],: ')) }));
  const records = fc.array(
    fc.record(
      { key: field, headers: fc.constant([{ key: 'a', value: 'b' }]), value: field },
      { requiredKeys: ['value'] },
    ),
  );
  fc.assert(
    fc.property(records, fc.nat(2), (given, indent) => {
      const expected = given.map(({ key, value }) => ({ key: JSON.stringify(key), value: JSON.stringify(value) }));
      expect(jsonFieldsOf(JSON.stringify({ records: given }, null, indent))).toEqual(expected);
    }),
  );
});

test('reads escaped and repeated names as JSON.parse does', () => {
  const body = '{"records":[{"value":"a"}],"records":[{"value":"b","\\u0076alue":"c"}]}';
  expect(jsonFieldsOf(body)).toEqual([{ value: '"c"' }]);
});
