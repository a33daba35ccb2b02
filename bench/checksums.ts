import { closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';

const ENTRY_BYTES = 8;

/**
 * The checksum of the first `counts[partition]` records of every partition, from the running sums that
 * java/Workload.java left in `folder`. It lets a reader be checked wherever it stopped.
 */
export function checksumOf(folder: string, counts: readonly number[], isParsed: boolean): number {
  const entry = Buffer.alloc(ENTRY_BYTES);
  return counts.reduce((checksum, count, partition) => {
    if (count === 0) return checksum;
    const file = openSync(join(folder, String(partition)), 'r');
    const bytes = readSync(file, entry, { position: (count - 1) * ENTRY_BYTES });
    closeSync(file);
    if (bytes < ENTRY_BYTES) throw new Error(`Partition ${partition} holds fewer than the ${count} records read.`);
    return (checksum + entry.readInt32BE(isParsed ? 4 : 0)) | 0;
  }, 0);
}

/** Such a file, for a workload that is only ever read parsed. */
export function checksumFile(terms: readonly number[]): Buffer {
  const file = Buffer.alloc(terms.length * ENTRY_BYTES);
  let sum = 0;
  for (const [index, term] of terms.entries()) file.writeInt32BE((sum = (sum + term) | 0), index * ENTRY_BYTES + 4);
  return file;
}
