import { randomBytes } from 'node:crypto';
import { Alarm, now } from '../base/clock.js';
import { codeOf, messageOf } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import type { Coordinator } from '../cluster/coordinator.js';
import { HeartbeatThread } from '../group/heartbeat-thread/heartbeat-thread.js';
import { heartbeatTimeoutMs } from '../group/requests.js';
import type { LockedSession, RenewedPartition } from '../group/share/renewal.js';
import { sendHeartbeat, sendLeave } from '../group/share/requests.js';
import { JOIN_EPOCH, type TopicIdPartitions } from '../protocol/apis/consumer-group-heartbeat.js';
import type { Lifecycle } from '../reading/lifecycle.js';
import { unsupportedError } from './errors.js';
import type { GroupConfigs } from './group-configs.js';
import { ShareMembership, type MembershipEffect, type MembershipEvent } from './membership.js';
import type { ShareSensors } from './metrics.js';
import type { ShareSettings } from './settings.js';

/** The least that a broker allows by default. The protocol does not tell a member its own. */
const SESSION_TIMEOUT_MS = 45_000;
/** With the thread's two waits for a sign of life, this lets it take over well before a lock runs out. */
const THREAD_BEATS_PER_LOCK = 6;

export interface MemberParts {
  readonly coordinator: Coordinator;
  readonly settings: ShareSettings;
  readonly lifecycle: Lifecycle;
  readonly configs: GroupConfigs;
  readonly sensors: ShareSensors;
  /** What the heartbeat thread is to renew while the event loop is blocked. */
  locks(): { readonly durationMs: number; readonly sessions: readonly LockedSession[] };
  onAssigned(assignment: readonly TopicIdPartitions[]): void;
  onRenewed(partitions: readonly RenewedPartition[], time: number): void;
}

/** Does the I/O of a `ShareMembership`, and keeps the heartbeat thread informed. */
export class ShareMember {
  /** Java's tools read it as a UUID, in Kafka's spelling. */
  readonly memberId = randomBytes(16).toString('base64url').replace(/^-/, '_');
  readonly #parts: MemberParts;
  readonly #membership: ShareMembership;
  readonly #thread: HeartbeatThread;
  readonly #alarm = new Alarm(() => this.#dispatch({ type: 'tick' }));
  #configs: 'unchecked' | 'prepared' | 'verified' = 'unchecked';
  #hasAskedToJoin = false;
  #leaving: Promise<void> | undefined;

  constructor(parts: MemberParts) {
    const {
      coordinator: { cluster },
      settings,
    } = parts;
    this.#parts = parts;
    this.#membership = new ShareMembership(cluster.backoff);
    const forThread = {
      groupId: settings.groupId,
      groupInstanceId: null,
      rebalanceTimeoutMs: settings.maxPollIntervalMs,
    };
    this.#thread = new HeartbeatThread(cluster, forThread, () => this.#dispatch({ type: 'tick' }));
  }

  get isStable(): boolean {
    return this.#membership.state === 'stable';
  }

  get stallReason(): string | undefined {
    const { retryState } = this.#membership;
    return retryState && retryState.failures >= FAILURES_BEFORE_WARNING ? messageOf(retryState.error) : undefined;
  }

  start(): void {
    this.#dispatch({ type: 'start' });
  }

  /** Never rejects. */
  async leave(): Promise<void> {
    this.#dispatch({ type: 'leave' });
    this.#thread.close();
    await this.#leaving;
  }

  /** Takes in what the thread has done during a stall. Call it before judging a lock by the time. */
  catchUp(): void {
    for (const message of this.#thread.takeMessages()) {
      if (message.type !== 'heartbeat') continue;
      const { generationId: memberEpoch, renewed = [], sentAt } = message.heartbeat;
      this.#membership.step({ type: 'threadHeartbeat', memberEpoch }, sentAt);
      this.#parts.onRenewed(renewed, sentAt);
    }
  }

  /** Call whenever the locks have changed, before the user's code runs again. */
  updateThread(): void {
    const { state, memberEpoch: generationId, heartbeatIntervalMs } = this.#membership;
    if (state === 'left' || !this.#hasAskedToJoin) return;
    const { durationMs, sessions } = this.#parts.locks();
    this.#thread.update({
      protocol: 'share',
      memberId: this.memberId,
      generationId,
      heardAt: now(),
      heartbeatIntervalMs: Math.min(heartbeatIntervalMs, durationMs / THREAD_BEATS_PER_LOCK),
      sessionTimeoutMs: Math.min(SESSION_TIMEOUT_MS, durationMs),
      sessions,
    });
  }

  #dispatch(event: MembershipEvent): void {
    this.catchUp();
    const effects = this.#membership.step(event, now());
    this.#alarm.set(this.#membership.wakeAt);
    for (const effect of effects) this.#perform(effect);
    this.updateThread();
  }

  #perform(effect: MembershipEffect): void {
    const { coordinator, lifecycle } = this.#parts;
    switch (effect.type) {
      case 'heartbeat':
        return void this.#heartbeat(effect.memberEpoch);
      case 'assign':
        return this.#parts.onAssigned(effect.assignment);
      case 'leave':
        if (this.#hasAskedToJoin) this.#leaving = sendLeave(coordinator, this.memberId);
        return;
      case 'fail':
        return lifecycle.fail(effect.error);
    }
  }

  async #heartbeat(memberEpoch: number): Promise<void> {
    const { coordinator, settings, configs, sensors } = this.#parts;
    try {
      if (this.#configs === 'unchecked') await configs.prepare();
      if (memberEpoch === JOIN_EPOCH) this.#configs = 'prepared';
      if (this.#membership.state === 'left') return;
      this.#hasAskedToJoin = true;
      // Naming the topics each time brings the whole assignment each time, so a lost answer loses nothing.
      const request = {
        memberId: this.memberId,
        memberEpoch,
        rackId: settings.clientRack,
        subscribedTopicNames: settings.topics,
      };
      const response = await sendHeartbeat(coordinator, request, heartbeatTimeoutMs(coordinator, SESSION_TIMEOUT_MS));
      sensors.heartbeats.record(1, (sensors.lastHeartbeatAt = now()));
      if (this.#configs !== 'verified' && response.assignment?.topicPartitions.length) {
        await configs.verify();
        this.#configs = 'verified';
      }
      this.#dispatch({ type: 'answered', response });
    } catch (cause) {
      this.#failed(cause);
    }
  }

  #failed(cause: unknown): void {
    const code = codeOf(cause);
    // The group may have been deleted meanwhile, and its configs with it.
    if (code === 'GROUP_ID_NOT_FOUND' || code === 'UNKNOWN_MEMBER_ID') this.#configs = 'unchecked';
    const error = code === 'UNSUPPORTED_VERSION' ? unsupportedError(cause) : cause;
    this.#dispatch({ type: 'failed', error });
    const { stallReason } = this;
    if (stallReason && this.#membership.state !== 'left')
      this.#parts.coordinator.cluster.warnings.warn(`${stallReason} Still trying.`, { error }, 'heartbeat');
  }
}
