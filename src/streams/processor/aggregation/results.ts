import { RecordHeaders } from '../../../records/headers.js';
import type { AnyRecord, Window } from '../../record.js';
import type { Store } from '../../store/store.js';
import type { Forward, TaskContext } from '../operator.js';
import { inStep } from '../processing-error.js';
import type { Aggregate, Emit, Fold } from './fold.js';

/** A commit may have 100,000 results to give. After this many, the event loop can turn. */
const RESULTS_AT_ONCE = 2_000;

export interface Result {
  readonly key: unknown;
  readonly window: Window | undefined;
  readonly aggregate: Aggregate;
}

/** Emits an aggregation's results, at once or at the next commit. */
export class Results {
  readonly #task: TaskContext;
  readonly #store: Store<Aggregate>;
  readonly #fold: Fold;
  readonly #forward: Forward;
  readonly #isHeld: boolean;
  #held: Result[] = [];
  #flushed = 0;

  constructor(task: TaskContext, store: Store<Aggregate>, fold: Fold, emit: Emit, forward: Forward) {
    this.#task = task;
    this.#store = store;
    this.#fold = fold;
    this.#forward = forward;
    this.#isHeld = emit === 'commit';
  }

  changed(key: unknown, window: Window | undefined, aggregate: Aggregate, headers: RecordHeaders): void {
    if (!this.#isHeld) return this.emit(key, window, aggregate, headers);
    if (!aggregate.isPending) this.#hold({ key, window, aggregate });
  }

  /** As part of the present record's work. */
  emit(key: unknown, window: Window | undefined, aggregate: Aggregate, headers: RecordHeaders): void {
    this.#forward(this.#recordOf(key, window, aggregate, headers));
  }

  /** For a result that no record set off. */
  emitAlone({ key, window, aggregate }: Result): void {
    const make = (): AnyRecord => this.#recordOf(key, window, aggregate, RecordHeaders.EMPTY);
    this.#task.emitAlone(this.#store.spec, key, make, this.#forward);
  }

  /** False if some are left. The task has to settle before they follow. */
  flush(): boolean {
    const end = this.#flushed + RESULTS_AT_ONCE;
    for (let result; (result = this.#held[this.#flushed]); this.#flushed++) {
      if (this.#task.isUnsettled || this.#flushed === end) return false;
      result.aggregate.isPending = false;
      if (result.aggregate.state !== undefined) this.emitAlone(result);
    }
    this.#held = [];
    this.#flushed = 0;
    return true;
  }

  #hold(result: Result): void {
    this.#held.push(result);
    result.aggregate.isPending = true;
    this.#task.journal?.note(() => {
      this.#held.pop();
      result.aggregate.isPending = false;
    });
  }

  /** An aggregate without state, of a session that has become part of another, gives a tombstone. */
  #recordOf(key: unknown, window: Window | undefined, aggregate: Aggregate, headers: RecordHeaders): AnyRecord {
    const { state, timestamp } = aggregate;
    try {
      const value = state === undefined ? null : this.#fold.result(state, window);
      return window ? { key, value, timestamp, headers, window } : { key, value, timestamp, headers };
    } catch (error) {
      throw inStep(this.#store.spec.name, error);
    }
  }
}
