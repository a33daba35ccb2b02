import { Alarm } from '../base/clock.js';
import { LinkedList } from '../base/linked-list.js';
import type { TimeSlice } from '../base/time-slice.js';
import { deferred, isPromiseLike } from '../base/wait.js';
import type { PreparedRecord } from '../producer/record.js';
import type { Failure } from '../reading/record-source.js';
import { Attempt, type AttemptHost } from './attempt.js';
import { asPromise, type Context, type HandlerTimeout } from './handler-call.js';
import { PendingRecord, type Job } from './pending-record.js';

/** While any handler has run longer than this, records are copied before they start: each would keep a whole slice alive. */
const SLOW_MS = 50;

export interface PoolHost extends AttemptHost {
  call(job: Job, context: Context): unknown;
  onSucceeded(item: PendingRecord, output: readonly PreparedRecord[] | undefined): void;
  /** After a time-out the handler may still be at work, until `settled`. */
  onFailed(job: Job, errors: ReadonlyMap<PendingRecord, unknown>, settled?: Promise<void>): void;
  /** The record could not be deserialized. `stop` is called if its policy says so. */
  onBadRecord(item: PendingRecord, error: unknown, stop: () => void): void;
  /** A handler that was cut off has returned. */
  onCutOff(job: Job): void;
  /** The job's slot is free. Not called for a handler that returned without a promise. */
  onRoom(job: Job): void;
}

/** Calls up to `concurrency` handlers at once, and watches their time with one timer for all. */
export class HandlerPool {
  readonly #settings: HandlerTimeout & { readonly concurrency: number };
  readonly #slice: TimeSlice;
  readonly #host: PoolHost;
  readonly #alarm = new Alarm(() => this.#expire());
  /** In the order of their starts, and so of their deadlines. */
  readonly #attempts = new LinkedList<Attempt>();
  /** Past their time-out and still unsettled. They no longer take a slot. */
  readonly #overdue = new Set<Attempt>();
  #retryCount = 0;
  #isDisposed = false;

  constructor(settings: HandlerTimeout & { readonly concurrency: number }, slice: TimeSlice, host: PoolHost) {
    this.#settings = settings;
    this.#slice = slice;
    this.#host = host;
  }

  get hasRoom(): boolean {
    return this.#attempts.size < this.#settings.concurrency;
  }

  /** Retries have half of the slots, or more. */
  get isBusyRetrying(): boolean {
    return this.#retryCount * 2 >= this.#settings.concurrency;
  }

  get hasOverdue(): boolean {
    return this.#overdue.size > 0;
  }

  /** When the oldest handler that has not settled began. */
  get busySince(): number {
    if (this.#overdue.size === 0) return this.#attempts.oldest?.startedAt ?? Infinity;
    const [first] = this.#overdue;
    return first?.startedAt ?? Infinity;
  }

  /** These are for a pool that has threads. */
  stallReason?(): string | undefined;
  open?(): Promise<void>;
  closed?(): Promise<void>;
  /** Takes back attempts that have not begun, and now may not. */
  review?(): void;

  /** The attempts that still count. */
  *running(): Generator<Attempt> {
    for (const attempt of this.#attempts) if (attempt.state === 'running') yield attempt;
  }

  start(job: Job): void {
    const { time } = this.#slice;
    if (time - this.busySince > SLOW_MS) for (const item of job.items) item.detachBriefly();
    const attempt = new Attempt(job, time, this.#host);
    this.#attempts.add(attempt);
    if (job.attempts > 0) this.#retryCount++;
    let result;
    try {
      result = this.#host.call(job, attempt.context);
    } catch (error) {
      return this.#settle(attempt, { error });
    }
    if (this.#host.prepare) result = withOutput(attempt, result);
    if (isPromiseLike(result)) this.#await(attempt, result);
    else this.#settle(attempt, undefined);
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#alarm.cancel();
  }

  protected timeOut(attempt: Attempt, timeout: HandlerTimeout): void {
    const { job } = attempt;
    this.#vacate(attempt);
    this.#overdue.add(attempt);
    if (attempt.state === 'running') {
      const settled = deferred();
      attempt.onLateSettle = settled.resolve;
      const error = attempt.timeOut(timeout, job.items[0]?.record);
      this.#host.onFailed(job, errorsOf(job, error), settled.promise);
    }
    this.#host.onRoom(job);
  }

  #await(attempt: Attempt, result: PromiseLike<unknown>): void {
    if (!this.#alarm.isSet && !this.#isDisposed) this.#alarm.set(attempt.startedAt + this.#settings.timeoutMs);
    attempt.pending = asPromise(result).then(
      () => this.#resume(attempt, undefined),
      (error: unknown) => this.#resume(attempt, { error }),
    );
    // Another handler may start at once, and this one may have computed for long before its first `await`.
    if (this.hasRoom) this.#slice.readClock();
  }

  #resume(attempt: Attempt, failure: Failure | undefined): void {
    if (this.#isDisposed) return;
    this.#settle(attempt, failure);
    this.#host.onRoom(attempt.job);
  }

  #settle(attempt: Attempt, failure: Failure | undefined): void {
    const { job, state, failed } = attempt;
    const output = attempt.output as PreparedRecord[] | undefined;
    const host = this.#host;
    this.#slice.readClock();
    attempt.state = 'settled';
    if (!(this.#overdue.size > 0 && this.#overdue.delete(attempt))) this.#vacate(attempt);
    if (state === 'timedOut') return attempt.onLateSettle?.();
    if (state === 'cutOff') return host.onCutOff(job);
    if (failure) return host.onFailed(job, errorsOf(job, failure.error, failed));
    if (job instanceof PendingRecord && !failed) return host.onSucceeded(job, output);
    for (const item of job.items) if (!failed?.has(item)) host.onSucceeded(item, output);
    if (failed) host.onFailed(job, failed);
  }

  #vacate(attempt: Attempt): void {
    this.#attempts.remove(attempt);
    if (attempt.job.attempts > 0) this.#retryCount--;
  }

  #expire(): void {
    while (this.#attempts.oldest && !this.#isDisposed) {
      const attempt = this.#attempts.oldest;
      const deadline = attempt.startedAt + this.#settings.timeoutMs;
      if (this.#slice.readClock() < deadline) return this.#alarm.set(deadline);
      this.timeOut(attempt, this.#settings);
    }
  }
}

function errorsOf(
  { items }: Job,
  error: unknown,
  own?: ReadonlyMap<PendingRecord, unknown>,
): Map<PendingRecord, unknown> {
  return new Map(items.map((item) => [item, own?.get(item) ?? error]));
}

/** An attempt has succeeded only once all that it sent is serialized. */
function withOutput(attempt: Attempt, result: unknown): unknown {
  if (isPromiseLike(result)) return result.then(() => withOutput(attempt, undefined));
  const pending = attempt.output;
  if (!pending?.some(isPromiseLike)) return void (attempt.isOutputComplete = true);
  return Promise.all(pending.map((entry) => Promise.resolve(entry))).then((output) => {
    for (const [index, record] of output.entries()) pending[index] = record;
    return withOutput(attempt, undefined);
  });
}
