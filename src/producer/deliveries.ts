import { onAbort } from '../base/abort.js';
import { Chain } from '../base/chain.js';
import { deferred, Notifier, type Deferred, type Limits } from '../base/wait.js';
import type { RecordMetadata } from './record.js';

/** Hears what becomes of a call's records, even after the caller has stopped waiting. */
export interface DeliveryWatcher {
  written(index: number, result: RecordMetadata): void;
  /** Comes last, with the call's first error, and stands for all records that were not written. */
  failed(error: unknown): void;
}

/** What becomes of the records of one call. It settles once each of them has been written or has failed. */
export class Delivery {
  readonly id: number;
  readonly signal: AbortSignal | undefined;
  readonly outcome: Deferred<RecordMetadata[]> = deferred();
  previous: Delivery | undefined;
  next: Delivery | undefined;
  readonly #results: RecordMetadata[];
  readonly #onSettled: () => void;
  #left: number;
  #failure: { readonly error: unknown } | undefined;

  constructor(id: number, count: number, signal: AbortSignal | undefined, onSettled: () => void) {
    this.id = id;
    this.signal = signal;
    this.#results = new Array<RecordMetadata>(count);
    this.#left = count;
    this.#onSettled = onSettled;
  }

  get failure(): { readonly error: unknown } | undefined {
    return this.#failure;
  }

  succeed(index: number, result: RecordMetadata): void {
    this.#results[index] = result;
    if (--this.#left === 0) this.#settle();
  }

  fail(error: unknown, count = 1): void {
    this.#failure ??= { error };
    if ((this.#left -= count) === 0) this.#settle();
  }

  #settle(): void {
    if (this.#failure) this.outcome.reject(this.#failure.error);
    else this.outcome.resolve(this.#results);
    this.#onSettled();
  }
}

/** A class of its own, so that other deliveries check nothing for each record. */
class WatchedDelivery extends Delivery {
  readonly #watcher: DeliveryWatcher;

  constructor(watcher: DeliveryWatcher, ...parts: ConstructorParameters<typeof Delivery>) {
    super(...parts);
    this.#watcher = watcher;
  }

  override succeed(index: number, result: RecordMetadata): void {
    this.#watcher.written(index, result);
    super.succeed(index, result);
  }
}

/** The calls that are under way, oldest first. */
export class Deliveries {
  readonly #open = new Chain<Delivery>();
  readonly #settled = new Notifier();
  readonly #onAbort: () => void;
  #nextId = 0;

  constructor(onAbort: () => void) {
    this.#onAbort = onAbort;
  }

  open(count: number, signal: AbortSignal | undefined, watcher?: DeliveryWatcher): Delivery {
    const onSettled = (): void => {
      unwatch();
      if (watcher && delivery.failure) watcher.failed(delivery.failure.error);
      this.#open.remove(delivery);
      this.#settled.notify();
    };
    const id = this.#nextId++;
    const delivery: Delivery = watcher
      ? new WatchedDelivery(watcher, id, count, signal, onSettled)
      : new Delivery(id, count, signal, onSettled);
    // The caller stops waiting. Records that are in a batch go on, so the delivery stays open for `flush`.
    const unwatch = onAbort(signal, () => {
      delivery.outcome.reject(signal?.reason);
      this.#onAbort();
    });
    this.#open.add(delivery);
    return delivery;
  }

  /** Waits for the calls made so far, but not for later ones. False means that the time ran out. */
  untilSettled(limits: Limits): Promise<boolean> {
    const firstLater = this.#nextId;
    return this.#settled.until(() => (this.#open.oldest?.id ?? firstLater) >= firstLater, limits);
  }
}
