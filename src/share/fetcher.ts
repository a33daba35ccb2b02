/** Does the I/O of the share sessions: one for each leader, each moved on whenever something has changed. */
import { Alarm, now } from '../base/clock.js';
import { codeOf, isRetriable, messageOf } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import { groupBy, partitionName } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import type { LockedSession, RenewedPartition } from '../group/share/renewal.js';
import { ConnectionError } from '../network/errors.js';
import type { TopicIdPartitions } from '../protocol/apis/consumer-group-heartbeat.js';
import { BrokerError, ErrorCode, meansStaleMetadata } from '../protocol/error-codes.js';
import { recycleFrame } from '../protocol/frame-pool.js';
import type { Lifecycle } from '../reading/lifecycle.js';
import { readAcquisition, type Acquisition, type FetchedPartition } from './acquisition.js';
import { lockLostError } from './errors.js';
import { exchange, type LeaderAnswer } from './exchange.js';
import { overdueAt, planFetches } from './fetch-plan.js';
import type { GroupConfigs } from './group-configs.js';
import { AssignedLeaders } from './leaders.js';
import { toWire, type Lock, type SharePartition } from './locks.js';
import type { ShareMember } from './member.js';
import type { ShareSensors } from './metrics.js';
import { ShareSession, type Loss, type SessionRequest } from './session.js';
import type { ShareSettings } from './settings.js';

/** A leader walks all the batches within a fetch's bytes, however few records it may give. So it is asked for few more. */
const FETCH_BYTES = { least: 256 * 1024, timesExpected: 2 };

export interface Demand {
  /** How many more records the reader can start soon. */
  readonly records: number;
  /** How long it waits for them. */
  readonly waitMs?: number;
  /** The usual size of one. */
  readonly bytesPerRecord: number;
}

export interface FetcherParts {
  readonly cluster: Cluster;
  readonly settings: ShareSettings;
  readonly lifecycle: Lifecycle;
  readonly configs: GroupConfigs;
  readonly sensors: ShareSensors;
  readonly member: Pick<ShareMember, 'memberId' | 'catchUp' | 'updateThread'>;
  demand(): Demand;
  isOnHold(partition: SharePartition): boolean;
  onAcquired(acquisition: Acquisition): void;
  onLoss(loss: Loss): void;
  onStaleMetadata(): void;
}

export class ShareFetcher {
  readonly leaders: AssignedLeaders;
  /** How long the last fetch took that brought all the records it asked for, and so had no need to wait. */
  latencyMs = 0;
  readonly #parts: FetcherParts;
  readonly #sessions = new Map<number, ShareSession>();
  readonly #alarm = new Alarm(() => this.step());
  #isStepDue = false;
  #isClosing = false;

  constructor(parts: FetcherParts) {
    this.#parts = parts;
    this.leaders = new AssignedLeaders(parts.cluster);
    parts.cluster.closed.addEventListener('abort', () => this.#alarm.cancel());
  }

  get lockCount(): number {
    return this.#all.reduce((sum, { lockCount }) => sum + lockCount, 0);
  }

  get isFetching(): boolean {
    return this.#all.some(({ inFlight }) => inFlight?.fetch);
  }

  get isAcknowledging(): boolean {
    return this.#all.some(({ isAcknowledging }) => isAcknowledging);
  }

  get acknowledging(): Lock[] {
    return this.#all.flatMap(({ acknowledging }) => acknowledging);
  }

  get isClosed(): boolean {
    return this.#all.every(({ isClosed }) => isClosed);
  }

  get stallReason(): string | undefined {
    const failing = this.#all.find(
      ({ wanted, retryState }) => wanted.length > 0 && (retryState?.failures ?? 0) >= FAILURES_BEFORE_WARNING,
    );
    return failing ? messageOf(failing.retryState?.error) : this.leaders.stallReason;
  }

