/**
 * The `HandlerPool` of `runInThreads`. To the rest of a run, an attempt on a thread is a handler that returns a promise.
 *
 * - A thread has tasks queued beyond those that it runs, so that it never waits for the main thread. That is a few
 *   hundredths of a second of work, and nothing for slow handlers.
 * - A queued task has not started. It is withdrawn when its partition is paused or goes, or the run stops, and then
 *   counts as cut off: the scheduler has it back.
 * - A thread that ends is replaced, unless that keeps happening with no record to blame.
 */
import { Alarm, now } from '../../base/clock.js';
import { KafkaError, messageOf } from '../../base/errors.js';
import type { FetchedRecord } from '../../records/record.js';
import { AttemptContext } from '../attempt.js';
import type { RunControl, RunParts } from '../driver.js';
import type { Context } from '../handler-call.js';
import { HandlerPool, type PoolHost } from '../handler-pool.js';
import type { RunSettings } from '../settings.js';
import { BadRecords } from './bad-records.js';
import { GRACE_MS, HandlerThread, type Exit } from './handler-thread.js';
import type { ThreadOptions } from './options.js';
import { unpackError } from './packed-error.js';
import { unpackOutput } from './packed-output.js';
import { Task, type Outcome } from './task.js';

const CHECK_INTERVAL_MS = 30;
const MAX_FRUITLESS_THREADS = 3;

export class ThreadPool extends HandlerPool {
  readonly #options: ThreadOptions;
  readonly #settings: RunSettings;
  readonly #parts: RunParts;
  readonly #run: RunControl;
  readonly #badRecords: BadRecords;
  readonly #threads: HandlerThread[] = [];
  readonly #alarm = new Alarm(() => this.#check());
  /** A span or a rate limit counts an attempt from when it leaves the main thread, so it must start at once. */
  readonly #mayQueue: boolean;
  #closed: Promise<unknown> | undefined;

  constructor(options: ThreadOptions, settings: RunSettings, parts: RunParts, run: RunControl, host: PoolHost) {
    const badRecords = new BadRecords(run, parts.cluster);
    // The threads time their own tasks.
    super({ ...settings, timeoutMs: Infinity }, run.slice, {
      ...host,
      onFailed(job, errors, settled) {
        const [[item, error] = []] = errors;
        if (item && badRecords.isFault(error)) host.onBadRecord(item, error, () => badRecords.stopAt(item, error));
        else host.onFailed(job, errors, settled);
      },
    });
    this.#options = options;
    this.#settings = settings;
    this.#parts = parts;
    this.#run = run;
    this.#badRecords = badRecords;
    this.#mayQueue = !parts.tracer && settings.maxRecordsPerSecond === Infinity;
  }

  override get hasRoom(): boolean {
    return this.#run.slice.time >= this.#badRecords.notBefore && this.#threads.some(({ load }) => load < Infinity);
  }

  /** A handler that blocks its thread is ended with it, and until then does not count as stuck. */
  override get busySince(): number {
    return this.#threads.reduce((since, { busySince }) => Math.min(since, busySince), Infinity) + 2 * GRACE_MS;
  }

  override stallReason(): string | undefined {
    return this.#badRecords.stallReason;
  }

