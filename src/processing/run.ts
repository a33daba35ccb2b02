/**
 * One `run` or `runBatches`, from its checks to its last commit. It is the source's reader, and decides when handlers
 * may start and when the run is over. Its driver decides which record starts.
 *
 * - A run goes through its phases in one direction: `starting`; `running`; `finishing` after a partition's error, when
 *   it takes no more records but sees through those that it has; `draining`, when it starts nothing and waits for
 *   running handlers; and `over`.
 * - A record is accepted only after its handler has resolved, or its policy has passed it. Whatever else the run has
 *   taken stays unfinished, and comes again.
 * - Handlers start only inside a time slice, and a slice begins only after I/O has had its turn.
 * - In a transaction, the outbox closes before the source is told that the run has ended.
 *
 * Say offsets 1, 2 and 3 are running, and 2 fails for good under `onFailure: 'stop'`. The run starts to drain: 4 is not
 * started, and 1 and 3 finish. Then it commits offset 2, with a note that 3 is finished, and rejects with 2's error.
 */
import { Alarm, now } from '../base/clock.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import { partitionName } from '../base/partitions.js';
import { TimeSlice } from '../base/time-slice.js';
import { abortable, deferred, onAbort } from '../base/wait.js';
import type {
  BadRecordPolicy,
  Caller,
  Failure,
  NextRecord,
  Reader,
  ReaderHealth,
  SourcePartition,
} from '../reading/record-source.js';
import { ConcurrentDriver } from './concurrent-driver.js';
import { WORTH_TELLING_MS, type Driver, type Handler, type RunControl, type RunParts } from './driver.js';
import { Outbox } from './outbox.js';
import { SequentialDriver } from './sequential-driver.js';
import type { RunSettings } from './settings.js';
import { traced } from './traced.js';

/** A handler that heeds its time-out gets this long to return, before it counts as stuck. */
const STUCK_GRACE_MS = 100;

export class Run implements Reader, RunControl {
  readonly name = 'run()';
  readonly callsHandlers = true;
  readonly badRecords: BadRecordPolicy;
  readonly transactions: Outbox | undefined;
  readonly drainTimeoutMs: number;
  readonly revocationTimeoutMs: number;
  readonly slice = new TimeSlice();
  readonly #parts: RunParts;
  readonly #settings: RunSettings;
  readonly #driver: Driver;
  readonly #over = deferred();
  readonly #alarm = new Alarm(() => this.wake());
  #phase: 'starting' | 'running' | 'finishing' | 'draining' | 'over' = 'starting';
  #failure: Failure | undefined;
  /** When `finishing` turns into `draining`, and when the run gives up on its handlers. */
  #finishBy = Infinity;
  #drainBy = Infinity;
  #notBefore = 0;
  #isWakeDue = false;

  constructor(parts: RunParts, settings: RunSettings, handler: Handler) {
    this.#parts = parts;
    this.#settings = settings;
    this.drainTimeoutMs = settings.drainTimeoutMs;
    this.revocationTimeoutMs = settings.revocationTimeoutMs;
    const outbox = settings.transaction && new Outbox(parts, settings, settings.transaction, this);
    this.transactions = outbox;
    this.badRecords = parts.resolver.forBadRecords(settings.onDeserializationError, outbox);
    const call = traced(parts.tracer, handler);
    this.#driver = settings.isSequential
      ? new SequentialDriver(this, settings, call)
      : new ConcurrentDriver(this, settings, call, parts, outbox);
  }

