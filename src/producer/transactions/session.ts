import { now } from '../../base/clock.js';
import { codeOf, isRetriable, messageOf, TimeoutError, type KafkaError } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import { deferred, scoped, sleep, type Limits } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { Enlistment } from '../../cluster/transaction-participant.js';
import { FIRST_IMPLICIT_VERSION } from '../../protocol/transaction-versions.js';
import { WARN_AFTER_MS } from '../errors.js';
import type { ProducerSettings } from '../options.js';
import type { ProducerEpoch } from '../producer-id.js';
import { TransactionCoordinator, WatchedCoordinator, type TransactionFeatures } from './coordinator.js';
import { fencedError, meansFenced, noNewEpochError, noOffsetsError } from './errors.js';

/** The markers of the last transaction are in place within milliseconds, far sooner than `retryBackoffMs`. */
const CONCURRENT_WAITS_MS = [2, 4, 8, 16, 32, 64];

/** A coordinator gives these answers before it logs anything. After any other, it may have logged the commit. */
const NOT_COMMITTED = new Set([
  'CONCURRENT_TRANSACTIONS',
  'COORDINATOR_LOAD_IN_PROGRESS',
  'INVALID_PRODUCER_EPOCH',
  'INVALID_PRODUCER_ID_MAPPING',
  'INVALID_TXN_STATE',
  'PRODUCER_FENCED',
  'TRANSACTIONAL_ID_AUTHORIZATION_FAILED',
  'TRANSACTION_ABORTABLE',
]);

/** Why a commit is not known to have succeeded. */
export interface CommitFailure {
  readonly outcome: 'aborted' | 'unknown';
  readonly cause: unknown;
}

/** An end that the coordinator has yet to confirm. No transaction begins before it has. */
type PendingEnd =
  | { readonly type: 'commit'; isInDoubt: boolean; readonly tell: (failure: CommitFailure | undefined) => void }
  | { readonly type: 'abort'; readonly after: () => Promise<unknown>; readonly isClean: boolean };

/** A producer's hold on its transactional id, from one transaction to the next. */
export class Session {
  readonly transactionalId: string;
  /** Set for good once the coordinator has refused our epoch. */
  fenced: KafkaError | undefined;
  readonly #cluster: Cluster;
  readonly #settings: ProducerSettings;
  readonly #coordinator: TransactionCoordinator;
  readonly #groups = new Map<string, WatchedCoordinator>();
  #features: TransactionFeatures | undefined;
  #epoch: ProducerEpoch | undefined;
  #needsEpoch = true;
  #pendingEnd: PendingEnd | undefined;
  #settling: Promise<void> | undefined;
  #lastError: unknown;

  constructor(cluster: Cluster, settings: ProducerSettings, transactionalId: string) {
    this.transactionalId = transactionalId;
    this.#cluster = cluster;
    this.#settings = settings;
    this.#coordinator = new TransactionCoordinator(cluster, transactionalId);
  }

  /** Whether it follows KIP-890. Known once it is `ready`. */
  get isImplicit(): boolean {
    return this.#features?.implicitFlow ?? false;
  }

  /** Whether the coordinator has yet to confirm a commit or an abort. */
  get owesEnd(): boolean {
    return this.#pendingEnd !== undefined;
  }

