import { AsyncLocalStorage } from 'node:async_hooks';
import { now } from '../../base/clock.js';
import { closedError, KafkaError, messageOf } from '../../base/errors.js';
import { abortable, Notifier, onAbort, type Limits } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { Participant } from '../../cluster/transaction-participant.js';
import { FIRST_IMPLICIT_VERSION } from '../../protocol/transaction-versions.js';
import type { ProducerSettings } from '../options.js';
import { Pipeline } from '../pipeline.js';
import type { TransactionGate } from '../producer-id.js';
import { mayPass, nestedError, TransactionError } from './errors.js';
import { OpenTransaction } from './open-transaction.js';
import { Session, type CommitFailure } from './session.js';

/** What an abort gets on closing, even when the time is up: without it, readers wait for `transactionTimeoutMs`. */
const ABORT_GRACE_MS = 1_000;

export interface TransactionPlan<T> {
  readonly work: (open: OpenTransaction) => T | PromiseLike<T>;
  /** Called when the transaction's turn comes. */
  readonly participate?: () => Participant;
  readonly signal?: AbortSignal;
}

/** Runs one producer's transactions, one after another, and tells each caller how its own ended. */
export class Transactions implements TransactionGate {
  readonly pipeline: Pipeline;
  readonly session: Session;
  open: OpenTransaction | undefined;
  readonly #cluster: Cluster;
  readonly #settings: ProducerSettings;
  readonly #callbacks = new AsyncLocalStorage<OpenTransaction>();
  readonly #ended = new Notifier();
  #last: Promise<unknown> = Promise.resolve();
  #unfinished = 0;
  #state: 'open' | 'closing' | 'closed' = 'open';

  constructor(cluster: Cluster, settings: ProducerSettings, transactionalId: string) {
    this.#cluster = cluster;
    this.#settings = settings;
    this.session = new Session(cluster, settings, transactionalId);
    this.pipeline = new Pipeline(cluster, settings, this);
  }

  get maxProduceVersion(): number {
    return this.session.isImplicit ? Infinity : FIRST_IMPLICIT_VERSION.Produce - 1;
  }

  /** Whether the code that is running now belongs to a callback that has not yet ended. */
  get isInCallback(): boolean {
    return this.open?.isWorking === true && this.#callbacks.getStore() === this.open;
  }

