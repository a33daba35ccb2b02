import type { Backoff } from '../../base/backoff.js';
import { codeOf, isRetriable } from '../../base/errors.js';
import { withoutPartitions, type TopicPartition } from '../../base/partitions.js';
import { Session, type SessionTiming, type RetryState } from '../session.js';
import { evictedWarning, sessionTimeoutWarning } from '../errors.js';
import { NO_GENERATION } from '../membership.js';
import type {
  HeartbeatState,
  Effect,
  MemberEvent,
  MemberIdentity,
  Membership,
  MemberState,
  RebalanceReason,
  ThreadHeartbeat,
} from '../membership.js';
import { Ownership } from '../ownership.js';
import type {
  ClassicAnswer,
  ClassicRequest,
  HeartbeatRequest,
  JoinRequest,
  LeaveRequest,
  SyncRequest,
} from './messages.js';

export interface ClassicSettings extends SessionTiming {
  readonly groupId: string;
  /** Whether the member may keep partitions through the next rebalance (KIP-429). It is read anew each time. */
  readonly isCooperative: boolean;
  readonly isStatic: boolean;
  readonly backoff: Backoff;
}

type Effects = Effect<ClassicRequest>[];

/**
 * Membership of a classic group: join, sync, heartbeat, leave. Events only record facts;
 * `#advance` then compares them with what is wanted and takes the next step.
 */
export class ClassicMembership implements Membership<ClassicRequest, ClassicAnswer> {
  readonly #settings: ClassicSettings;
  readonly #ownership = new Ownership();
  readonly #session: Session;
  /** Absent while it does not want to be in the group. */
  #topics: readonly string[] | undefined;
  #memberId = '';
  #generationId = NO_GENERATION;
  /** Set while a join is owed. */
  #rejoin: { reason: RebalanceReason; why: string } | undefined;
  #nextJoinReason: RebalanceReason = 'joined';
  #whyLeaving = '';
  /** Under the eager protocol, whether the listener has been told of the join that is owed. */
  #hasRevokedAll = true;
  #round: JoinRequest | SyncRequest | undefined;
  #heartbeat: HeartbeatRequest | undefined;
  #leave: LeaveRequest | undefined;
  #joinAt = 0;
  /** When the assignor wants the assignment made again. */
  #scheduledAt = Infinity;

  constructor(settings: ClassicSettings) {
    this.#settings = settings;
    this.#session = new Session(settings, settings.backoff);
  }

