/**
 * The output of a transactional run's handlers, until it is committed with their records' offsets.
 *
 * - Output is added in the tick in which its record is accepted, and a commit takes output and offsets in one tick
 *   too. So the two always agree, and handlers need not stop for a commit.
 * - One transaction is on its way at a time, while the next fills.
 * - If a transaction fails, all output so far is dropped, the running handlers are cut off and the source is rewound,
 *   before anything else is committed.
 *
 * Say offsets 10 and 12 have succeeded, each with one send, and 11 is running. The transaction holds those two sends,
 * offset 11, and a note that 12 is finished. If it aborts, 10, 11 and 12 all run again.
 */
import { Alarm, now } from '../base/clock.js';
import { illegalStateError, isRetriable, messageOf } from '../base/errors.js';
import { abortable, scoped, sleep } from '../base/wait.js';
import { retryForever } from '../cluster/retry-forever.js';
import type { ProducerCore } from '../producer/core.js';
import type { PreparedRecord } from '../producer/record.js';
import type { Failure, SourcePartition, TransactionalCommits, TransactionalOffsets } from '../reading/record-source.js';
import type { Prepare } from './attempt.js';
import type { DeadLetter } from './dead-letters.js';
import type { RunControl, RunParts } from './driver.js';
import type { LetterOutput } from './failure-policy.js';
import type { RunSettings } from './settings.js';

/** What the objects around a record take. */
const RECORD_OVERHEAD_BYTES = 400;
/** A rebalance may well cost a transaction or two. */
const FAILURES_WORTH_TELLING = 3;
const WAIT_WORTH_TELLING_MS = 5_000;

export class Outbox implements TransactionalCommits, LetterOutput {
  readonly prepare: Prepare;
  readonly #parts: RunParts;
  readonly #run: RunControl;
  readonly #offsets: TransactionalOffsets;
  readonly #producer: ProducerCore<never, never>;
  readonly #settings: RunSettings;
  readonly #alarm = new Alarm(() => void this.flush());
  /** Ends the wait for the producer's id. If that came after the run's end, it would fence whoever has the id by then. */
  readonly #unwanted = new AbortController();
  #entries: { readonly partition: SourcePartition; readonly records: readonly PreparedRecord[] }[] = [];
  #bytes = 0;
  /** When the next commit is due, unless the outbox fills first. */
  #dueAt = Infinity;
  #current: Promise<void> | undefined;
  #queued: Promise<void> | undefined;
  /** The producer has its id. Until then no handler has run, and there is nothing to commit. */
  #isReady = false;
  #isClosed = false;
  #waitingSince: number | undefined;
  #failuresInRow = 0;
  #lastAbort: Failure | undefined;
  /** Set once a transaction has failed in a way that no retry can mend. */
  failure: Failure | undefined;

  constructor(parts: RunParts, settings: RunSettings, producer: ProducerCore<never, never>, run: RunControl) {
    this.#parts = parts;
    this.#run = run;
    if (!parts.source.transactionalOffsets) throw illegalStateError('These records cannot be part of a transaction.');
    this.#offsets = parts.source.transactionalOffsets();
    this.#producer = producer;
    this.#settings = settings;
    this.prepare = (record) => producer.prepare(record);
  }

  /** One transaction is on its way while the next fills, so each gets half of the budget. */
  get isFull(): boolean {
    return this.#bytes * 2 >= this.#settings.maxPendingBytes;
  }

  get hasUncommitted(): boolean {
    return this.#current !== undefined || this.#entries.length > 0 || this.#offsets.hasUncommitted;
  }