  async init(signal: AbortSignal | undefined, timeoutMs?: number): Promise<void> {
    if (this.#state !== 'open') throw closedError('producer');
    await this.session.ready({ signal, timeoutMs });
  }

  /** `run` for a user's callback, which might call this again. */
  async runCallback<T>({ work, ...plan }: TransactionPlan<T>): Promise<T> {
    if (this.open && this.#callbacks.getStore() === this.open) throw nestedError();
    return this.run({ ...plan, work: (open) => this.#callbacks.run(open, work, open) });
  }

  run<T>(plan: TransactionPlan<T>): Promise<T> {
    const isLate = this.#state !== 'open';
    this.#unfinished++;
    let hasTurn = false;
    const result = this.#last.then(() => ((hasTurn = true), this.#takeTurn(plan, isLate)));
    const leave = (): void => {
      // Before Node 24, every promise of the process pays for a store that is enabled.
      if (--this.#unfinished === 0) this.#callbacks.disable();
      this.#ended.notify();
    };
    this.#last = result.then(leave, leave);
    // A consumer must be rewound before its caller is told, and that has to wait for the turn.
    if (plan.participate || !plan.signal) return result;
    return abortable(result, plan.signal).catch((error: unknown) => (hasTurn ? result : Promise.reject(error)));
  }

  /** Lets the transactions that were asked for end, and aborts the one that is open when the time is up. */
  async close({ signal, timeoutMs = this.#settings.transactionTimeoutMs }: Limits): Promise<void> {
    const deadline = now() + timeoutMs;
    if (this.#state === 'open') this.#state = 'closing';
    try {
      await this.#ended.until(() => this.#unfinished === 0, { signal, timeoutMs });
    } finally {
      this.#state = 'closed';
      this.open?.interrupt(new KafkaError('CLOSED', 'The producer was closed before the transaction had ended.'));
      // An id that is still being asked for is of no use now.
      const left = this.session.owesEnd ? Math.min(deadline - now(), this.#cluster.settings.requestTimeoutMs) : 0;
      await this.session.idle({ signal, timeoutMs: Math.max(left, ABORT_GRACE_MS) });
    }
  }

  async #takeTurn<T>(plan: TransactionPlan<T>, isLate: boolean): Promise<T> {
    const participant = plan.participate?.();
    let result: T;
    try {
      if (isLate || this.#state === 'closed') throw closedError('producer');
      plan.signal?.throwIfAborted();
      if (this.session.fenced) throw this.#errorFor({ outcome: 'aborted', cause: this.session.fenced });
      result = await this.#transact(plan, participant);
    } catch (error) {
      participant?.rewind();
      throw error;
    }
    participant?.committed();
    return result;
  }

  async #transact<T>({ work, signal }: TransactionPlan<T>, participant: Participant | undefined): Promise<T> {
    const { leavesTimeoutToCoordinator, transactionTimeoutMs } = this.#settings;
    const open = new OpenTransaction(
      this.session,
      this.pipeline,
      leavesTimeoutToCoordinator ? Infinity : transactionTimeoutMs,
    );
    this.open = open;
    const unwatch = onAbort(signal, () => open.interrupt(signal?.reason));
    try {
      // A callback that ran on after the rewind could take records from the consumer, which the next commit would cover.
      const result = await this.#work(open, work, participant ? undefined : open.interrupted);
      const failure = await open.commit(participant);
      if (!failure) return result as T;
      // A commit that is still being tried would only keep the caller waiting again.
      if (failure.outcome === 'aborted' || !isWaitCutShort(failure, open)) await this.#untilAborted(signal);
      if (failure.outcome === 'aborted' && signal?.aborted && failure.cause === signal.reason) throw signal.reason;
      throw this.#errorFor(failure);
    } finally {
      unwatch();
      this.open = undefined;
    }
  }

  /** Undefined if the transaction has failed, and the callback has no error of its own to report. */
  async #work<T>(
    open: OpenTransaction,
    work: TransactionPlan<T>['work'],
    limit: AbortSignal | undefined,
  ): Promise<T | undefined> {
    try {
      return await abortable(Promise.resolve(work(open)), limit);
    } catch (error) {
      if (open.interrupted.aborted && error === open.interrupted.reason) return undefined;
      // The callback only passed on a send's failure. Its caller needs a `TransactionError` to know that it may retry.
      if (open.failed.aborted && error instanceof KafkaError && mayPass(error)) return undefined;
      open.fail(new KafkaError('TRANSACTION_ABORTED', "The transaction's callback threw.", { cause: error }));
      await this.#untilAborted(open.interrupted);
      throw error;
    } finally {
      open.seal();
    }
  }

  /** No commit will be sent, so the outcome stands even if the coordinator cannot be told yet. */
  #untilAborted(signal: AbortSignal | undefined): Promise<void> {
    const timeoutMs = Math.min(this.#settings.maxBlockMs, this.#cluster.settings.requestTimeoutMs);
    return this.session.idle({ signal, timeoutMs });
  }

  #errorFor({ outcome, cause }: CommitFailure): TransactionError {
    const { transactionalId, fenced } = this.session;
    const isOwnChoice = outcome === 'unknown' && !(cause instanceof KafkaError);
    const retriable = !fenced && this.#state === 'open' && (isOwnChoice || mayPass(cause));
    const what =
      outcome === 'aborted' ? 'was aborted' : 'may or may not be committed, so repeating it may repeat its records';
    const message = `The transaction of '${transactionalId}' ${what}. ${messageOf(fenced ?? cause)}`;
    return new TransactionError(outcome, message, { cause: fenced ?? cause, retriable });
  }
}

function isWaitCutShort({ cause }: CommitFailure, open: OpenTransaction): boolean {
  return open.interrupted.aborted || (cause instanceof KafkaError && cause.code === 'TIMEOUT');
}
