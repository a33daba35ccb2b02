import { BATCH_HEADER_BYTES, HeaderField, LOG_OVERHEAD } from '../../src/records/batch-header.js';
import { updateCrc, type BatchOptions } from '../../src/records/batch-writer.js';
import { compress, COMPRESSION_TYPES } from '../../src/records/compression/codecs.js';
import { batch, bodyOf } from '../records/batches.js';
import { mutated, sometimesMutated } from './mutate.js';
import type { Random } from './random.js';

/** Of three records, under any codec. Its length and CRC are right, so the damage gets past those checks. */
export function damagedBatch(random: Random, baseOffset: bigint, options: Partial<BatchOptions> = {}): Buffer {
  const records = random.list(3, 3, () => ({
    key: random.pick([null, '', 'key']),
    value: random.pick([null, random.bytes(0, 30), 'value '.repeat(random.below(60))]),
    timestamp: random.pick([0, 1_700_000_000_000]),
    headers: random.list(0, 2, () => ['name', random.pick([null, Buffer.from('value')])] as const),
  }));
  const plain = batch(baseOffset, records, options);
  const compression = random.pick(COMPRESSION_TYPES);
  const header = Buffer.from(plain.subarray(0, BATCH_HEADER_BYTES));
  header.writeInt16BE(
    header.readInt16BE(HeaderField.attributes) | COMPRESSION_TYPES.indexOf(compression),
    HeaderField.attributes,
  );

  const layer = random.pick(['records', 'records', 'compressed', 'compressed', 'header']);
  const damage = (name: string, bytes: Buffer): Buffer => (name === layer ? mutated(random, bytes) : bytes);
  const body = damage('compressed', compress(compression, damage('records', bodyOf(plain))));
  const whole = Buffer.concat([Buffer.concat([damage('header', header)], BATCH_HEADER_BYTES), body]);
  whole.writeInt32BE(whole.length - LOG_OVERHEAD, HeaderField.length);
  updateCrc(whole);
  return sometimesMutated(random, whole, 20);
}
