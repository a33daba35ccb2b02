/**
 * A share group as the `RecordSource` of one run.
 *
 * - The run's appetite is the fetcher's demand. When the run ends, all that it has not finished is released.
 * - A record whose lock is lost becomes void, since the group delivers it again.
 * - The group drops a record that is not acknowledged on its last delivery, and its handler may be what ended the
 *   process on the earlier ones. So `onFailure` is asked first, and a dead letter is written without a further attempt.
 *   Only where the policy would keep nothing does the handler get a last try. If that fails, the run's error says so.
 */
import { now } from '../base/clock.js';
import { illegalStateError } from '../base/errors.js';
import { partitionName, placeOf } from '../base/partitions.js';
import type { Handler } from '../processing/driver.js';
import type { FailureResolver, Policy } from '../processing/failure-policy.js';
import { Context } from '../processing/handler-call.js';
import type { RunSettings } from '../processing/settings.js';
import { AcknowledgeCode } from '../protocol/apis/share/share-acknowledge.js';
import { withinDeadline } from '../reading/lifecycle.js';
import { deserializeAgain } from '../reading/record-slice.js';
import type { Failure, InFlight, NextRecord, Outcome, Reader, RecordSource } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import { DeliveryLimitError, droppedAdvice } from './errors.js';
import { CODE_OF, placeOfLock, type Lock, type SharePartition } from './locks.js';
import { Pace } from './pace.js';
import type { ShareParts, Taker } from './parts.js';
import type { Ask, Delivery } from './queue.js';
import { TakenRecords, type TakenHost } from './taken-records.js';

/** Enough for one fetch to be under way while the handlers work through the one before. */
const FETCHES_AHEAD = 2;

export interface RunContext {
  readonly settings: RunSettings;
  readonly resolver: FailureResolver;
  readonly handler: Handler;
}

export class ShareSource implements RecordSource, Taker, TakenHost {
  readonly #parts: ShareParts;
  readonly #run: RunContext;
  readonly #pace: Pace;
  readonly #partitions = new Map<SharePartition, TakenRecords>();
  readonly #onBadRecord: Ask;
  /** Last deliveries that the policy has left to the handler. */
  readonly #last = new WeakSet<Lock>();
  #reader: Reader | undefined;
  #shown: Delivery | undefined;
  /** The run has asked for a record, and there was none. */
  #hasFreeHandler = false;
  /** The dead letter of a last delivery is on its way. No handler starts meanwhile, since it might end the process. */
  #isSaving = false;

