import { LinkedList } from '../base/linked-list.js';
import { Notifier, onAbort, type Limits } from '../base/wait.js';
import type { RecordMetadata } from './record.js';

/** Hears what becomes of a call's records, even after the caller has stopped waiting. */
export interface DeliveryWatcher {
  written(index: number, result: RecordMetadata): void;
  /** Comes last, with the call's first error, and stands for all records that were not written. */
  failed(error: unknown): void;
}

/** The caller's side of a call: its promise, and the signal that ends its wait. */
export interface Caller<Result> {
  readonly resolve: (result: Result) => void;
  readonly reject: (error: unknown) => void;
  readonly signal?: AbortSignal;
}

/** What becomes of the records of one call. It settles once each of them has been written or has failed. */
export abstract class Delivery {
  readonly id: number;
  readonly signal: AbortSignal | undefined;
  readonly reject: (error: unknown) => void;
  /** Its share of the unacknowledged bytes. */
  bytes = 0;
  previous: Delivery | undefined;
  next: Delivery | undefined;
  protected readonly owner: Deliveries;

  constructor(owner: Deliveries, id: number, { signal, reject }: Caller<never>) {
    this.owner = owner;
    this.id = id;
    this.signal = signal;
    this.reject = reject;
  }

  abstract succeed(index: number, result: RecordMetadata): void;
  abstract fail(error: unknown, count?: number): void;
}

/** A `send` with no watcher. It has as few fields as it can, since very many may wait. */
class SingleDelivery extends Delivery {
  readonly #resolve: (result: RecordMetadata) => void;

  constructor(owner: Deliveries, id: number, caller: Caller<RecordMetadata>) {
    super(owner, id, caller);
    this.#resolve = caller.resolve;
  }

  succeed(_: number, result: RecordMetadata): void {
    this.#resolve(result);
    this.owner.settled(this);
  }

  fail(error: unknown): void {
    this.reject(error);
    this.owner.settled(this);
  }
}

/** Any other call. It counts the records, and only a watcher hears where each was written. */
class CountingDelivery extends Delivery {
  readonly #resolve: () => void;
  readonly #watcher: DeliveryWatcher | undefined;
  #left: number;
  #failure: { readonly error: unknown } | undefined;

  constructor(owner: Deliveries, id: number, caller: Caller<void>, count: number, watcher?: DeliveryWatcher) {
    super(owner, id, caller);
    this.#resolve = caller.resolve;
    this.#watcher = watcher;
    this.#left = count;
  }

  succeed(index = 0, result?: RecordMetadata): void {
    if (result) this.#watcher?.written(index, result);
    if (--this.#left === 0) this.#settle();
  }

  fail(error: unknown, count = 1): void {
    this.#failure ??= { error };
    if ((this.#left -= count) === 0) this.#settle();
  }

  get hasWatcher(): boolean {
    return this.#watcher !== undefined;
  }

  #settle(): void {
    if (this.#failure) {
      this.reject(this.#failure.error);
      this.#watcher?.failed(this.#failure.error);
    } else this.#resolve();
    this.owner.settled(this);
  }
}

export function isWithoutResults(delivery: Delivery): delivery is CountingDelivery {
  return delivery instanceof CountingDelivery && !delivery.hasWatcher;
}

/** The open calls that share a signal. One callback serves them all, since a closure for each would double their size. */
interface SignalWatch {
  readonly deliveries: Set<Delivery>;
  readonly unwatch: () => void;
}

/** The calls that are under way, oldest first. */
export class Deliveries {
  /** What the open calls have been charged. */
  bytes = 0;
  readonly #open = new LinkedList<Delivery>();
  readonly #watches = new Map<AbortSignal, SignalWatch>();
  readonly #settled = new Notifier();
  readonly #onAbort: () => void;
  #nextId = 0;

  constructor(onAbort: () => void) {
    this.#onAbort = onAbort;
  }

  open(caller: Caller<RecordMetadata[]>, count: number, watcher?: DeliveryWatcher): Delivery {
    const results = new Array<RecordMetadata>(count);
    return this.openCounting({ ...caller, resolve: () => caller.resolve(results) }, count, {
      written(index, result) {
        watcher?.written(index, result);
        results[index] = result;
      },
      failed: (error) => watcher?.failed(error),
    });
  }

  openCounting(caller: Caller<void>, count: number, watcher?: DeliveryWatcher): Delivery {
    return this.#add(new CountingDelivery(this, this.#nextId++, caller, count, watcher));
  }

  openSingle(caller: Caller<RecordMetadata>, watcher?: DeliveryWatcher): Delivery {
    if (!watcher) return this.#add(new SingleDelivery(this, this.#nextId++, caller));
    return this.open({ ...caller, resolve: ([result]) => caller.resolve(result as RecordMetadata) }, 1, watcher);
  }

  /** Counts bytes until the delivery settles. */
  charge(delivery: Delivery, bytes: number): void {
    if (!this.#open.has(delivery)) return;
    delivery.bytes += bytes;
    this.bytes += bytes;
  }

  settled(delivery: Delivery): void {
    this.bytes -= delivery.bytes;
    if (delivery.signal) this.#unwatch(delivery, delivery.signal);
    this.#open.remove(delivery);
    this.#settled.notify();
  }

  /** Waits for the calls made so far, but not for later ones. False means that the time ran out. */
  untilSettled(limits: Limits): Promise<boolean> {
    const firstLater = this.#nextId;
    return this.#settled.until(() => (this.#open.oldest?.id ?? firstLater) >= firstLater, limits);
  }

  #add(delivery: Delivery): Delivery {
    this.#open.add(delivery);
    const { signal } = delivery;
    if (signal) (this.#watches.get(signal) ?? this.#watch(signal)).deliveries.add(delivery);
    return delivery;
  }

  #watch(signal: AbortSignal): SignalWatch {
    const deliveries = new Set<Delivery>();
    // The callers stop waiting. Records that are in a batch go on, so the deliveries stay open for `flush`.
    const unwatch = onAbort(signal, () => {
      for (const delivery of deliveries) delivery.reject(signal.reason);
      this.#onAbort();
    });
    const watch = { deliveries, unwatch };
    this.#watches.set(signal, watch);
    return watch;
  }

  #unwatch(delivery: Delivery, signal: AbortSignal): void {
    const watch = this.#watches.get(signal);
    if (!watch?.deliveries.delete(delivery) || watch.deliveries.size > 0) return;
    watch.unwatch();
    this.#watches.delete(signal);
  }
}
