import type { Admin } from '../../../admin/admin.js';
import { exponentialBackoff } from '../../../base/backoff.js';
import { codeOf, isRetriable, KafkaError, messageOf } from '../../../base/errors.js';
import type { Log } from '../../../base/logger.js';
import { partitionName, type TopicPartition } from '../../../base/partitions.js';
import type { Semaphore } from '../../../base/semaphore.js';
import { abortable, sleep } from '../../../base/wait.js';
import { offsetsAt } from '../../topics/log-offsets.js';
import type { StorePlan } from '../../topology/plan.js';
import type { Checkpoint } from '../bytes-store.js';
import type { PartitionFiles } from '../directory/partition-files.js';
import type { LmdbStore, RowChange } from '../lmdb/lmdb-store.js';
import { readBatch } from './changelog-reader.js';
import { describeChangelog, misfitOf, type Changelog } from './changelog.js';
import type { Poll, RestoreConsumer } from './restore-consumer.js';
import type { RestoreEvent, RestoreReason } from './restore-event.js';

const backoff = exponentialBackoff(100, 1_000);
/** A broker may not have heard yet of a topic that another instance has just created. */
const RETRIES_FOR_MISSING_TOPIC = 4;
/** Without topic ids, the records at this many offsets before a checkpoint show whose log it is. */
const COMPARED_OFFSETS = 1_000n;
/** How a consumer says that its topic was replaced, or that its log was cut at either end. */
const LOST_POSITION = new Set<unknown>(['NO_OFFSET', 'OFFSET_OUT_OF_RANGE', 'LOG_TRUNCATION']);

const THROWN_AWAY: Partial<Record<RestoreReason, string>> = {
  damaged: 'is damaged, or was left open and cannot be trusted',
  'topic-changed': 'comes from an earlier topic of the same name',
  'out-of-range': 'ends at an offset that the changelog does not have',
  expired: "is older than the changelog's delete.retention.ms",
};

/** Keeps local state from being thrown away while it may be the only copy. */
export interface StateGuard {
  /** Resolves once these changelogs, or all, are known to be whole. Otherwise it rejects, or never settles. */
  check(changelogs?: string[]): Promise<void>;
}

/** What the restores of one folder share. */
export interface RestoreContext {
  readonly consumer: RestoreConsumer;
  readonly admin: Admin;
  readonly logger: Log;
  /** Limits how many partitions are checked or read at once. */
  readonly turns: Semaphore;
  readonly stores: readonly StorePlan[];
  readonly guard?: StateGuard | undefined;
  readonly onRestore: (event: RestoreEvent) => void;
}

export type ChangelogPartition = TopicPartition & { readonly store: string };

export interface Restored {
  readonly rows: LmdbStore;
  readonly checkpoint: Checkpoint;
}

type Start = Restored & { readonly reason: RestoreReason };

/** Brings one store partition up to the end of its changelog. */
export class Restore {
  readonly #context: RestoreContext;
  readonly #files: PartitionFiles;
  readonly #where: ChangelogPartition;
  readonly #signal: AbortSignal;
  /** A new leader has cut the log below what was read, though it may have grown past that again. */
  #isTruncated = false;

  constructor(context: RestoreContext, files: PartitionFiles, where: ChangelogPartition, signal: AbortSignal) {
    this.#context = context;
    this.#files = files;
    this.#where = where;
    this.#signal = signal;
  }

  run(): Promise<Restored> {
    return this.#persist(() => this.#attempt());
  }

  /** Restores, and has `follow` go on from there. If that loses its place in the changelog, both begin again. */
  runAndFollow(follow: (restored: Restored) => Promise<void>): Promise<void> {
    return this.#persist(async () => follow(await this.#attempt()));
  }

