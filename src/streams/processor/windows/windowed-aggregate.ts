import { RecordHeaders } from '../../../records/headers.js';
import type { AnyRecord, Window } from '../../record.js';
import type { Store } from '../../store/store.js';
import { Timelines } from '../../store/timelines.js';
import { parseWindowId, windowId } from '../../store/window-id.js';
import type { TimedStep } from '../../time/time-plan.js';
import { AggregateUpdater } from '../aggregation/aggregate-updater.js';
import type { DistinctMembers } from '../aggregation/distinct-members.js';
import { newAggregate, type Aggregate, type Emit, type Fold } from '../aggregation/fold.js';
import { Results, type Result } from '../aggregation/results.js';
import type { Forward, Operator, TaskContext } from '../operator.js';
import { inStep } from '../processing-error.js';
import type { KeyWindows, Windowing } from './windowing.js';

export interface WindowedSettings {
  readonly windowing: Windowing;
  readonly fold: Fold;
  readonly emit: Emit;
  readonly closeAfterIdleMs: number;
  readonly timed: TimedStep;
  /** Takes the records that came too late, if any step wants them. */
  readonly late: Forward | undefined;
  /** Set if the fold has a `countDistinct`. */
  readonly members: DistinctMembers | undefined;
}

/** One aggregate for each window of each key. A row falls due when its window closes or expires. */
export class WindowedAggregate implements Operator, KeyWindows {
  readonly fold: Fold;
  readonly #task: TaskContext;
  readonly #store: Store<Aggregate>;
  readonly #settings: WindowedSettings;
  readonly #updater: AggregateUpdater;
  readonly #results: Results;
  readonly #timeOf: (record: AnyRecord) => number;
  /** Hopping and calendar windows are found by arithmetic, and need none. */
  readonly #timelines: Timelines<Aggregate> | undefined;
  /** By id, the sessions whose tombstones wait for the commit. */
  readonly #removed = new Map<string, Result>();
  #record!: AnyRecord;
  #key = '';
  /** When the last record came or the clock last moved, and the stream time then. */
  readonly #active: { at: number; streamTime: number };

  constructor(task: TaskContext, store: Store<Aggregate>, settings: WindowedSettings, forward: Forward) {
    this.fold = settings.fold;
    this.#task = task;
    this.#store = store;
    this.#settings = settings;
    this.#updater = new AggregateUpdater(task, store, settings.fold, (id) => parseWindowId(id).key);
    this.#results = new Results(task, store, settings.fold, settings.emit, forward);
    this.#timeOf = task.timeReaderOf(settings.timed);
    const { kind } = settings.windowing.definition;
    this.#timelines = kind === 'hopping' || kind === 'calendar' ? undefined : new Timelines(store);
    this.#active = { at: task.now(), streamTime: store.streamTime };
  }

  get closingTime(): number {
    return this.#store.closingTime;
  }

  get wakeAt(): number {
    const { closeAfterIdleMs } = this.#settings;
    if (closeAfterIdleMs === Infinity) return Infinity;
    return this.#active.at + Math.max(closeAfterIdleMs, this.#store.dueAt - this.#active.streamTime);
  }

