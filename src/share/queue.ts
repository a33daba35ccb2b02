/**
 * The acquired records that no reader has taken yet. It runs their serdes, and passes over those whose locks are lost.
 * Nothing here is in order, so a record that waits for a serde or a policy holds up no other partition.
 */
import { messageOf } from '../base/errors.js';
import { isPromiseLike } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { AcknowledgeCode } from '../protocol/apis/share/share-acknowledge.js';
import { SEEK_ADVICE, type DeserializationError } from '../reading/errors.js';
import { withinDeadline, type Lifecycle } from '../reading/lifecycle.js';
import { DeserializingSlice, RecordSlice } from '../reading/record-slice.js';
import type { Failure, Resolution } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import type { Acquisition } from './acquisition.js';
import { givenUpError } from './errors.js';
import { placeOfLock, type Lock, type SharePartition } from './locks.js';
import type { ShareSettings } from './settings.js';

export interface Delivery {
  readonly record: FetchedRecord;
  readonly lock: Lock;
}

/** Asks a policy about a record. */
export type Ask = (error: unknown, delivery: Delivery) => Resolution | PromiseLike<Resolution>;

interface Waiting {
  readonly partition: SharePartition;
  readonly slice: RecordSlice;
  readonly locks: readonly Lock[];
}

export interface QueueParts {
  readonly cluster: Cluster;
  readonly settings: ShareSettings;
  readonly lifecycle: Lifecycle;
  /** A lock was acknowledged. */
  onAcknowledged(): void;
}

export class RecordQueue {
  /** Partitions that deliver nothing for now. */
  readonly onHold = new Set<SharePartition>();
  /** Of the latest records. */
  bytesPerRecord = 0;
  readonly #parts: QueueParts;
  #waiting: Waiting[] = [];
  /** Where the record that `peek` has shown lies. */
  #shown: Waiting | undefined;
  #resolving = 0;
  #failure: Failure | undefined;

  constructor(parts: QueueParts) {
    this.#parts = parts;
  }

