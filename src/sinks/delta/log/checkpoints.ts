import { messageOf } from '../../../base/errors.js';
import type { Logger } from '../../../base/logger.js';
import { scoped } from '../../../base/wait.js';
import type { Metadata } from './actions.js';
import { cleanUp } from './clean-up.js';
import type { Log } from './log.js';
import { findSegment } from './segment.js';
import { writeCheckpoint } from './write-checkpoint.js';

const DEFAULT_INTERVAL = 10;
const TIMEOUT_MS = 600_000;
/** How long closing waits for a checkpoint. Without the wait, a sink that runs for one commit would never finish one. */
const CLOSING_TIMEOUT_MS = 20_000;
/** A clean-up lists the whole log. */
const CLEAN_UP_INTERVAL_MS = 3_600_000;
const UNIT_MS: Readonly<Record<string, number>> = {
  second: 1e3,
  minute: 6e4,
  hour: 36e5,
  day: 864e5,
  week: 6048e5,
};

type Settings = NonNullable<Metadata['configuration']>;

/**
 * Writes a checkpoint when one is due, and then cleans up the log, while commits go on. The table is whole without
 * either, so a failure only warns.
 */
export class Checkpoints {
  readonly #log: Log;
  readonly #logger: Logger;
  readonly #closing = new AbortController();
  #newest = -1;
  #cleanUpAt = 0;
  #running: Promise<void> | undefined;

  constructor(log: Log, logger: Logger) {
    this.#log = log;
    this.#logger = logger;
  }

  afterCommit(metadata: Metadata): void {
    const settings = metadata.configuration ?? {};
    const interval = Math.max(1, Number(settings['delta.checkpointInterval']) || DEFAULT_INTERVAL);
    const { version, checkpointVersion, store } = this.#log;
    if (this.#running || version - Math.max(0, this.#newest, checkpointVersion) < interval) return;
    // After a failure too, the next try is an interval away.
    this.#newest = version;
    this.#running = scoped({ signals: [this.#closing.signal], timeoutMs: TIMEOUT_MS }, (signal) =>
      this.#write(settings, interval, signal),
    )
      .catch((error: unknown) => {
        this.#logger.warn(`No checkpoint was written for ${store.name}, so it opens more slowly: ${messageOf(error)}`);
      })
      .finally(() => (this.#running = undefined));
  }

  async close(): Promise<void> {
    await scoped({ timeoutMs: CLOSING_TIMEOUT_MS }, async () => this.#running).catch(() => this.#closing.abort());
  }

  async #write(settings: Settings, interval: number, signal: AbortSignal): Promise<void> {
    const { version, store } = this.#log;
    const { checkpointVersion, checkpoint, commits } = await findSegment(store, signal);
    if (version - Math.max(0, checkpointVersion) < interval) {
      // Another writer has seen to it.
      this.#newest = checkpointVersion;
      return;
    }
    const isSet = (name: string, value: string): boolean => settings[name]?.toLowerCase() === value;
    if (isSet('delta.checkpoint.writeStatsAsStruct', 'true') || isSet('delta.checkpoint.writeStatsAsJson', 'false'))
      throw new Error('The table asks for checkpoints with typed statistics, which are left to its other writers.');
    // Later commits may have turned on a feature whose actions this writer would drop.
    const segment = { checkpointVersion, checkpoint, commits: commits.filter((each) => each <= version) };
    if (segment.commits.at(-1) !== version) throw new Error('Its log has been replaced.');
    const retentionMs = durationOf(settings['delta.deletedFileRetentionDuration'] ?? 'interval 1 week');
    await writeCheckpoint(this.#log, segment, Date.now() - retentionMs, signal);
    if (!isSet('delta.enableExpiredLogCleanup', 'false')) await this.#cleanUp(settings, signal);
  }

  async #cleanUp(settings: Settings, signal: AbortSignal): Promise<void> {
    if (Date.now() < this.#cleanUpAt) return;
    this.#cleanUpAt = Date.now() + CLEAN_UP_INTERVAL_MS;
    const { store } = this.#log;
    const retentionMs = durationOf(settings['delta.logRetentionDuration'] ?? 'interval 30 days');
    await cleanUp(store, Date.now() - retentionMs, signal).catch((error: unknown) => {
      // One that was cut short goes on next time.
      if (!signal.aborted) this.#logger.warn(`The old log of ${store.name} was not deleted: ${messageOf(error)}`);
    });
  }
}

/** Infinite if it cannot be read, since keeping more does no harm. */
function durationOf(text: string): number {
  const [, count, unit = ''] = /^(?:interval\s+)?(\d+)\s+([a-z]+?)s?$/.exec(text.trim().toLowerCase()) ?? [];
  return Object.hasOwn(UNIT_MS, unit) ? Number(count) * (UNIT_MS[unit] ?? 0) : Infinity;
}