  override async open(): Promise<void> {
    for (let index = 0; index < this.#options.threads; index++) this.#startThread(index, [], 0);
    await Promise.all(this.#threads.map(({ loaded }) => loaded));
  }

  /** The run's handler. */
  call(record: FetchedRecord, context: Context): Promise<void> {
    const call = AttemptContext.attemptOf(context);
    const headers = this.#parts.tracer?.keepActive([]);
    const trace = headers && Object.fromEntries(headers.map(([name, value]) => [name, String(value)]));
    const thread = this.#threads.reduce((best, other) => (other.load < best.load ? other : best));
    this.#checkSoon();
    return new Promise<Outcome>((end) => {
      thread.add(new Task(record, call, trace, end));
    }).then((outcome) => this.#conclude({ record, call }, outcome));
  }

  override review(): void {
    this.#badRecords.review();
    const mayStart = this.#run.mayStart && now() >= this.#badRecords.notBefore;
    const mustWait = ({ call }: Task): boolean =>
      !mayStart || call.job.items.some((item) => !item.isUnfinished || item.partition.isSuspended);
    for (const thread of this.#threads) thread.withdraw(mustWait);
  }

  override dispose(): void {
    super.dispose();
    this.#alarm.cancel();
    // A tick later, so that the handlers that are given up on have their signals aborted first.
    this.#closed ??= Promise.resolve().then(() => Promise.all(this.#threads.map((thread) => thread.close())));
  }

  override async closed(): Promise<void> {
    await this.#closed;
  }

  /** Runs in the attempt's span, which so becomes the parent of its output. */
  #conclude({ record, call }: Pick<Task, 'record' | 'call'>, outcome: Outcome): void {
    if (call.state !== 'running' || this.#closed) return;
    if (outcome.type !== 'withdrawn' && outcome.type !== 'unreadable') this.#badRecords.noteRead();
    switch (outcome.type) {
      case 'finished':
        return;
      case 'withdrawn':
        // Only a span needs the reason, which costs more than all the rest.
        if (this.#parts.tracer) call.giveUp('it was taken back from its thread');
        else call.state = 'cutOff';
        return;
      case 'sent':
        for (const packed of outcome.output) call.context.send(unpackOutput(packed) as never);
        return;
      case 'threw':
        throw unpackError(outcome.error);
      case 'crashed':
        throw outcome.error;
      case 'unreadable': {
        const fault = this.#badRecords.judge(record, outcome.part, outcome.error && unpackError(outcome.error));
        if (fault) throw fault;
        call.state = 'cutOff';
        this.#checkSoon();
      }
    }
  }

  /** `fruitless` counts the threads before it, in a row, that ended before any of their tasks had. */
  #startThread(index: number, suspects: Task[], fruitless: number): HandlerThread {
    const { moduleUrl, threads, resourceLimits } = this.#options;
    const { concurrency, timeoutMs, transaction } = this.#settings;
    const { defaultApiTimeoutMs } = this.#parts.cluster.settings;
    const settings = {
      moduleUrl,
      resourceLimits,
      timeoutMs,
      concurrency: Math.ceil((concurrency - index) / threads),
      hasTransaction: transaction !== undefined,
      serdeTimeoutMs: defaultApiTimeoutMs,
      loadTimeoutMs: defaultApiTimeoutMs,
    };
    return (this.#threads[index] = new HandlerThread(
      settings,
      {
        onRoom: () => this.#run.wake(),
        onTimeOut: ({ call }) => this.timeOut(call, this.#settings),
        onStop: () => this.#run.stop(),
        // By the next turn of the event loop, the failure has reached its policy.
        onHold: (resume) =>
          setImmediate(() => {
            this.review();
            resume();
          }),
        onExit: (exit) => this.#replace(index, exit, exit.hasProgressed ? 0 : fruitless + 1),
        onCloseFailed: (error) => this.#warn(`A handler's thread failed as it ended: ${messageOf(error)}`, error),
      },
      suspects,
    ));
  }

  #replace(index: number, { error, suspects, isExplained }: Exit, fruitless: number): void {
    if (this.#closed) return;
    const giveUp = (reason: unknown): void => {
      this.#run.stop({ error: reason });
      for (const task of suspects) task.end({ type: 'withdrawn' });
    };
    if (fruitless >= MAX_FRUITLESS_THREADS) {
      const message = `${error.message} So did the ${fruitless - 1} before it, and none had finished a record.`;
      return giveUp(new KafkaError('THREAD_CRASHED', message, { cause: error.cause }));
    }
    if (!isExplained) {
      const message = `${error.message} No record is known to be the cause, so those that it had run again on a new thread.`;
      this.#warn(message, error);
    }
    try {
      this.#startThread(index, suspects, fruitless).loaded.catch(giveUp);
    } catch (reason) {
      giveUp(reason);
    }
  }

  #warn(message: string, error: unknown): void {
    this.#parts.cluster.warnings.warn(message, { error }, 'thread');
  }

  #checkSoon(): void {
    if (!this.#alarm.isSet && !this.#closed) this.#alarm.set(now() + CHECK_INTERVAL_MS);
  }

  #check(): void {
    const run = this.#run;
    for (const thread of this.#threads) {
      thread.check();
      if (this.#mayQueue) thread.adjustQueue();
    }
    const isBackingOff = run.slice.readClock() < this.#badRecords.notBefore;
    if (isBackingOff || this.#threads.some(({ needsChecks }) => needsChecks)) this.#checkSoon();
    run.noteBusy();
    run.wake();
  }
}
