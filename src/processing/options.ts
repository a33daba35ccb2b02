import type { PartitionOffset } from '../base/partitions.js';
import type { Producer } from '../producer/producer.js';
import type { ProducerRecord } from '../producer/record.js';
import type { ReadOptions } from '../reading/options.js';
import type { FailureAction } from './failure-policy.js';

export interface RetryOptions<R = unknown> {
  /** In all, the first included. May be `Infinity`. */
  readonly attempts: number;
  /** The first pause. It doubles with each attempt. Default: 100. */
  readonly backoffMs?: number;
  /** Default: 30,000. */
  readonly maxBackoffMs?: number;
  /** Return false for an error that is not worth another attempt. */
  readonly retryIf?: (error: unknown, record: R) => boolean;
  /** The pause, in place of the back-off. A function may return undefined to keep the back-off. */
  readonly delayMs?: number | ((error: unknown, attempt: number, record: R) => number | undefined);
}

export interface RunOptions<R = unknown> extends ReadOptions {
  /** How many handlers run at once. Default: 1. */
  readonly concurrency?: number;
  /**
   * Which records never overlap, and keep their order: those with the same key in a partition (the default), those of a
   * partition, none, or those for which the function gives the same string. A null key or answer is in no order.
   */
  readonly orderBy?: 'key' | 'partition' | 'none' | ((record: R) => string | null | undefined);
  /** Default: one attempt. */
  readonly retry?: RetryOptions<R>;
  /** What becomes of a record after its last attempt. Default: `'stop'`, on which `run` rejects. */
  readonly onFailure?: FailureAction | ((error: unknown, record: R) => FailureAction | PromiseLike<FailureAction>);
  /** Of one attempt. Default: `maxPollIntervalMs`. */
  readonly timeoutMs?: number;
  /**
   * How long running handlers may go on after an abort, a failure, a revocation or a close.
   * Default: until their own time-out, as far as the group, or the time-out of `close`, allows.
   */
  readonly drainTimeoutMs?: number;
  /** The memory for records that wait, run or are retried. Each partition has an equal share. Default: 64 MiB. */
  readonly maxPendingBytes?: number;
  /** Limits how many attempts start, in this consumer. Default: no limit. */
  readonly maxRecordsPerSecond?: number;
}

export interface TransactionalRunOptions<
  R = unknown,
  Key = string | Uint8Array,
  Value = string | Uint8Array,
> extends RunOptions<R> {
  /** A producer with a `transactionalId`. What handlers `send` is committed with their records' offsets, exactly once. */
  readonly transaction: Producer<Key, Value>;
  /** How often a transaction is committed. Default: 100. */
  readonly commitIntervalMs?: number;
}

/** As the `resourceLimits` of Node's `Worker`. */
export interface ThreadLimits {
  readonly maxOldGenerationSizeMb?: number;
  readonly maxYoungGenerationSizeMb?: number;
  readonly codeRangeSizeMb?: number;
  readonly stackSizeMb?: number;
}

/** What `runInThreads` takes beside the options of `run`. Its `concurrency` counts all threads, and is one for each by default. */
export interface ThreadsOptions {
  /** Default: as many as the process has CPUs, within a container's limit. */
  readonly threads?: number;
  /** Of each thread. Default: Node's. */
  readonly resourceLimits?: ThreadLimits;
}

/** `orderBy` is `'partition'` by default. In key order, a batch holds at most one record of each key. */
export interface RunBatchesOptions<R = unknown> extends RunOptions<R> {
  /** Default: `maxPollRecords`. */
  readonly maxRecords?: number;
  /** How long a batch that is not full waits for more. Default: 50. */
  readonly maxWaitMs?: number;
}

export interface HandlerContext {
  /** Aborts when the attempt times out, or is given up on. */
  readonly signal: AbortSignal;
  /** Counts from 1. */
  readonly attempt: number;
  /** Starts no more records. `run` resolves once the running handlers, this one included, have ended and are committed. */
  readonly stop: () => void;
}

export interface TransactionalContext<Key = string | Uint8Array, Value = string | Uint8Array> extends HandlerContext {
  /** Only buffers. The record joins the transaction if this attempt succeeds. */
  readonly send: (record: ProducerRecord<Key, Value>) => void;
}

export interface BatchContext<R, Offsets = PartitionOffset[]> extends HandlerContext {
  /**
   * Where to resume after this batch, for each of its partitions. Only in partition order.
   * `fail` lowers it, in place, to a record that may come again.
   */
  readonly offsets: Offsets;
  /** Fails one record of the batch. The others are finished when the handler resolves. */
  readonly fail: (record: R, error: unknown) => void;
}
