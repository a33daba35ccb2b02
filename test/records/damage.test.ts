import { beforeAll, expect, test } from 'vitest';
import { KafkaError } from '../../src/base/errors.js';
import { HeaderField, readBatchHeader, scanBatches } from '../../src/records/batch-header.js';
import { COMPRESSION_TYPES } from '../../src/records/compression/codecs.js';
import { CorruptBatchError } from '../../src/records/errors.js';
import { batch, bodyOf, CODECS, drain, flipped, loadCodecs, marker, offsetsOf, readerOf, thrownBy } from './batches.js';
import { transactional, withBody, withField } from './batches.js';

beforeAll(loadCodecs);

const good = batch(2n, 3);
const body = bodyOf(good);
const lastRecord = good.length - body.length / 3;
const withByte = (at: number, value: number) => withBody(good, bodyOf(Buffer.from(good).fill(value, at, at + 1)));

test.each([
  { fault: 'a wrong CRC', bad: flipped(good, good.length - 2), says: 'CRC' },
  { fault: 'too high a record count', bad: withField(good, 'recordCount', 2 ** 31 - 1), says: 'fewer records' },
  { fault: 'too low a record count', bad: withField(good, 'recordCount', 2), says: 'more than' },
  { fault: 'records but a count of none', bad: withField(good, 'recordCount', 0), says: 'more than' },
  { fault: 'a negative record count', bad: withField(good, 'recordCount', -1), says: 'negative' },
  { fault: 'trailing bytes', bad: withBody(good, Buffer.concat([body, Buffer.alloc(1)])), says: 'more than' },
  { fault: 'a record cut short', bad: withBody(good, body.subarray(0, -1)), says: 'lengths' },
  { fault: 'a key longer than its record', bad: withByte(lastRecord + 4, 100), says: 'lengths' },
  { fault: 'a key of length -2', bad: withByte(lastRecord + 4, 3), says: 'lengths' },
  { fault: 'a repeated offset', bad: withByte(lastRecord + 3, 2), says: 'out of order' },
  { fault: 'an offset past its end', bad: withByte(lastRecord + 3, 6), says: 'out of order' },
  { fault: 'an endless varint', bad: withBody(good, Buffer.alloc(40, 0xff)), says: 'varint' },
  { fault: 'an unknown codec', bad: flipped(good, HeaderField.attributes + 1, 7), says: 'compression type 7' },
])('a batch with $fault gives none of its records, and a seek gets past it', ({ bad, says }) => {
  const log = [batch(0n, 2), bad, batch(5n, 1)];
  for (const max of [2, 3, Infinity]) {
    const reader = readerOf(log);
    expect([offsetsOf(reader.read(max)), reader.position, reader.done]).toEqual([[0, 1], 2n, false]);

    const error = thrownBy(() => reader.read(max));
    expect(error).toBeInstanceOf(CorruptBatchError);
    expect(error).toMatchObject({ code: 'CORRUPT_BATCH', topic: 'orders', partition: 3, offset: 2n, nextOffset: 5n });
    expect(String(error)).toMatch(new RegExp(`offset 2 of orders-3 .*${says}.*seek to offset 5`));
    expect([thrownBy(() => reader.read(max)), reader.position, reader.done]).toEqual([error, 2n, false]);

    const columnReader = readerOf(log);
    const columns = columnReader.readColumns(max);
    expect([columns.length, columns.offsetAt(1), columnReader.position]).toEqual([2, 1n, 2n]);
    expect(thrownBy(() => columnReader.readColumns(max))).toEqual(error);
  }
  expect(offsetsOf(drain(readerOf(log, { offset: 5n })))).toEqual([5]);
});

test('the CRC goes unchecked when that is asked for', () => {
  expect(drain(readerOf(flipped(good, HeaderField.crc), { checkCrcs: false }))).toHaveLength(3);
});

test.each([
  { kind: 'a marker', bytes: marker(0n, 1n, 'commit') },
  { kind: 'an aborted batch', bytes: transactional(0n, 1, 1n) },
  { kind: 'an empty batch', bytes: batch(0n, 0) },
])('the CRC of $kind is checked too', ({ bytes }) => {
  const reader = readerOf(flipped(bytes, HeaderField.maxTimestamp), {
    abortedTransactions: [{ producerId: 1n, firstOffset: 0n }],
  });
  expect(() => reader.read(1)).toThrow(/CRC/);
});

test('a base offset that goes back is an error, not a batch to pass over', () => {
  const reader = readerOf([batch(10n, 2), batch(4n, 2)], { offset: 10n });
  expect(offsetsOf(reader.read(10))).toEqual([10, 11]);
  expect(thrownBy(() => reader.read(10))).toMatchObject({ code: 'CORRUPT_BATCH', offset: 12n, nextOffset: null });
});

test.each([
  { fault: 'a negative length', bad: withField(good, 'length', -12) },
  { fault: 'a length shorter than itself', bad: withField(good, 'length', 48) },
  { fault: 'an unknown magic byte', bad: flipped(good, HeaderField.magic) },
  { fault: 'a negative base offset', bad: flipped(good, 0) },
  { fault: 'a negative last offset delta', bad: withField(good, 'lastOffsetDelta', -1) },
  { fault: 'nothing but zeros', bad: Buffer.alloc(100) },
])('a header with $fault stops the scan and the reader', ({ bad }) => {
  const log = Buffer.concat([batch(0n, 2), bad]);
  const reader = readerOf(log);

  expect(scanBatches(log)).toMatchObject({ nextOffset: 2n, damaged: true });
  expect(() => readBatchHeader(bad, 0)).toThrow(KafkaError);
  expect(offsetsOf(reader.read(10))).toEqual([0, 1]);
  expect(thrownBy(() => reader.read(10))).toMatchObject({ code: 'CORRUPT_BATCH', offset: 2n, nextOffset: null });
});

test.each(CODECS)('%s data cut at any byte is corrupt', (compression) => {
  const whole = batch(0n, 20, { compression });
  for (let length = 0; length < bodyOf(whole).length; length++) {
    const cut = withBody(whole, bodyOf(whole).subarray(0, length));
    expect(thrownBy(() => readerOf(cut).read(1))).toMatchObject({ code: 'CORRUPT_BATCH', nextOffset: 20n });
  }
});

const sample = Array.from({ length: 6 }, (_, index) => ({
  value: `value ${index} `.repeat(index * 3),
  headers: index % 2 ? [['name', Buffer.from('value')] as const] : [],
}));

test.each(COMPRESSION_TYPES)('the CRC finds a flipped bit in any byte of %s records', (compression) => {
  const whole = batch(0n, sample, { compression });
  for (let at = HeaderField.crc; at < whole.length; at++) {
    expect(() => readerOf(flipped(whole, at, 1 << (at % 8))).read(1)).toThrow(CorruptBatchError);
  }
});
