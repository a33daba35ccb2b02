import { KafkaError } from '../../base/errors.js';
import type { PartitionOffset } from '../../base/partitions.js';
import { isPromiseLike } from '../../base/wait.js';
import type { FetchedRecord } from '../../records/record.js';
import type { AnyRecord, Outgoing } from '../record.js';
import type { BytesStore } from '../store/bytes-store.js';
import type { GlobalRows } from '../store/global-rows.js';
import type { Journal } from '../store/journal.js';
import { Store, type StoreHost, type StoreSpec } from '../store/store.js';
import { Clocks } from '../time/clocks.js';
import { hashOf, Origin, senderId, withoutOrigin, type InputPlace, type Stamp } from '../time/origin.js';
import type { Feeder, TimedStep } from '../time/time-plan.js';
import type { RecordLimits } from '../topics/record-limits.js';
import type { SourceTopic, Topology } from '../topology/topology.js';
import { Attempts } from './attempts.js';
import type { Fault } from './event-time.js';
import { resultContent, type Failed, type Failures, type PassedFailure } from './failures.js';
import type { DropReason, Forward, Operator, TaskContext } from './operator.js';
import { inStep, ProcessingError, StepError } from './processing-error.js';

/** A million windows may close at once. After this many, the task can commit and let the event loop turn. */
const DUE_ROWS_AT_ONCE = 500;

/** A step did not use a record. */
export interface DropEvent {
  readonly reason: DropReason;
  /** Its name or, for a timestamp, the topic's. */
  readonly step: string;
  /** The input record that it came from. */
  readonly at: PartitionOffset | null;
}

export interface ProcessorHost extends StoreHost, Pick<TaskContext, 'globalRows' | 'prepareOutput'> {
  readonly failures: Failures;
  readonly sizes: RecordLimits;
  /** Memory has to be made before more is processed. */
  isFull(): boolean;
  onPassed(passing: PassedFailure): void;
  now(): number;
  send(record: Outgoing, stamp?: Stamp): void;
  onDrop(event: DropEvent): void;
}

/** Which task of which program. */
export interface TaskPlace {
  readonly topology: Topology;
  /** Those of its subtopology. */
  readonly topics: readonly string[];
  readonly partition: number;
}

/** Where the records of one topic enter a task. */
export interface Entry {
  readonly source: SourceTopic;
  readonly topicHash: number;
  readonly forward: Forward;
}

/** One task's instance of the program, with its stores. It does no I/O, so the test driver runs the same code. */
export class Processor implements TaskContext {
  readonly stores: readonly Store<unknown>[];
  /** Set their targets, and call `advance`, before each record and when none is left. */
  readonly clocks: Clocks;
  /** The user's calls that are still under way. Nothing more may be processed until it has settled. */
  pending: Promise<unknown> | undefined;
  /** Rows are due. Call `closeDue` until none is, before the next record. */
  hasBacklog = true;
  processedTotal = 0;
  droppedTotal = 0;
  effort = 0;
  /** The last record failed, and was passed over. */
  hasFailed = false;
  readonly journal: Journal | undefined;
  readonly #attempts: Attempts | undefined;
  #dueTotal = 0;
  #isDiscarded = false;
  readonly #place: TaskPlace;
  readonly #host: ProcessorHost;
  readonly #made = new Map<object, unknown>();
  readonly #operators: readonly Operator[];
  #record: FetchedRecord | undefined;
  /** Of the record that is being processed: its topic's entry, its stamp if it has one, and its partition's progress. */
  #entry: Entry | undefined;
  #origin: Origin | undefined;
  #progress = -1;

  constructor(place: TaskPlace, bytesStoreOf: (store: string) => BytesStore, host: ProcessorHost) {
    const { topology, topics } = place;
    const { timePlan } = topology;
    const steps = topology.stepsOf(topics);
    this.#place = place;
    this.#host = host;
    this.clocks = new Clocks(timePlan.clocksOn(topics));
    this.#attempts = host.failures.passesSteps ? new Attempts(this) : undefined;
    this.journal = this.#attempts?.journal;
    this.stores = steps.map(({ spec }) => new Store(spec, bytesStoreOf(spec.name), host, this.journal));
    this.#operators = steps.flatMap((step) => step.operatorIn?.(this) ?? []);
    for (const step of steps) {
      const clock = step.timed && this.clocks.of(timePlan.clockOf(step.timed));
      if (!step.timed || !clock) continue;
      const operator = step.operatorIn?.(this);
      const advance = (time: number): boolean => (operator?.advance?.(time), !this.hasBacklog && !this.isUnsettled);
      const { input, holdsResults, feedsEventTime } = step.timed;
      this.clocks.follow(
        { clock, delay: input.delay, store: this.store(step.spec), advance },
        holdsResults && feedsEventTime,
      );
    }
  }

