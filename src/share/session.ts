/**
 * A member's share session with one leader, as a machine with no I/O.
 *
 * - One request is under way at a time. `next` gives it, and `answered` or `failed` must follow.
 * - An acknowledgement is sent once, and only in the session that acquired the record. If that fails, it is reported.
 * - Acknowledgements ride on a fetch when there is one. While the session has locks, a fetch waits only briefly, since
 *   whatever is sent next waits behind it.
 * - Renewals go alone, so that a refused one takes no acknowledgement with it.
 *
 * Say a fetch of epoch 0 acquires offsets 4 to 6, of which 5 is a marker. The request of epoch 1 names 5 as a gap. If
 * 4 is accepted and the connection then breaks, 4 and 6 are lost, and the next fetch has epoch 0 again.
 */
import type { Backoff } from '../base/backoff.js';
import { codeOf } from '../base/errors.js';
import { LinkedList } from '../base/linked-list.js';
import { groupBy } from '../base/partitions.js';
import type { RetryState } from '../group/session.js';
import { SessionEpoch } from '../group/share/session-epoch.js';
import { AcknowledgeCode, CLOSE_SESSION_EPOCH } from '../protocol/apis/share/share-acknowledge.js';
import { lockLostError } from './errors.js';
import { rangesOf, type Lock, type OffsetRange, type SharePartition } from './locks.js';

/** A lock is renewed after this much of its time, which leaves the rest for a slow leader or a stalled event loop. */
export const RENEW_AFTER = 1 / 3;
/** How long a fetch may wait while the session has locks: a share of the newest one's age, within bounds. */
const WAIT_WITH_LOCKS = { shareOfAge: 1 / 4, leastMs: 2, mostMs: 100 };
const LENT_EPOCH_RETRY_MS = 5;

export interface FetchSize {
  readonly maxRecords: number;
  readonly maxWaitMs: number;
}

export interface SessionRequest {
  readonly epoch: number;
  readonly sentAt: number;
  /** Without it, the request is a ShareAcknowledge. */
  readonly fetch?: FetchSize & {
    readonly partitions: readonly SharePartition[];
    readonly forgotten: readonly SharePartition[];
  };
  readonly isRenewal: boolean;
  /** The partitions to name. Those that a fetch only adds have no ranges. */
  readonly ranges: ReadonlyMap<SharePartition, readonly OffsetRange[]>;
  /** The locks that it acknowledges or renews. */
  readonly locks: readonly Lock[];
}

/** Locks that are gone before their acknowledgements were stored. */
export interface Loss {
  readonly locks: readonly Lock[];
  readonly error: unknown;
}

export class ShareSession {
  /** The partitions to fetch from this leader. */
  wanted: readonly SharePartition[] = [];
  lockDurationMs = 30_000;
  mayRenew = true;
  epoch = new SessionEpoch();
  inFlight: SessionRequest | undefined;
  /** Whether the last fetch brought anything, and when it was sent. */
  hadRecords = false;
  fetchedAt = -Infinity;
  retryState: RetryState | undefined;
  retryAt = 0;
  readonly #backoff: Backoff;
  /** `'broken'`: the leader may still have the session and its locks, so it is closed before another is opened. */
  #state: 'none' | 'open' | 'broken' = 'none';
  #isClosing = false;
  /** The partitions that the leader has in the session. */
  #named = new Set<SharePartition>();
  /** Oldest first. */
  readonly #locks = new LinkedList<Lock>();
  #acknowledged: Lock[] = [];
  /** Acquired offsets without a record to hand out. */
  #unused = new Map<SharePartition, OffsetRange[]>();

  constructor(backoff: Backoff) {
    this.#backoff = backoff;
  }

  get lockCount(): number {
    return this.#locks.size;
  }

  /** An acknowledgement waits to be sent, or to be answered. */
  get isAcknowledging(): boolean {
    const { inFlight } = this;
    return this.#hasUnsent || (inFlight !== undefined && !inFlight.isRenewal && inFlight.locks.length > 0);
  }

