import type { Backoff } from '../../base/backoff.js';
import { codeOf, isRetriable } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import { JOIN_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import { evictedWarning, sessionTimeoutWarning } from '../errors.js';
import {
  NO_GENERATION,
  type Effect,
  type HeartbeatState,
  type MemberEvent,
  type MemberIdentity,
  type Membership,
  type MemberState,
  type RebalanceReason,
  type ThreadHeartbeat,
} from '../membership.js';
import { Ownership } from '../ownership.js';
import { Session, type RetryState, type SessionTiming } from '../session.js';
import type { ConsumerAnswer, ConsumerRequest, HeartbeatAccepted, HeartbeatRequest, LeaveRequest } from './messages.js';
import { TargetAssignment } from './target-assignment.js';

/** The coordinator needs a moment to notice that a predecessor's session has ended. */
const SESSION_END_MARGIN_MS = 1_000;

export interface ConsumerMembershipSettings extends SessionTiming {
  readonly groupId: string;
  /** Ours to choose, and kept for the consumer's life (KIP-1082). */
  readonly memberId: string;
  readonly backoff: Backoff;
  readonly topicName: (topicId: string) => string | undefined;
}

type Effects = Effect<ConsumerRequest>[];

/**
 * Membership of a group whose coordinator assigns (KIP-848): heartbeats carry the assignment one way, and what is
 * owned the other. Events only record facts; `#advance` and `#beat` then take the next step.
 */
export class ConsumerMembership implements Membership<ConsumerRequest, ConsumerAnswer> {
  readonly #settings: ConsumerMembershipSettings;
  readonly #ownership = new Ownership();
  readonly #session: Session;
  readonly #target: TargetAssignment;
  #topics: readonly string[] = [];
  #isWanted = false;
  #epoch = NO_GENERATION;
  /** A join has been sent since the last leave, so the coordinator may count us in. */
  #mayBeMember = false;
  #owesFullHeartbeat = false;
  /** The target that ownership was last told to reach. */
  #applied: string | undefined;
  #hasUnknownTopics = false;
  /** An assignment has come since we last said what we own. */
  #isUnacknowledged = false;
  /** How often we have asked, since joining or subscribing, whether partitions are still to come. */
  #expecting: number | undefined;
  #nextReason: RebalanceReason = 'joined';
  #refusedSince: number | undefined;
  #heartbeat: HeartbeatRequest | undefined;
  #leave: LeaveRequest | undefined;

  constructor(settings: ConsumerMembershipSettings) {
    this.#settings = settings;
    this.#session = new Session(settings, settings.backoff);
    this.#target = new TargetAssignment(settings.topicName);
  }

  get identity(): MemberIdentity {
    return { memberId: this.#mayBeMember ? this.#settings.memberId : '', generationId: this.#epoch };
  }

  get state(): MemberState {
    const ownership = this.#ownership;
    if (!this.#isWanted) return ownership.isBusy || this.#mayBeMember || this.#leave ? 'leaving' : 'outside';
    if (this.#epoch === NO_GENERATION || !ownership.hasJoined) return 'joining';
    return ownership.isRebalancing || this.#hasUnknownTopics || this.#expecting !== undefined
      ? 'rebalancing'
      : 'stable';
  }

  get retryState(): RetryState | undefined {
    return this.#session.retryState;
  }

  get wakeAt(): number {
    return Math.min(this.#beatAt, this.#epoch === NO_GENERATION ? Infinity : this.#session.expiresAt);
  }

  get heartbeatState(): HeartbeatState | undefined {
    if (this.#epoch === NO_GENERATION) return undefined;
    const { timing, heardAt } = this.#session;
    return {
      protocol: 'consumer',
      ...this.identity,
      ...timing,
      heardAt,
      owned: this.#target.byId(this.#ownership.owned),
    };
  }

  step(event: MemberEvent | ConsumerAnswer, time: number): Effects {
    return [...this.#record(event, time), ...this.#checkSession(time), ...this.#advance(time), ...this.#beat(time)];
  }

  get #beatAt(): number {
    // A member that was fenced finishes giving up its partitions before it joins again.
    const isOut = this.#epoch === NO_GENERATION && (!this.#isWanted || this.#ownership.isBusy);
    if (isOut || this.#heartbeat || this.#leave) return Infinity;
    return this.#owesFullHeartbeat && !this.#session.retryState ? 0 : this.#session.heartbeatAt;
  }

  #record(event: MemberEvent | ConsumerAnswer, time: number): Effects {
    switch (event.type) {
      case 'subscribe':
        if (!this.#isWanted || this.#topics.join() !== event.topics.join()) this.#subscribe(event.topics, time);
        return [];
      case 'leave':
        this.#stopWanting('joined');
        return [];
      case 'quit':
        this.#stopWanting(event.reason);
        return this.#ownership.lose();
      case 'rejoin':
        return [
          {
            type: 'warn',
            message: "enforceRebalance() does nothing under groupProtocol 'consumer', where the broker assigns.",
          },
        ];
      case 'commitRefused':
        // A heartbeat tells whether we are out, or only an epoch behind.
        this.#owesFullHeartbeat ||= event.identity.generationId === this.#epoch && !this.#heartbeat;
        return [];
      case 'threadHeartbeat':
        return this.#onThreadHeartbeat(event.heartbeat, time);
      case 'callbackDone':
        this.#owesFullHeartbeat = true;
        return this.#ownership.callbackDone(event.callback, time);
      case 'tick':
        return [];
      case 'left':
        if (event.request === this.#leave) this.#leave = undefined;
        return [];
      case 'heartbeatAccepted':
        if (event.request === this.#heartbeat) this.#accepted(event, time);
        return [];
      case 'heartbeatFailed':
        if (event.request !== this.#heartbeat) return [];
        this.#session.timing = { ...this.#session.timing, sessionTimeoutMs: event.sessionTimeoutMs };
        return this.#failed(event.error, time);
    }
  }

  #subscribe(topics: readonly string[], time: number): void {
    if (this.#isWanted) {
      this.#nextReason = 'subscription-changed';
    } else {
      this.#ownership.begin(this.#nextReason, time);
      this.#applied = undefined;
    }
    this.#topics = topics;
    this.#isWanted = this.#owesFullHeartbeat = true;
    this.#expecting = 0;
  }

  #accepted(
    { request, memberEpoch, assignment, isMoreComing, sessionTimeoutMs, heartbeatIntervalMs }: HeartbeatAccepted,
    time: number,
  ): void {
    this.#heartbeat = this.#refusedSince = undefined;
    this.#epoch = memberEpoch;
    this.#session.timing = { sessionTimeoutMs, heartbeatIntervalMs };
    this.#session.heard(request.sentAt);
    if (assignment) this.#target.set(assignment);
    this.#isUnacknowledged ||= assignment !== null && !request.full;
    if (this.#expecting === undefined) return;
    if (request.isExpecting && !isMoreComing && !this.#owesFullHeartbeat) this.#expecting = undefined;
    // The broker's interval is seconds long, and partitions would lie idle for all of it.
    else
      this.#session.heartbeatAt = Math.min(this.#session.heartbeatAt, time + this.#settings.backoff(++this.#expecting));
  }

  #failed(error: unknown, time: number): Effects {
    const code = codeOf(error);
    this.#heartbeat = undefined;
    // It may have been taken, and its answer lost.
    this.#owesFullHeartbeat = true;
    if (
      this.#epoch !== NO_GENERATION &&
      ['FENCED_MEMBER_EPOCH', 'UNKNOWN_MEMBER_ID', 'GROUP_ID_NOT_FOUND'].includes(code ?? '')
    ) {
      return this.#evicted(code, time);
    }
    if (code === 'UNRELEASED_INSTANCE_ID') return this.#instanceIdTaken(error, time);
    // A coordinator that trips over its own state, as one may after a failover, says UNKNOWN_SERVER_ERROR.
    if (!isRetriable(error) && code !== 'FENCED_MEMBER_EPOCH' && code !== 'UNKNOWN_SERVER_ERROR')
      return this.#fail(error);
    this.#session.failed(error, time);
    return [];
  }

  /** The holder may be a predecessor that died, whose session will end, or our own former self, which a leave releases. */
  #instanceIdTaken(error: unknown, time: number): Effects {
    const waitedMs = time - (this.#refusedSince ??= time);
    if (waitedMs > this.#session.timing.sessionTimeoutMs + SESSION_END_MARGIN_MS) return this.#fail(error);
    this.#session.failed(error, time);
    return this.#sendLeave();
  }

  #onThreadHeartbeat({ memberId, generationId, sentAt, errorCode }: ThreadHeartbeat, time: number): Effects {
    if (this.#epoch === NO_GENERATION || memberId !== this.#settings.memberId) return [];
    // Whatever was answered to us meanwhile is older than this, and the assignment may have changed unseen.
    this.#heartbeat = undefined;
    this.#owesFullHeartbeat = true;
    if (errorCode === 'UNKNOWN_MEMBER_ID') return this.#evicted(errorCode, time);
    if (errorCode !== undefined) return [];
    this.#epoch = Math.max(this.#epoch, generationId);
    this.#session.heard(sentAt);
    return [];
  }

  #evicted(errorCode: string | undefined, time: number): Effects {
    const message = evictedWarning(this.#settings.groupId, this.#session.timing, errorCode);
    return [{ type: 'warn', message }, ...this.#startOver('evicted', time)];
  }

  #checkSession(time: number): Effects {
    if (this.#epoch === NO_GENERATION || time < this.#session.expiresAt) return [];
    const message = sessionTimeoutWarning(this.#settings.groupId, this.#session.timing);
    const warning: Effects = this.#isWanted || this.#ownership.owned.length > 0 ? [{ type: 'warn', message }] : [];
    return [...warning, ...this.#startOver('session-timeout', time)];
  }

  #startOver(reason: RebalanceReason, time: number): Effects {
    if (this.#isWanted) this.#ownership.begin(reason, time);
    this.#forgetEpoch();
    return this.#ownership.lose();
  }

  #fail(error: unknown): Effects {
    this.#stopWanting('joined');
    this.#forgetEpoch();
    return [{ type: 'fail', error }, ...this.#ownership.lose()];
  }

  #advance(time: number): Effects {
    const ownership = this.#ownership;
    // With nothing left to hand over, the group need not wait for a listener.
    if (!this.#isWanted && ownership.owned.length === 0) return this.#depart();
    if (ownership.isBusy) return [];
    if (!this.#isWanted) return ownership.revoke(ownership.owned);
    // Once told that we lack a partition, the coordinator may give it away. Only its answer says what is still ours.
    if (this.#epoch === NO_GENERATION || this.#owesFullHeartbeat || this.#heartbeat?.full) return [];

    const { partitions, isComplete } = this.#target.resolve(ownership.owned);
    const subscribed = new Set(this.#topics);
    const target = partitions.filter(({ topic }) => subscribed.has(topic));
    const key = target.map(partitionName).join();
    if (key !== this.#applied) {
      ownership.begin(this.#nextReason, time);
      ownership.moveTo(target);
      this.#applied = key;
      this.#nextReason = 'group-changed';
    }
    this.#hasUnknownTopics = !isComplete;
    const callback = ownership.reconcile();
    // The coordinator also waits to hear that we lack partitions which we never took on.
    if (callback.length === 0 && this.#isUnacknowledged) this.#owesFullHeartbeat = true;
    return isComplete ? callback : [{ type: 'refreshMetadata' }, ...callback];
  }

  #depart(): Effects {
    // A leave that overtook our join would leave a member behind.
    if (!this.#mayBeMember || this.#heartbeat?.memberEpoch === JOIN_EPOCH) return [];
    this.#forgetEpoch();
    this.#session.retryState = this.#refusedSince = undefined;
    return this.#sendLeave();
  }

  #sendLeave(): Effects {
    this.#mayBeMember = false;
    return [{ type: 'send', request: (this.#leave = { type: 'leave', memberId: this.#settings.memberId }) }];
  }

  #beat(time: number): Effects {
    if (time < this.#beatAt) return [];
    const memberEpoch = Math.max(this.#epoch, JOIN_EPOCH);
    const isFull = this.#owesFullHeartbeat || memberEpoch === JOIN_EPOCH;
    this.#owesFullHeartbeat = false;
    if (isFull) this.#isUnacknowledged = false;
    this.#mayBeMember = true;
    this.#heartbeat = {
      type: 'heartbeat',
      memberId: this.#settings.memberId,
      memberEpoch,
      sentAt: time,
      full: isFull ? { topics: this.#topics, owned: this.#target.byId(this.#ownership.owned) } : undefined,
      isExpecting: this.#isWanted && this.#expecting !== undefined,
    };
    return [{ type: 'send', request: this.#heartbeat }];
  }

  #stopWanting(nextReason: RebalanceReason): void {
    this.#isWanted = false;
    this.#nextReason = nextReason;
    this.#ownership.abandon();
  }

  #forgetEpoch(): void {
    this.#epoch = NO_GENERATION;
    this.#heartbeat = this.#applied = undefined;
    this.#owesFullHeartbeat = true;
    this.#expecting = 0;
    this.#target.set([]);
  }
}
