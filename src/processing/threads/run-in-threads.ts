import type { FetchedRecord } from '../../records/record.js';
import type { RunParts } from '../driver.js';
import { Run } from '../run.js';
import { threadSettings } from './options.js';
import { ThreadPool } from './thread-pool.js';

/** An ordinary `Run`, whose handler passes each record to a thread. */
export function runInThreads(parts: RunParts, ...given: Parameters<typeof threadSettings>): Promise<void> {
  const [options, settings] = threadSettings(...given);
  let pool: ThreadPool;
  return new Run(
    { ...parts, newPool: (run, host) => (pool = new ThreadPool(options, settings, parts, run, host)) },
    settings,
    (record, context) => pool.call(record as FetchedRecord, context),
  ).run();
}
