import { illegalStateError, InvalidOptionError } from '../base/errors.js';
import type { PartitionOffset } from '../base/partitions.js';
import { isPromiseLike } from '../base/wait.js';
import type { PreparedRecord } from '../producer/record.js';
import type { SourcePartition } from '../reading/record-source.js';
import { BatchOffsets } from './batch-offsets.js';
import { Context, HandlerCall } from './handler-call.js';
import type { Job, PendingRecord } from './pending-record.js';

export type Prepare = (record: never) => PreparedRecord | Promise<PreparedRecord>;

/** What all the attempts of a run share. */
export interface AttemptHost {
  /** Serializes a record for the run's transaction, if it has one. */
  readonly prepare?: Prepare;
  readonly stop: () => void;
  /** Whether a record that fails in this way is sure to count as finished. */
  readonly isSkipped: (error: unknown, attempt: number) => boolean;
}

/** One call of a handler in the pool. */
export class Attempt extends HandlerCall {
  readonly job: Job;
  readonly host: AttemptHost;
  readonly startedAt: number;
  readonly context: AttemptContext;
  previous: Attempt | undefined;
  next: Attempt | undefined;
  /** Records that a batch handler has failed one by one. */
  failed: Map<PendingRecord, unknown> | undefined;
  /** What it has sent, in order. */
  output: (PreparedRecord | Promise<PreparedRecord>)[] | undefined;
  /** Its output is all serialized, some ticks before it settles. A later send would come too late. */
  isOutputComplete = false;
  /** Set once it has outlasted its time-out. */
  onLateSettle: (() => void) | undefined;

  constructor(job: Job, time: number, host: AttemptHost) {
    super();
    this.job = job;
    this.host = host;
    this.startedAt = time;
    this.context = new AttemptContext(this);
  }

  touches(partitions: ReadonlySet<SourcePartition>): boolean {
    return this.job.items.some(({ partition }) => partitions.has(partition));
  }
}

/** Adds what batch handlers and transactional handlers get. */
export class AttemptContext extends Context {
  readonly #of: Attempt;
  #batchOffsets: BatchOffsets | undefined;

  constructor(of: Attempt) {
    super(of.job.attempts + 1, of.host.stop);
    this.#of = of;
  }

  /** What was given to `fail`. Static, so that handlers do not see it. */
  static failuresOf(context: Context): Iterable<unknown> {
    return (#of in context ? context.#of.failed?.values() : undefined) ?? [];
  }

  static attemptOf(context: Context): Attempt {
    if (#of in context) return context.#of;
    throw illegalStateError('The context is not that of an attempt in a pool.');
  }

  get offsets(): PartitionOffset[] | undefined {
    return this.#offsets()?.list;
  }

  get fail(): (record: unknown, error: unknown) => void {
    const attempt = this.#of;
    return (record, error) => {
      this.#checkNotSettled('fail()');
      const item = attempt.job.items.find((candidate) => candidate.record === record);
      if (item) {
        (attempt.failed ??= new Map()).set(item, error);
        if (!attempt.host.isSkipped(error, this.attempt)) this.#offsets()?.holdAt(item.record);
      } else if (attempt.state === 'running') {
        throw new InvalidOptionError("fail() takes one of the batch's own records, not a copy.");
      }
    };
  }

  override get send(): (record: never) => void {
    const { prepare } = this.#of.host;
    if (!prepare) return super.send;
    return (record) => {
      this.#checkNotSettled('send()');
      const prepared = prepare(record);
      // A failure is raised when the attempt ends, and must not count as unhandled until then.
      if (isPromiseLike(prepared)) prepared.catch(() => undefined);
      (this.#of.output ??= []).push(prepared);
    };
  }

  #offsets(): BatchOffsets | undefined {
    const { job } = this.#of;
    return job.offsets && (this.#batchOffsets ??= new BatchOffsets(job.items, job.offsets));
  }

  #checkNotSettled(call: string): void {
    if (this.#of.state !== 'settled' && !this.#of.isOutputComplete) return;
    throw illegalStateError(`${call} was called after its handler had returned. Await all work inside the handler.`);
  }
}
