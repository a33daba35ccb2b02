/**
 * The two interfaces between where records come from and who handles them.
 *
 * A `RecordSource` gives records, and is told how each ended. A `Reader` (`poll`, a loop, `run`, Streams) takes them.
 * A source has one reader at a time, which it asks to drain when partitions go, and to halt when it closes or fails.
 *
 * What must happen before what:
 *
 * 1. `begin(reader)` comes first, and `end()` must follow it whatever happens.
 * 2. `beginSlice()` opens each stretch of work. Only then may `next()` be called, until the time slice is over.
 * 3. `next()` only shows a record. In the same tick the reader either takes it, or puts its partition on hold.
 * 4. A record that was taken is unfinished until it is settled, and no commit passes it. A seek or a revocation may
 *    make it void first; settling it then changes nothing.
 *
 * Say `next()` shows offsets 4, 5 and 6, and the reader takes all three, accepts 4 and 6, and ends. The group then has
 * offset 5 and a note that 6 is finished, so the next reader gets 5, and then 7.
 */
import type { CallStack } from '../base/call-stack.js';
import type { TopicPartition } from '../base/partitions.js';
import type { Participant } from '../cluster/transaction-participant.js';
import type { TransactionalCommits } from '../offsets/commits.js';
import type { Retry } from '../offsets/finished-map.js';
import { InFlight } from '../offsets/offset-tracker.js';
import type { FetchedRecord } from '../records/record.js';
import type { DeserializationError } from './errors.js';

export { InFlight, type Retry, type TransactionalCommits };

/** Wrapped, since anything can be thrown, even `undefined`. */
export interface Failure {
  readonly error: unknown;
}

/** How a record has ended: handled, passed over by a policy, or given back so that it comes again. */
export type Outcome = 'accept' | 'reject' | 'release';

/** One ownership of a partition. If the partition goes and comes back, it is another object. */
export interface SourcePartition extends TopicPartition {
  readonly isOwned: boolean;
  readonly isPaused: boolean;
  /** It is paused or about to be revoked, so not even records that were already taken may start. */
  readonly isSuspended: boolean;
  /** In the order in which they were taken. */
  readonly unfinished: Iterable<InFlight>;
  /** The unfinished records that have failed, in the order of their first failures. */
  readonly retrying: ReadonlySet<InFlight>;
  /** How many attempts at a record that is not yet taken have failed under earlier owners, if the source stores that. */
  earlierAttemptsOf?(record: FetchedRecord): number;
  /** Whether the source can keep track of this record too, beside those that are unfinished. Default: yes. */
  hasRoomFor?(record: FetchedRecord): boolean;
  /** Takes the record that `next()` has shown. `entry`, which must not be in use, stands for it until it is settled. */
  take(record: FetchedRecord, entry: InFlight): void;
  settle(entry: InFlight, outcome: Outcome): void;
  /** Notes a record's failed attempts, for whoever gets it next. */
  setRetry(entry: InFlight, retry: Retry | undefined): void;
  /** `next()` passes over the partition until `release`. */
  hold(reason: 'back-pressure'): void;
  release(reason: 'back-pressure'): void;
}

export interface NextRecord {
  readonly partition: SourcePartition;
  readonly record: FetchedRecord;
}

/** The source's side of a reader's transactions. */
export interface TransactionalOffsets {
  readonly hasUncommitted: boolean;
  /** All that is finished by now, for one transaction. */
  take(): Participant & { readonly isEmpty: boolean };
}

