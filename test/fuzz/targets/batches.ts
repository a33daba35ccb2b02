import assert from 'node:assert';
import { inspect } from 'node:util';
import { scanBatches } from '../../../src/records/batch-header.js';
import { batch, drain, loadCodecs, marker, readerOf, transactional } from '../../records/batches.js';
import { damagedBatch } from '../batches.js';
import { sometimesMutated } from '../mutate.js';
import type { Target } from '../target.js';

await loadCodecs();

export const target: Target = (random, show) => {
  const kind = random.pick([{}, {}, {}, { isTransactional: true }, { isTransactional: true, isControl: true }]);
  const log = Buffer.concat([
    batch(0n, 2),
    transactional(2n, 2, 1n),
    damagedBatch(random, 4n, { ...kind, producerId: random.pick([1n, 2n]) }),
    marker(7n, 1n, 'abort'),
    batch(8n, 1),
  ]);
  const bytes = show('Batches', sometimesMutated(random, log, 8));
  const offset = BigInt(random.below(8));
  const reader = readerOf(bytes, {
    offset,
    abortedTransactions: random.pick([null, [{ producerId: 1n, firstOffset: 2n }]]),
    checkCrcs: random.oneIn(2),
    maxInflatedBatchBytes: 1024 * 1024,
  });
  const { damaged } = scanBatches(bytes);

  let next = offset;
  try {
    for (const record of drain(reader, random.pick([1, 2, 500]))) {
      assert(record.offset >= next, 'Offsets go back.');
      next = record.offset + 1n;
      // Both parse the headers.
      JSON.stringify(record);
      if (random.oneIn(10)) inspect(record);
    }
  } finally {
    assert(reader.position >= next, 'The position is behind what was read.');
  }
  assert(!damaged, 'The reader passed a header at which the scan stopped.');
  return true;
};