  /** Why nothing is being committed, once that has gone on for a while. */
  get stallReason(): string | undefined {
    if (this.#failuresInRow >= FAILURES_WORTH_TELLING)
      return `${this.#failuresInRow} transactions in a row have failed. ${messageOf(this.#lastAbort?.error)}`;
    const waitedMs = now() - (this.#waitingSince ?? Infinity);
    if (waitedMs < WAIT_WORTH_TELLING_MS) return undefined;
    return `A transaction has been waiting for the brokers for ${Math.round(waitedMs / 1000)} s.`;
  }

  /** Takes the transactional id. That aborts what a predecessor left open, so that the group's offsets can be read. */
  async open(): Promise<void> {
    const { cluster, lifecycle } = this.#parts;
    const unwatch = lifecycle.changed.watch(() => lifecycle.fatal && this.#unwanted.abort(lifecycle.fatal.error));
    const init = (signal: AbortSignal) => retryForever(cluster, signal, () => this.#producer.initExactlyOnce(signal));
    const signals = [this.#settings.signal, cluster.closed, this.#unwanted.signal];
    await this.#waitFor(scoped({ signals }, init)).finally(unwatch);
    if (this.#isClosed) return;
    this.#isReady = true;
    this.flushBy(now() + this.#settings.commitIntervalMs);
  }

  add(partition: SourcePartition, records: readonly PreparedRecord[]): void {
    this.#entries.push({ partition, records });
    for (const { size } of records) this.#bytes += size + RECORD_OVERHEAD_BYTES;
    if (this.isFull && !this.#current) this.flushBy(0);
  }

  stage(letter: DeadLetter, origin: SourcePartition): () => void {
    const prepared = this.#producer.prepareBytes(letter);
    return () => this.add(origin, [prepared]);
  }

  flush(): Promise<void> {
    if (!this.#isReady) return Promise.resolve();
    if (!this.#current) return (this.#current = this.#commit());
    return (this.#queued ??= this.#current.then(() => {
      this.#queued = undefined;
      return this.flush();
    }));
  }

  flushBy(time: number): void {
    this.#dueAt = Math.min(this.#dueAt, time);
    // A commit that is on its way sets the alarm when it ends.
    if (!this.#current && !this.#isClosed) this.#alarm.set(this.#dueAt);
  }

  async commit(): Promise<void> {
    const earlier = this.#lastAbort;
    await this.flush();
    const failure = this.failure ?? (this.#lastAbort === earlier ? undefined : this.#lastAbort);
    if (failure) throw failure.error;
  }

  async settled(): Promise<void> {
    await (this.#queued ?? this.#current);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#unwanted.abort();
    this.#alarm.cancel();
    // A close that ran out of time has warned already, and the run must not outlive it.
    await abortable(this.flush(), this.#parts.cluster.closed).catch(() => undefined);
  }

  async #commit(): Promise<void> {
    const { lifecycle, cluster } = this.#parts;
    this.#dueAt = now() + Math.max(1, this.#settings.commitIntervalMs);
    // A partition that is gone has no offset to commit, and its next owner repeats the work.
    const records = this.#entries.flatMap((entry) => (entry.partition.isOwned ? entry.records : []));
    const participant = this.#offsets.take();
    const rewind = (): void => {
      this.#clear();
      participant.rewind();
    };
    const hadWork = records.length > 0 || !participant.isEmpty;
    this.#clear();
    try {
      if (hadWork && (this.failure ?? lifecycle.fatal ?? cluster.closed.aborted)) rewind();
      else if (hadWork) await this.#waitFor(this.#producer.commitPrepared(records, { ...participant, rewind }));
      if (hadWork) this.#failuresInRow = 0;
    } catch (error) {
      if (isRetriable(error)) await this.#backOff(error);
      else this.#run.stop((this.failure = { error }));
    }
    // `flush` sets `#current` only once this method has returned its promise.
    await Promise.resolve();
    this.#current = undefined;
    this.flushBy(this.isFull ? 0 : this.#dueAt);
    if (hadWork || this.#settings.untilEnd) this.#run.wake();
  }

  async #waitFor(brokers: Promise<void>): Promise<void> {
    this.#waitingSince = now();
    await brokers.finally(() => (this.#waitingSince = undefined));
  }

  /** The rewound positions are looked up only after this pause, so it also keeps handlers from repeating their work in a spin. */
  async #backOff(error: unknown): Promise<void> {
    const { warnings, backoff, closed } = this.#parts.cluster;
    this.#lastAbort = { error };
    if (++this.#failuresInRow < FAILURES_WORTH_TELLING) {
      warnings.warn(`${messageOf(error)} What it did not commit is processed again.`, { error }, 'transaction');
      return;
    }
    warnings.warn(`${this.stallReason} Still trying.`, { error }, 'transactions in a row');
    await sleep(backoff(this.#failuresInRow), closed).catch(() => undefined);
  }

  #clear(): void {
    if (this.isFull) this.#run.wake();
    this.#entries = [];
    this.#bytes = 0;
  }
}
