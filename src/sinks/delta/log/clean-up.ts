/** Each checkpoint lists all of a table's files, so a log that is never cleaned up grows with the square of its age. */
import { ifReadable } from '../../../base/errors.js';
import type { Store } from '../stores/store.js';
import { commitPath, decodeCommit, LOG_FOLDER } from './actions.js';

const OF_A_VERSION = /^\d{20}\./;
/** One in several parts may lack some. */
const WHOLE_CHECKPOINT = /^\d{20}\.checkpoint\.parquet$/;

/** Deletes what precedes the newest checkpoint from before `keptSince`. Every version since then can still be read. */
export async function cleanUp(store: Store, keptSince: number, signal: AbortSignal): Promise<void> {
  const names = (await store.list(LOG_FOLDER, '', signal)).filter((name) => OF_A_VERSION.test(name)).sort();
  let firstKept = 0;
  for (const name of names.filter((each) => WHOLE_CHECKPOINT.test(each))) {
    const time = await timeOf(store, parseInt(name), signal);
    if (time === undefined) continue;
    if (time >= keptSince) break;
    firstKept = parseInt(name);
  }
  // One by one and oldest first: log.ts takes a commit that is still there as proof that the next was not deleted.
  for (const name of names) if (parseInt(name) < firstKept) await store.remove(`${LOG_FOLDER}/${name}`, signal);
}

/** Undefined if the commit is gone, or does not say when it was made. */
async function timeOf(store: Store, version: number, signal: AbortSignal): Promise<number | undefined> {
  const bytes = await store.read(commitPath(version), signal);
  const actions = bytes && ifReadable(() => decodeCommit(store.name, version, bytes));
  const time = actions?.find(({ commitInfo }) => commitInfo)?.commitInfo?.timestamp;
  return typeof time === 'number' ? time : undefined;
}
