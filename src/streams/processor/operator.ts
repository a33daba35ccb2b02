/** What the steps of a program see of the task that runs them. They do no I/O and never wait. */
import type { AnyRecord, Outgoing } from '../record.js';
import type { GlobalRows } from '../store/global-rows.js';
import type { Journal } from '../store/journal.js';
import type { Store, StoreSpec } from '../store/store.js';
import type { Stamp } from '../time/origin.js';
import type { Feeder, TimedStep } from '../time/time-plan.js';

export type Forward = (record: AnyRecord) => void;

/** Why a step did not use a record. */
export type DropReason = 'null-key' | 'null-value' | 'late' | 'negative-timestamp' | 'repeat';

export interface TaskContext {
  /** The size of the record that is being processed. */
  readonly recordBytes: number;
  /** Set under `onFailure`. A step notes there how to take back each change that it makes outside its store. */
  readonly journal: Journal | undefined;
  /** The last result may still fail, so no other may be emitted yet. */
  readonly isUnsettled: boolean;
  /** Counts writes and results, so that the task notices records that take long. */
  effort: number;
  /** Milliseconds since 1970, on a clock that does not jump when the system's is set. */
  now(): number;
  /**
   * Gives the stream time that a record proves for the step: its timestamp, unless that lies in the future. For a
   * step that follows one of the task's clocks, through `advance`, records prove nothing, and it gives -1.
   */
  timeReaderOf(step: TimedStep): (record: AnyRecord) => number;
  stamperOf(feeder: Feeder): (record: AnyRecord) => Stamp;
  /** Makes a thing once for this task, however many steps lead to it. */
  once<T>(owner: object, make: () => T): T;
  store<V>(spec: StoreSpec<V>): Store<V>;
  globalRows(name: string): GlobalRows;
  /** Rejects unless a topic that a function has chosen can be written. `windowedBy` is as in a node's traits. */
  prepareOutput(topic: string, windowedBy: string | undefined): Promise<void>;
  /** Calls what may return a promise. Calls keep their order, and the next input record waits for them. */
  call(effect: (record: AnyRecord) => unknown, record: AnyRecord, step?: string): void;
  /** A record for a repartition topic has a stamp, which its headers hold too. */
  send(record: Outgoing, stamp?: Stamp): void;
  /** Emits a result that no record set off, and that fails by itself. The step must have changed its state already. */
  emitAlone(from: StoreSpec<unknown>, key: unknown, make: () => AnyRecord, forward: Forward): void;
  /** Has the task call `closeDue` before the next record. */
  continueLater(): void;
  drop(reason: DropReason, step: string): void;
  /** Hands the store's rows that are due by `time` to `close`. If they are many, the rest wait for `closeDue`. */
  forEachDue<V>(store: Store<V>, time: number, close: (id: string) => void): void;
}

/** One task's instance of a step that has a store. */
export interface Operator {
  /** Deals with rows that have fallen due, through `forEachDue`. The task calls it until none is left. */
  closeDue?(): void;
  /** Moves its stream time on to this, if it is behind, and deals with what falls due. */
  advance?(time: number): void;
  /** Emits what it held back for the commit. False if the task must settle, and then call it again. */
  beforeCommit?(): boolean;
  /** The wall-clock time for which it wants a `tick`. */
  readonly wakeAt?: number;
  /** All that had reached the program's inputs by this wall-clock time has been processed. */
  tick?(time: number): void;
}
