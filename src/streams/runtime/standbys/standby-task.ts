import type { TopicPartition } from '../../../base/partitions.js';
import type { TaskId } from '../../assignment/task-assignor.js';
import type { ReadableRows } from '../../store/bytes-store.js';
import type { StateDirectory } from '../../store/directory/state-directory.js';
import type { Subtopology } from '../../topology/plan.js';

/** Java's `acceptable.recovery.lag`: so few records are restored in a moment. */
const ACCEPTABLE_LAG = 10_000;

/** A copy of the stores of a task that runs elsewhere. */
export class StandbyTask implements TaskId {
  readonly subtopology: Subtopology;
  readonly partition: number;
  readonly closed = new AbortController();
  isWarmUp = false;
  /** Stays true through a burst of changes, or a task under load might never move. */
  hasCaughtUp = false;
  readonly #rows = new Map<string, ReadableRows | undefined>();
  readonly #lags = new Map<string, number>();

  constructor({ subtopology, partition }: TaskId) {
    this.subtopology = subtopology;
    this.partition = partition;
  }

  get partitions(): TopicPartition[] {
    return this.subtopology.topics.map((topic) => ({ topic, partition: this.partition }));
  }

  /** Changelog offsets still to read. Null until that is known for all its stores. */
  get lag(): number | null {
    if (this.#lags.size < this.subtopology.stores.length) return null;
    return [...this.#lags.values()].reduce((sum, lag) => sum + lag, 0);
  }

  get isRestored(): boolean {
    return this.subtopology.stores.every(({ name }) => this.rowsOf(name));
  }

  /** Undefined while the store is being restored. */
  rowsOf(store: string): ReadableRows | undefined {
    return this.closed.signal.aborted ? undefined : this.#rows.get(store);
  }

  /** Ends only by `closed` or an error. `onChange` is called when a store becomes readable, and on catching up. */
  async follow(directory: StateDirectory, onChange: () => void): Promise<void> {
    const { partition, closed } = this;
    const following = this.subtopology.stores.map(({ name: store, changelog }) => {
      const onRows = (rows: ReadableRows | undefined): void => {
        this.#rows.set(store, rows);
        onChange();
      };
      const onLag = (lag: number): void => {
        this.#lags.set(store, lag);
        if (this.hasCaughtUp || !this.isRestored || (this.lag ?? Infinity) > ACCEPTABLE_LAG) return;
        this.hasCaughtUp = true;
        onChange();
      };
      return directory.follow({ store, changelog, partition }, { onRows, onLag }, closed.signal);
    });
    await Promise.all(following);
  }
}
