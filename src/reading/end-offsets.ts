import { partitionName } from '../base/partitions.js';
import type { Slice } from '../fetch/partition-buffer.js';
import type { PartitionState } from '../fetch/partition-state.js';
import type { AssignedPartition } from './assignment.js';
import type { Lifecycle } from './lifecycle.js';

type ByName = Map<string, bigint>;

/** The offsets at which delivery stops under `untilEnd`, by partition name. A partition that is not listed delivers nothing. */
export class EndOffsets {
  readonly #lifecycle: Lifecycle;
  readonly #list: (signal: AbortSignal | undefined) => Promise<ByName>;
  #ends: ReadonlyMap<string, bigint> | undefined;
  /** The same map, if it came from `list`. */
  #listed: ByName | undefined;
  #isChecking = false;

  /** `list` asks the brokers for the ends of all that the consumer may come to read. */
  constructor(lifecycle: Lifecycle, list: (signal: AbortSignal | undefined) => Promise<ByName>) {
    this.#lifecycle = lifecycle;
    this.#list = list;
  }

  /** Whether `load` has set them, so that the reader ends there. */
  get areLoaded(): boolean {
    return this.#listed !== undefined;
  }

  async load(signal: AbortSignal | undefined): Promise<void> {
    try {
      this.#ends = this.#listed = await this.#list(signal);
    } catch (error) {
      if (!signal?.aborted && !this.#lifecycle.isClosing) throw error;
    }
  }

  /** For a reader that chooses the ends itself, and may change the map later. */
  use(ends: ReadonlyMap<string, bigint> | undefined): void {
    this.#ends = ends;
    this.#listed = undefined;
  }

  isReached({ state, slice }: AssignedPartition): boolean {
    if (!this.#ends || !state.buffer) return false;
    if (state.isHeldFor('end')) return true;
    const offset = slice ? slice.offsetAt(slice.next) : state.buffer.position.offset;
    const end = this.#endOf(state);
    // A position past the end may be outside the log, and about to be reset.
    return offset === end || (offset > end && state.isInLog);
  }

  /** The hold lets the fetcher leave the partition be. Returns whether the end is reached. */
  holdIfReached(partition: AssignedPartition): boolean {
    const isReached = this.isReached(partition);
    if (isReached) partition.hold('end');
    return isReached;
  }

  /** Undefined if there is none. */
  endOf({ state }: AssignedPartition): bigint | undefined {
    return this.#ends && this.#endOf(state);
  }

  countBeforeEnd({ state }: AssignedPartition, slice: Slice): number {
    let count = slice.length;
    if (!this.#ends) return count;
    const end = this.#endOf(state);
    while (count > 0 && slice.offsetAt(count - 1) >= end) count--;
    return count;
  }

  /** Without topic ids, a log end that has gone back may be the only sign of a new log. Or a replica lags, so this asks. */
  noteFetched(state: PartitionState): void {
    const end = this.#listed?.get(partitionName(state));
    if (end === undefined || (state.endOffset ?? end) >= end || this.#isChecking) return;
    this.#isChecking = true;
    void this.lower().then(() => (this.#isChecking = false));
  }

  /** Lists the ends again, since a log that was cut or made anew may never reach the end that it had. */
  async lower(): Promise<void> {
    const listed = this.#listed;
    if (!listed) return;
    try {
      for (const [name, end] of await this.#list(undefined)) if (end < (listed.get(name) ?? 0n)) listed.set(name, end);
      this.#lifecycle.changed.notify();
    } catch (error) {
      if (this.#listed === listed) this.#lifecycle.report(error);
    }
  }

  #endOf(state: PartitionState): bigint {
    return this.#ends?.get(partitionName(state)) ?? 0n;
  }
}
