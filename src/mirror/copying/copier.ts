import { setImmediate } from 'node:timers/promises';
import { now } from '../../base/clock.js';
import { codeOf } from '../../base/errors.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import { TIME_SLICE_MS } from '../../base/time-slice.js';
import { Notifier } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { MetadataWatcher } from '../../cluster/metadata-watcher.js';
import { isOtherTopic } from '../../cluster/metadata.js';
import { consumerSettings } from '../../consumer/settings.js';
import type { FetchHost } from '../../fetch/context.js';
import { Fetcher } from '../../fetch/fetcher.js';
import { restartError, unfitTargetError } from '../errors.js';
import type { Flow } from '../flow.js';
import type { Progress } from '../state/progress.js';
import type { Store } from '../state/store.js';
import type { Transaction, Writer } from '../state/writer.js';
import type { CopiedTotals } from '../status.js';
import { PartitionCopy } from './partition-copy.js';
import type { Piece } from './pieces.js';
import { findRefilled } from './resuming.js';

const KIB = 1024;
/** A commit waits for all that is in flight, so these also bound how long it takes on a slow link. */
const MAX_IN_FLIGHT = { partition: 512 * KIB, total: 8 * KIB * KIB };
/** The least memory that the producer sets aside for a batch. */
const MIN_BATCH_COST = 16 * KIB;
const PREFETCH_BYTES = 16 * KIB * KIB;

/** After these, the position is not in the log that the source has now. */
const LOST_POSITION = new Set(['OFFSET_OUT_OF_RANGE', 'NO_OFFSET', 'LOG_TRUNCATION']);

const REFUSALS = new Map([
  ['MESSAGE_TOO_LARGE', ['refuses a record as too large', 'max.message.bytes']],
  ['RECORD_LIST_TOO_LARGE', ['refuses a record as too large', 'segment.bytes']],
  ['INVALID_TIMESTAMP', ["refuses a record's timestamp", 'limits on timestamps']],
  ['INVALID_RECORD', ['refuses a record, as a compacted topic does one without a key', 'cleanup.policy']],
]);

export interface CopierParts {
  readonly flow: Flow;
  readonly source: Cluster;
  readonly store: Store;
  readonly writer: Writer;
  readonly totals: CopiedTotals;
}

/** Moves batches from the source's fetcher into the target's transactions. */
export class Copier implements Disposable {
  readonly #parts: CopierParts;
  readonly #fetcher: Fetcher;
  readonly #watcher: MetadataWatcher;
  readonly #changed = new Notifier();
  /** By the source's partition. */
  readonly #copies = new Map<string, PartitionCopy>();
  /** Those that may have something to take, the longest unserved first. */
  readonly #ready = new Set<PartitionCopy>();
  #bytesInFlight = 0;
  #refusal: { readonly error: unknown; readonly explained: Error } | undefined;