  /** For the heartbeat thread. */
  get locks(): { durationMs: number; sessions: LockedSession[] } {
    const sessions = [...this.#sessions].flatMap(([leaderId, session]) => {
      const leader = this.#parts.cluster.metadata.node(leaderId);
      const topics = toWire(session.renewals);
      return leader && topics.length > 0 ? { leader, epochCell: session.epoch.cell, topics } : [];
    });
    return { durationMs: Math.min(...this.#all.map(({ lockDurationMs }) => lockDurationMs)), sessions };
  }

  renewed(partitions: readonly RenewedPartition[], time: number): void {
    for (const [leaderId, ofLeader] of groupBy(partitions, (each) => each.leaderId)) {
      const renewed = new Set(ofLeader.map(({ topicId, partition }) => this.leaders.find(topicId, partition)));
      this.#sessions.get(leaderId)?.renewed((partition) => renewed.has(partition), time);
    }
  }

  /** Call with each new assignment, and without one when the metadata has changed. */
  follow(assignment?: readonly TopicIdPartitions[]): void {
    const { leaders } = this;
    leaders.update(assignment);
    // The coordinator may know of partitions before the broker that gave us the metadata does.
    if (leaders.isIncomplete) this.#parts.onStaleMetadata();
    for (const [leaderId, session] of this.#sessions) {
      const hasMoved = (partition: SharePartition): boolean => (leaders.leaderOf(partition) ?? leaderId) !== leaderId;
      this.#report(
        session.lose(
          ({ partition }) => hasMoved(partition),
          () => lockLostError('its partition has a new leader'),
        ),
      );
    }
    this.stepSoon();
    this.#parts.lifecycle.changed.notify();
  }

  /** Gives up the locks that have run out. Call it before handing out records. */
  expire(time: number): void {
    this.#parts.member.catchUp();
    for (const session of this.#sessions.values()) this.#report(session.expire(time));
  }

  /** Call when the demand may have grown, or a lock was acknowledged. All that happens in this turn goes in one request. */
  stepSoon(): void {
    if (this.#isStepDue) return;
    this.#isStepDue = true;
    setImmediate(() => {
      this.#isStepDue = false;
      this.step();
    });
  }

  /** Releases every lock, and ends the sessions. */
  close(): void {
    this.#isClosing = true;
    this.step();
  }

  /** Sends whatever is due. */
  step(haveLocksChanged = false): void {
    const { cluster, settings, member } = this.#parts;
    if (cluster.closed.aborted) return;
    const time = now();
    this.expire(time);
    const demand = this.#parts.demand();
    let wakeAt = this.#route(time);
    const candidates = this.#all.filter(({ wanted, retryAt }) => wanted.length > 0 && retryAt <= time);
    const limits = {
      maxRecords: settings.maxFetchRecords,
      maxWaitMs: Math.min(settings.fetchMaxWaitMs, demand.waitMs ?? Infinity),
    };
    const plan = planFetches(candidates, demand.records, limits, time);
    let isThreadBehind = haveLocksChanged;
    for (const [leaderId, session] of this.#sessions) {
      if (this.#isClosing) session.close();
      const request = session.next(time, plan.get(session));
      if (request) void this.#send(leaderId, session, request, demand);
      if (request?.locks.length) isThreadBehind = true;
      const lateAt = this.#sessions.size > 1 && overdueAt(session) > time ? overdueAt(session) : Infinity;
      wakeAt = Math.min(wakeAt, session.wakeAt(time), lateAt);
    }
    this.#alarm.set(wakeAt);
    if (isThreadBehind) member.updateThread();
  }

  get #all(): ShareSession[] {
    return [...this.#sessions.values()];
  }

  /** Tells each session which partitions to fetch. Returns when the next of them ends a back-off. */
  #route(time: number): number {
    const { leaders } = this;
    const { cluster, configs } = this.#parts;
    const usable = leaders.partitions.filter(
      (partition) => leaders.retryAt(partition) <= time && !this.#parts.isOnHold(partition),
    );
    const byLeader = groupBy(usable, (partition) => leaders.leaderOf(partition));
    for (const leaderId of byLeader.keys())
      if (leaderId !== undefined && !this.#sessions.has(leaderId))
        this.#sessions.set(leaderId, new ShareSession(cluster.backoff));
    for (const [leaderId, session] of this.#sessions) {
      session.wanted = byLeader.get(leaderId) ?? [];
      session.mayRenew = configs.mayRenew;
    }
    return Math.min(...leaders.partitions.map((partition) => leaders.retryAt(partition)).filter((at) => at > time));
  }

  async #send(
    leaderId: number,
    session: ShareSession,
    request: SessionRequest,
    { bytesPerRecord }: Demand,
  ): Promise<void> {
    const { cluster, settings, lifecycle, member, sensors } = this.#parts;
    const { fetch, isRenewal, locks, sentAt } = request;
    const expectedBytes = (fetch?.maxRecords ?? 0) * bytesPerRecord * FETCH_BYTES.timesExpected;
    const maxBytes = Math.min(settings.fetchMaxBytes, Math.ceil(Math.max(FETCH_BYTES.least, expectedBytes)));
    if (!isRenewal && locks.length > 0) sensors.acknowledgements.record(locks.length, sentAt);
    try {
      const answer = await exchange(
        cluster,
        leaderId,
        { groupId: settings.groupId, memberId: member.memberId, maxBytes },
        request,
      );
      member.catchUp();
      this.#answered(session, request, answer);
    } catch (error) {
      this.#failed(session, error);
    }
    this.step(true);
    lifecycle.changed.notify();
  }

  #answered(session: ShareSession, request: SessionRequest, answer: LeaderAnswer): void {
    const { cluster, sensors } = this.#parts;
    const time = now();
    const answers = answer.partitions.flatMap((each) => {
      const partition = this.leaders.find(each.topicId, each.partitionIndex);
      return partition ? { ...each, partition } : [];
    });
    const refusals = answers.flatMap(({ partition, acknowledgeErrorCode: code, acknowledgeErrorMessage: message }) =>
      code === ErrorCode.NONE
        ? []
        : [[partition, new BrokerError(code, `acknowledge records of ${partitionName(partition)}`, message)] as const],
    );
    if (answer.acquisitionLockTimeoutMs > 0) session.lockDurationMs = answer.acquisitionLockTimeoutMs;
    this.#report(session.answered(new Map(refusals)));

    const failed = new Set<SharePartition>();
    let count = 0;
    for (const { partition, fetched } of answers) {
      if (!fetched) continue;
      count += this.#acquire(session, partition, fetched, request.sentAt);
      if (fetched.errorCode === ErrorCode.NONE) continue;
      failed.add(partition);
      this.#refused(session, partition, fetched);
    }
    if (request.fetch) {
      for (const partition of request.fetch.partitions) if (!failed.has(partition)) this.leaders.served(partition);
      if (count > 0 && count >= request.fetch.maxRecords) this.latencyMs = time - request.sentAt;
      sensors.fetchLatency.record(time - request.sentAt, time);
      // Records point into copies of their batches.
      for (const { fetched } of answers) if (fetched) recycleFrame(fetched.records.buffer);
    }

    const stale = answers.filter(
      ({ acknowledgeErrorCode, fetched }) =>
        meansStaleMetadata(acknowledgeErrorCode) || meansStaleMetadata(fetched?.errorCode ?? 0),
    );
    if (stale.length === 0) return;
    cluster.metadata.followHints(
      stale.map(({ partition, currentLeader }) => ({ ...partition, ...currentLeader })),
      answer.nodeEndpoints,
    );
    // Hints are often missing.
    this.#parts.onStaleMetadata();
    this.follow();
  }

  /** Returns how many records there were. */
  #acquire(session: ShareSession, partition: SharePartition, fetched: FetchedPartition, lockedAt: number): number {
    if (fetched.acquiredRecords.length === 0) return 0;
    const { settings, configs, sensors } = this.#parts;
    const acquisition = readAcquisition(partition, fetched, settings, {
      deliveryLimit: configs.deliveryLimit,
      lockedAt,
    });
    const { locks, unused } = acquisition;
    this.#report(session.acquired(partition, locks, unused));
    sensors.records.record(locks.length, now());
    sensors.bytes.record(fetched.records.length, now());
    this.#parts.onAcquired(acquisition);
    return locks.length;
  }