/** The optional members are for a source that reads in order and commits offsets. */
export interface RecordSource {
  readonly partitions: readonly SourcePartition[];
  readonly partitionCount: number;
  /** After `stopAtEnd`: no record is left to take. */
  readonly isAtEnd?: boolean;
  /** A policy or a dead letter is awaited for a record that could not be deserialized. */
  readonly isResolvingBadRecords: boolean;
  /** Throws if another reader is active, or the source has ended. */
  begin(reader: Reader): void;
  /** Gives no record beyond the offsets at which the logs end now. */
  stopAtEnd?(signal: AbortSignal | undefined): Promise<void>;
  /** Returns until when to start nothing: after a stall of the event loop, the membership has to catch up first. */
  beginSlice(time: number): number;
  /** Throws a partition's error, once the records before it are taken. What it returns holds until the next call. */
  next(): NextRecord | undefined;
  /** Call when a handler starts or ends. The oldest one at work counts against `maxPollIntervalMs` from `since`. */
  noteBusy?(since: number, time: number): void;
  /** Gives a record a fresh key and value. It never fails, and returns a promise only if a serde does. */
  deserializeAgain(record: FetchedRecord): Promise<void> | undefined;
  /** Stores soon what was given to `setRetry`, so that it outlasts a crash. */
  saveRetries?(): void;
  /** Throws if the source cannot commit in transactions. */
  transactionalOffsets?(): TransactionalOffsets;
  /** Commits what is finished. The next reader gets the rest again. */
  end(failure: Failure | undefined): Promise<void>;
}

/** `'stop'`, or what to call in the very tick in which the record is marked as finished. */
export type Resolution = 'stop' | (() => void);

/** What a reader does with a record that cannot be deserialized. */
export interface BadRecordPolicy {
  /** It passes every record at once and never throws, so it may be asked in the middle of a batch. */
  readonly skipsAll: boolean;
  resolve(
    error: DeserializationError,
    record: FetchedRecord,
    partition: SourcePartition,
  ): Resolution | PromiseLike<Resolution>;
}

/** The user's code at work on records: a handler's call, or a loop's body. It may itself await `close()` or `unsubscribe()`. */
export interface Caller {
  /** Whether its reader is sure to hear when it ends. Code that calls an iterator's `next()` by hand may never come back. */
  readonly reportsItsEnd: boolean;
  hasAwaitedClose: boolean;
  /** Makes it show in the call stacks that are captured from now on. */
  mark?(): void;
  isIn(stack: CallStack): boolean;
  /** Stops waiting for it. Its records stay unfinished. */
  giveUp(why: string): void;
}

export interface ReaderHealth {
  /** When it took its oldest unfinished record; infinite if it has none. */
  readonly unfinishedSince: number;
  readonly stallReason?: string;
  /** Set if only a restart can help. */
  readonly stuckReason?: string;
}

export interface Reader {
  /** It takes `Columns`, and no objects for records. */
  readonly readsColumns?: boolean;
  /** As the option of `columns()`. */
  readonly skipBatch?: (bytes: Buffer, recordCount: number) => boolean;
  /** For messages, as in `'poll()'`. */
  readonly name: string;
  readonly badRecords: BadRecordPolicy;
  /** It calls the user's handlers, under time-outs of its own, and settles each record by itself. */
  readonly callsHandlers?: boolean;
  /** Its records stay with the user after `end`, and are finished when the next reader begins. */
  readonly keepsRecords?: boolean;
  /** While it is active, offsets are committed only through these. */
  readonly transactions?: TransactionalCommits;
  /** How long to wait for it when the user closes or unsubscribes. Default: as long as that call allows. */
  readonly drainTimeoutMs?: number;
  /** The same in a rebalance. Default: until `maxPollIntervalMs` loses the partitions. */
  readonly revocationTimeoutMs?: number;
  /** False while it would take no record, however many came. */
  readonly expectsRecords?: boolean;
  readonly callers?: readonly Caller[];
  /** A failure policy or a dead letter is awaited. */
  readonly isResolvingFailures?: boolean;
  health(): ReaderHealth;
  /**
   * Until when it is worth waiting for its work on these partitions: `-Infinity` if there is none.
   * `leavingSince` is when the user began to close or unsubscribe, and undefined in a rebalance.
   */
  busyUntil(partitions: readonly SourcePartition[], leavingSince: number | undefined): number;
  /** Gives up on its work on these partitions, whose records stay unfinished. */
  cutOff?(partitions: readonly SourcePartition[], why: string): void;
  /** For a reader of columns: nothing is to be delivered from `from` up to `to`. It must not call the source from here. */
  onPassed?(partition: SourcePartition, from: bigint, to: bigint): void;
  /** The partition may no longer be suspended. */
  onResume?(partition: SourcePartition): void;
  /** Ends at once, without waiting for the user's code. */
  halt?(why: string, failure?: Failure): void;
}
