/** The entry of the process that copies a file's entries into a new file. It fails or crashes if the first is damaged. */
import { loadLmdb } from './lmdb.js';

const ENTRIES_AT_ONCE = 20_000;

async function copy(from: string, to: string): Promise<void> {
  const open = await loadLmdb();
  const [source, target] = [open(from), open(to)];
  let last: Buffer | undefined;
  for (let count = ENTRIES_AT_ONCE; count === ENTRIES_AT_ONCE;) {
    count = 0;
    target.transactionSync(() => {
      for (const { key, value } of source.getRange({ start: last, exclusiveStart: !!last, limit: ENTRIES_AT_ONCE })) {
        // This also ends a walk through pages that lead in a circle.
        if (last && last.compare(key) >= 0) throw new Error('The keys are out of order.');
        target.putSync(key, value, { append: true });
        last = key;
        count++;
      }
    });
  }
}

const [, , from = '', to = ''] = process.argv;
// A module that NODE_OPTIONS preloads may hold a timer.
copy(from, to).then(
  () => process.exit(0),
  () => process.exit(1),
);