  /** Throws unless a transaction can hold a consumer's offsets. Known once it is `ready`. */
  requireOffsets(): void {
    if (!this.#features?.offsets) throw noOffsetsError();
  }

  /** Resolves to the epoch of the next transaction, once all before it are over. Default time-out: `maxBlockMs`. */
  async ready(limits: Limits): Promise<ProducerEpoch> {
    for (;;) {
      if (this.fenced) throw this.fenced;
      if (this.#epoch && !this.#needsEpoch && !this.#pendingEnd) return this.#epoch;
      await this.#within(`begin a transaction of '${this.transactionalId}'`, limits, () => this.#settle(true));
    }
  }

  addPartitions(epoch: ProducerEpoch, partitions: readonly TopicPartition[], signal: AbortSignal): Promise<void> {
    return this.#retry('add partitions to the transaction', { signal }, (limit) =>
      this.#coordinator.addPartitions(epoch, partitions, limit),
    );
  }

  async enlist(epoch: ProducerEpoch, groupId: string, signal: AbortSignal): Promise<Enlistment> {
    this.requireOffsets();
    if (!this.isImplicit) {
      await this.#retry(`add group '${groupId}' to the transaction`, { signal }, (limit) =>
        this.#coordinator.addGroup(epoch, groupId, limit),
      );
    }
    const coordinator = this.#groups.get(groupId) ?? new WatchedCoordinator(this.#cluster, groupId);
    this.#groups.set(groupId, coordinator);
    const maxVersion = this.isImplicit ? Infinity : FIRST_IMPLICIT_VERSION.TxnOffsetCommit - 1;
    return { coordinator, transactionalId: this.transactionalId, ...epoch, maxVersion };
  }

  /** Undefined means committed. When the wait ends early the commit goes on, since one that was sent can only be repeated. */
  async commit(signal: AbortSignal | undefined): Promise<CommitFailure | undefined> {
    const { promise, resolve } = deferred<CommitFailure | undefined>();
    this.#pendingEnd = { type: 'commit', isInDoubt: false, tell: resolve };
    this.#settle(false).catch((cause: unknown) => resolve({ outcome: 'unknown', cause }));
    try {
      return await this.#within('commit the transaction', { signal }, () => promise);
    } catch (cause) {
      return { outcome: 'unknown', cause };
    }
  }

  /**
   * Goes on in the background. `untilWritten` waits for the Produce requests that are under way.
   * `isClean` says that no sequence has a gap.
   */
  abort(untilWritten: () => Promise<unknown>, isClean: boolean): void {
    // Without a new epoch to stop it, a batch that lands behind the marker would open a transaction that nobody ends.
    this.#pendingEnd = { type: 'abort', after: this.isImplicit ? () => Promise.resolve() : untilWritten, isClean };
    this.#settle(false).catch(() => undefined);
  }

  /** Waits for what goes on in the background, if anything does. Never rejects. */
  async idle({ signal, timeoutMs }: Limits): Promise<void> {
    const settling = this.#settling;
    if (settling) await scoped({ signals: [signal], timeoutMs }, () => settling).catch(() => undefined);
  }

  /** What fails here stays owed, and is tried again before the next transaction. */
  #settle(wantsEpoch: boolean): Promise<void> {
    return (this.#settling ??= this.#settleNow(wantsEpoch));
  }

  async #settleNow(wantsEpoch: boolean): Promise<void> {
    const { maxBlockMs, transactionTimeoutMs } = this.#settings;
    // By then the coordinator has ended the transaction itself.
    const timeoutMs = Math.max(maxBlockMs, transactionTimeoutMs);
    try {
      do await this.#retry(`reach the coordinator of '${this.transactionalId}'`, { timeoutMs }, this.#step);
      while (this.#pendingEnd || (wantsEpoch && this.#needsEpoch));
    } catch (error) {
      if (meansFenced(error)) this.fenced = fencedError(this.transactionalId, error);
      throw this.fenced ?? error;
    } finally {
      this.#settling = undefined;
    }
  }

  readonly #step = (signal: AbortSignal): Promise<void> => {
    const pendingEnd = this.#pendingEnd;
    if (!pendingEnd || !this.#epoch) return this.#init(signal);
    return pendingEnd.type === 'commit'
      ? this.#commit(pendingEnd, this.#epoch, signal)
      : this.#abort(pendingEnd, this.#epoch, signal);
  };

