import { KafkaError } from '../../base/errors.js';
import type { PartitionOffset } from '../../base/partitions.js';
import { isPromiseLike } from '../../base/wait.js';
import type { FetchedRecord } from '../../records/record.js';
import type { DropReason, Forward, Operator, Outgoing, TaskContext } from '../operators/operator.js';
import type { AnyRecord } from '../record.js';
import type { Cache } from '../state/cache.js';
import type { Disk } from '../state/disk.js';
import { Store, type StoreSpec } from '../state/store.js';
import type { StatefulStep } from '../topology/topology.js';
import { ProcessingError } from './processing-error.js';

/** A million windows may close at once. Between two lots, the task can commit and let the event loop turn. */
const DUE_ROWS_AT_ONCE = 500;

/** A step did not use a record. */
export interface DropEvent {
  readonly reason: DropReason;
  /** Its name or, for a timestamp, the topic's. */
  readonly step: string;
  /** The input record that it came from. */
  readonly at: PartitionOffset | null;
}

export interface ProcessorHost {
  readonly cache: Cache;
  now(): number;
  send(record: Outgoing): void;
  onDrop(event: DropEvent): void;
}

/** One task's instance of the program, with its stores. It does no I/O, so the test driver runs the same code. */
export class Processor implements TaskContext {
  readonly stores: readonly Store<unknown>[];
  /** The user's calls that are still under way. Nothing more may be processed until it has settled. */
  pending: Promise<unknown> | undefined;
  /** Rows are due. Call `closeDue` until none is, before the next record. */
  hasBacklog = true;
  processedTotal = 0;
  droppedTotal = 0;
  readonly #host: ProcessorHost;
  readonly #made = new Map<object, unknown>();
  readonly #operators: readonly Operator[];
  #record: FetchedRecord | undefined;

  constructor(steps: readonly StatefulStep[], diskOf: (store: string) => Disk, host: ProcessorHost) {
    this.#host = host;
    this.stores = steps.map(({ spec }) => new Store(spec, diskOf(spec.name), host.cache));
    this.#operators = steps.flatMap((step) => step.operatorIn?.(this) ?? []);
  }

  get rawValue(): Buffer | null {
    return this.#record?.rawValue ?? null;
  }

  /** It takes no record now. */
  get isBusy(): boolean {
    return this.pending !== undefined || this.hasBacklog;
  }

  get wakeAt(): number {
    return this.#operators.reduce((earliest, { wakeAt = Infinity }) => Math.min(earliest, wakeAt), Infinity);
  }

  /** `forward` is the flow of the record's source, in this task. */
  process(record: FetchedRecord, forward: Forward): void {
    // Bytes that no serde has read are a view of many records, which state must not keep alive.
    const isView = this.stores.length > 0 && (ArrayBuffer.isView(record.value) || ArrayBuffer.isView(record.key));
    this.#record = isView ? record.copy((size) => Buffer.allocUnsafe(size)) : record;
    this.processedTotal++;
    try {
      if (record.timestamp < 0) this.drop('negative-timestamp', record.topic);
      else forward(this.#record);
    } catch (error) {
      throw new ProcessingError(record, error);
    }
  }

  closeDue(): void {
    this.hasBacklog = false;
    this.#tellOperators((operator) => operator.closeDue?.());
  }

  tick(time: number): void {
    this.#tellOperators((operator) => operator.tick?.(time));
  }

  beforeCommit(): void {
    this.#tellOperators((operator) => operator.beforeCommit?.());
  }

  async settle(): Promise<void> {
    try {
      await this.pending;
    } catch (error) {
      throw new ProcessingError(this.#record, error);
    } finally {
      this.pending = undefined;
    }
  }

  /** Gives the cache back what the stores took. */
  discard(): void {
    this.pending?.catch(() => undefined);
    for (const store of this.stores) store.evict(0);
  }

  now(): number {
    return this.#host.now();
  }

  once<T>(owner: object, make: () => T): T {
    if (!this.#made.has(owner)) this.#made.set(owner, make());
    return this.#made.get(owner) as T;
  }

  store<V>(spec: StoreSpec<V>): Store<V> {
    const store = this.stores.find((candidate) => candidate.spec === spec);
    if (!store) throw new KafkaError('ILLEGAL_STATE', `Store '${spec.name}' belongs to another task.`);
    return store as Store<V>;
  }

  call(effect: (record: AnyRecord) => unknown, record: AnyRecord): void {
    const result = this.pending ? this.pending.then(() => effect(record)) : effect(record);
    if (!isPromiseLike(result)) return;
    this.pending = Promise.resolve(result);
    // A later step may throw before anybody waits for this.
    this.pending.catch(() => undefined);
  }

  send(record: Outgoing): void {
    this.#host.send(record);
  }

  drop(reason: DropReason, step: string): void {
    this.droppedTotal++;
    const record = this.#record;
    const at = record ? { topic: record.topic, partition: record.partition, offset: record.offset } : null;
    this.#host.onDrop({ reason, step, at });
  }

  forEachDue<V>(store: Store<V>, time: number, close: (id: string) => void): void {
    for (let left = DUE_ROWS_AT_ONCE, id; (id = store.firstDue(time)) !== undefined; left--) {
      if (left === 0) return void (this.hasBacklog = true);
      close(id);
    }
  }

  #tellOperators(tell: (operator: Operator) => void): void {
    this.#record = undefined;
    try {
      for (const operator of this.#operators) tell(operator);
    } catch (error) {
      throw new ProcessingError(undefined, error);
    }
  }
}
