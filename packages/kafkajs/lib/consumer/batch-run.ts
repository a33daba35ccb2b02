/**
 * The core's reader for `eachBatch` and plain `eachMessage`.
 *
 * - It takes one partition's share of a fetch at once, and holds the partition until that is handled and committed.
 * - What the handler has not resolved by then is fetched again.
 * - After a failure the partition stays on hold for a back-off, while the others go on.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Marker, type CallStack } from '../../../../src/base/call-stack.js';
import { after, now, type Timer } from '../../../../src/base/clock.js';
import { partitionName, topicPartition } from '../../../../src/base/partitions.js';
import { TimeSlice } from '../../../../src/base/time-slice.js';
import { onAbort } from '../../../../src/base/wait.js';
import type { AssignedPartition } from '../../../../src/reading/assignment.js';
import type { ReadyRecords } from '../../../../src/reading/delivery.js';
import type { Failure, Reader, ReaderHealth, SourcePartition } from '../../../../src/reading/record-source.js';
import type { Columns } from '../../../../src/records/columns.js';
import { RetryCount } from '../client/retry.js';
import { BatchCall, type CallParts } from './batch-call.js';
import { Batch, summaryOf } from './batch.js';
import { isGoing, isRebalancing, type HandlerParts } from './handlers.js';
import { Messages } from './messages.js';
import type { Progress } from './offsets.js';

export class BatchRun implements Reader {
  readonly name = 'run()';
  readonly readsColumns = true;
  readonly callsHandlers = true;
  /** There are no serdes, and so no bad records. */
  readonly badRecords = { skipsAll: false, resolve: () => 'stop' as const };
  readonly #parts: CallParts;
  readonly #stop: (failure: Failure) => void;
  readonly #marker = new Marker();
  /** By partition name, since a partition that was lost may be assigned again while its handler still runs. */
  readonly #running = new Map<string, Progress>();
  readonly #inCall = new Set<Progress>();
  readonly #backOffs = new Set<Timer>();
  readonly #failures = new WeakMap<Progress, { readonly offset: bigint | undefined; readonly count: RetryCount }>();
  readonly #passed: { partition: SourcePartition; from: bigint; to: bigint }[] = [];

  /** `stop` must abort the signal. */
  constructor(parts: HandlerParts, stop: (failure: Failure) => void) {
    this.#parts = { ...parts, slice: new TimeSlice(), isInCall: (progress) => this.#inCall.has(progress) };
    this.#stop = stop;
  }

  /** Ends once the signal has aborted and every handler has returned. It rejects with an error of the core. */
  async run(): Promise<void> {
    const { core, slice, signal } = this.#parts;
    const { source, lifecycle } = core;
    source.begin(this);
    const unwatch = onAbort(signal, () => lifecycle.changed.notify());
    while (!signal.aborted) {
      const waitMs = source.beginSlice(slice.begin()) - slice.time;
      // Waiting starts first, so that no change from here on goes unnoticed.
      const changed = lifecycle.changed.wait({ timeoutMs: waitMs > 0 ? waitMs : Infinity });
      try {
        lifecycle.throwIfFailed();
        if (waitMs <= 0) this.#fill();
      } catch (error) {
        this.#stop({ error });
      }
      this.#warnOfSilentHandlers();
      await changed;
      await nextTurn();
    }
    unwatch();
    await lifecycle.changed.until(() => this.#running.size === 0);
    for (const timer of this.#backOffs) timer.cancel();
    source.endWithoutCommit();
  }

  /** Whether one of its handlers awaits the code that has this stack. */
  isIn(stack: CallStack): boolean {
    return this.#marker.isIn(stack);
  }

  health(): ReaderHealth {
    return { unfinishedSince: Math.min(...Array.from(this.#running.values(), ({ takenAt }) => takenAt)) };
  }

  busyUntil(partitions: readonly SourcePartition[]): number {
    const isBusy = partitions.some((partition) => this.#running.get(partitionName(partition))?.partition === partition);
    return isBusy ? Infinity : -Infinity;
  }

  onPassed(partition: SourcePartition, from: bigint, to: bigint): void {
    this.#passed.push({ partition, from, to });
  }

  /** Those that have neither returned nor called `heartbeat` for a whole session. */
  silentHandlers(): Progress[] {
    const since = now() - this.#parts.core.settings.sessionTimeoutMs;
    return [...this.#inCall].filter(({ activeAt }) => activeAt <= since);
  }

  #fill(): void {
    const { core, run, signal } = this.#parts;
    if (!run.eachMessage && !run.eachBatch) return;
    while (this.#running.size < run.partitionConcurrency && !signal.aborted) {
      const ready = core.source.nextSlice();
      // Listeners may move the partition, so whatever is ready is asked for again.
      if (this.#passed.length > 0) this.#resolvePassed();
      else if (!ready) return;
      else if (this.#running.has(partitionName(ready.partition))) ready.partition.hold('back-pressure');
      else this.#start(ready);
    }
  }

  /** Heartbeats go on by themselves, so the group would never show a handler that hangs. */
  #warnOfSilentHandlers(): void {
    const { core } = this.#parts;
    const { sessionTimeoutMs } = core.settings;
    for (const progress of this.silentHandlers()) {
      const name = partitionName(progress.partition);
      const message = `The handler of ${name} has neither returned nor called heartbeat() for ${sessionTimeoutMs} ms. The partition waits for it.`;
      core.cluster.warnings.warn(message, topicPartition(progress.partition), `handler ${name}`);
    }
  }

  /** A fetch of nothing but markers and aborted records has its events, and no handler. */
  #resolvePassed(): void {
    const { core, client, offsets, run } = this.#parts;
    for (const { partition: passed, from, to } of this.#passed.splice(0)) {
      const partition = core.assignment.find(passed);
      // A listener of an earlier one may have moved it back.
      if (!partition || (partition.state.position?.offset ?? -1n) < to) continue;
      const progress = offsets.of(partition);
      progress.committed ??= from;
      progress.resolved = to;
      const summary = summaryOf(new Batch(partition, { fetchedOffset: from, firstOffset: from, nextOffset: to }), 0);
      client.events.emit('START_BATCH_PROCESS', summary);
      client.events.emit('END_BATCH_PROCESS', { ...summary, duration: 0 });
    }
    // If this fails, the next batch's commit covers it, and reports what is wrong.
    if (run.autoCommit) offsets.commitResolved().catch(() => undefined);
  }

  #start({ partition, slice }: ReadyRecords): void {
    const progress = this.#parts.offsets.of(partition);
    const { state } = partition;
    const last = slice.length - 1;
    const firstOffset = slice.offsetAt(0);
    const fetchedOffset = state.position?.offset ?? firstOffset;
    partition.settle(progress, 'accept');
    const first = { offset: firstOffset, leaderEpoch: slice.leaderEpochAt(last) };
    partition.take(first, progress, { offset: slice.offsetAt(last) }, slice.length);
    partition.hold('back-pressure');
    progress.takenAt = progress.activeAt = now();
    progress.resolved = fetchedOffset;
    progress.committed ??= fetchedOffset;
    const nextOffset = state.position?.offset ?? progress.lastOffset + 1n;
    const batch = new Batch(partition, { fetchedOffset, firstOffset, nextOffset });
    this.#running.set(partitionName(partition), progress);
    void this.#marker.follow(this.#handle(progress, batch, new Messages(slice.columns as Columns)));
  }

  /** Never rejects. */
  async #handle(progress: Progress, batch: Batch, messages: Messages): Promise<void> {
    const { core, client, offsets, run } = this.#parts;
    const call = new BatchCall(this.#parts, progress, batch, messages);
    const summary = summaryOf(batch, messages.length);
    const startedAt = Date.now();
    let failure: Failure | undefined;
    this.#inCall.add(progress);
    client.events.emit('START_BATCH_PROCESS', summary);
    try {
      if (run.eachMessage) await call.eachMessage(run.eachMessage);
      else if (run.eachBatch) await call.eachBatch(run.eachBatch);
      client.events.emit('END_BATCH_PROCESS', { ...summary, duration: Date.now() - startedAt });
    } catch (error) {
      failure = { error };
    }
    this.#inCall.delete(progress);
    progress.moveToResolved();
    if (run.autoCommit && !core.lifecycle.fatal)
      await offsets.commitResolved().catch((error: unknown) => void (failure ??= { error }));
    this.#parts.heartbeats.tell();
    this.#running.delete(partitionName(batch));
    if (failure) this.#failed(progress, failure.error);
    else this.#failures.delete(progress);
    const current = core.assignment.find(batch);
    if (current && (!failure || current !== progress.partition)) current.release('back-pressure');
    core.lifecycle.changed.notify();
  }

  /** Failures count against `retries` only while the partition gets no further. */
  #failed(progress: Progress, error: unknown): void {
    const { client, signal } = this.#parts;
    const { partition, resolved: offset } = progress;
    if (signal.aborted || (isGoing(partition) && isRebalancing(error))) return;
    const earlier = this.#failures.get(progress);
    const count = earlier && earlier.offset === offset ? earlier.count : new RetryCount(client.retry);
    this.#failures.set(progress, { offset, count });
    try {
      this.#releaseAfter(count.failed(error), partition);
    } catch (last) {
      this.#stop({ error: last });
    }
  }

  #releaseAfter(delayMs: number, partition: AssignedPartition): void {
    const timer = after(delayMs, () => {
      this.#backOffs.delete(timer);
      partition.release('back-pressure');
    });
    this.#backOffs.add(timer);
  }
}