  async #init(signal: AbortSignal): Promise<void> {
    const features = await this.#coordinator.features(signal);
    // Asking as a new producer would take the id back from a successor.
    if (this.#epoch && !features.newEpochs) throw noNewEpochError(this.transactionalId);
    this.#epoch = await this.#coordinator.init(this.#epoch, this.#settings.transactionTimeoutMs, signal);
    this.#features = features;
    this.#needsEpoch = false;
    for (const coordinator of this.#coordinators()) coordinator.hasUnanswered = false;
  }

  async #commit(pendingEnd: PendingEnd & { type: 'commit' }, epoch: ProducerEpoch, signal: AbortSignal): Promise<void> {
    try {
      this.#epoch = await this.#coordinator.end(epoch, true, this.isImplicit, signal);
    } catch (cause) {
      pendingEnd.isInDoubt ||= !NOT_COMMITTED.has(codeOf(cause) ?? '');
      if (signal.aborted || isRetriable(cause)) throw cause;
      // The answer to an abort tells a fenced producer from one whose transaction timed out.
      this.#pendingEnd = { type: 'abort', after: () => Promise.resolve(), isClean: true };
      pendingEnd.tell({ outcome: pendingEnd.isInDoubt ? 'unknown' : 'aborted', cause });
      return;
    }
    this.#pendingEnd = undefined;
    this.#needsEpoch = !this.isImplicit && this.#hasUnanswered();
    pendingEnd.tell(undefined);
  }

  async #abort(pendingEnd: PendingEnd & { type: 'abort' }, epoch: ProducerEpoch, signal: AbortSignal): Promise<void> {
    await pendingEnd.after();
    try {
      this.#epoch = await this.#coordinator.end(epoch, false, this.isImplicit, signal);
      // Sequences may have gaps now, and only a new epoch starts them again. Where there is none, the old one may do.
      const mayKeepEpoch = !this.#features?.newEpochs && pendingEnd.isClean && !this.#hasUnanswered();
      this.#needsEpoch = !this.isImplicit && !mayKeepEpoch;
    } catch (error) {
      // Nothing is open: the transaction never began there, or is over, or the id has expired.
      if (codeOf(error) !== 'INVALID_TXN_STATE' && codeOf(error) !== 'INVALID_PRODUCER_ID_MAPPING') throw error;
      this.#needsEpoch = true;
    }
    this.#pendingEnd = undefined;
  }

  #hasUnanswered(): boolean {
    return this.#coordinators().some(({ hasUnanswered }) => hasUnanswered);
  }

  #coordinators(): WatchedCoordinator[] {
    return [this.#coordinator, ...this.#groups.values()];
  }

  #within<T>(action: string, limits: Limits, work: () => Promise<T>): Promise<T> {
    const { signal, timeoutMs = this.#settings.maxBlockMs } = limits;
    const limit = timeoutMs === this.#settings.maxBlockMs ? `maxBlockMs (${timeoutMs} ms)` : `${timeoutMs} ms`;
    const onTimeout = (): TimeoutError => {
      const cause = this.#lastError;
      const reason = cause === undefined ? '' : ` ${messageOf(cause)}`;
      return new TimeoutError(`Could not ${action} within ${limit}.${reason}`, { cause });
    };
    return scoped({ signals: [signal], timeoutMs, onTimeout }, work);
  }

  #retry(action: string, limits: Limits, attempt: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const since = now();
    const waits = [...CONCURRENT_WAITS_MS];
    this.#lastError = undefined;
    return this.#cluster.retry(action, { timeoutMs: this.#settings.maxBlockMs, ...limits }, async (signal) => {
      for (;;) {
        try {
          await attempt(signal);
          return;
        } catch (error) {
          if (signal.aborted) throw error;
          this.#lastError = error;
          if (isRetriable(error) && now() - since >= WARN_AFTER_MS) {
            const message = `A transaction of '${this.transactionalId}' is waiting. ${messageOf(error)}`;
            this.#cluster.warnings.warn(message, { error }, 'waiting for the transaction coordinator');
          }
          const waitMs = codeOf(error) === 'CONCURRENT_TRANSACTIONS' ? waits.shift() : undefined;
          if (waitMs === undefined) throw error;
          await sleep(waitMs, signal);
        }
      }
    });
  }
}
