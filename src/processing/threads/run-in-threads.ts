import { getEnvironmentData } from 'node:worker_threads';
import { illegalStateError } from '../../base/errors.js';
import type { FetchedRecord } from '../../records/record.js';
import type { RunParts } from '../driver.js';
import { Run } from '../run.js';
import { HANDLER_THREAD } from './messages.js';
import { threadSettings } from './options.js';
import { ThreadPool } from './thread-pool.js';

/** An ordinary `Run`, whose handler passes each record to a thread. */
export function runInThreads(parts: RunParts, ...given: Parameters<typeof threadSettings>): Promise<void> {
  // Each thread would start threads of its own, without end.
  if (getEnvironmentData(HANDLER_THREAD) === true) {
    throw illegalStateError(
      "runInThreads() was called on a handler's thread. Put the handler in a module that neither starts the consumer nor imports one that does.",
    );
  }
  const [options, settings] = threadSettings(...given);
  let pool: ThreadPool;
  return new Run(
    { ...parts, newPool: (run, host) => (pool = new ThreadPool(options, settings, parts, run, host)) },
    settings,
    (record, context) => pool.call(record as FetchedRecord, context),
  ).run();
}
