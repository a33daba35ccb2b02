/**
 * Drives a run with concurrency, batches, retries, a failure policy, a rate limit or a transaction.
 *
 * - Whenever the pool has a free slot, it starts what the scheduler has ready. Only when nothing is ready does it take
 *   one more record from the source, so few records wait in memory.
 * - A record keeps its place in its key's order from its admission until it is finished or void and no handler has it,
 *   through every retry.
 * - A handler's output enters the outbox in the tick in which its record is accepted.
 *
 * Say offsets 0 to 3 have the keys a, a, b and c, with a concurrency of 2. Offset 0 starts, 1 waits behind it, and 2
 * starts; 3 is not yet taken. If 0 fails, its slot goes to 3, while 1 waits on through 0's back-off and retry.
 */
import { TIME_SLICE_MS } from '../base/time-slice.js';
import type { RecordSource, SourcePartition } from '../reading/record-source.js';
import { Admission } from './admission.js';
import { Batcher } from './batcher.js';
import type { Driver, Handler, RunControl, RunParts } from './driver.js';
import { NonRetriableError } from './errors.js';
import type { HandlerCall } from './handler-call.js';
import { HandlerPool, type PoolHost } from './handler-pool.js';
import type { Outbox } from './outbox.js';
import { PendingRecord, type Job } from './pending-record.js';
import { RateLimit } from './rate-limit.js';
import { Retries } from './retries.js';
import { Scheduler } from './scheduler.js';
import type { RunSettings } from './settings.js';

/** The clock is read when a handler ends. While records are only being queued, it is read after this many. */
const ADMISSIONS_PER_CLOCK_READING = 128;

export class ConcurrentDriver implements Driver {
  readonly #run: RunControl;
  readonly #source: RecordSource;
  readonly #outbox: Outbox | undefined;
  readonly #scheduler: Scheduler;
  readonly #admission: Admission;
  readonly #pool: HandlerPool;
  readonly #retries: Retries;
  readonly #batcher: Batcher | undefined;
  readonly #rateLimit: RateLimit | undefined;
  #hasVoidRecords = false;
  #wasRetry = false;

