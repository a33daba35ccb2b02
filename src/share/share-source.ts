/**
 * A share group as the `RecordSource` of one run.
 *
 * - The run's appetite is the fetcher's demand. When the run ends, all that it has not finished is released.
 * - A record whose lock is lost becomes void, since the group delivers it again.
 * - A record that keeps coming back is a suspect: it may be what ends the process. So it never runs during a fetch, which
 *   could bring a last delivery that the crash would drop before `LastDeliveries` has saved it.
 */
import { now } from '../base/clock.js';
import { illegalStateError } from '../base/errors.js';
import { placeOf } from '../base/partitions.js';
import type { FailureResolver, Policy } from '../processing/failure-policy.js';
import type { RunSettings } from '../processing/settings.js';
import { AcknowledgeCode } from '../protocol/apis/share/share-acknowledge.js';
import { deserializeAgain } from '../reading/record-slice.js';
import type { Failure, InFlight, NextRecord, Outcome, Reader, RecordSource } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import { DeliveryLimitError, givenUpError } from './errors.js';
import { CODE_OF, type Lock, type SharePartition } from './locks.js';
import { Pace } from './pace.js';
import type { ShareParts, Taker } from './parts.js';
import type { Ask, Delivery } from './queue.js';
import { TakenRecords, type TakenHost } from './taken-records.js';

/** Enough for one fetch to be under way while the handlers work through the one before. */
const FETCHES_AHEAD = 2;
/** A second delivery is usual after a restart. */
const SUSPECT_FROM_DELIVERY = 3;

export class ShareSource implements RecordSource, Taker, TakenHost {
  readonly onFailure: Policy;
  readonly #parts: ShareParts;
  readonly #concurrency: number;
  readonly #pace: Pace;
  readonly #partitions = new Map<SharePartition, TakenRecords>();
  readonly #onBadRecord: Ask;
  /** Until they are acknowledged, lost, or seen to fail without ending the process. */
  readonly #suspects = new Set<Lock>();
  #reader: Reader | undefined;
  #shown: Delivery | undefined;
  /** The run has asked for a record, and there was none. */
  #hasFreeHandler = false;

  constructor(parts: ShareParts, settings: RunSettings, resolver: FailureResolver) {
    this.onFailure = settings.onFailure;
    this.#parts = parts;
    this.#concurrency = settings.concurrency;
    this.#pace = new Pace({ ...settings, maxAhead: parts.settings.maxFetchRecords * FETCHES_AHEAD });
    this.#onBadRecord = (error, { record }) =>
      resolver.resolve(settings.onDeserializationError, { record, error, attempts: 1 });
  }

  get partitions(): TakenRecords[] {
    return [...this.#partitions.values()];
  }

  get partitionCount(): number {
    return this.#parts.fetcher.leaders.partitions.length;
  }

  get isResolvingBadRecords(): boolean {
    return this.#parts.queue.isResolving;
  }

  get demand(): Taker['demand'] {
    const { fetcher, queue } = this.#parts;
    if (!this.#reader?.expectsRecords || this.#hasSuspect()) return { records: 0 };
    // A record in back-off takes no handler.
    const running = this.partitions.reduce((sum, { deliveries, retrying }) => sum + deliveries.size - retrying.size, 0);
    const free = this.#hasFreeHandler ? Math.max(1, this.#concurrency - running) : 0;
    return {
      records: this.#pace.startableSoon({
        free,
        fetchLatencyMs: fetcher.latencyMs,
        bytesPerRecord: queue.bytesPerRecord,
      }),
    };
  }