  /** The record of one of the program's inputs that the present record comes from, or else the present record. */
  get at(): PartitionOffset | null {
    const record = this.#record;
    if (!record) return null;
    const input = this.#origin?.input;
    const topic = input && [...this.#place.topology.sources.keys()].find((name) => hashOf(name) === input.topicHash);
    const { partition, offset } = input && topic ? input : record;
    return { topic: topic ?? record.topic, partition, offset };
  }

  get recordBytes(): number {
    const record = this.#record;
    return record ? Math.max(0, record.keyLength) + Math.max(0, record.valueLength) : 0;
  }

  /** A record still has results to give. Only the row that keeps its place is due at 0. */
  get isMidRecord(): boolean {
    return this.hasBacklog && this.stores.some((store) => store.dueAt === 0);
  }

  get isUnsettled(): boolean {
    return this.#attempts !== undefined && this.pending !== undefined;
  }

  /** It takes no record now. */
  get isBusy(): boolean {
    return this.pending !== undefined || this.hasBacklog;
  }

  get wakeAt(): number {
    return this.#operators.reduce((earliest, { wakeAt = Infinity }) => Math.min(earliest, wakeAt), Infinity);
  }

  entryOf(source: SourceTopic): Entry {
    return this.once(source, () => ({ source, topicHash: hashOf(source.topic), forward: source.node.forwardIn(this) }));
  }

  /** `progress` is that of the record's partition, this record included. */
  process(record: FetchedRecord, entry: Entry, progress: number): void {
    const own = this.#enter(record, entry);
    this.#progress = progress;
    if (this.#attempts) return this.#attempt(this.#attempts, own, entry);
    try {
      this.#forward(own, entry);
    } catch (error) {
      throw this.#errorOf(error);
    }
  }

  /** For a record that could not be deserialized, or that has no event time. */
  refuse(record: FetchedRecord, entry: Entry, fault: Fault): void {
    this.pending = this.pass(this.#failureOf(this.#enter(record, entry), fault, !(fault instanceof StepError)));
    this.pending.catch(() => undefined);
  }

  /** Rejects unless the options allow the failure to be passed over. */
  async pass(failed: Failed): Promise<void> {
    const passing = await this.#host.failures.resolve(failed);
    if (this.#isDiscarded) return;
    if (failed.record) this.hasFailed = true;
    this.#host.onPassed(passing);
  }

  /**
   * Clocks move to a record's time before it is processed. Call this before they do, and the function that it returns
   * if the record fails. That puts them back, unless rows have fallen due in between.
   */
  markClocks(): () => void {
    const { all, followers } = this.clocks;
    const dueTotal = this.#dueTotal;
    const clocks = all.map((clock) => ({ clock, before: { ...clock } }));
    const stores = this.stores
      .filter((store) => followers.some((follower) => follower.store === store))
      .map((store) => ({ store, time: store.streamTime }));
    return () => {
      if (this.#dueTotal !== dueTotal) return;
      for (const { clock, before } of clocks) Object.assign(clock, before);
      for (const { store, time } of stores) store.streamTime = time;
    };
  }

  closeDue(): void {
    this.hasBacklog = false;
    this.#tellOperators((operator) => operator.closeDue?.());
    if (this.isBusy) this.hasBacklog = true;
    else this.advance();
  }

  /** Moves the clocks to their targets. What that leaves undone is a backlog. */
  advance(): void {
    this.#withoutRecord(() => {
      if (!this.clocks.advance()) this.hasBacklog = true;
    });
  }

  tick(time: number): void {
    this.#tellOperators((operator) => operator.tick?.(time));
  }

  /** False if it must settle, and then be called again. */
  beforeCommit(): boolean {
    let isDone = true;
    this.#tellOperators((operator) => (isDone &&= operator.beforeCommit?.() ?? true));
    return isDone;
  }

  async settle(): Promise<void> {
    try {
      await this.pending;
    } catch (error) {
      // What `pass` rejects with is ready for the user.
      throw error instanceof StepError ? this.#errorOf(error) : error;
    } finally {
      this.pending = undefined;
    }
  }

  /** Gives the cache back what the stores took. */
  discard(): void {
    this.#isDiscarded = true;
    this.#attempts?.abandon();
    this.pending?.catch(() => undefined);
    for (const store of this.stores) store.evict(0);
  }

  now(): number {
    return this.#host.now();
  }

  timeReaderOf(step: TimedStep): (record: AnyRecord) => number {
    if (this.#place.topology.timePlan.clockOf(step)) return () => -1;
    return ({ timestamp }) => Math.min(timestamp, this.#progress);
  }

  stamperOf(feeder: Feeder): (record: AnyRecord) => Stamp {
    const { topology, partition } = this.#place;
    const clock = this.clocks.of(topology.timePlan.clockOf(feeder));
    const sender = senderId(feeder.index, partition);
    return ({ timestamp }) => ({ sender, progress: clock?.time ?? -1, timestamp, input: this.#inputPlace });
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

  globalRows(name: string): GlobalRows {
    return this.#host.globalRows(name);
  }

  prepareOutput(topic: string, windowedBy: string | undefined): Promise<void> {
    return this.#host.prepareOutput(topic, windowedBy);
  }

  call(effect: (record: AnyRecord) => unknown, record: AnyRecord, step?: string): void {
    let result;
    try {
      result = this.pending ? this.#callLater(this.pending, effect, record) : effect(record);
    } catch (error) {
      throw inStep(step, error);
    }
    if (!isPromiseLike(result)) return;
    this.pending = named(step ?? 'to', result);
    // A later step may throw before anybody waits for this.
    this.pending.catch(() => undefined);
  }

  send(record: Outgoing, stamp?: Stamp): void {
    const refusal = this.#host.sizes.refusalOf(record);
    if (refusal) throw refusal;
    this.effort++;
    if (this.#attempts) this.#sendOnSuccess(this.#attempts, record, stamp);
    else this.#host.send(record, stamp);
  }

  emitAlone(from: StoreSpec<unknown>, key: unknown, make: () => AnyRecord, forward: Forward): void {
    let result: AnyRecord | undefined;
    if (this.#attempts) {
      const at = { topic: '', partition: this.#place.partition, offset: -1n };
      const content = (): ReturnType<Failed['content']> => resultContent(from.keys, key, result);
      return this.#attempts.run(
        () => forward((result = make())),
        (error) => ({ error: new ProcessingError(from.name, error), at, record: null, content }),
      );
    }
    try {
      forward(make());
    } catch (error) {
      throw error instanceof ProcessingError ? error : new ProcessingError(from.name, error);
    }
  }

  continueLater(): void {
    this.hasBacklog = true;
  }

  drop(reason: DropReason, step: string): void {
    const event = { reason, step, at: this.at };
    const tell = (): void => {
      this.droppedTotal++;
      this.#host.onDrop(event);
    };
    if (this.#attempts) this.#attempts.onSuccess(tell);
    else tell();
  }

  forEachDue<V>(store: Store<V>, time: number, close: (id: string) => void): void {
    for (let count = 0, id; (id = store.firstDue(time)) !== undefined; count++) {
      // Under `onFailure` a row is closed apart from the record that moved the time, which its failure must not undo.
      const isWithinAttempt = this.journal?.isOpen === true || this.isUnsettled;
      if (isWithinAttempt || count === DUE_ROWS_AT_ONCE || (count > 0 && this.#host.isFull()))
        return this.continueLater();
      this.#dueTotal++;
      close(id);
    }
  }

  /** Makes it the present record. Returns it, or a copy. */
  #enter(record: FetchedRecord, entry: Entry): FetchedRecord {
    this.#entry = entry;
    this.#origin = entry.source.kind === 'repartition' ? Origin.of(record.headers) : undefined;
    if (this.#origin) {
      record.timestamp = this.#origin.timestamp;
      record.headers = withoutOrigin(record.headers);
    }
    // Bytes that no serde has read are a view of many records, which state must not keep alive.
    const isView = this.stores.length > 0 && (ArrayBuffer.isView(record.value) || ArrayBuffer.isView(record.key));
    this.processedTotal++;
    this.hasFailed = false;
    return (this.#record = isView ? record.copy((size) => Buffer.allocUnsafe(size)) : record);
  }

  #forward(record: FetchedRecord, entry: Entry): void {
    if (record.timestamp < 0) this.drop('negative-timestamp', record.topic);
    else entry.forward(record);
  }

  #attempt(attempts: Attempts, record: FetchedRecord, entry: Entry): void {
    attempts.run(
      () => this.#forward(record, entry),
      (error) => this.#failureOf(record, error),
    );
  }

  #sendOnSuccess(attempts: Attempts, record: Outgoing, stamp: Stamp | undefined): void {
    attempts.onSuccess(() => this.#host.send(record, stamp));
  }

  #errorOf(thrown: unknown): ProcessingError {
    return thrown instanceof ProcessingError ? thrown : new ProcessingError(this.at ?? undefined, thrown);
  }

  #failureOf(record: FetchedRecord, thrown: unknown, isUndecodable = false): Failed {
    const { topic, partition, offset, timestamp, headers } = record;
    return {
      error: isUndecodable ? (thrown as Failed['error']) : this.#errorOf(thrown),
      at: this.at ?? { topic, partition, offset },
      record,
      content: () => ({ key: record.rawKey, value: record.rawValue, timestamp, headers }),
    };
  }

  /** A method of its own: a closure in `call` would make V8 allocate a scope for every record. */
  #callLater(earlier: Promise<unknown>, effect: (record: AnyRecord) => unknown, record: AnyRecord): Promise<unknown> {
    return earlier.then(() => effect(record));
  }

  get #inputPlace(): InputPlace | undefined {
    const [record, entry] = [this.#record, this.#entry];
    if (!record || !entry) return undefined;
    if (entry.source.kind === 'repartition') return this.#origin?.input;
    return { topicHash: entry.topicHash, partition: record.partition, offset: record.offset };
  }

  #tellOperators(tell: (operator: Operator) => void): void {
    this.#withoutRecord(() => this.#operators.forEach(tell));
  }

  #withoutRecord(work: () => void): void {
    this.#record = undefined;
    try {
      work();
    } catch (error) {
      throw this.#errorOf(error);
    }
  }
}

async function named(step: string, call: PromiseLike<unknown>): Promise<void> {
  try {
    await call;
  } catch (error) {
    throw inStep(step, error);
  }
}
