import { sizeBound } from '../../producer/batching/batch.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import { BatchWriter, type BatchRecord } from '../../records/batch-writer.js';
import type { CompressionType } from '../../records/compression/codecs.js';

/** As few batches as stay within `maxBytes`. A record that is larger gets one of its own. */
export function encodeBatches(
  records: readonly BatchRecord[],
  compression: CompressionType,
  maxBytes: number,
): Buffer[] {
  const writers: BatchWriter[] = [];
  for (const record of records) {
    let writer = writers.at(-1);
    if (!writer || writer.size + sizeBound(record) > maxBytes)
      writers.push((writer = new BatchWriter(Buffer.allocUnsafe(BATCH_HEADER_BYTES + sizeBound(record)))));
    writer.append(record);
  }
  return writers.map((writer) => {
    const batch = writer.finish({ compression });
    // Compressing makes random bytes longer.
    return batch.length > maxBytes && writer.size < batch.length ? writer.finish({ compression: 'none' }) : batch;
  });
}