  /** The locks of those acknowledgements. */
  get acknowledging(): Lock[] {
    return [...(this.inFlight?.isRenewal === false ? this.inFlight.locks : []), ...this.#acknowledged];
  }

  get isClosed(): boolean {
    return this.#state === 'none' && !this.inFlight;
  }

  /** When time alone gives it something to do. */
  wakeAt(time: number): number {
    const expiresAt = this.#oldestLockAt + this.lockDurationMs;
    if (this.inFlight) return expiresAt;
    return Math.min(expiresAt, this.retryAt > time ? this.retryAt : this.#renewAt);
  }

  /** What would renew every lock. */
  get renewals(): Map<SharePartition, OffsetRange[]> {
    return rangesByPartition(this.mayRenew ? this.#locks : [], () => AcknowledgeCode.RENEW);
  }

  acquired(partition: SharePartition, locks: readonly Lock[], unused: readonly OffsetRange[]): Loss[] {
    // A record that comes again has lost its earlier lock, whose acknowledgement would be taken for the new one's.
    const again = new Set(locks.filter(({ deliveryCount }) => deliveryCount > 1).map(({ offset }) => offset));
    const isReplaced = (lock: Lock): boolean => lock.partition === partition && again.has(lock.offset);
    const losses = again.size > 0 ? this.lose(isReplaced, () => lockLostError('the record was delivered again')) : [];
    const lockedAt = locks[0]?.lockedAt ?? Infinity;
    // The heartbeat thread may have renewed others while this answer lay unread.
    const newer: Lock[] = [];
    for (let lock; (lock = this.#locks.newest) && lock.lockedAt > lockedAt; newer.push(lock)) this.#locks.remove(lock);
    for (const lock of [...locks, ...newer.reverse()]) {
      lock.holder = this;
      this.#locks.add(lock);
    }
    if (unused.length > 0) this.#unused.set(partition, [...(this.#unused.get(partition) ?? []), ...unused]);
    this.hadRecords = true;
    return losses;
  }

  acknowledged(lock: Lock): void {
    this.#acknowledged.push(lock);
  }

  /** The heartbeat thread has renewed the locks of these partitions. */
  renewed(isRenewed: (partition: SharePartition) => boolean, time: number): void {
    for (const lock of [...this.#locks])
      if (lock.lockedAt < time && isRenewed(lock.partition)) this.#restart(lock, time);
  }

  /** Releases all locks, with the request that ends the session. */
  close(): void {
    this.#isClosing = true;
    for (const lock of this.#locks) lock.acknowledge(AcknowledgeCode.RELEASE);
  }

  /** Call before `next`: one lock that has run out would make the leader refuse its whole partition. */
  expire(time: number): Loss[] {
    const lockedBy = time - this.lockDurationMs;
    if (this.#oldestLockAt > lockedBy) return [];
    const why = `it ran out after ${this.lockDurationMs} ms${this.mayRenew ? '' : ', since the group has share.renew.acknowledge.enable=false'}`;
    return this.lose(
      ({ lockedAt }) => lockedAt <= lockedBy,
      () => lockLostError(why),
    );
  }

  lose(isLost: (lock: Lock) => boolean, errorOf: () => unknown): Loss[] {
    const locks = [...this.#locks].filter(isLost);
    return locks.length === 0 ? [] : this.#lose(locks, errorOf());
  }

  /** The request to send now, if any. With `size`, it fetches unless something else is more urgent. */
  next(time: number, size?: FetchSize): SessionRequest | undefined {
    if (this.inFlight || (time < this.retryAt && !this.#isClosing)) return undefined;
    if (this.#state === 'broken' || (this.#state === 'open' && this.#isClosing)) {
      return (this.inFlight = this.#withAcknowledgements(CLOSE_SESSION_EPOCH, time));
    }
    const isRenewalDue = time >= this.#renewAt;
    // A partition that a fetch names joins the session, even if it is named only for an acknowledgement.
    const mayFetch = size && !this.#isClosing && !isRenewalDue && this.#isAllWanted();
    if (!mayFetch && !isRenewalDue && !this.#hasUnsent) return undefined;
    const epoch = this.epoch.take();
    if (epoch === undefined) {
      this.retryAt = time + LENT_EPOCH_RETRY_MS;
      return undefined;
    }
    if (mayFetch) return (this.inFlight = this.#fetch(epoch, time, size));
    return (this.inFlight = isRenewalDue ? this.#renewal(epoch, time) : this.#withAcknowledgements(epoch, time));
  }

  /** The leader has taken the request, but for the acknowledgements of the `refused` partitions. */
  answered(refused: ReadonlyMap<SharePartition, unknown>): Loss[] {
    const request = this.inFlight;
    if (!request) return [];
    this.inFlight = this.retryState = undefined;
    if (request.epoch === CLOSE_SESSION_EPOCH) this.#reset('none');
    else this.#state = 'open';
    if (request.fetch) this.hadRecords = false;
    for (const lock of request.locks) {
      if (!request.isRenewal) lock.isStored = !refused.has(lock.partition);
      else if (lock.holder && lock.lockedAt < request.sentAt) this.#restart(lock, request.sentAt);
    }
    return [...refused].flatMap(([partition, error]) =>
      this.#lose(
        request.locks.filter((lock) => lock.partition === partition),
        error,
      ),
    );
  }

  /** The request has failed as a whole, and with it the session. Its acknowledgements may have been applied. */
  failed(error: unknown, isSessionGone: boolean, time: number): Loss[] {
    const request = this.inFlight;
    if (!request) return [];
    const failures = (this.retryState?.failures ?? 0) + 1;
    this.retryState = { failures, error };
    this.retryAt = time + this.#backoff(failures);
    this.inFlight = undefined;
    this.hadRecords = false;
    const losses = this.#lose([...new Set([...request.locks, ...this.#locks])], error);
    const isGone = isSessionGone || request.epoch === CLOSE_SESSION_EPOCH || SESSION_GONE.has(codeOf(error));
    this.#reset(isGone ? 'none' : 'broken');
    return losses;
  }

  get #hasUnsent(): boolean {
    return this.#acknowledged.length > 0 || this.#unused.size > 0;
  }

  get #oldestLockAt(): number {
    return this.#locks.oldest?.lockedAt ?? Infinity;
  }

  get #renewAt(): number {
    return this.mayRenew ? this.#oldestLockAt + this.lockDurationMs * RENEW_AFTER : Infinity;
  }

  #isAllWanted(): boolean {
    const wanted = new Set(this.wanted);
    return (
      [...this.#unused.keys()].every((partition) => wanted.has(partition)) &&
      this.#acknowledged.every(({ partition }) => wanted.has(partition))
    );
  }

  #fetch(epoch: number, time: number, { maxRecords, maxWaitMs }: FetchSize): SessionRequest {
    const { shareOfAge, leastMs, mostMs } = WAIT_WITH_LOCKS;
    const { newest } = this.#locks;
    const longestMs = newest ? Math.min(mostMs, Math.max(leastMs, (time - newest.lockedAt) * shareOfAge)) : Infinity;
    const request = this.#withAcknowledgements(epoch, time);
    const { wanted: partitions } = this;
    const named = new Set(partitions);
    for (const partition of partitions)
      if (!this.#named.has(partition) && !request.ranges.has(partition)) request.ranges.set(partition, []);
    const forgotten = [...this.#named].filter((partition) => !named.has(partition));
    this.#named = named;
    this.fetchedAt = time;
    // A lock's time counts from when its fetch was sent, so no wait may use up much of it.
    const waitMs = Math.floor(Math.min(maxWaitMs, longestMs, this.lockDurationMs * RENEW_AFTER));
    return { ...request, fetch: { maxRecords, maxWaitMs: waitMs, partitions, forgotten } };
  }

  #renewal(epoch: number, time: number): SessionRequest {
    return { epoch, sentAt: time, isRenewal: true, ranges: this.renewals, locks: [...this.#locks] };
  }

  #withAcknowledgements(epoch: number, time: number): SessionRequest & { ranges: Map<SharePartition, OffsetRange[]> } {
    const locks = this.#acknowledged;
    const ranges = rangesByPartition(locks, ({ code = AcknowledgeCode.RELEASE }) => code);
    for (const [partition, unused] of this.#unused)
      ranges.set(partition, [...(ranges.get(partition) ?? []), ...unused]);
    for (const lock of locks) this.#remove(lock);
    this.#acknowledged = [];
    this.#unused = new Map();
    return { epoch, sentAt: time, isRenewal: false, ranges, locks };
  }

  #restart(lock: Lock, time: number): void {
    this.#locks.remove(lock);
    lock.lockedAt = time;
    this.#locks.add(lock);
  }

  #remove(lock: Lock): void {
    if (lock.holder) this.#locks.remove(lock);
    lock.holder = undefined;
  }

  #lose(candidates: readonly Lock[], error: unknown): Loss[] {
    const locks = candidates.filter(({ isLost }) => !isLost);
    for (const lock of locks) {
      lock.isLost = true;
      this.#remove(lock);
    }
    this.#acknowledged = this.#acknowledged.filter(({ isLost }) => !isLost);
    return locks.length > 0 ? [{ locks, error }] : [];
  }

  #reset(state: 'none' | 'broken'): void {
    this.#state = state;
    this.epoch = new SessionEpoch();
    this.#named = new Set();
    this.#unused = new Map();
  }
}

const SESSION_GONE = new Set<unknown>(['SHARE_SESSION_NOT_FOUND', 'SHARE_SESSION_LIMIT_REACHED']);

function rangesByPartition(locks: Iterable<Lock>, codeOf: (lock: Lock) => number): Map<SharePartition, OffsetRange[]> {
  const byPartition = groupBy(locks, ({ partition }) => partition);
  return new Map(Array.from(byPartition, ([partition, ofPartition]) => [partition, rangesOf(ofPartition, codeOf)]));
}