  readonly process = (record: AnyRecord): void => {
    const store = this.#store;
    const { windowing, late, members } = this.#settings;
    if (record.key === null) return this.#task.drop('null-key', store.spec.name);
    if (record.value === null && windowing.definition.kind === 'sliding')
      return this.#task.drop('null-value', store.spec.name);
    // One input record may lead here twice, with no turn for `closeDue` in between.
    while (members?.merging !== undefined) this.#continueMerge(members, members.merging);
    const time = this.#timeOf(record);
    const hasTimeMoved = time > store.streamTime;
    if (hasTimeMoved) store.streamTime = time;
    this.#noteActive();
    this.#record = record;
    this.#key = store.spec.keys.idOf(record.key);
    if (windowing.place(record.timestamp, this)) members?.placed(this.#key, record);
    else if (late) late(record);
    else this.#task.drop('late', store.spec.name);
    if (hasTimeMoved) this.closeDue();
  };

  advance(time: number): void {
    if (time <= this.#store.streamTime) return;
    this.#store.streamTime = time;
    this.#noteActive();
    this.closeDue();
  }

  /** While the input is idle, stream time follows the wall clock. */
  tick(time: number): void {
    if (time < this.wakeAt) return;
    const followed = Math.floor(this.#active.streamTime + time - this.#active.at);
    this.#store.streamTime = Math.max(this.#store.streamTime, followed);
    this.closeDue();
  }

  closeDue(): void {
    const { members } = this.#settings;
    if (members?.merging !== undefined) {
      // As in `forEachDue`, this is no part of a record's attempt.
      if (!this.#task.journal?.isOpen && !this.#task.isUnsettled) this.#continueMerge(members, members.merging);
      return this.#task.continueLater();
    }
    this.#task.forEachDue(this.#store, this.#store.streamTime, this.#close);
    members?.closeDue(this.#store.streamTime);
  }

  beforeCommit(): boolean {
    for (const [id, result] of this.#removed) {
      if (this.#task.isUnsettled) return false;
      this.#removed.delete(id);
      if (!this.#store.get(id)) this.#results.emitAlone(result);
    }
    return this.#results.flush();
  }

  between(from: number, to: number): Window[] {
    return this.#timelines?.between(this.#key, from, to) ?? [];
  }

  before(time: number): Window | undefined {
    return this.#timelines?.before(this.#key, time);
  }

  get(window: Window): Aggregate | undefined {
    return this.#store.get(windowId(this.#key, window));
  }

  copy(aggregate: Aggregate): Aggregate {
    return this.#updater.copy(this.#key, aggregate);
  }

  add(window: Window, aggregate: Aggregate): void {
    const { members } = this.#settings;
    const record = members ? members.tally(this.#key, aggregate.state, this.#record, window) : this.#record;
    this.#task.effort++;
    this.#updater.add(this.#key, aggregate, record);
  }

  takeOver(sessions: readonly Window[], merged: Window): Aggregate {
    const timestamp = merged.end;
    let aggregate: Aggregate | undefined;
    for (const session of sessions) {
      const old = this.get(session);
      if (!old) continue;
      this.#updater.remember(this.#key, old);
      // A session that only grows keeps what is known of its size.
      aggregate = aggregate
        ? newAggregate(this.#merge(merged, aggregate, old), timestamp)
        : { ...newAggregate(old.state, timestamp), length: old.length, growth: old.growth };
      this.#remove(session, old);
    }
    return aggregate ?? newAggregate(this.fold.init(), timestamp);
  }

  put(window: Window, aggregate: Aggregate): void {
    this.#write(this.#key, window, aggregate);
    if (this.#settings.emit !== 'final' && this.#settings.members?.merging === undefined)
      this.#results.changed(this.#record.key, window, aggregate, this.#record.headers);
  }

  /** The session's result waits until its count of distinct members is whole. */
  #continueMerge(members: DistinctMembers, id: string): void {
    const { key, window } = parseWindowId(id);
    const aggregate = this.#store.get(id) ?? newAggregate(this.fold.init(), window.end);
    if (this.#task.journal?.isOpen) this.#updater.remember(key, aggregate);
    const isDone = members.continueMerge(aggregate.state);
    // Its records no longer tell how the state came about.
    aggregate.growth = undefined;
    this.#write(key, window, aggregate);
    if (!isDone || this.#settings.emit === 'final') return;
    const result = { key: this.#store.spec.keys.keyOf(key), window, aggregate };
    if (this.#settings.emit === 'update' && !this.#task.journal?.isOpen) this.#results.emitAlone(result);
    else this.#results.changed(result.key, window, aggregate, RecordHeaders.EMPTY);
  }

  #merge(window: Window, earlier: Aggregate, later: Aggregate): unknown {
    try {
      const merged = this.fold.merge(earlier.state, later.state);
      this.#settings.members?.merge(windowId(this.#key, window), merged, earlier.state, later.state);
      return merged;
    } catch (error) {
      throw inStep(this.#store.spec.name, error);
    }
  }

  /** Deletes the window, and emits a tombstone. */
  #remove(window: Window, aggregate: Aggregate): void {
    const { key, headers } = this.#record;
    const id = windowId(this.#key, window);
    this.#delete(this.#key, window);
    aggregate.state = undefined;
    if (this.#settings.emit === 'update') this.#results.emit(key, window, aggregate, headers);
    // Nobody has seen a session that came and went between two commits.
    if (this.#settings.emit !== 'commit' || this.#removed.has(id) || !this.#store.stored(id)) return;
    this.#removed.set(id, { key, window, aggregate });
    this.#task.journal?.note(() => this.#removed.delete(id));
  }

  readonly #close = (id: string): void => {
    const { windowing } = this.#settings;
    const { streamTime } = this.#store;
    const { key, window } = parseWindowId(id);
    const aggregate = this.#store.get(id);
    // The program may have been edited since the row got its due time.
    const isClosing = aggregate && this.#awaitsFinal(aggregate) && windowing.closesAt(window) <= streamTime;
    if (isClosing) aggregate.isFinal = true;
    if (aggregate && windowing.expiresAt(window) > streamTime) this.#write(key, window, aggregate);
    else this.#delete(key, window);
    if (isClosing) this.#results.emitAlone({ key: this.#store.spec.keys.keyOf(key), window, aggregate });
  };

  #noteActive(): void {
    if (this.#settings.closeAfterIdleMs === Infinity) return;
    const before = { ...this.#active };
    this.#task.journal?.note(() => Object.assign(this.#active, before));
    this.#active.at = this.#task.now();
    this.#active.streamTime = this.#store.streamTime;
  }

  #awaitsFinal(aggregate: Aggregate): boolean {
    return this.#settings.emit === 'final' && !aggregate.isFinal;
  }

  #write(key: string, window: Window, aggregate: Aggregate): void {
    const { windowing } = this.#settings;
    const dueAt = this.#awaitsFinal(aggregate) ? windowing.closesAt(window) : windowing.expiresAt(window);
    if (this.#timelines) this.#timelines.put(key, window, aggregate, dueAt);
    else this.#store.put(windowId(key, window), aggregate, dueAt);
  }

  #delete(key: string, window: Window): void {
    if (this.#timelines) this.#timelines.delete(key, window);
    else this.#store.delete(windowId(key, window));
  }
}
