/**
 * Decides whose records come next, and decodes them only then.
 *
 * - Partitions take turns of one slice each. A partition is in the queue only if something has changed for it since it
 *   last had nothing, so idle partitions cost nothing.
 * - Nothing is taken here but bad records that the policy passes. What `next` shows stays in the buffer until the
 *   reader takes it, so a pause, a seek or a revocation in between loses nothing.
 * - A partition's error is raised at its position: only after the records before it have been taken.
 *
 * Say partition 0 has offsets 0 to 999 buffered, partition 1 has 0 to 9, of which 7 cannot be deserialized, and a slice
 * is 500 records. The turns are 0 to 499 of partition 0, 0 to 6 of partition 1, 500 to 999 of partition 0, and then
 * the policy's answer on 7: an error, or 8 and 9.
 */
import { now } from '../base/clock.js';
import { LinkedList } from '../base/linked-list.js';
import { isPromiseLike } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { BatchReader } from '../records/batch-reader.js';
import type { Columns } from '../records/columns.js';
import type { FetchedRecord } from '../records/record.js';
import type { ActiveReader } from './active-reader.js';
import type { AssignedPartition } from './assignment.js';
import type { Decision } from './bad-record.js';
import { mayWait } from './column-batch.js';
import type { EndOffsets } from './end-offsets.js';
import type { DeserializationError } from './errors.js';
import { withinDeadline, type Lifecycle } from './lifecycle.js';
import type { TopicSerdes } from './options.js';
import { DeserializingSlice, RecordSlice } from './record-slice.js';
import type { Failure, NextRecord } from './record-source.js';

/** How many partitions' next batches another thread may decompress ahead. */
const TURNS_AHEAD = 4;

export interface DeliveryParts {
  readonly cluster: Cluster;
  readonly settings: {
    readonly maxPollRecords: number;
    readonly onDeserializationError?: unknown;
    /** Undefined when the topic's records are delivered as bytes. */
    readonly serdesOf: (topic: string) => TopicSerdes | undefined;
  };
  readonly lifecycle: Lifecycle;
  readonly fetcher: Fetcher;
  readonly active: ActiveReader;
  readonly ends: EndOffsets;
  /** How long a partition keeps its turn while it has records. At 0, it has one slice. */
  readonly turnMs: number;
}

/** Records of one partition that can be taken now: those of `slice` from its `next` up to the index `end`. */
export class ReadyRecords implements NextRecord {
  readonly partition: AssignedPartition;
  readonly slice: RecordSlice;
  readonly end: number;

  constructor(partition: AssignedPartition, slice: RecordSlice, end: number) {
    this.partition = partition;
    this.slice = slice;
    this.end = end;
  }

  /** Between two records, the user or a rebalance may have paused, moved or taken away the partition. */
  get hasRecord(): boolean {
    const { state } = this.partition;
    return this.slice.next < this.end && state.buffer?.slice === this.slice && state.isDeliverable;
  }

  get record(): FetchedRecord {
    return this.slice.records[this.slice.next] as FetchedRecord;
  }
}

export class Delivery {
  readonly #parts: DeliveryParts;
  readonly #queue = new LinkedList<AssignedPartition>();
  #current: ReadyRecords | undefined;
  #longTurn: { readonly partition: AssignedPartition; readonly until: number } | undefined;
  #isNoticeDue = false;

  constructor(parts: DeliveryParts) {
    this.#parts = parts;
  }

