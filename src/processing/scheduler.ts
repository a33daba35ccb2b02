import { groupBy, partitionName } from '../base/partitions.js';
import type { SourcePartition } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import { Fifo } from './fifo.js';
import { Lanes, type LaneKey } from './lanes.js';
import { Backlog, bytesOf, partOf, PendingRecord, type Job } from './pending-record.js';

/** A function's answers are one set of keys for all partitions. */
export type Order = 'key' | 'partition' | 'none' | ((record: FetchedRecord) => string | undefined);

/** Why a partition's next record has to stay where it is. */
export type Refusal = 'order' | 'bytes' | 'metadata';

export interface SchedulerListener {
  /** A partition that was refused a record may now have room. */
  onRoom(partition: SourcePartition): void;
  /** A seek or a revocation has voided records. */
  onVoided(): void;
}

/** Decides which records may run, so that no key overlaps or is reordered. It has no timer and calls no handler. */
export class Scheduler {
  readonly #order: Order;
  readonly #listener: SchedulerListener;
  readonly #backlogs = new Map<string, Backlog>();
  readonly #sharedLanes = new Lanes<PendingRecord>();
  readonly #ready = new Fifo<Job>();
  readonly #retries = new Fifo<Job>();
  /** Records that had to wait, since `detachWaiting` was last called. */
  #newlyWaiting: PendingRecord[] = [];

  constructor(order: Order, listener: SchedulerListener) {
    this.#order = order;
    this.#listener = listener;
  }

  get isEmpty(): boolean {
    return [...this.#backlogs.values()].every(({ count }) => count === 0);
  }

  get isInPartitionOrder(): boolean {
    return this.#order === 'partition';
  }

  backlogOf(partition: SourcePartition): Backlog {
    const name = partitionName(partition);
    let backlog = this.#backlogs.get(name);
    if (!backlog) {
      const lanes = typeof this.#order === 'function' ? this.#sharedLanes : new Lanes<PendingRecord>();
      this.#backlogs.set(name, (backlog = new Backlog(this.#backlogs.size, lanes, () => this.#listener.onVoided())));
    }
    return backlog;
  }

  /** `maxBytes` is the partition's share of the budget. With nothing unfinished, it has room for one record, whatever its size. */
  refusal(record: FetchedRecord, partition: SourcePartition, backlog: Backlog, maxBytes: number): Refusal | undefined {
    let refusal: Refusal | undefined;
    if (this.#order === 'partition' && !mayJoin(record, partition, backlog)) refusal = 'order';
    else if (backlog.count === 0) return undefined;
    else if (backlog.bytes + bytesOf(record) > maxBytes) refusal = 'bytes';
    else if (partition.hasRoomFor?.(record) === false) refusal = 'metadata';
    if (refusal) backlog.refused = partition;
    return refusal;
  }

  /**
   * Takes the record from its partition, and returns it if it may run now. Otherwise it waits for its key, and `next`
   * gives it in its turn. If the order's function throws, the record is not taken.
   */
  admit(record: FetchedRecord, partition: SourcePartition, backlog: Backlog, time: number): PendingRecord | undefined {
    const lane = this.#laneOf(record);
    const item = new PendingRecord(record, partition, backlog, time);
    partition.take(record, item);
    backlog.holding++;
    backlog.inheritedAttempts = item.retry?.attempts ?? 0;
    if (lane === undefined) return item;
    const ahead = backlog.lanes.enter(item, lane);
    if (!ahead) return item;
    ahead.nextInLane = item;
    item.isWaiting = true;
    this.#newlyWaiting.push(item);
    return undefined;
  }

  /** Copies the records that still wait for their keys. Those behind a quick handler have run by now, and need no copy. */
  detachWaiting(): void {
    for (const item of this.#newlyWaiting) if (item.isWaiting) item.detach();
    this.#newlyWaiting = [];
  }

  /** The next job whose turn has come, of those that have not failed. */
  next(): Job | undefined {
    return this.#nextOf(this.#ready);
  }

  /** The next job whose back-off is over. */
  nextRetry(): Job | undefined {
    return this.#nextOf(this.#retries);
  }

  /** What is left of a job that has waited: void records go, and those of paused partitions are parked. */
  vet(job: Job): Job | undefined {
    if (job.items.every((item) => item.isUnfinished && !item.partition.isSuspended)) return job;
    for (const item of job.items) if (!item.isUnfinished) this.release(item);
    const alive = job.items.filter((item) => item.isUnfinished);
    const suspended = alive.filter((item) => item.partition.isSuspended);
    for (const [backlog, items] of groupBy(suspended, (item) => item.backlog)) {
      for (const item of items) item.detach();
      backlog.parked.push(partOf(job, items));
    }
    const items = alive.filter((item) => !item.partition.isSuspended);
    return items.length > 0 ? partOf(job, items) : undefined;
  }

  /** For a job that is to run again. Its records have kept their places. */
  requeue(job: Job): void {
    (job.attempts > 0 ? this.#retries : this.#ready).push(job);
  }

  /** Call when a partition may have been resumed, moved or given up; without one, for all. */
  review(partition?: SourcePartition): void {
    for (const backlog of partition ? [this.backlogOf(partition)] : this.#backlogs.values()) {
      for (const job of backlog.parked.splice(0)) this.requeue(job);
      this.#offerRoom(backlog);
    }
  }

  /** Gives up a record's place in the order, once it is finished or void and no handler is busy with it. */
  release(item: PendingRecord): void {
    const { backlog, nextInLane } = item;
    backlog.holding--;
    if (nextInLane) this.#ready.push(nextInLane);
    else backlog.lanes.leave(item);
    // A finished record that the user's code still refers to must not keep the rest of its lane alive.
    item.nextInLane = undefined;
    if (this.#order !== 'partition' || backlog.holding === backlog.filling) this.#offerRoom(backlog);
  }

  #laneOf(record: FetchedRecord): LaneKey | undefined {
    const order = this.#order;
    if (order === 'key') return record.rawKey ?? undefined;
    return typeof order === 'function' ? order(record) : undefined;
  }

  #nextOf(queue: Fifo<Job>): Job | undefined {
    while (!queue.isEmpty) {
      const job = queue.shift() as Job;
      if (job instanceof PendingRecord) job.isWaiting = false;
      const vetted = this.vet(job);
      if (vetted) return vetted;
    }
    return undefined;
  }

  #offerRoom(backlog: Backlog): void {
    const { refused } = backlog;
    backlog.refused = undefined;
    if (refused) this.#listener.onRoom(refused);
  }
}

/** In partition order, a record can only join a batch that is still filling, and whose records have failed as often. */
function mayJoin(
  record: FetchedRecord,
  partition: SourcePartition,
  { holding, filling, inheritedAttempts }: Backlog,
): boolean {
  return holding === 0 || (holding <= filling && (partition.earlierAttemptsOf?.(record) ?? 0) === inheritedAttempts);
}
