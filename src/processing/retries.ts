import { Alarm, now } from '../base/clock.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import { groupBy, partitionName } from '../base/partitions.js';
import { isPromiseLike } from '../base/wait.js';
import { withinDeadline } from '../reading/lifecycle.js';
import type { Resolution, SourcePartition } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import type { RunParts } from './driver.js';
import { NonRetriableError } from './errors.js';
import { summaryOf, type LetterOutput, type RetryEvent } from './failure-policy.js';
import { partOf, PendingRecord, type Job } from './pending-record.js';
import type { Scheduler } from './scheduler.js';
import type { RunSettings } from './settings.js';

/** The most that is added to a back-off at random. Nothing is taken off, so that no retry comes sooner than was asked. */
const JITTER = 0.2;
/** A shorter pause is over before a commit of its own would be of use. */
const WORTH_COMMITTING_MS = 500;

interface LastFailure {
  readonly error: unknown;
  readonly attempts: number;
  /** What to wait for before the record gives up its key. */
  readonly settled?: Promise<void>;
  /** In place of stopping the run at once. */
  readonly stop?: (error: unknown) => void;
}

/** Sees failed records through: back-off and another attempt, and in the end the policy. They hold their keys throughout. */
export class Retries {
  readonly #settings: RunSettings;
  readonly #parts: RunParts;
  readonly #scheduler: Scheduler;
  readonly #output: LetterOutput | undefined;
  readonly #stop: (error: unknown) => void;
  readonly #backingOff = new Map<Alarm, { readonly job: Job; readonly retry: () => void }>();
  readonly #resolving = new Set<PendingRecord>();
  /** Whether a retry or a dead letter may need a record after its handler has had it. */
  readonly #keepsOriginals: boolean;
  #isDisposed = false;

  constructor(
    settings: RunSettings,
    parts: RunParts,
    scheduler: Scheduler,
    output: LetterOutput | undefined,
    stop: (error: unknown) => void,
  ) {
    this.#settings = settings;
    this.#parts = parts;
    this.#scheduler = scheduler;
    this.#output = output;
    this.#stop = stop;
    this.#keepsOriginals = settings.retry.attempts > 1 || typeof settings.onFailure !== 'string';
  }