  /** Call when a partition may have something new to deliver. */
  offer(partition: AssignedPartition): void {
    if (!this.#queue.has(partition)) this.#queue.add(partition);
    if (this.#isNoticeDue) return;
    this.#isNoticeDue = true;
    // Not at once: the fetcher first sends its next request, and other partitions get to join the batch.
    setImmediate(() => {
      this.#isNoticeDue = false;
      this.#parts.lifecycle.changed.notify();
    });
  }

  withdraw(partition: AssignedPartition): void {
    if (this.#queue.has(partition)) this.#queue.remove(partition);
  }

  /** For a reader that takes one record at a time: the same partition's records while it has any, or until `endTurn`. */
  current(): ReadyRecords | undefined {
    if (this.#current?.hasRecord) return this.#current;
    // First, so that the old slice can be collected while the next is decoded.
    this.#current = undefined;
    return (this.#current = this.next(true));
  }

  endTurn(): void {
    this.#current = undefined;
  }

  /**
   * The next partition's records. Without `mayThrow` an error is left for the next call, so that records already taken are
   * not lost. No more than `max` are decoded: the rest would wait for the other partitions' turns, and outlive collections.
   */
  next(mayThrow: boolean, max = this.#parts.settings.maxPollRecords): ReadyRecords | undefined {
    while (this.#queue.oldest) {
      const partition = this.#mustFinishFirst() ?? this.#queue.oldest;
      const found = this.#look(partition, mayThrow, max);
      if (found === 'later') return undefined;
      if (!(found instanceof ReadyRecords && this.#keepsTurn(partition))) this.withdraw(partition);
      if (!found) continue;
      if (!this.#queue.has(partition)) this.#queue.add(partition);
      if (!(found instanceof ReadyRecords)) throw found.error;
      this.#lookAhead();
      return found;
    }
    return undefined;
  }

  /** While the reader is busy with this turn, another thread may decompress the batches of the next. */
  #lookAhead(): void {
    let partition = this.#queue.oldest;
    for (let turns = 0; partition && turns < TURNS_AHEAD; turns++, partition = partition.next)
      if (partition.state.isDeliverable) partition.state.buffer?.lookAhead(this.#parts.settings.maxPollRecords);
  }

  #keepsTurn(partition: AssignedPartition): boolean {
    const { turnMs } = this.#parts;
    if (turnMs === 0) return false;
    if (this.#longTurn?.partition !== partition) this.#longTurn = { partition, until: now() + turnMs };
    else if (now() >= this.#longTurn.until) this.#longTurn = undefined;
    return this.#longTurn !== undefined;
  }

  /** Over budget, a batch that is already decompressed is finished before another is decompressed. */
  #mustFinishFirst(): AssignedPartition | undefined {
    if (this.#parts.fetcher.budget.room >= 0) return undefined;
    for (const partition of this.#queue) if (partition.state.buffer?.decompressedBytes) return partition;
    return undefined;
  }

  /** `'later'` leaves the partition in the queue, and ends the reader's call. */
  #look(partition: AssignedPartition, mayThrow: boolean, max: number): ReadyRecords | Failure | 'later' | undefined {
    const { state } = partition;
    let slice = this.#peek(partition, max);
    while (slice) {
      const end = this.#parts.ends.countBeforeEnd(partition, slice);
      if (!(slice instanceof DeserializingSlice))
        return end > slice.next ? new ReadyRecords(partition, slice, end) : undefined;
      slice.deserialize();
      const ready = Math.min(end, slice.ready);
      if (ready > slice.next) return new ReadyRecords(partition, slice, ready);
      const { fault, isFatal } = slice;
      const record = slice.records[slice.next];
      if (!fault || !record) return undefined;
      if (!mayThrow && (isFatal || !this.#parts.active.reader?.badRecords.skipsAll)) return 'later';
      const decision = isFatal ? { error: fault.cause } : this.#decide(partition, fault, record);
      if (typeof decision !== 'function') return decision;
      // The policy is the user's code, and may have moved the partition.
      if (partition.slice === slice) {
        partition.advance(record.offset, record.leaderEpoch ?? -1, record.offset, 1);
        partition.tracker.passed(record.offset);
        slice.skipFault();
        decision();
        if (slice.next === slice.length) {
          // A long series of bad records must hold up neither the other partitions nor the event loop.
          this.withdraw(partition);
          this.offer(partition);
          return 'later';
        }
      }
      slice = this.#peek(partition, max);
    }
    if (!state.failure || !state.isDeliverable) return undefined;
    return mayThrow ? state.takeFailure() : 'later';
  }

  #decide(partition: AssignedPartition, error: DeserializationError, record: FetchedRecord): Decision | undefined {
    const { cluster, lifecycle, active } = this.#parts;
    return partition.badRecord.decide(record, error, () => {
      const answer = active.reader?.badRecords.resolve(error, record, partition) ?? 'stop';
      if (!isPromiseLike(answer)) return answer;
      return withinDeadline(cluster, 'onDeserializationError', lifecycle.callbacks.follow(answer));
    });
  }

  /** The partition's next slice, if it may be delivered. */
  #peek(partition: AssignedPartition, max: number): RecordSlice | undefined {
    const { state } = partition;
    const { ends, fetcher } = this.#parts;
    ends.holdIfReached(partition);
    if (!state.isDeliverable) return undefined;
    try {
      state.buffer?.peek((reader) => this.#decode(partition, reader, max));
    } catch (error) {
      fetcher.failed(state, error);
    }
    // Decoding may have passed over markers, up to the end.
    return ends.holdIfReached(partition) ? undefined : partition.slice;
  }

  #decode(partition: AssignedPartition, reader: BatchReader, max: number): RecordSlice | undefined {
    const { settings, active } = this.#parts;
    if (active.reader?.readsColumns) return this.#decodeColumns(partition, reader, max);
    const serdes = settings.serdesOf(partition.topic);
    const { inherited } = partition.tracker;
    const decoded = reader.read(max, serdes !== undefined);
    const records = inherited ? decoded.filter(({ offset }) => !inherited.isFinished(offset)) : decoded;
    if (records.length === 0) return undefined;
    return serdes ? this.#deserializing(partition, serdes, records) : new RecordSlice(records);
  }

  /** Serdes run on demand, unless they may wait or a policy has to hear of their failures. */
  #decodeColumns(partition: AssignedPartition, reader: BatchReader, max: number): RecordSlice | undefined {
    const { settings } = this.#parts;
    const serdes = settings.serdesOf(partition.topic);
    const { inherited } = partition.tracker;
    const from = reader.position;
    const skipBatch = this.#parts.active.reader?.skipBatch;
    const columns = reader.readColumns(max, skipBatch && { skipBatch, end: this.#parts.ends.endOf(partition) });
    if (inherited) columns.retain((offset) => !inherited.isFinished(offset));
    if (columns.length === 0) {
      if (reader.position > from) this.#parts.active.reader?.onPassed?.(partition, from, reader.position);
      return undefined;
    }
    if (!serdes || (settings.onDeserializationError === undefined && !mayWait(serdes)))
      return new RecordSlice([], columns);
    const records = Array.from({ length: columns.length }, (_, row) => columns.recordAt(row));
    return this.#deserializing(partition, serdes, records, columns);
  }

  #deserializing(
    partition: AssignedPartition,
    serdes: TopicSerdes,
    records: FetchedRecord[],
    columns?: Columns,
  ): RecordSlice {
    const { cluster } = this.#parts;
    return new DeserializingSlice(records, columns, {
      cluster,
      serdes,
      isCurrent: (slice) => partition.slice === slice,
      onProgress: () => this.offer(partition),
    });
  }
}