  constructor(parts: ShareParts, run: RunContext) {
    this.#parts = parts;
    this.#run = run;
    this.#pace = new Pace({ ...run.settings, maxAhead: parts.settings.maxPollRecords * FETCHES_AHEAD });
    this.#onBadRecord = this.#asking(run.settings.onDeserializationError);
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
    if (!this.#reader?.expectsRecords) return { records: 0 };
    // A record in back-off takes no handler.
    const running = this.partitions.reduce((sum, { deliveries, retrying }) => sum + deliveries.size - retrying.size, 0);
    const free = this.#hasFreeHandler ? Math.max(1, this.#run.settings.concurrency - running) : 0;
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
    const { queue, fetcher } = this.#parts;
    const delivery = (this.#shown = this.#peek());
    if (delivery) return { partition: this.#takenOf(delivery.lock.partition), record: delivery.record };
    const failure = queue.takeFailure();
    if (failure) throw failure.error;
    this.#hasFreeHandler = !this.#isSaving;
    fetcher.stepSoon();
    return undefined;
  }

  deserializeAgain(record: FetchedRecord): Promise<void> | undefined {
    return deserializeAgain(this.#parts.cluster, this.#parts.settings.serdesOf(record.topic), record);
  }

  async end(failure: Failure | undefined): Promise<void> {
    const { lifecycle, active, fetcher, queue } = this.#parts;
    const unfinished = this.partitions.flatMap(({ deliveries }) => [...deliveries.values()]);
    for (const { deliveries } of this.partitions) deliveries.clear();
    for (const { lock } of unfinished) if (!lock.isLast) lock.acknowledge(AcknowledgeCode.RELEASE);
    fetcher.stepSoon();
    // A fetch cannot be called off: the leader would still acquire records for it.
    await lifecycle.changed.until(() => !fetcher.isFetching && !queue.isResolving);
    const unstarted = queue.takeAll();
    for (const { lock } of unstarted) if (!lock.isLast) lock.acknowledge(AcknowledgeCode.RELEASE);
    const dropped: DeliveryLimitError[] = [];
    for (const delivery of [...unfinished, ...unstarted].filter(({ lock }) => lock.isLast)) {
      const left = await this.#seeThrough(delivery, unfinished.includes(delivery), failure);
      if (left) dropped.push(left);
    }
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
    // Records that keep coming back may be next to one that ends the process, and would lose a delivery with it each time.
    if (locks.some(({ deliveryCount, isLast }) => deliveryCount > 2 || isLast)) this.#pace.reset();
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

  /** The next record for a handler. Last deliveries go to the policy on the way. */
  #peek(): Delivery | undefined {
    const { queue, cluster } = this.#parts;
    for (;;) {
      this.#isSaving &&= queue.isResolving;
      if (this.#isSaving) return undefined;
      const delivery = queue.peek(this.#onBadRecord);
      if (!delivery?.lock.isLast || this.#last.has(delivery.lock)) return delivery;
      queue.shift();
      this.#isSaving = true;
      this.#askFirst(delivery, () => {
        const place = placeOfLock(delivery.lock);
        const message = `Offset ${place.offset} of ${partitionName(place)} is on its last delivery. If this process ends before it is handled, the group drops it.`;
        cluster.logger.warn(`${message} With onFailure: { deadLetter }, it would be kept.`, place);
        this.#last.add(delivery.lock);
        queue.giveBack(delivery);
      });
    }
  }

  #askFirst(delivery: Delivery, onStop: () => void): void {
    const { onFailure } = this.#run.settings;
    if (typeof onFailure === 'string') return onStop();
    const why = 'The earlier ones ended without an answer, as when a process dies or a run stops.';
    this.#parts.queue.resolve(
      'onFailure',
      this.#asking(onFailure),
      new DeliveryLimitError(placeOfLock(delivery.lock), why),
      delivery,
      onStop,
    );
  }

  /** For a last delivery that the run has left. Returns an error if the record is neither handled nor passed by the policy. */
  async #seeThrough(
    delivery: Delivery,
    wasTried: boolean,
    failure: Failure | undefined,
  ): Promise<DeliveryLimitError | undefined> {
    const { cluster, lifecycle, queue } = this.#parts;
    const { lock, record } = delivery;
    let cause = failure?.error;
    if (!this.#last.has(lock)) {
      await deserializeAgain(cluster, this.#parts.settings.serdesOf(record.topic), record);
      this.#askFirst(delivery, () => undefined);
      await lifecycle.changed.until(() => !queue.isResolving);
    }
    if (lock.code === undefined && !wasTried) {
      const attempt = async (): Promise<unknown> => await this.#run.handler(record, new Context(1, () => undefined));
      await withinDeadline(cluster, 'The handler', lifecycle.callbacks.follow(attempt())).then(
        () => lock.acknowledge(AcknowledgeCode.ACCEPT),
        (error: unknown) => (cause = error),
      );
    }
    if (lock.code !== undefined) return undefined;
    lock.acknowledge(AcknowledgeCode.RELEASE);
    const place = placeOfLock(lock);
    return new DeliveryLimitError(place, droppedAdvice(place), cause);
  }

  #asking(policy: Policy): Ask {
    return (error, { record, lock }) =>
      this.#run.resolver.resolve(policy, {
        record,
        error,
        attempts: error instanceof DeliveryLimitError ? lock.deliveryCount - 1 : 1,
      });
  }

  #takenOf(partition: SharePartition): TakenRecords {
    let taken = this.#partitions.get(partition);
    if (!taken) this.#partitions.set(partition, (taken = new TakenRecords(partition, this)));
    return taken;
  }
}