  #refused(session: ShareSession, partition: SharePartition, { errorCode, errorMessage }: FetchedPartition): void {
    const error = new BrokerError(errorCode, `fetch ${partitionName(partition)}`, errorMessage);
    this.leaders.failed(partition, error, now());
    if (errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER)
      this.#report(
        session.lose(
          (lock) => lock.partition === partition,
          () => error,
        ),
      );
    if (!isPassing(error)) this.#parts.lifecycle.report(error);
  }

  #failed(session: ShareSession, error: unknown): void {
    const { cluster, lifecycle } = this.#parts;
    const isUnreachable = error instanceof ConnectionError || codeOf(error) === 'BROKER_NOT_AVAILABLE';
    this.#report(session.failed(error, isUnreachable, now()));
    if (cluster.closed.aborted || this.#isClosing) return;
    if (!isPassing(error)) return lifecycle.fail(error);
    this.#parts.onStaleMetadata();
    if ((session.retryState?.failures ?? 0) >= FAILURES_BEFORE_WARNING)
      cluster.warnings.warn(`${messageOf(error)} Still trying.`, { error }, 'fetch');
  }

  #report(losses: readonly Loss[]): void {
    for (const loss of losses) this.#parts.onLoss(loss);
  }
}

/** A leader passes on what goes wrong between it and the share coordinator under these two codes, until that has settled. */
function isPassing(error: unknown): boolean {
  return isRetriable(error) || codeOf(error) === 'FENCED_STATE_EPOCH' || codeOf(error) === 'UNKNOWN_SERVER_ERROR';
}
