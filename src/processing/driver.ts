/** What a `Run` and its driver know of each other. */
import type { TimeSlice } from '../base/time-slice.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Lifecycle } from '../reading/lifecycle.js';
import type { Failure, NextRecord, RecordSource, SourcePartition } from '../reading/record-source.js';
import type { FetchedRecord } from '../records/record.js';
import type { Tracer } from '../tracing/tracer.js';
import type { FailureResolver, RetryEvent } from './failure-policy.js';
import type { Context, HandlerCall } from './handler-call.js';
import type { HandlerPool, PoolHost } from './handler-pool.js';

/** A record that holds up its partition for less than this is only slow, and no matter for a health report. */
export const WORTH_TELLING_MS = 1_000;

export type Handler = (input: FetchedRecord | FetchedRecord[], context: Context) => unknown;

/** All that a run needs from the consumer around it. */
export interface RunParts {
  readonly source: RecordSource;
  readonly cluster: Cluster;
  readonly lifecycle: Lifecycle;
  readonly resolver: FailureResolver;
  readonly tracer: Tracer | undefined;
  /** Returns whether anybody listened. */
  readonly onRetry: (event: RetryEvent) => boolean;
  /** In place of the pool that calls handlers on this thread. */
  readonly newPool?: (run: RunControl, host: PoolHost) => HandlerPool;
}

export interface RunControl {
  /** Once it is over, the driver must start nothing more, and call `wake`. */
  readonly slice: TimeSlice;
  readonly mayStart: boolean;
  /** False once the source has reached its end, or the run is stopping. */
  readonly expectsRecords: boolean;
  /** The source's next record. A partition's error stops the run, and gives undefined. */
  next(): NextRecord | undefined;
  /** Call when the driver's `busySince` may have changed. */
  noteBusy(): void;
  /** Call when a handler has ended, which may have been the last. */
  checkEndSoon(isPartitionDone: boolean): void;
  /** Call when the driver's `wakeAt` may have changed. */
  setAlarm(): void;
  /** Asks for another `step`, after I/O has had its turn. */
  wake(): void;
  /** Ends the run once the running handlers have. While `'finishing'`, records that were already taken may still start. */
  stop(failure?: Failure, phase?: 'finishing' | 'draining'): void;
}

/** Takes records from the source, calls the handler, and settles them. */
export interface Driver {
  /** The calls that are running, and still count. */
  readonly calls: Iterable<HandlerCall>;
  /** When the oldest call that has not returned began, whether it counts or not. */
  readonly busySince: number;
  /** A call has outlasted its time-out, and has not returned. */
  readonly hasOverdue: boolean;
  /** It has no unfinished record. */
  readonly isEmpty: boolean;
  /** When time alone lets it start something. */
  readonly wakeAt?: number;
  readonly stallReason?: string;
  /** Whether a policy or a dead letter is awaited, for these partitions or for any. */
  isResolving(partitions?: ReadonlySet<SourcePartition>): boolean;
  /** Resolves once handlers can be called. */
  open?(): Promise<void>;
  /** A time slice has begun. */
  step(): void;
  onResume?(partition: SourcePartition): void;
  /** From now on, what handlers do changes nothing. */
  dispose(): void;
  /** After `dispose`: resolves once all that `open` began has ended. */
  closed?(): Promise<void>;
}