  /** Whether a policy or a dead letter is awaited, for these partitions or for any. */
  isResolving(partitions?: ReadonlySet<SourcePartition>): boolean {
    return [...this.#resolving].some((item) => item.isUnfinished && (partitions?.has(item.partition) ?? true));
  }

  /** Call just before a job starts. Returns what may start now; the scheduler gets the rest back when it is due. */
  beforeAttempt(next: Job): Job | undefined {
    const hasInherited =
      next instanceof PendingRecord ? next.retry : next.attempts === 0 && next.items.some(({ retry }) => retry);
    const job = hasInherited ? this.#continueInherited(next) : next;
    if (!job || !this.#keepsOriginals) return job;
    // If the last attempt was cut off, its handler may have changed the records, and no failure has restored them.
    const restored = this.#restore(job.items, undefined);
    if (restored) {
      this.#after(restored, () => this.#scheduler.requeue(job));
      return undefined;
    }
    for (const item of job.items) item.keepOriginal();
    return job;
  }

  /** `running` is given while the handler may still be at work. Nothing else of its keys starts until it settles. */
  handle(job: Job, errors: ReadonlyMap<PendingRecord, unknown>, running?: Promise<void>): void {
    const attempts = job.attempts + 1;
    const failed = job.items.filter((item) => errors.has(item));
    const settled = this.#restore(failed, running);
    try {
      const { again = [], last = [] } = Object.fromEntries(
        groupBy(failed, (item) => (this.#mayRetry(item, errors.get(item), attempts) ? 'again' : 'last')),
      );
      for (const item of last) this.#applyPolicy('onFailure', item, { error: errors.get(item), attempts, settled });
      if (again.length > 0)
        this.#backOff({ items: again, attempts, isSealed: true, offsets: job.offsets }, errors, settled);
    } catch (error) {
      this.#stop(error);
    }
  }

  /** For a record that was deserialized only after it was taken, and could not be. It is not tried again. */
  handleBadRecord(item: PendingRecord, error: unknown, stop: () => void): void {
    // Its next owner, or the next reading of it, asks the policy.
    if (!item.isUnfinished) return this.#scheduler.requeue(item);
    try {
      this.#applyPolicy('onDeserializationError', item, { error, attempts: 1, stop });
    } catch (thrown) {
      this.#stop(thrown);
    }
  }

  /** Ends the back-off of jobs that a seek or a revocation has voided, or they would hold their keys for nothing. */
  sweep(): void {
    for (const [timer, { job, retry }] of this.#backingOff) {
      if (job.items.some((item) => item.isUnfinished)) continue;
      timer.cancel();
      retry();
    }
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const timer of this.#backingOff.keys()) timer.cancel();
  }

  /** Returns what to wait for before the records are used again: `running`, and any serde that takes its time. */
  #restore(items: readonly PendingRecord[], running: Promise<void> | undefined): Promise<void> | undefined {
    let settled = running;
    for (const item of items) {
      const pending = item.restoreOriginal() && this.#parts.source.deserializeAgain(item.record);
      if (pending) settled = settled?.then(() => pending) ?? pending;
    }
    return settled;
  }

  /** Splits off the records that failed under an earlier owner, and goes on with their counts and pauses. */
  #continueInherited(job: Job): Job | undefined {
    const scheduler = this.#scheduler;
    const parts = groupBy(job.items, ({ retry, backlog }) => {
      if (!retry) return undefined;
      return scheduler.isInPartitionOrder ? backlog : `${retry.attempts} ${retry.dueAt}`;
    });
    let first: Job | undefined;
    for (const items of parts.values()) {
      const part = { ...partOf(job, items), attempts: items[0]?.retry?.attempts ?? 0, isSealed: true };
      const waitMs = items.reduce((longest, item) => Math.max(longest, this.#inheritPause(item)), 0);
      if (waitMs > 0) this.#requeueAfter(waitMs, part, undefined);
      else if (first) scheduler.requeue(part);
      else first = part;
    }
    return first;
  }

  /** What is left of an earlier owner's pause. Its clock may have been ahead, and its options may have been others. */
  #inheritPause(item: PendingRecord): number {
    const { retry } = item;
    if (!retry) return 0;
    const { attempts: most, maxBackoffMs, delayMs = maxBackoffMs } = this.#settings.retry;
    const allowedMs = retry.attempts >= most ? 0 : typeof delayMs === 'number' ? delayMs : Infinity;
    const longestMs = Math.min(retry.delayMs ?? Infinity, allowedMs);
    const time = Date.now();
    if (retry.dueAt - time <= longestMs) return retry.dueAt - time;
    // The shortened due time is stored, or each new owner would begin the pause again.
    item.partition.setRetry(item, { ...retry, dueAt: time + longestMs });
    if (longestMs >= WORTH_COMMITTING_MS) this.#parts.source.saveRetries?.();
    return longestMs;
  }

  #mayRetry(item: PendingRecord, error: unknown, attempts: number): boolean {
    const { attempts: most, retryIf } = this.#settings.retry;
    return (
      attempts < most && !(error instanceof NonRetriableError) && (!retryIf || retryIf(error, item.record as never))
    );
  }

  #backOff(job: Job, errors: ReadonlyMap<PendingRecord, unknown>, settled: Promise<void> | undefined): void {
    const scheduler = this.#scheduler;
    // The records became void while their handler ran, so no sweep would end this back-off.
    if (!job.items.some((item) => item.isUnfinished)) return this.#after(settled, () => scheduler.requeue(job));
    const delayMs = job.items.reduce(
      (longest, item) => Math.max(longest, this.#delayOf(errors.get(item), job.attempts, item.record)),
      0,
    );
    const dueAt = Date.now() + delayMs;
    this.#requeueAfter(delayMs, job, settled);
    // All are noted before any listener runs, since a listener may commit.
    for (const item of job.items) {
      const lastFailure = summaryOf(errors.get(item));
      item.partition.setRetry(item, { offset: item.offset, attempts: job.attempts, dueAt, delayMs, lastFailure });
    }
    if (delayMs >= WORTH_COMMITTING_MS) this.#parts.source.saveRetries?.();
    for (const item of job.items) {
      const { topic, partition, offset } = item.record;
      this.#announce({ topic, partition, offset, attempt: job.attempts, delayMs, error: errors.get(item) });
    }
  }

  #announce(event: RetryEvent): void {
    if (this.#parts.onRetry(event) || event.attempt < FAILURES_BEFORE_WARNING) return;
    const message = `Offset ${event.offset} of ${partitionName(event)} has failed ${event.attempt} times (${summaryOf(event.error)}).`;
    const advice = "Still trying. Listen to 'retry' to hear of every attempt.";
    this.#parts.cluster.warnings.warn(`${message} ${advice}`, event, `retry ${event.topic}`);
  }

  #requeueAfter(delayMs: number, job: Job, settled: Promise<void> | undefined): void {
    const retry = (): void => {
      this.#backingOff.delete(timer);
      this.#after(settled, () => this.#scheduler.requeue(job));
    };
    const timer = new Alarm(retry);
    timer.set(now() + delayMs);
    this.#backingOff.set(timer, { job, retry });
    for (const item of job.items) item.detach();
  }

  #delayOf(error: unknown, attempt: number, record: FetchedRecord): number {
    const { backoffMs, maxBackoffMs, delayMs } = this.#settings.retry;
    const asked = typeof delayMs === 'function' ? delayMs(error, attempt, record as never) : delayMs;
    if (typeof asked === 'number' && asked >= 0) return asked;
    return Math.min(backoffMs * 2 ** Math.min(attempt - 1, 40) * (1 + JITTER * Math.random()), maxBackoffMs);
  }

  #applyPolicy(option: 'onFailure' | 'onDeserializationError', item: PendingRecord, failure: LastFailure): void {
    const { error, attempts, settled, stop = this.#stop } = failure;
    const { resolver, cluster, lifecycle } = this.#parts;
    const conclude = (resolution: Resolution): void => {
      if (this.#isDisposed) return;
      if (resolution === 'stop') {
        // The attempts have run their course. Whoever starts the program again gets a full set.
        item.partition.setRetry(item, undefined);
        return stop(error);
      }
      const wasUnfinished = item.isUnfinished;
      item.settle('reject');
      if (wasUnfinished) resolution();
      this.#after(settled, () => this.#scheduler.release(item));
    };
    const resolution = resolver.resolve(
      this.#settings[option],
      { record: item.record, error, attempts },
      { partition: item.partition, output: this.#output },
    );
    if (!isPromiseLike(resolution)) return conclude(resolution);
    item.detach();
    this.#resolving.add(item);
    void withinDeadline(cluster, option, lifecycle.callbacks.follow(resolution))
      .then(conclude, this.#stop)
      .then(() => {
        this.#resolving.delete(item);
        lifecycle.changed.notify();
      });
  }

  #after(settled: Promise<void> | undefined, action: () => void): void {
    if (settled) return void settled.then(() => this.#after(undefined, action));
    action();
    this.#parts.lifecycle.changed.notify();
  }
}
