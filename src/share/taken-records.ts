import { OffsetTracker } from '../offsets/offset-tracker.js';
import type { InFlight, Outcome, Retry, SourcePartition } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import type { SharePartition } from './locks.js';
import type { Delivery } from './queue.js';

export interface TakenHost {
  /** Takes the record that was shown out of the queue. */
  take(): Delivery;
  onSettled(delivery: Delivery, outcome: Outcome, entry: InFlight): void;
  onRetry(delivery: Delivery): void;
  setHold(partition: SharePartition, isOnHold: boolean): void;
}

/** The records of one partition that a run has taken, and their locks. */
export class TakenRecords implements SourcePartition {
  readonly topic: string;
  readonly partition: number;
  /** Records stay with the member that has locked them, even when their partition is assigned to others. */
  readonly isOwned = true;
  readonly isPaused = false;
  readonly isSuspended = false;
  readonly deliveries = new Map<InFlight, Delivery>();
  readonly #of: SharePartition;
  readonly #host: TakenHost;
  readonly #tracker = new OffsetTracker();

  constructor(of: SharePartition, host: TakenHost) {
    this.topic = of.topic;
    this.partition = of.partition;
    this.#of = of;
    this.#host = host;
  }

  get unfinished(): Iterable<InFlight> {
    return this.#tracker.unfinished;
  }

  get retrying(): ReadonlySet<InFlight> {
    return this.#tracker.retrying;
  }

  take({ offset }: FetchedRecord, entry: InFlight): void {
    this.deliveries.set(this.#tracker.start(offset, -1, offset, entry), this.#host.take());
  }

  settle(entry: InFlight, outcome: Outcome): void {
    const delivery = this.deliveries.get(entry);
    if (!delivery) return;
    this.#forget(entry);
    this.#host.onSettled(delivery, outcome, entry);
  }

  setRetry(entry: InFlight, retry: Retry | undefined): void {
    this.#tracker.setRetry(entry, retry);
    const delivery = this.deliveries.get(entry);
    if (retry && delivery) this.#host.onRetry(delivery);
  }

  hold(): void {
    this.#host.setHold(this.#of, true);
  }

  release(): void {
    this.#host.setHold(this.#of, false);
  }

  /** Voids the records that will be delivered again. */
  voidLost(): void {
    for (const [entry, { lock }] of this.deliveries) {
      if (!lock.isLost || lock.isLast) continue;
      this.#forget(entry);
      entry.voided?.();
    }
  }

  #forget(entry: InFlight): void {
    this.deliveries.delete(entry);
    this.#tracker.finish(entry);
  }
}