  async #persist<T>(attempt: () => Promise<T>): Promise<T> {
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!this.#signal.aborted && codeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION') await this.#checkNotLost();
        if (this.#signal.aborted || !canGoOnAfter(error, failures)) throw error;
        if (codeOf(error) === 'LOG_TRUNCATION') this.#isTruncated = true;
        const message = `Restoring ${this.#name} is held up, and will go on. ${messageOf(error)}`;
        this.#context.logger.warn(message, { ...this.#where, error });
        await sleep(backoff(failures), this.#signal);
      }
    }
  }

  async #checkNotLost(): Promise<void> {
    const { guard } = this.#context;
    if (guard) await abortable(guard.check([this.#where.topic]), this.#signal);
  }

  get #name(): string {
    return `partition ${this.#where.partition} of store '${this.#where.store}'`;
  }

  async #attempt(): Promise<Restored> {
    const { admin, turns, onRestore } = this.#context;
    const found = await turns.take(() => this.#files.openExisting(this.#signal), this.#signal);
    const changelog = await describeChangelog(admin, this.#where, this.#signal);
    const { rows, reason, checkpoint: start } = await this.#startFrom(found, changelog);

    let progress = { offset: start.offset, endOffset: changelog.endOffset, restored: 0 };
    const report = (phase: RestoreEvent['phase']): void =>
      onRestore({ ...this.#where, phase, reason, startOffset: start.offset, ...progress });
    report('start');
    const onProgress = (offset: bigint, endOffset: bigint, records: number): void => {
      progress = { offset, endOffset, restored: progress.restored + records };
      report('progress');
    };
    if (start.offset < changelog.endOffset)
      await turns.take(() => this.#replay(rows, start, changelog.endOffset, onProgress), this.#signal);
    const checkpoint = { topicId: changelog.topicId, offset: progress.offset, caughtUpAt: changelog.seenAt };
    rows.write([], checkpoint);
    report('end');
    return { rows, checkpoint };
  }

  async #startFrom(found: LmdbStore | 'missing' | 'damaged', changelog: Changelog): Promise<Start> {
    if (typeof found === 'string') return this.#startAfresh(found, changelog);
    const checkpoint = found.checkpoint();
    if (!checkpoint) return this.#startAfresh('missing', changelog);
    const misfit = misfitOf(checkpoint, changelog) ?? (this.#isTruncated ? 'out-of-range' : undefined);
    if (misfit) return this.#startAfresh(misfit, changelog);
    if (changelog.topicId === null) {
      const lastChanges = await this.#lastBefore(checkpoint, changelog);
      // With no record before the checkpoint, starting afresh reads no more than resuming would.
      if (lastChanges.length === 0) return this.#startAfresh('resumed', changelog);
      if (!lastChanges.every((change) => holds(found, change))) return this.#startAfresh('topic-changed', changelog);
    }
    return { rows: found, checkpoint, reason: 'resumed' };
  }

  /** Each key's last change among those just before the checkpoint. Rows that come from this log hold them all. */
  async #lastBefore(checkpoint: Checkpoint, { startOffset }: Changelog): Promise<RowChange[]> {
    const last = new Map<string, RowChange>();
    // Compaction may have emptied any stretch.
    for (let end = checkpoint.offset, span = COMPARED_OFFSETS; last.size === 0 && end > startOffset; span *= 2n) {
      const start = end - span > startOffset ? end - span : startOffset;
      await this.#context.consumer.read({ ...this.#where, offset: start }, this.#signal, async (poll) => {
        for (let offset = start; offset < end;) {
          const { changes, nextOffset } = await readBatch(poll, end, { exact: true });
          if (nextOffset === offset) await this.#checkLog(checkpoint, end);
          for (const change of changes) last.set(change.key.toString('latin1'), change);
          offset = nextOffset;
        }
      });
      end = start;
    }
    return [...last.values()];
  }

  async #startAfresh(reason: RestoreReason, changelog: Changelog): Promise<Start> {
    const fault = THROWN_AWAY[reason];
    // Also with nothing to discard: a task must not start from a changelog that was replaced a moment ago.
    await this.#checkNotLost();
    if (fault) {
      this.#context.logger.warn(
        `The state in ${this.#files.folder} ${fault}. Rebuilding ${this.#name} from ${partitionName(this.#where)}.`,
        this.#where,
      );
    }
    const rows = await this.#files.openEmpty();
    this.#isTruncated = false;
    // An empty store cannot have missed a tombstone, so it counts as caught up now.
    const checkpoint = { topicId: changelog.topicId, offset: changelog.startOffset, caughtUpAt: changelog.seenAt };
    rows.write([], checkpoint);
    return { rows, checkpoint, reason };
  }

  async #replay(
    rows: LmdbStore,
    start: Checkpoint,
    highWatermark: bigint,
    onProgress: (offset: bigint, endOffset: bigint, records: number) => void,
  ): Promise<void> {
    const { consumer, admin, stores } = this.#context;
    let { offset } = start;
    const store = stores.find(({ name }) => name === this.#where.store);
    const readTo = async (poll: Poll, endOffset: bigint): Promise<void> => {
      while (offset < endOffset) {
        const { changes, records, nextOffset } = await readBatch(poll, endOffset, { store });
        if (nextOffset === offset) {
          await this.#checkLog(start, endOffset);
          continue;
        }
        offset = nextOffset;
        rows.write(changes, { ...start, offset });
        onProgress(offset, offset > endOffset ? offset : endOffset, records);
      }
    };
    await consumer.read({ ...this.#where, offset }, this.#signal, async (poll) => {
      await readTo(poll, highWatermark);
      // A transaction that was open at the high watermark has ended by now, and may have more records behind it.
      const options = { isolationLevel: 'read_committed', signal: this.#signal } as const;
      for (const end of await offsetsAt(admin, [this.#where], 'latest', options)) await readTo(poll, end.offset);
      await this.#checkLog(start, offset);
    });
  }

  /** Otherwise the reader would mix two logs, or wait for records that are gone. */
  async #checkLog({ topicId }: Checkpoint, endOffset: bigint): Promise<void> {
    const changelog = await describeChangelog(this.#context.admin, this.#where, this.#signal);
    if (changelog.topicId === topicId && changelog.endOffset >= endOffset) return;
    const message = `${partitionName(this.#where)} was replaced or cut short while it was being read.`;
    throw new KafkaError('CHANGELOG_CHANGED', message, { retriable: true });
  }
}

function holds(rows: LmdbStore, { key, value }: RowChange): boolean {
  const row = rows.get(key);
  return row && value ? row.equals(value) : !row && !value;
}

function canGoOnAfter(error: unknown, failures: number): boolean {
  const code = codeOf(error);
  if (code === 'UNKNOWN_TOPIC_OR_PARTITION') return failures <= RETRIES_FOR_MISSING_TOPIC;
  return LOST_POSITION.has(code) || isRetriable(error);
}
