import { now } from '../../base/clock.js';
import type { AssignedPartition } from '../../consumer/assignment.js';
import type { OffsetToCommit } from '../../consumer/commits.js';
import type { Runtime } from '../../consumer/runtime.js';
import { encodeStreamTime } from '../../processing/commit-metadata.js';
import type { FetchedRecord } from '../../records/record.js';
import { stamp } from '../task/event-time.js';
import { ProcessingError } from '../task/processing-error.js';
import type { Source } from '../topology/topology.js';
import type { Lateness } from './task-sensors.js';

/** Records that wait this long are copied out of their slice. */
const COPY_AFTER_MS = 1_000;

/** One partition of a task, and those of its records that have been polled but not processed. */
export class Input {
  readonly source: Source;
  readonly assigned: AssignedPartition;
  /** The greatest event time processed. */
  time = -1;
  /** Under `untilEnd`, no record from here on is delivered. */
  end: bigint | undefined;
  /** What the group has, as far as this task knows. */
  committed: bigint | null = null;
  readonly #runtime: Runtime;
  #records: readonly FetchedRecord[] = [];
  #next = 0;
  #head: FetchedRecord | undefined;
  #filledAt = now();
  #isCopied = false;

  constructor(source: Source, assigned: AssignedPartition, runtime: Runtime) {
    this.source = source;
    this.assigned = assigned;
    this.#runtime = runtime;
  }

  /** It is paused while its task is restored. */
  get isRunning(): boolean {
    return !this.assigned.state.isPaused;
  }

  /** That of the next record to process. Without a queue it is the position, which also passes transaction markers. */
  get offset(): bigint | undefined {
    const { position, isAtEnd } = this.assigned.state;
    // Markers may lie between the position and the end.
    const isShort = isAtEnd && position && this.end !== undefined && position.offset < this.end;
    return this.#records[this.#next]?.offset ?? (isShort ? this.end : position?.offset);
  }

  /** The next record to process, with its event time. */
  get head(): FetchedRecord | undefined {
    if (this.#head) return this.#head;
    const record = this.#records[this.#next];
    if (!record) return undefined;
    try {
      stamp(record, this.source, this.time);
    } catch (error) {
      throw new ProcessingError(record, error);
    }
    return (this.#head = record);
  }

  get toCommit(): OffsetToCommit | undefined {
    const { offset } = this;
    const { topic, partition, position } = this.assigned.state;
    if (offset === undefined) return undefined;
    const leaderEpoch = this.#records[this.#next]?.leaderEpoch ?? position?.leaderEpoch;
    return { topic, partition, offset, leaderEpoch, metadata: encodeStreamTime(offset, this.time) };
  }

  /** Whether an input without a head may be about to get an earlier record than the others have. */
  isAwaited(maxIdleMs: number): boolean {
    if (maxIdleMs < 0 || (this.end !== undefined && (this.offset ?? -1n) >= this.end)) return false;
    return this.assigned.state.lag !== 0n || now() - this.#filledAt < maxIdleMs;
  }

  push(records: readonly FetchedRecord[]): void {
    this.#records = this.#next < this.#records.length ? this.#records.slice(this.#next).concat(records) : records;
    this.#next = 0;
    this.#filledAt = now();
    this.#isCopied = false;
  }

  shift(lateness: Lateness): void {
    const timestamp = this.#head?.timestamp ?? -1;
    if (timestamp >= this.time) this.time = timestamp;
    else if (timestamp >= 0) {
      lateness.sum += this.time - timestamp;
      lateness.max = Math.max(lateness.max, this.time - timestamp);
    }
    this.#head = undefined;
    this.#next++;
  }

  /** Call between turns. An input whose records wait gets no more, and keeps its prefetch only while there is room. */
  tidy(taskHasWork: boolean): void {
    const { state } = this.assigned;
    if (this.#next < this.#records.length) {
      state.blockedSince ??= now();
      if (!taskHasWork && !state.isWaitingForOther) this.#runtime.fetcher.wake();
      state.isWaitingForOther = !taskHasWork;
      if (!this.#isCopied && now() - this.#filledAt >= COPY_AFTER_MS) this.#copyOut();
      return;
    }
    if (this.#next > 0) this.clear();
  }

  clear(): void {
    this.#records = [];
    this.#next = 0;
    this.#head = undefined;
    if (this.assigned.state.blockedSince === undefined) return;
    this.assigned.state.blockedSince = undefined;
    this.assigned.state.isWaitingForOther = false;
    this.#runtime.changed([this.assigned]);
  }

  #copyOut(): void {
    this.#records = this.#records.slice(this.#next).map((record) => record.copy((size) => Buffer.allocUnsafe(size)));
    this.#next = 0;
    this.#head &&= this.#records[0];
    this.#isCopied = true;
  }
}