  /** How many records wait in partitions that are not on hold. */
  get size(): number {
    return this.#waiting.reduce(
      (sum, { partition, slice }) => sum + (this.onHold.has(partition) ? 0 : slice.length - slice.next),
      0,
    );
  }

  /** A policy or a dead letter is awaited. */
  get isResolving(): boolean {
    return this.#resolving > 0;
  }

  get hasFailure(): boolean {
    return this.#failure !== undefined;
  }

  get stallReason(): string | undefined {
    return this.#waiting
      .map(({ slice }) => (slice instanceof DeserializingSlice ? slice.stallReason : undefined))
      .find(Boolean);
  }

  add({ partition, records, locks, failure }: Omit<Acquisition, 'unused'>): void {
    if (failure) this.#failure ??= failure;
    if (records.length === 0) return;
    const bytes = records.reduce(
      (sum, { keyLength, valueLength, headers }) =>
        sum + Math.max(keyLength, 0) + Math.max(valueLength, 0) + headers.encoded.length,
      0,
    );
    this.bytesPerRecord = bytes / records.length;
    const waiting = { partition, slice: this.#sliceOf(partition, records), locks };
    if (locks.some(({ isLast }) => isLast)) this.#waiting.unshift(waiting);
    else this.#waiting.push(waiting);
  }

  /** Shows the next record. Those that cannot be deserialized go to `onBadRecord` on the way. */
  peek(onBadRecord: Ask): Delivery | undefined {
    for (let index = 0, waiting; !this.#failure && (waiting = this.#waiting[index]); index++) {
      if (this.onHold.size > 0 && this.onHold.has(waiting.partition)) continue;
      const delivery = this.#peekInto(waiting, onBadRecord);
      if (delivery) {
        this.#shown = waiting;
        return delivery;
      }
      if (waiting.slice.next === waiting.slice.length) this.#waiting.splice(index--, 1);
    }
    return undefined;
  }

  /** Takes out the record that `peek` has shown. */
  shift(): void {
    if (this.#shown) this.#shown.slice.next++;
    this.#shown = undefined;
  }

  /** Empties the queue, and returns the locks that were in it. */
  takeAll(): Lock[] {
    const all = this.#waiting.flatMap(({ slice, locks }) => locks.slice(slice.next));
    this.#waiting = [];
    return all;
  }

  /** Why the reader must stop, once. */
  takeFailure(): Failure | undefined {
    const failure = this.#failure;
    this.#failure = undefined;
    return failure;
  }

  /** Rejects the record if the policy passes it, and otherwise calls `onStop`. A policy that fails stops the reader. */
  resolve(option: string, ask: Ask, error: unknown, delivery: Delivery, onStop: () => void): void {
    const { cluster, lifecycle } = this.#parts;
    const conclude = (resolution: Resolution): void => {
      if (resolution === 'stop') return onStop();
      delivery.lock.acknowledge(AcknowledgeCode.REJECT);
      this.#parts.onAcknowledged();
      resolution();
    };
    const fail = (thrown: unknown): void => this.#stopAt(delivery.lock, thrown);
    delivery.lock.isTaken = true;
    try {
      const answer = ask(error, delivery);
      if (!isPromiseLike(answer)) return conclude(answer);
      this.#resolving++;
      void withinDeadline(cluster, option, lifecycle.callbacks.follow(answer))
        .then(conclude, fail)
        .then(() => {
          this.#resolving--;
          lifecycle.changed.notify();
        });
    } catch (thrown) {
      fail(thrown);
    }
  }

  #peekInto({ slice, locks }: Waiting, onBadRecord: Ask): Delivery | undefined {
    const serdes = slice instanceof DeserializingSlice ? slice : undefined;
    serdes?.deserialize();
    for (
      let record, lock;
      !this.#failure && (record = slice.records[slice.next]) && (lock = locks[slice.next]);
      slice.next++
    ) {
      const isGone = lock.isLost && !lock.isLast;
      if (!serdes || slice.next < serdes.ready) {
        if (!isGone) return { record, lock };
      } else if (serdes.fault) {
        const { fault, isFatal } = serdes;
        if (isFatal) this.#stopAt(lock, fault.cause);
        else if (!isGone) this.#resolveBad(fault, { record, lock }, onBadRecord);
        serdes.skipFault();
      } else {
        return undefined;
      }
    }
    return undefined;
  }

  #resolveBad(error: DeserializationError, delivery: Delivery, ask: Ask): void {
    this.resolve('onDeserializationError', ask, error, delivery, () => {
      error.message = error.message.replace(SEEK_ADVICE, ' To go on, set onDeserializationError.');
      this.#stopAt(delivery.lock, error);
    });
  }

  /** The record is released, not rejected: a member with a newer serde may be able to read it. */
  #stopAt(lock: Lock, error: unknown): void {
    const place = placeOfLock(lock);
    const failure = { error: lock.isLast ? givenUpError(lock, error) : error };
    if (lock.isLast && this.#failure)
      this.#parts.cluster.logger.warn(messageOf(failure.error), { ...place, ...failure });
    this.#failure ??= failure;
    lock.acknowledge(AcknowledgeCode.RELEASE);
    this.#parts.onAcknowledged();
  }

  #sliceOf({ topic }: SharePartition, records: readonly FetchedRecord[]): RecordSlice {
    const { cluster, settings, lifecycle } = this.#parts;
    const serdes = settings.serdesOf(topic);
    if (!serdes) return new RecordSlice(records);
    return new DeserializingSlice(records, undefined, {
      cluster,
      serdes,
      isCurrent: (slice) => this.#waiting.some((waiting) => waiting.slice === slice),
      onProgress: () => lifecycle.changed.notify(),
    });
  }
}