  constructor(run: RunControl, settings: RunSettings, handler: Handler, parts: RunParts, outbox: Outbox | undefined) {
    const { batches, retry, onFailure, maxRecordsPerSecond } = settings;
    this.#run = run;
    this.#source = parts.source;
    this.#outbox = outbox;
    const scheduler = (this.#scheduler = new Scheduler(settings.order, {
      onRoom: (partition) => this.#admission.reopen(partition),
      onVoided: () => {
        this.#hasVoidRecords = true;
        run.wake();
      },
    }));
    this.#admission = new Admission(run, scheduler, settings.maxPendingBytes);
    this.#batcher = batches && new Batcher(batches);
    this.#rateLimit = maxRecordsPerSecond < Infinity ? new RateLimit(maxRecordsPerSecond) : undefined;
    this.#retries = new Retries(settings, parts, scheduler, outbox, (error) => run.stop({ error }));
    const host: PoolHost = {
      call: batches
        ? (job, context) =>
            handler(
              job.items.map(({ record }) => record),
              context,
            )
        : (job, context) =>
            handler((job instanceof PendingRecord ? job : (job.items[0] as PendingRecord)).record, context),
      prepare: outbox?.prepare,
      stop: () => run.stop(),
      isSkipped: (error, attempt) =>
        onFailure === 'skip' && (attempt >= retry.attempts || error instanceof NonRetriableError),
      onSucceeded(item, output) {
        if (output) outbox?.add(item.partition, output);
        item.settle('accept');
        scheduler.release(item);
      },
      onFailed: (job, errors, settled) => this.#retries.handle(job, errors, settled),
      onBadRecord: (item, error, stop) => this.#retries.handleBadRecord(item, error, stop),
      onCutOff: (job) => scheduler.requeue(job),
      onRoom: (job) => {
        run.noteBusy();
        this.#fill();
        run.checkEndSoon((job instanceof PendingRecord ? job : job.items[0])?.backlog.count === 0);
      },
    };
    this.#pool = parts.newPool?.(run, host) ?? new HandlerPool(settings, run.slice, host);
  }

  get calls(): Iterable<HandlerCall> {
    return this.#pool.running();
  }

  get busySince(): number {
    return this.#pool.busySince;
  }

  get hasOverdue(): boolean {
    return this.#pool.hasOverdue;
  }

  get isEmpty(): boolean {
    return this.#scheduler.isEmpty;
  }

  get wakeAt(): number | undefined {
    if (this.#rateLimit && this.#rateLimit.readyAt > this.#run.slice.time) return this.#rateLimit.readyAt;
    return this.#mayStart ? this.#batcher?.wakeAt : undefined;
  }

  get stallReason(): string | undefined {
    return this.#pool.stallReason?.() ?? this.#admission.stallReason;
  }

  get #mayStart(): boolean {
    if (!this.#run.mayStart || !this.#pool.hasRoom || this.#outbox?.isFull) return false;
    return !this.#rateLimit || this.#run.slice.time >= this.#rateLimit.readyAt;
  }

  isResolving(partitions?: ReadonlySet<SourcePartition>): boolean {
    return this.#retries.isResolving(partitions);
  }

  async open(): Promise<void> {
    await this.#pool.open?.();
  }

  step(): void {
    this.#pool.review?.();
    if (this.#hasVoidRecords) {
      this.#hasVoidRecords = false;
      this.#scheduler.review();
      this.#retries.sweep();
    }
    this.#scheduler.detachWaiting();
    this.#admission.shareAmong(this.#source.partitionCount);
    this.#fill();
  }

  onResume(partition: SourcePartition): void {
    this.#scheduler.review(partition);
  }

  dispose(): void {
    this.#pool.dispose();
    this.#retries.dispose();
    this.#admission.dispose();
  }

  async closed(): Promise<void> {
    await this.#pool.closed?.();
  }

  /** Starts handlers until the pool is full, or nothing may start. */
  #fill(): void {
    const run = this.#run;
    while (this.#mayStart) {
      if (run.slice.isOver) return run.wake();
      const next = this.#nextJob();
      if (!next) break;
      const job = this.#retries.beforeAttempt(next);
      if (!job) continue;
      this.#rateLimit?.spend(job.items.length, run.slice.time);
      this.#pool.start(job);
      run.noteBusy();
    }
    if (this.#batcher ?? this.#rateLimit) run.setAlarm();
  }

  /** While other records are at hand, retries get every other start and half of the slots, so neither kind starves. */
  #nextJob(): Job | undefined {
    const scheduler = this.#scheduler;
    const job =
      (this.#wasRetry || this.#pool.isBusyRetrying ? undefined : scheduler.nextRetry()) ??
      (this.#batcher ? this.#nextBatch(this.#batcher) : this.#nextRecord()) ??
      scheduler.nextRetry();
    if (job) this.#wasRetry = job.attempts > 0;
    return job;
  }

  #nextRecord(): Job | undefined {
    for (let admitted = 1; ; admitted++) {
      const job = this.#scheduler.next() ?? this.#admission.admit();
      if (job !== 'waiting') return job;
      if (this.#yieldIfDue(admitted)) return undefined;
    }
  }

  #nextBatch(batcher: Batcher): Job | undefined {
    const { slice } = this.#run;
    const scheduler = this.#scheduler;
    let sealed = batcher.overdue(slice.time - TIME_SLICE_MS);
    for (let admitted = 1; ; admitted++) {
      const job = (sealed && scheduler.vet(sealed)) ?? scheduler.next();
      if (job?.isSealed) return job;
      const item = job?.items[0] ?? this.#admission.admit();
      if (item === undefined) {
        sealed = batcher.unfillable(this.#run.expectsRecords ? slice.time : Infinity);
        if (!sealed) return undefined;
      } else {
        sealed = item === 'waiting' ? undefined : batcher.add(item, slice.time, this.#source.partitionCount);
      }
      if (!sealed && this.#yieldIfDue(admitted)) return undefined;
    }
  }

  #yieldIfDue(admitted: number): boolean {
    const { slice } = this.#run;
    if (admitted % ADMISSIONS_PER_CLOCK_READING !== 0) return false;
    slice.readClock();
    if (slice.isOver) this.#run.wake();
    return slice.isOver;
  }
}
