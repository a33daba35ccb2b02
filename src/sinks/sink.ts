/**
 * What `runSink` asks of a destination.
 *
 * A table stores offsets together with its rows, and a commit names the offsets that it expects to find. That comparison
 * is the fence: of two commits that start from one offset, only one lands, however late the other arrives. So `runSink`
 * never needs to know whether a failed commit landed. It closes the table, opens it again, and reads the offsets.
 *
 * A call that throws an error with `retriable: true` is an outage, which is waited out. Any other error stops the sink.
 */
import type { Logger } from '../base/logger.js';
import type { PartitionOffset, TopicPartition } from '../base/partitions.js';
import type { Column, Row } from './schema/columns.js';

/** A destination. It holds nothing until it is opened. */
export interface Sink {
  /** The columns of a table that has to be created, as text such as `'id long, total double'` or as objects. */
  readonly schema?: string | readonly Column[];
  /** What suits this destination, where `runSink` is not told otherwise. */
  readonly defaults?: { readonly flushIntervalMs?: number; readonly bufferMemory?: number };
  /** Undefined if there is no table, and no `create` to make it from. Several workers may call it at once. */
  open(request: OpenRequest): Promise<SinkTable | undefined>;
}

/** What a table is opened with. */
export interface OpenRequest {
  /** The columns to create the table with, if there is none. */
  readonly create: readonly Column[] | undefined;
  /** Nullable columns to add, where the table has none of that name. A struct may also gain the fields that it lacks. */
  readonly add: readonly Column[];
  readonly logger: Pick<Logger, 'warn'>;
  readonly signal: AbortSignal;
}

/** An open table. Only one of `offsets` and a batch's `commit` runs at a time. */
export interface SinkTable {
  readonly columns: readonly Column[];
  /** The columns that identify a row, if a row replaces the one with its key. Batches then need `delete`. */
  readonly key?: readonly string[];
  /** All that the table holds now, of every group and topic. */
  offsets(options: { readonly signal: AbortSignal }): Promise<StoredOffset[]>;
  /** An empty batch. It is filled while the one before it commits, and may be dropped without a word. */
  batch(): SinkBatch;
  /** Also ends a call that is still running. */
  close(): Promise<void> | void;
}

/** Rows on their way into a table. */
export interface SinkBatch {
  /** The memory that it holds. */
  readonly bytes: number;
  /** May refuse the row with a `ValueError`, and then keeps nothing of it. */
  add(row: Row, source: RowSource): void;
  /** As `add`, for a tombstone. Only the key's cells and those of the source columns are set. */
  delete?(row: Row, source: RowSource): void;
  /**
   * Stores the rows, which may be none, and the offsets: all or nothing. False, with nothing stored, if an offset is not
   * the expected one or the table's columns have changed. Throws a `RowsRefusedError` if the table turns down some rows.
   */
  commit(offsets: readonly OffsetChange[], options: { readonly signal: AbortSignal }): Promise<boolean>;
}

/** The record that a row was made from. */
export interface RowSource extends TopicPartition {
  /** Milliseconds since the epoch, or -1 for none. */
  readonly timestamp: number;
}

/** The next record to read. A table has at most one for each topic, topic id and partition, whatever the group. */
export interface StoredOffset extends PartitionOffset {
  /** Null where the broker has none. */
  readonly topicId: string | null;
  readonly groupId: string;
}

/** A new offset, and the one that it replaces. */
export interface OffsetChange extends StoredOffset {
  /** Null if the table must have none for this topic, topic id and partition, of any group. */
  readonly expected: bigint | null;
}
