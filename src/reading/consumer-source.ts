import { now } from '../base/clock.js';
import type { Position } from '../fetch/partition-buffer.js';
import type { Commits } from '../offsets/commits.js';
import type { FetchedRecord } from '../records/record.js';
import type { AssignedPartition, Assignment } from './assignment.js';
import type { Delivery, DeliveryParts, ReadyRecords } from './delivery.js';
import type { PollTimer } from './poll-timer.js';
import type { PolledRecords } from './polled-records.js';
import { deserializeAgain } from './record-slice.js';
import type { Failure, NextRecord, Reader, RecordSource, TransactionalOffsets } from './record-source.js';

export interface SourceParts extends Pick<DeliveryParts, 'cluster' | 'settings' | 'lifecycle' | 'active' | 'ends'> {
  readonly assignment: Assignment;
  readonly delivery: Delivery;
  readonly polled: PolledRecords;
  readonly pollTimer: PollTimer;
  /** Absent without a group. */
  readonly commits: Commits | undefined;
  /** Starts joining and fetching, if that has not begun. */
  activate(): void;
  /** Whether the assignment is the one that the group, or the user, has decided on. */
  hasFinalAssignment(): boolean;
  /** Lets the membership see the time. Returns until when to deliver nothing. */
  catchUp(time: number): number;
  transactionalOffsets(): TransactionalOffsets;
}

/** A consumer's partitions as a `RecordSource`. */
export class ConsumerSource implements RecordSource {
  readonly #parts: SourceParts;
  /** The last reader may have left records unfinished. They are fetched again only for the next, so that a commit can still cover them. */
  #mustRewind = false;
  #hasColumns = false;

  constructor(parts: SourceParts) {
    this.#parts = parts;
  }

  get partitions(): AssignedPartition[] {
    return this.#parts.assignment.all;
  }

  get partitionCount(): number {
    return this.#parts.assignment.size;
  }

  get isAtEnd(): boolean {
    const { ends } = this.#parts;
    return (
      ends.areLoaded &&
      this.partitions.every((partition) => ends.isReached(partition)) &&
      this.#parts.hasFinalAssignment()
    );
  }

  get isResolvingBadRecords(): boolean {
    return this.partitions.some(({ badRecord }) => badRecord.isResolving);
  }

  /** Where the partition's next record comes from. */
  positionOf(partition: AssignedPartition): Position | undefined {
    return (this.#mustRewind ? partition.rewindTarget : undefined) ?? partition.state.position;
  }

  /** `check` may refuse the reader, before anything has changed. */
  begin(reader: Reader, check?: () => void): void {
    const { lifecycle, active, pollTimer, polled } = this.#parts;
    lifecycle.throwIfEnded();
    active.requireNone(reader);
    check?.();
    this.#parts.activate();
    active.register(reader);
    pollTimer.back(now());
    polled.finish();
    if (this.#mustRewind) for (const partition of this.partitions) partition.rewindToUnfinished();
    this.#mustRewind = false;
    if (this.#hasColumns === (reader.readsColumns ?? false)) return;
    this.#hasColumns = !this.#hasColumns;
    // What was decoded for the other kind of reader is fetched again.
    for (const { slice, state } of this.partitions) if (slice) state.dropBuffer();
  }

  stopAtEnd(signal: AbortSignal | undefined): Promise<void> {
    return this.#parts.ends.load(signal);
  }

  beginSlice(time: number): number {
    this.#parts.delivery.endTurn();
    this.#parts.assignment.consumed.flush(time);
    return this.#parts.catchUp(time);
  }

  next(): NextRecord | undefined {
    return this.#parts.delivery.current();
  }

  /** As `next`, for a reader that takes a whole slice at once. */
  nextSlice(): ReadyRecords | undefined {
    return this.#parts.delivery.next(true);
  }

  noteBusy(since: number, time: number): void {
    this.#parts.pollTimer.busyFrom(since, time);
    this.#parts.active.noteProgress();
  }

  deserializeAgain(record: FetchedRecord): Promise<void> | undefined {
    return deserializeAgain(this.#parts.cluster, this.#parts.settings.serdesOf(record.topic), record);
  }

  saveRetries(): void {
    this.#parts.commits?.commitRetriesSoon();
  }

  transactionalOffsets(): TransactionalOffsets {
    return this.#parts.transactionalOffsets();
  }

  async end(failure: Failure | undefined): Promise<void> {
    const { active, commits, lifecycle } = this.#parts;
    const isTransactional = active.transactions !== undefined;
    for (const { badRecord } of this.partitions) {
      // A dead letter that was meant for the reader's next transaction will never be written.
      if (isTransactional) badRecord.forget();
      else badRecord.passIfResolved();
    }
    this.endWithoutCommit(failure);
    if (isTransactional) commits?.leaveToTransactions();
    else if (!lifecycle.isClosing && !lifecycle.fatal) await commits?.commitFinished(this.partitions);
    // A handler that awaited `close()` was let go early, so the run's own caller waits for the rest of it.
    if (active.hasCallerAwaitedClose) await lifecycle.untilClosed();
  }

  /** For `poll` and the loops, whose records the automatic commits cover in their own time. */
  endWithoutCommit(failure?: Failure): void {
    const { active, polled, delivery, ends, pollTimer, lifecycle } = this.#parts;
    if (!active.reader?.keepsRecords) {
      this.#mustRewind = true;
      polled.abandon();
    }
    active.unregister(failure);
    delivery.endTurn();
    if (pollTimer.awaySince === Infinity) pollTimer.away(now());
    if (ends.areLoaded) {
      ends.use(undefined);
      for (const partition of this.partitions) {
        partition.release('end');
        delivery.offer(partition);
      }
    }
    if (lifecycle.isClosing) lifecycle.changed.notify();
  }
}
