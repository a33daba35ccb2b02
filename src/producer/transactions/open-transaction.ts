import { after, now, type Timer } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import { abortable, sharedAbortController } from '../../base/wait.js';
import type { Enlistment, Participant } from '../../cluster/transaction-participant.js';
import type { Pipeline } from '../pipeline.js';
import type { ProducerEpoch } from '../producer-id.js';
import { endedError } from './errors.js';
import type { CommitFailure, Session } from './session.js';

/** We abort a little before the coordinator would: in the older flow, its time-out fences the producer. */
const MAX_HEAD_START_MS = 1_000;

/** One transaction, from its turn to its commit or abort. The coordinator hears of it only once it holds something. */
export class OpenTransaction {
  /** Set once it has begun. */
  epoch: ProducerEpoch | undefined;
  readonly openedAt = now();
  readonly #session: Session;
  readonly #pipeline: Pipeline;
  readonly #timeoutMs: number;
  readonly #failure = sharedAbortController();
  readonly #interruption = sharedAbortController();
  /** The partitions that the coordinator knows of, in the older flow. */
  readonly #added = new Set<string>();
  /** `working` while the callback runs, `ending` until the commit is sent. */
  #stage: 'working' | 'ending' | 'committing' = 'working';
  #isPreparing = false;
  #deadline: Timer | undefined;

  constructor(session: Session, pipeline: Pipeline, timeoutMs: number) {
    this.#session = session;
    this.#pipeline = pipeline;
    this.#timeoutMs = timeoutMs;
  }

  /** Aborts, with the cause, once the transaction can no longer commit. */
  get failed(): AbortSignal {
    return this.#failure.signal;
  }

  /** Aborts once its caller should wait no longer. */
  get interrupted(): AbortSignal {
    return this.#interruption.signal;
  }

  get isWorking(): boolean {
    return this.#stage === 'working';
  }

  /** A rejection is the transaction's to report, so it never goes unhandled while there is one to report it. */
  send<T>(submit: () => Promise<T>): Promise<T> {
    if (this.#stage === 'committing') return Promise.reject(endedError());
    let result: Promise<T>;
    try {
      if (this.#stage === 'ending') throw endedError();
      this.failed.throwIfAborted();
      result = submit();
    } catch (error) {
      this.fail(error);
      result = Promise.reject(error);
    }
    result.catch(this.fail);
    return result;
  }

  /** Whether batches for these partitions may leave. If not, it sees to that, and wakes the pipeline. */
  admits(partitions: Iterable<TopicPartition>): boolean {
    if (this.#isPreparing || this.failed.aborted) return false;
    if (this.epoch && this.#session.isImplicit) return true;
    const missing = [...partitions].filter((partition) => !this.#added.has(partitionName(partition)));
    if (missing.length === 0) return true;
    this.#prepare(missing).catch(this.fail);
    return false;
  }

  /** Aborts at once, so that readers are not held up while the callback runs on. Too late once the commit is sent. */
  readonly fail = (cause: unknown): void => {
    if (this.failed.aborted || this.#stage === 'committing') return;
    this.#failure.abort(cause);
    this.#deadline?.cancel();
    this.#pipeline.failAll(cause);
    const { sender, accumulator } = this.#pipeline;
    if (this.epoch) this.#session.abort(() => sender.untilAnswered(), !accumulator.hasBrokenSequence);
  };

  interrupt(cause: unknown): void {
    this.fail(cause);
    this.#interruption.abort(cause);
  }

  /** The callback is over, or no longer waited for. */
  seal(): void {
    this.#stage = 'ending';
  }

  /** Lets it hold the offsets of a group. */
  async enlist(groupId: string): Promise<Enlistment> {
    return this.#session.enlist(await this.#begin(), groupId, this.failed);
  }

  /** Undefined means committed. */
  async commit(participant: Participant | undefined): Promise<CommitFailure | undefined> {
    const signal = this.failed;
    try {
      await this.#pipeline.flush({ signal });
      signal.throwIfAborted();
      if (participant)
        await abortable(
          participant.sendOffsets(() => this.enlist(participant.groupId)),
          signal,
        );
    } catch (error) {
      this.fail(error);
    }
    if (signal.aborted) return { outcome: 'aborted', cause: signal.reason };
    this.#stage = 'committing';
    this.#deadline?.cancel();
    return this.epoch && this.#session.commit(this.interrupted);
  }

  async #prepare(partitions: readonly TopicPartition[]): Promise<void> {
    this.#isPreparing = true;
    const epoch = await this.#begin();
    if (!this.#session.isImplicit) await this.#session.addPartitions(epoch, partitions, this.failed);
    for (const partition of partitions) this.#added.add(partitionName(partition));
    this.#isPreparing = false;
    this.#pipeline.wake();
  }

  async #begin(): Promise<ProducerEpoch> {
    const epoch = this.epoch ?? (await this.#session.ready({ signal: this.failed }));
    this.failed.throwIfAborted();
    this.#deadline ??= after(this.#timeoutMs - Math.min(this.#timeoutMs / 10, MAX_HEAD_START_MS), () => {
      const message = `It reached transactionTimeoutMs (${this.#timeoutMs} ms). Do less in one, or raise that.`;
      this.interrupt(new TimeoutError(message));
    });
    return (this.epoch = epoch);
  }
}