  get callers(): readonly Caller[] {
    return [...this.#driver.calls];
  }

  get isResolvingFailures(): boolean {
    return this.#phase !== 'over' && this.#driver.isResolving();
  }

  get mayStart(): boolean {
    if (this.#phase !== 'running' && this.#phase !== 'finishing') return false;
    return this.slice.time >= this.#notBefore && !this.#parts.lifecycle.isClosing;
  }

  get expectsRecords(): boolean {
    return this.#phase === 'running' && !this.#parts.source.isAtEnd;
  }

  async run(): Promise<void> {
    const { source, lifecycle } = this.#parts;
    const { signal } = this.#settings;
    source.begin(this);
    await this.#prepare().catch((error: unknown) => this.halt('it could not start', { error }));
    const unwatches = [lifecycle.changed.watch(() => this.wake()), onAbort(signal, () => this.stop())];
    if (this.#phase === 'starting') this.#phase = 'running';
    if (signal?.aborted) this.stop();
    this.wake();
    await this.#over.promise;
    for (const unwatch of unwatches) unwatch();
    if (this.transactions) await this.transactions.close();
    const failure = this.#failure ?? this.transactions?.failure;
    await source.end(failure);
    await this.#driver.closed?.();
    if (failure) throw failure.error;
  }

  health(): ReaderHealth {
    const { partitions } = this.#parts.source;
    const isStuck =
      now() - this.#driver.busySince > this.#settings.timeoutMs + STUCK_GRACE_MS && this.#driver.hasOverdue;
    return {
      unfinishedSince: partitions.reduce(
        (since, { unfinished: [oldest] }) => Math.min(since, oldest?.takenAt ?? since),
        Infinity,
      ),
      stuckReason: isStuck ? 'A handler has outlasted its time-out, and has still not returned.' : undefined,
      stallReason:
        this.#phase === 'draining' && this.#isBusyWith()
          ? `run() ${this.#failure ? 'has failed' : 'is stopping'}, and waits for the handlers that are still running.`
          : (this.transactions?.stallReason ?? this.#driver.stallReason ?? this.#failingReason(partitions)),
    };
  }

  busyUntil(partitions: readonly SourcePartition[]): number {
    return this.#phase !== 'over' && this.#isBusyWith(new Set(partitions)) ? Infinity : -Infinity;
  }

  cutOff(partitions: readonly SourcePartition[], why: string): void {
    const going = new Set(partitions);
    for (const call of [...this.#driver.calls]) if (call.touches(going)) call.giveUp(why);
  }

  onResume(partition: SourcePartition): void {
    this.#driver.onResume?.(partition);
  }

  halt(why: string, failure?: Failure): void {
    if (this.#phase === 'over') return;
    this.#phase = 'over';
    this.#alarm.cancel();
    this.#driver.dispose();
    for (const call of this.callers) call.giveUp(why);
    this.#failure ??= failure;
    this.#over.resolve();
    this.#parts.lifecycle.changed.notify();
  }

  stop(failure?: Failure, phase: 'finishing' | 'draining' = 'draining'): void {
    if (this.#phase === 'over') return;
    this.#failure ??= failure;
    if (this.#phase !== 'draining') this.#phase = phase;
    this.#drainBy = Math.min(this.#drainBy, now() + this.drainTimeoutMs);
    this.#finishBy =
      this.#phase === 'finishing' ? Math.min(this.#finishBy, now() + this.#settings.finishTimeoutMs) : Infinity;
    this.wake();
  }

  wake(): void {
    if (this.#isWakeDue || this.#phase === 'starting' || this.#phase === 'over') return;
    this.#isWakeDue = true;
    setImmediate(() => {
      this.#isWakeDue = false;
      if (this.#phase !== 'over') this.#step();
    });
  }

  next(): NextRecord | undefined {
    try {
      return this.#phase === 'running' ? this.#parts.source.next() : undefined;
    } catch (error) {
      this.stop({ error }, 'finishing');
      return undefined;
    }
  }

  /** Only a handler's time counts against `maxPollIntervalMs`; back-off and back-pressure do not. */
  noteBusy(): void {
    if (this.#phase !== 'over') this.#parts.source.noteBusy?.(this.#driver.busySince + STUCK_GRACE_MS, this.slice.time);
  }

  checkEndSoon(isPartitionDone: boolean): void {
    if (this.#phase !== 'running' || (isPartitionDone && this.#settings.untilEnd)) this.wake();
  }

  setAlarm(): void {
    if (this.#phase === 'over') return;
    const startAt = this.#notBefore > this.slice.time ? this.#notBefore : (this.#driver.wakeAt ?? Infinity);
    this.#alarm.set(Math.min(this.#drainBy, this.#finishBy, startAt));
  }

  /** Starts any threads, finds a missing dead-letter topic, and takes the transactional id, before any record depends on them. */
  async #prepare(): Promise<void> {
    const { source, resolver, lifecycle } = this.#parts;
    const { signal, untilEnd, onFailure, onDeserializationError } = this.#settings;
    try {
      const checks = Promise.all([
        this.#driver.open?.(),
        this.transactions?.open(),
        resolver.check(onFailure),
        resolver.check(onDeserializationError),
      ]);
      await abortable(checks, signal);
    } catch (error) {
      if (!signal?.aborted && !lifecycle.isClosing) throw error;
    }
    if (untilEnd) await source.stopAtEnd?.(signal);
  }

  #isBusyWith(partitions?: ReadonlySet<SourcePartition>): boolean {
    for (const call of this.#driver.calls) if (!partitions || call.touches(partitions)) return true;
    return this.#driver.isResolving(partitions);
  }

  /** One time slice. */
  #step(): void {
    const { source, lifecycle } = this.#parts;
    this.#notBefore = source.beginSlice(this.slice.begin());
    try {
      lifecycle.throwIfFailed();
    } catch (error) {
      this.stop({ error });
    }
    this.#driver.step();
    const { time } = this.slice;
    if (this.#phase !== 'draining' && (lifecycle.isClosing || time >= this.#finishBy)) this.stop();
    if (time >= this.#drainBy) this.halt('the run has stopped, and drainTimeoutMs has passed');
    else if (!this.#isDone) this.setAlarm();
    // An abort would rewind, so the end counts only once it is committed.
    else if (this.#phase === 'running' && this.transactions?.hasUncommitted) void this.transactions.flush();
    else this.halt('the run has ended');
  }

  get #isDone(): boolean {
    const hasNoMore = this.#phase === 'draining' || (!this.expectsRecords && this.#driver.isEmpty);
    if (!hasNoMore || this.#isBusyWith()) return false;
    // The next reader would write a bad record's dead letter again. In a transaction, none is written yet.
    return this.transactions !== undefined || !this.#parts.source.isResolvingBadRecords;
  }

  /** Names a record that keeps failing. */
  #failingReason(partitions: readonly SourcePartition[]): string | undefined {
    const takenBy = now() - Math.min(WORTH_TELLING_MS, this.#parts.cluster.settings.requestTimeoutMs / 2);
    const unpaused = partitions.filter(({ isPaused }) => !isPaused);
    for (const partition of unpaused) {
      for (const { offset, retry, takenAt } of partition.retrying) {
        if (!retry || (retry.attempts < FAILURES_BEFORE_WARNING && takenAt > takenBy)) continue;
        const times = retry.attempts === 1 ? 'once' : `${retry.attempts} times`;
        const why = retry.lastFailure === undefined ? '' : ` (${retry.lastFailure})`;
        const seconds = Math.ceil((retry.dueAt - Date.now()) / 1000);
        const next = seconds > 0 ? `is tried again in ${seconds} s` : 'is being retried';
        const count = unpaused.reduce((sum, { retrying }) => sum + retrying.size, 0);
        const all = count > 1 ? ` In all, ${count} records are being retried.` : '';
        return `Offset ${offset} of ${partitionName(partition)} has failed ${times}${why}, and ${next}.${all}`;
      }
    }
    return undefined;
  }
}
