import { setImmediate as nextTurn } from 'node:timers/promises';
import { Alarm, now } from '../../../base/clock.js';
import { messageOf } from '../../../base/errors.js';
import type { Log } from '../../../base/logger.js';
import { Semaphore } from '../../../base/semaphore.js';
import type { BytesStore } from '../bytes-store.js';
import { inChunks } from '../change-list.js';
import type { Restored, StateGuard } from '../restore/restore.js';
import type { PartitionFiles } from './partition-files.js';

const ASK_GUARD_AGAIN_MS = 60_000;

interface KeptOptions {
  readonly cleanupDelayMs: number;
  readonly logger: Log;
  readonly guard?: StateGuard | undefined;
}

/** The life of a store partition in the folder: restored, open, closed, and at last deleted. */
export class KeptPartition {
  readonly #files: PartitionFiles;
  readonly #cleanupDelayMs: number;
  readonly #warn: (error: unknown) => void;
  readonly #guard: StateGuard | undefined;
  readonly #turns = new Semaphore();
  readonly #cleanup = new Alarm(() => void this.#deleteIfUnused());
  #open: Restored | undefined;
  #isClosed = false;

  constructor(files: PartitionFiles, { cleanupDelayMs, logger, guard }: KeptOptions) {
    this.#guard = guard;
    this.#files = files;
    this.#cleanupDelayMs = cleanupDelayMs;
    this.#warn = (error) => logger.warn(messageOf(error), { error });
    this.#cleanup.set(now() + cleanupDelayMs);
  }

  /** Waits for an earlier restore to end, and closes the store that it gave. */
  open(restore: (files: PartitionFiles) => Promise<Restored>, signal: AbortSignal): Promise<BytesStore> {
    return this.#turns.take(async () => {
      await this.#release();
      this.#cleanup.cancel();
      try {
        const restored = await restore(this.#files);
        signal.throwIfAborted();
        return this.#bytesStoreOf((this.#open = restored));
      } catch (error) {
        await this.#release();
        throw error;
      }
    }, signal);
  }

  /** Lends the files until `work` ends. Unlike after `open`, the rows do not count as caught up at that moment. */
  lend<T>(work: (files: PartitionFiles) => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.#turns.take(async () => {
      await this.#release();
      this.#cleanup.cancel();
      return work(this.#files).finally(() => this.#release());
    }, signal);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#turns.take(async () => {
      await this.#release().finally(() => this.#cleanup.cancel());
      // Without the marker, the next start only takes longer.
      await this.#files.markClosed().catch(this.#warn);
    });
  }

  #bytesStoreOf(restored: Restored): BytesStore {
    const { rows, checkpoint } = restored;
    return {
      get: (key) => rows.get(key),
      range: (from, to, limit) => rows.range(from, to, limit),
      due: (after, limit) => rows.due(after, limit),
      checkpoint: () => rows.checkpoint(),
      write: async (changes, offset) => {
        // Until the last chunk the checkpoint stays, so after a crash the changelog gives them all again.
        for (const chunk of inChunks(changes)) {
          const reached = chunk.isLast ? { ...checkpoint, offset, caughtUpAt: Date.now() } : rows.checkpoint();
          rows.write(chunk.rows, reached ?? checkpoint);
          if (!chunk.isLast) await nextTurn();
        }
      },
      close: async () => {
        if (this.#open !== restored) return;
        await this.#turns.take(async () => (this.#open === restored ? this.#release() : undefined));
      },
    };
  }

  async #release(): Promise<void> {
    const rows = this.#open?.rows;
    this.#open = undefined;
    try {
      const checkpoint = rows?.isUsable ? rows.checkpoint() : undefined;
      if (checkpoint) rows?.write([], { ...checkpoint, caughtUpAt: Date.now() });
    } catch (error) {
      // The state only looks older than it is.
      this.#warn(error);
    }
    await this.#files.close();
    this.#cleanup.set(now() + this.#cleanupDelayMs);
  }

  async #deleteIfUnused(): Promise<void> {
    try {
      await this.#guard?.check();
    } catch {
      if (!this.#isClosed) this.#cleanup.set(now() + ASK_GUARD_AGAIN_MS);
      return;
    }
    await this.#turns.take(async () => {
      if (!this.#isClosed && !this.#open && !this.#cleanup.isSet) await this.#files.delete().catch(this.#warn);
    });
  }
}
