import { expect, test } from 'vitest';
import { RecordHeaders, withHeader, withoutHeader } from '../../src/records/headers.js';

const many = Array.from({ length: 63 }, (_, index) => [`h${index}`, 'x'] as const);

test.each([
  { given: 'none', pairs: [] },
  { given: 'one of the same name', pairs: [['é', 'first'] as const, ['other', null] as const] },
  { given: 'so many that their count grows by a byte', pairs: many },
])('a header is added to $given, and taken away again', ({ pairs }) => {
  const headers = RecordHeaders.from(pairs);
  for (const value of [null, '', 'v'.repeat(200)]) {
    const added = withHeader(headers, 'é', value);
    expect(added).toEqual(RecordHeaders.from([...pairs, ['é', value]]));
    expect(withoutHeader(added, 'é')).toEqual(headers);
    expect(withoutHeader(withHeader(added, 'last', 'z'), 'é')).toEqual(RecordHeaders.from([...pairs, ['last', 'z']]));
  }
  expect(withoutHeader(headers, 'missing')).toEqual(headers);
});