  begin(reader: Reader): void {
    const { lifecycle, active } = this.#parts;
    lifecycle.throwIfEnded();
    active.requireNone(reader);
    this.#parts.serve(this);
    active.register((this.#reader = reader));
  }

  beginSlice(time: number): number {
    this.#parts.fetcher.expire(time);
    return 0;
  }

  next(): NextRecord | undefined {
    const { queue, fetcher, lastDeliveries } = this.#parts;
    if (lastDeliveries.isSaving) return undefined;
    const delivery = (this.#shown = queue.peek(this.#onBadRecord));
    if (delivery && this.#suspects.has(delivery.lock) && fetcher.isFetching) return undefined;
    if (delivery) return { partition: this.#takenOf(delivery.lock.partition), record: delivery.record };
    const failure = queue.takeFailure();
    if (failure) throw failure.error;
    this.#hasFreeHandler = true;
    fetcher.stepSoon();
    return undefined;
  }

  deserializeAgain(record: FetchedRecord): Promise<void> | undefined {
    return deserializeAgain(this.#parts.cluster, this.#parts.settings.serdesOf(record.topic), record);
  }

  async end(failure: Failure | undefined): Promise<void> {
    const { lifecycle, active, fetcher, queue } = this.#parts;
    const unfinished = this.partitions.flatMap(({ deliveries }) => Array.from(deliveries.values(), ({ lock }) => lock));
    for (const { deliveries } of this.partitions) deliveries.clear();
    for (const lock of unfinished) lock.acknowledge(AcknowledgeCode.RELEASE);
    fetcher.stepSoon();
    // A fetch cannot be called off: the leader would still acquire records for it.
    await lifecycle.changed.until(() => !fetcher.isFetching && !queue.isResolving);
    const unstarted = queue.takeAll();
    for (const lock of unstarted) lock.acknowledge(AcknowledgeCode.RELEASE);
    const dropped = [...unfinished, ...unstarted]
      .filter(({ isLast }) => isLast)
      .map((lock) => givenUpError(lock, failure?.error));
    fetcher.stepSoon();
    await lifecycle.changed.until(() => !fetcher.isAcknowledging || this.#parts.cluster.closed.aborted);

    const late = queue.takeFailure();
    const [first, ...others] = dropped;
    for (const error of others) this.#parts.cluster.logger.warn(error.message, { ...placeOf(error), error });
    const outcome = first ? { error: first } : late?.error instanceof DeliveryLimitError ? late : (failure ?? late);
    active.unregister(outcome);
    lifecycle.changed.notify();
    // A handler that awaited `close()` was let go early, so the run's own caller waits for the rest of it.
    if (active.hasCallerAwaitedClose) await lifecycle.untilClosed();
    if (outcome) throw outcome.error;
  }

  onAcquired(locks: readonly Lock[]): void {
    const suspects = locks.filter(({ deliveryCount, isLast }) => deliveryCount >= SUSPECT_FROM_DELIVERY || isLast);
    for (const lock of suspects) this.#suspects.add(lock);
    // What is acquired ahead would lose a delivery with each crash.
    if (suspects.length > 0) this.#pace.reset();
  }

  onRetry({ lock }: Delivery): void {
    if (this.#suspects.delete(lock)) this.#parts.fetcher.stepSoon();
  }

  onLost(locks: readonly Lock[]): void {
    const partitions = [...new Set(locks.map(({ partition }) => partition))].flatMap(
      (each) => this.#partitions.get(each) ?? [],
    );
    for (const partition of partitions) partition.voidLost();
    this.#reader?.cutOff?.(
      partitions.filter(({ deliveries }) => deliveries.size === 0),
      'the lock on its record was lost',
    );
  }

  take(): Delivery {
    const delivery = this.#shown;
    if (!delivery) throw illegalStateError('A record was taken that had not been shown.');
    this.#parts.queue.shift();
    this.#shown = undefined;
    this.#hasFreeHandler = false;
    delivery.lock.isTaken = true;
    return delivery;
  }

  onSettled({ lock }: Delivery, outcome: Outcome, { takenAt }: InFlight): void {
    if (outcome === 'release') return this.#parts.release(lock);
    this.#pace.noteFinished(now() - takenAt);
    lock.acknowledge(CODE_OF[outcome]);
    this.#parts.fetcher.stepSoon();
  }

  setHold(partition: SharePartition, isOnHold: boolean): void {
    const { queue, lifecycle } = this.#parts;
    if (isOnHold) queue.onHold.add(partition);
    else if (queue.onHold.delete(partition)) lifecycle.changed.notify();
  }

  /** Whether one is running, or is about to. */
  #hasSuspect(): boolean {
    for (const lock of this.#suspects) {
      if (lock.code !== undefined || (lock.isLost && !lock.isLast)) this.#suspects.delete(lock);
      else if (!this.#parts.queue.onHold.has(lock.partition)) return true;
    }
    return false;
  }

  #takenOf(partition: SharePartition): TakenRecords {
    let taken = this.#partitions.get(partition);
    if (!taken) this.#partitions.set(partition, (taken = new TakenRecords(partition, this)));
    return taken;
  }
}