  constructor(parts: CopierParts) {
    const { source: cluster, flow } = parts;
    this.#parts = parts;
    const given = {
      clientRack: flow.settings.clientRack,
      autoOffsetReset: 'none',
      prefetchMaxBytes: PREFETCH_BYTES,
    } as const;
    const settings = consumerSettings(given);
    const host: FetchHost = {
      whyNew: () => undefined,
      onChange: (state) => this.#offer(state),
      onJump: (state) => this.#offer(state),
      onCommittedOffset: () => undefined,
      onReset: () => undefined,
      onStaleMetadata: () => this.#watcher.refreshSoon(),
    };
    this.#fetcher = new Fetcher({ cluster, settings, host });
    this.#watcher = new MetadataWatcher(cluster, {
      allowAutoCreate: false,
      topics: () => this.copies.map(({ source }) => source.topic),
      onUpdate: () => this.#fetcher.metadataChanged(),
      onError: () => undefined,
    });
  }

  get copies(): PartitionCopy[] {
    return [...this.#copies.values()];
  }

  /** Those whose position the source no longer has. They must be resumed afresh. */
  get displaced(): PartitionCopy[] {
    return this.copies.filter((copy) => this.#isDisplaced(copy));
  }

  has(source: TopicPartition): boolean {
    return this.#copies.has(partitionName(source));
  }

  /** Copies from the stored progress on. */
  add(source: TopicPartition, maxBatchBytes: number): void {
    const progress = this.#progressOf(source);
    const state = this.#fetcher.add(source, () => undefined);
    state.seek({ offset: progress.position, leaderEpoch: progress.leaderEpoch });
    state.release('rebalance');
    this.#copies.set(
      partitionName(source),
      new PartitionCopy(state, this.#parts.flow.targetOf(source), progress, maxBatchBytes),
    );
  }

  remove(copy: PartitionCopy): void {
    this.#fetcher.remove(copy.source);
    this.#copies.delete(partitionName(copy.source));
    this.#ready.delete(copy);
  }

  /** Waits up to `timeoutMs` for records. If any come, it commits one transaction, which ends early once `isComplete`. */
  async copy(timeoutMs: number, stop: AbortSignal, isComplete: () => boolean): Promise<void> {
    const { flow, store, writer, source, totals } = this.#parts;
    if (!(await this.#changed.until(() => this.#ready.size > 0, { signal: stop, timeoutMs }))) return;
    const sent = { records: 0, bytes: 0, batchesPassedThrough: 0, batchesEncoded: 0 };
    await store
      .commit(writer, async (tx) => {
        const touched = await this.#fill(tx, sent, () => stop.aborted || isComplete());
        await this.#changed.until(() => this.#bytesInFlight === 0, { signal: tx.failed });
        const stored = [...touched].map(({ source }) => ({ source, progress: this.#progressOf(source) }));
        const [refilled] = await findRefilled(source, stored, tx.failed);
        if (refilled) throw restartError(`The source's ${partitionName(refilled)} changed while it was copied.`);
        return [...touched].flatMap(
          (copy) => copy.finish(this.#progressOf(copy.source), !flow.settings.allowForeignWrites) ?? [],
        );
      })
      .catch((error: unknown) => {
        throw this.#refusal && this.#refusal.error === error ? this.#refusal.explained : error;
      });
    for (const name of Object.keys(sent) as (keyof CopiedTotals)[]) totals[name] += sent[name];
  }

  [Symbol.dispose](): void {
    this.#fetcher.stop();
    this.#watcher.stop();
  }

  /** Returns the partitions that may have moved. */
  async #fill(tx: Transaction, sent: CopiedTotals, mustEnd: () => boolean): Promise<Set<PartitionCopy>> {
    const touched = new Set<PartitionCopy>();
    const endsAt = now() + this.#parts.flow.settings.commitIntervalMs;
    do {
      const isCutShort = this.#sendReady(tx, sent, touched);
      if (mustEnd()) break;
      if (isCutShort) await setImmediate();
      else await this.#changed.wait({ signal: tx.failed, timeoutMs: endsAt - now() });
    } while (now() < endsAt);
    return touched;
  }

  /** Sends what there is room for. True if its time slice ended first. */
  #sendReady(tx: Transaction, sent: CopiedTotals, touched: Set<PartitionCopy>): boolean {
    const sliceEndsAt = now() + TIME_SLICE_MS;
    for (const copy of [...this.#ready]) {
      if (this.#bytesInFlight >= MAX_IN_FLIGHT.total) break;
      if (copy.bytesInFlight > MAX_IN_FLIGHT.partition / 2) continue;
      this.#ready.delete(copy);
      if (this.#isDisplaced(copy)) continue;
      touched.add(copy);
      let hasMore = true;
      while (hasMore && copy.bytesInFlight < MAX_IN_FLIGHT.partition)
        hasMore = copy.take((piece) => this.#send(tx, copy, piece, sent));
      if (hasMore) this.#ready.add(copy);
      else if (copy.source.failure) throw copy.source.failure.error;
      if (now() >= sliceEndsAt) return true;
    }
    return false;
  }

  #send(tx: Transaction, copy: PartitionCopy, { batches, spans, isPassedThrough }: Piece, sent: CopiedTotals): void {
    for (const { count } of spans) sent.records += count;
    sent[isPassedThrough ? 'batchesPassedThrough' : 'batchesEncoded'] += batches.length;
    for (const batch of batches) {
      const cost = Math.max(batch.length, MIN_BATCH_COST);
      sent.bytes += batch.length;
      this.#charge(copy, cost);
      tx.send(copy.target, batch).then(
        (parts) => {
          copy.noteWritten(parts);
          this.#charge(copy, -cost);
          this.#changed.notify();
        },
        (error: unknown) => this.#noteRefusal(copy, error),
      );
    }
  }

  #charge(copy: PartitionCopy, bytes: number): void {
    copy.bytesInFlight += bytes;
    this.#bytesInFlight += bytes;
  }

  /** The first batch to fail is the one that was refused. The transaction fails the others. */
  #noteRefusal({ target }: PartitionCopy, error: unknown): void {
    const [problem, setting] = REFUSALS.get(codeOf(error) ?? '') ?? [];
    if (problem && setting)
      this.#refusal ??= { error, explained: unfitTargetError(target.topic, problem, setting, error) };
  }

  #isDisplaced({ source }: PartitionCopy): boolean {
    const isRemade = isOtherTopic(this.#progressOf(source).sourceTopicId, source.topicId);
    return isRemade || LOST_POSITION.has(codeOf(source.failure?.error) ?? '');
  }

  #offer(source: TopicPartition): void {
    const copy = this.#copies.get(partitionName(source));
    if (copy) this.#ready.add(copy);
    this.#changed.notify();
  }

  #progressOf(source: TopicPartition): Progress {
    return this.#parts.store.progressOf(source) as Progress;
  }
}
