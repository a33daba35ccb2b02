import type { AnyRecord } from '../record.js';
import type { Encoded } from '../store/encoding.js';
import type { Store } from '../store/store.js';
import { Timelines } from '../store/timelines.js';
import { parseWindowId } from '../store/window-id.js';
import type { Forward, Operator, TaskContext } from './operator.js';

export interface DistinctSettings {
  readonly withinMs: number;
  readonly graceMs: number;
}

/** Takes records that are keyed by their ids. Each one that has passed is a row, `<id>@<timestamp>/<timestamp>`. */
export class Distinct implements Operator {
  readonly #task: TaskContext;
  readonly #store: Store<Encoded>;
  readonly #passed: Timelines<Encoded>;
  readonly #settings: DistinctSettings;
  readonly #forward: Forward;

  constructor(task: TaskContext, store: Store<Encoded>, settings: DistinctSettings, forward: Forward) {
    this.#task = task;
    this.#store = store;
    this.#passed = new Timelines(store);
    this.#settings = settings;
    this.#forward = forward;
  }

  readonly process = (record: AnyRecord): void => {
    const { withinMs, graceMs } = this.#settings;
    const { timestamp } = record;
    const id = record.key as string;
    if (this.#passed.between(id, timestamp - withinMs, timestamp + withinMs).length > 0)
      return this.#task.drop('repeat', this.#store.spec.name);
    // A record that comes late is remembered as long as any other, since its repeats come late too.
    const expiresAt = Math.max(timestamp, this.#store.streamTime) + withinMs + graceMs + 1;
    this.#passed.put(id, { start: timestamp, end: timestamp }, 'true', expiresAt);
    this.#forward(record);
  };

  advance(time: number): void {
    if (time <= this.#store.streamTime) return;
    this.#store.streamTime = time;
    this.closeDue();
  }

  closeDue(): void {
    this.#task.forEachDue(this.#store, this.#store.streamTime, (row) => {
      const { key, window } = parseWindowId(row);
      this.#passed.delete(key, window);
    });
  }
}