  get identity(): MemberIdentity {
    return { memberId: this.#memberId, generationId: this.#generationId };
  }

  get state(): MemberState {
    const isBusy = this.#ownership.isBusy || this.#round !== undefined;
    if (!this.#topics) return isBusy || this.#leave ? 'leaving' : 'outside';
    if (!isBusy && !this.#rejoin) return 'stable';
    return this.#ownership.hasJoined ? 'rebalancing' : 'joining';
  }

  get retryState(): RetryState | undefined {
    return this.#session.retryState;
  }

  get wakeAt(): number {
    const joinAt = this.#mayJoin ? this.#joinAt : Infinity;
    if (this.#generationId === NO_GENERATION) return joinAt;
    const { heartbeatAt, expiresAt } = this.#session;
    return Math.min(joinAt, this.#scheduledAt, this.#heartbeat ? Infinity : heartbeatAt, expiresAt);
  }

  get heartbeatState(): HeartbeatState | undefined {
    if (this.#generationId === NO_GENERATION) return undefined;
    const { timing, heardAt } = this.#session;
    // A join whose answer was lost may have formed a generation too.
    const isJoining = this.#round?.type === 'join' || this.#rejoin !== undefined;
    return { protocol: 'classic', ...this.identity, ...timing, heardAt, isJoining };
  }

  step(event: MemberEvent | ClassicAnswer, time: number): Effects {
    return [...this.#record(event, time), ...this.#checkSession(time), ...this.#advance(time), ...this.#beat(time)];
  }

  get #mayJoin(): boolean {
    return (
      this.#topics !== undefined &&
      this.#rejoin !== undefined &&
      !this.#round &&
      !this.#leave &&
      !this.#ownership.isBusy
    );
  }

  #record(event: MemberEvent | ClassicAnswer, time: number): Effects {
    switch (event.type) {
      case 'subscribe':
        if (this.#topics?.join() === event.topics.join()) return [];
        this.#oweJoin(this.#topics ? 'subscription-changed' : this.#nextJoinReason, time);
        this.#topics = event.topics;
        this.#nextJoinReason = 'joined';
        return [];
      case 'leave':
        this.#stopWanting(event.why);
        return [];
      case 'quit':
        this.#stopWanting(event.why);
        this.#nextJoinReason = event.reason;
        return this.#ownership.lose();
      case 'rejoin':
        if (this.#topics) this.#oweJoin(event.reason, time, event.why);
        return [];
      case 'commitRefused': {
        const isAboutNow = event.identity.generationId === this.#generationId && this.#generationId !== NO_GENERATION;
        return isAboutNow ? this.#refused(event.error, time) : [];
      }
      case 'threadHeartbeat':
        return this.#onThreadHeartbeat(event.heartbeat, time);
      case 'callbackDone':
        return this.#ownership.callbackDone(event.callback, time);
      case 'tick':
        if (time < this.#scheduledAt) return [];
        this.#scheduledAt = Infinity;
        this.#oweJoin('scheduled', time);
        return [];
      case 'heartbeatAnswered':
        return event.request === this.#heartbeat ? this.#heartbeatAnswered(event.request, event.error, time) : [];
      case 'left':
        if (event.request === this.#leave) this.#leave = undefined;
        return [];
      case 'memberIdGiven':
      case 'joined':
      case 'synced':
      case 'roundFailed':
        if (event.request !== this.#round) return [];
        this.#round = undefined;
        return this.#roundAnswered(event, time);
    }
  }

  #roundAnswered(answer: Exclude<ClassicAnswer, { type: 'heartbeatAnswered' | 'left' }>, time: number): Effects {
    switch (answer.type) {
      case 'memberIdGiven':
        this.#memberId = answer.memberId;
        this.#oweJoin('joined', time, answer.request.why);
        return [];
      case 'joined':
        this.#memberId = answer.generation.memberId;
        this.#generationId = answer.generation.generationId;
        // This answer may be old, so it prolongs no ownership. With nothing to lose, it starts the session's clock.
        if (this.#ownership.owned.length === 0) this.#session.heard(time);
        return [{ type: 'send', request: (this.#round = { type: 'sync', ...answer.generation, sentAt: time }) }];
      case 'synced':
        this.#session.heard(answer.request.sentAt);
        this.#scheduledAt = time + (answer.rejoinAfterMs ?? Infinity);
        this.#takeAssignment(answer.partitions, time);
        if (answer.outdatedBy && this.#topics) this.#oweJoin(answer.outdatedBy, time);
        return [];
      case 'roundFailed':
        return this.#roundFailed(answer.error, time);
    }
  }

  #takeAssignment(partitions: readonly TopicPartition[], time: number): void {
    this.#hasRevokedAll = false;
    // What it said of its partitions and generation is out of date, and so is any answer about them.
    this.#heartbeat = undefined;
    if (!this.#topics) return;
    const target = this.#subscribed(partitions);
    this.#ownership.moveTo(target);
    // The leader gives a partition away only once its owner has joined without it.
    if (withoutPartitions(this.#ownership.owned, target).length > 0) this.#oweJoin('partitions-revoked', time);
  }

  #roundFailed(error: unknown, time: number): Effects {
    const code = codeOf(error);
    if (code === 'UNKNOWN_MEMBER_ID' || code === 'ILLEGAL_GENERATION') return this.#evicted(code, time);
    if (code !== 'REBALANCE_IN_PROGRESS') {
      if (!isRetriable(error)) return this.#fail(error);
      this.#joinAt = this.#session.failed(error, time);
    }
    this.#oweJoin('group-changed', time);
    return [];
  }

  #heartbeatAnswered(request: HeartbeatRequest, error: unknown, time: number): Effects {
    this.#heartbeat = undefined;
    if (request.generationId !== this.#generationId) return [];
    const code = codeOf(error);
    if (error === undefined || code === 'REBALANCE_IN_PROGRESS') {
      this.#session.heard(request.sentAt);
      if (error !== undefined && !this.#round) this.#oweJoin('group-changed', time);
      return [];
    }
    if (!isRetriable(error)) return this.#refused(error, time);
    this.#session.failed(error, time);
    return [];
  }

  /** The coordinator will not take a heartbeat or a commit of the present generation. */
  #refused(error: unknown, time: number): Effects {
    const code = codeOf(error);
    // Our join may have formed the next generation, whose answer is on its way or was lost.
    if (code === 'ILLEGAL_GENERATION' && (this.#round ?? this.#rejoin)) return [];
    return code === 'ILLEGAL_GENERATION' || code === 'UNKNOWN_MEMBER_ID'
      ? this.#evicted(code, time)
      : this.#fail(error);
  }

  #onThreadHeartbeat(
    { memberId, generationId, sentAt, errorCode, isRebalancing }: ThreadHeartbeat,
    time: number,
  ): Effects {
    if (this.#generationId === NO_GENERATION || memberId !== this.#memberId) return [];
    if (errorCode === 'UNKNOWN_MEMBER_ID') return this.#evicted(errorCode, time);
    if (errorCode === undefined) this.#session.heard(sentAt);
    if (isRebalancing && generationId === this.#generationId && !this.#round) this.#oweJoin('group-changed', time);
    // Our own heartbeat tells what has changed meanwhile.
    this.#session.heartbeatAt = time;
    this.#heartbeat = undefined;
    return [];
  }

  #evicted(errorCode: string, time: number): Effects {
    const message = evictedWarning(this.#settings.groupId, this.#session.timing, errorCode);
    const warning: Effects = this.#ownership.owned.length > 0 ? [{ type: 'warn', message }] : [];
    if (errorCode === 'UNKNOWN_MEMBER_ID') this.#memberId = '';
    return [...warning, ...this.#startOver('evicted', time)];
  }

  #checkSession(time: number): Effects {
    if (this.#generationId === NO_GENERATION || time < this.#session.expiresAt) return [];
    const message = sessionTimeoutWarning(this.#settings.groupId, this.#session.timing);
    const warning: Effects = this.#topics || this.#ownership.owned.length > 0 ? [{ type: 'warn', message }] : [];
    return [...warning, ...this.#startOver('session-timeout', time)];
  }

  #startOver(reason: RebalanceReason, time: number): Effects {
    this.#oweJoin(reason, time);
    return [...this.#forgetGeneration(), ...this.#ownership.lose()];
  }

  #fail(error: unknown): Effects {
    this.#stopWanting('the consumer failed');
    return [{ type: 'fail', error }, ...this.#forgetGeneration(), ...this.#ownership.lose()];
  }

  #advance(time: number): Effects {
    const ownership = this.#ownership;
    // With nothing left to hand over, the group need not wait for a listener.
    if (!this.#topics && ownership.owned.length === 0) return this.#depart();
    if (ownership.isBusy) return [];
    if (!this.#topics) return ownership.revoke(ownership.owned);
    const callback = ownership.reconcile();
    if (callback.length > 0 || !this.#rejoin || !this.#mayJoin) return callback;

    ownership.begin(this.#rejoin.reason, time);
    const going = this.#settings.isCooperative
      ? withoutPartitions(ownership.owned, this.#subscribed(ownership.owned))
      : ownership.owned;
    if (going.length > 0 || (!this.#settings.isCooperative && !this.#hasRevokedAll)) {
      this.#hasRevokedAll = true;
      return ownership.revoke(going);
    }
    if (time < this.#joinAt) return [];
    this.#round = {
      type: 'join',
      ...this.identity,
      topics: this.#topics,
      owned: ownership.owned,
      why: this.#rejoin.why,
    };
    this.#rejoin = undefined;
    this.#scheduledAt = Infinity;
    return [{ type: 'send', request: this.#round }];
  }

  #depart(): Effects {
    const { isStatic } = this.#settings;
    // The coordinator would wait a whole session for an id that it gave out, so we wait to learn it.
    if (this.#round && this.#memberId === '' && !isStatic) return [];
    const effects = this.#forgetGeneration();
    // A static member keeps its place, and so its id (KIP-345).
    if (this.#memberId === '' || isStatic) return effects;
    this.#leave = { type: 'leave', memberId: this.#memberId, why: this.#whyLeaving };
    this.#memberId = '';
    return [...effects, { type: 'send', request: this.#leave }];
  }

  /** Also during a join: partitions that we keep reading through it are ours only while the coordinator answers. */
  #beat(time: number): Effects {
    if (this.#generationId === NO_GENERATION || this.#heartbeat || time < this.#session.heartbeatAt) return [];
    this.#session.heartbeatAt = time + this.#settings.heartbeatIntervalMs;
    return [{ type: 'send', request: (this.#heartbeat = { type: 'heartbeat', ...this.identity, sentAt: time }) }];
  }

  #oweJoin(reason: RebalanceReason, time: number, why: string = reason): void {
    this.#rejoin ??= { reason, why };
    if (this.#topics) this.#ownership.begin(reason, time);
  }

  #stopWanting(why: string): void {
    this.#topics = undefined;
    this.#whyLeaving = why;
    this.#ownership.abandon();
  }

  #forgetGeneration(): Effects {
    const effects: Effects = this.#round ? [{ type: 'disconnect' }] : [];
    this.#generationId = NO_GENERATION;
    this.#scheduledAt = Infinity;
    this.#hasRevokedAll = true;
    this.#round = this.#heartbeat = undefined;
    if (!this.#topics) this.#rejoin = this.#session.retryState = undefined;
    return effects;
  }

  #subscribed(partitions: readonly TopicPartition[]): TopicPartition[] {
    const topics = new Set(this.#topics);
    return partitions.filter(({ topic }) => topics.has(topic));
  }
}
