import { Alarm, now } from '../../base/clock.js';
import { KafkaError, messageOf, TimeoutError } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import { scoped } from '../../base/wait.js';
import type { ColumnBatch, Consumer } from '../../index.js';
import { eraseBoard } from '../board.js';
import { report } from '../report.js';
import { searchSummary, showProgress, type Search } from '../search/search.js';
import { BatchCursor } from './batch-cursor.js';
import type { Format, PrintedRecord } from './format.js';
import { Output } from './output.js';
import { Page } from './page.js';

const COMMIT_TIMEOUT_MS = 10_000;

type Batch = ColumnBatch<PrintedRecord>;

export interface PrintOptions {
  readonly format: Format;
  /** Default: every record is printed. */
  readonly search?: Search;
  /** The most records to print or skip. */
  readonly limit: number;
  /** How long to wait for the next record. */
  readonly timeoutMs: number;
  readonly untilEnd: boolean;
  /** Whether to go on after a record that cannot be formatted. */
  readonly skipOnError: boolean;
  /** Whether the consumer commits. */
  readonly commit: boolean;
  readonly signal: AbortSignal;
}

/** Prints until a limit, the signal or the end of the pipe. Returns how many records were printed or skipped. */
export async function printRecords(consumer: Consumer<PrintedRecord>, options: PrintOptions): Promise<number> {
  const { limit, timeoutMs, untilEnd, search, signal } = options;
  if (limit === 0) return 0;
  const output = new Output(signal);
  const page = new Page();
  const stop = new AbortController();
  signal.addEventListener('abort', () => stop.abort());
  if (signal.aborted) stop.abort();
  const idle = new Alarm(() => {
    const { ready, reason } = consumer.health();
    if (!ready || reason) report(`The time ran out while the consumer could not read. ${reason ?? ''}`);
    stop.abort();
  });
  let processed = 0;
  let searched = 0;
  let found = 0;

  async function stopBefore(batch?: Batch, index = 0): Promise<number> {
    idle.cancel();
    if (options.commit) await commitUpTo(consumer, batch, index);
    return processed;
  }

  function skipBatch(bytes: Buffer, recordCount: number): boolean {
    if (!search?.rulesOut(bytes)) return false;
    searched += recordCount;
    idle.set(now() + timeoutMs);
    showProgress(consumer, searched, found);
    return true;
  }

  try {
    idle.set(now() + timeoutMs);
    // Automatic commits cover a batch only once the next is asked for, which is after its write.
    for await (const batch of consumer.columns({ signal: stop.signal, untilEnd, skipBatch: search && skipBatch })) {
      // Waiting for a slow reader is not waiting for a record.
      idle.cancel();
      const { count, printed, skipped, failure } = fill(page, batch, limit - processed, options);
      if (page.length > 0) eraseBoard();
      if (signal.aborted || (page.length > 0 && !(await output.write(page.bytes)))) return await stopBefore(batch);
      processed += printed + skipped;
      searched += count;
      found += printed;
      if (search) showProgress(consumer, searched, found);
      if (failure || processed === limit) {
        await stopBefore(batch, count);
        if (failure) throw failure;
        return processed;
      }
      idle.set(now() + timeoutMs);
    }
    return await stopBefore();
  } finally {
    idle.cancel();
    eraseBoard();
    if (search) process.stderr.write(`${searchSummary(searched, found)}\n`);
  }
}

/** Formats records up to the first that fails, of which nothing stays on the page. `count` is how many it got past. */
function fill(
  page: Page,
  batch: Batch,
  limit: number,
  { format, search, skipOnError }: PrintOptions,
): { count: number; printed: number; skipped: number; failure?: KafkaError } {
  const record = new BatchCursor(batch);
  page.length = 0;
  let [printed, skipped] = [0, 0];
  for (; record.index < batch.length && printed + skipped < limit; record.index++) {
    if (search) record.index = search.nextCandidate(batch, record.index);
    const start = page.length;
    try {
      if (search && !search.matches(record)) continue;
      format(record, page);
      printed++;
    } catch (cause) {
      page.length = start;
      const facts = `offset ${record.offset} of ${partitionName(record)}. ${messageOf(cause)}`;
      const message = `Stopped at ${facts} To go on, add --skip-message-on-error.`;
      if (!skipOnError)
        return {
          count: record.index,
          printed,
          skipped,
          failure: new KafkaError('DESERIALIZATION_FAILED', message, { cause }),
        };
      report(`Skipped ${facts}`);
      skipped++;
    }
  }
  return { count: record.index, printed, skipped };
}

/** The commit on closing would not do: it leaves out the last batch, and only warns when it fails. */
async function commitUpTo(consumer: Consumer<PrintedRecord>, batch: Batch | undefined, index: number): Promise<void> {
  const own = batch && consumer.assignment().find((partition) => partitionName(partition) === partitionName(batch));
  if (own && index < batch.length) consumer.seek({ ...own, offset: batch.offset(index) });
  const onTimeout = (): Error =>
    new TimeoutError(`The last commit got no answer in ${COMMIT_TIMEOUT_MS} ms, so some records may be printed again.`);
  await scoped({ timeoutMs: COMMIT_TIMEOUT_MS, onTimeout }, (signal) => consumer.commit(undefined, { signal }));
}
