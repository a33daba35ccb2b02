import type { RouteOptions } from '../../cluster/cluster.js';
import type { Coordinator } from '../../cluster/coordinator.js';
import { JoinGroup } from '../../protocol/apis/join-group.js';
import { SyncGroup } from '../../protocol/apis/sync-group.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../protocol/consumer-protocol.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { NO_GENERATION, type GroupProtocol, type MemberEvent } from '../membership.js';
import type { GroupSettings } from '../settings.js';
import { AssignmentExchange } from './assignment-exchange.js';
import { assignorMismatch } from './assignor-mismatch.js';
import { ClassicMembership } from './classic-membership.js';
import type {
  ClassicAnswer,
  ClassicRequest,
  Generation,
  HeartbeatRequest,
  JoinRequest,
  SyncRequest,
} from './messages.js';
import { sendHeartbeat, sendLeave } from './requests.js';
import { secondRoundOf } from './second-round.js';
import { isPredecessor, subscriptionsOf, whatChangedMeanwhile } from './static-return.js';

/** The coordinator holds a join for up to the rebalance time-out, and then needs a moment to answer. */
const JOIN_MARGIN_MS = 5_000;
const MAX_REASON_LENGTH = 255;
/** An older join would drop the id, and make a dynamic member of a static one. */
const FIRST_JOIN_WITH_INSTANCE_ID = 5;

/** The classic group protocol on the wire. */
export class ClassicProtocol implements GroupProtocol<ClassicRequest, ClassicAnswer> {
  readonly membership: ClassicMembership;
  readonly #coordinator: Coordinator;
  readonly #settings: GroupSettings;
  readonly #exchange: AssignmentExchange;
  readonly #beforeJoin: () => Promise<void>;
  /** The topics of a static member's join that the coordinator may answer with its predecessor's assignment. */
  #returningWith: readonly string[] | undefined;
  #secondRound: ReturnType<typeof secondRoundOf> | undefined;

  /** `beforeJoin` is awaited ahead of each join, and its failure is the join's. */
  constructor(coordinator: Coordinator, settings: GroupSettings, beforeJoin: () => Promise<void>) {
    this.#beforeJoin = beforeJoin;
    this.#coordinator = coordinator;
    this.#settings = settings;
    const exchange = (this.#exchange = new AssignmentExchange(coordinator.cluster, settings));
    this.membership = new ClassicMembership({
      ...settings,
      get isCooperative() {
        return exchange.isCooperative;
      },
      isStatic: settings.groupInstanceId !== null,
      backoff: coordinator.cluster.backoff,
    });
  }

  get watchedTopics(): string[] {
    return this.#exchange.groupTopics;
  }

  isAssignmentFinal(onFinal: () => void): boolean {
    const round = this.#secondRound;
    const isCurrent = (): boolean => round === this.#secondRound && this.membership.state === 'stable';
    return round?.isRuledOut(isCurrent, onFinal) ?? false;
  }

  metadataChanged(): MemberEvent | undefined {
    return this.#exchange.isOutdated ? { type: 'rejoin', reason: 'metadata-changed' } : undefined;
  }

  perform(request: ClassicRequest): Promise<ClassicAnswer> {
    switch (request.type) {
      case 'join':
        return this.#join(request).catch((error: unknown) => ({ type: 'roundFailed', request, error }));
      case 'sync':
        return this.#sync(request).catch((error: unknown) => ({ type: 'roundFailed', request, error }));
      case 'heartbeat':
        return this.#heartbeat(request).catch((error: unknown) => ({ type: 'heartbeatAnswered', request, error }));
      case 'leave':
        return sendLeave(this.#coordinator, request.memberId, request.why).then(() => ({ type: 'left', request }));
    }
  }

  get #held(): RouteOptions {
    const { requestTimeoutMs } = this.#coordinator.cluster.settings;
    return { lane: 'join', timeoutMs: Math.max(requestTimeoutMs, this.#settings.rebalanceTimeoutMs + JOIN_MARGIN_MS) };
  }

  async #join(request: JoinRequest): Promise<ClassicAnswer> {
    const { groupId, groupInstanceId, sessionTimeoutMs, rebalanceTimeoutMs } = this.#settings;
    this.#settings.observer?.onJoining();
    await this.#beforeJoin();
    if (groupInstanceId !== null && (request.generationId === NO_GENERATION || this.#returningWith))
      this.#returningWith = request.topics;
    const protocols = this.#exchange.offers(request);
    const response = await this.#coordinator.send(
      JoinGroup,
      {
        groupId,
        groupInstanceId,
        sessionTimeoutMs,
        rebalanceTimeoutMs,
        memberId: request.memberId,
        protocolType: CONSUMER_PROTOCOL_TYPE,
        protocols,
        reason: request.why.slice(0, MAX_REASON_LENGTH),
      },
      { ...this.#held, minVersion: groupInstanceId === null ? 0 : FIRST_JOIN_WITH_INSTANCE_ID },
    );
    const { errorCode, memberId, generationId, leader } = response;
    if (errorCode === ErrorCode.MEMBER_ID_REQUIRED) return { type: 'memberIdGiven', request, memberId };
    if (errorCode === ErrorCode.INCONSISTENT_GROUP_PROTOCOL) {
      throw await assignorMismatch(
        this.#coordinator,
        this.#settings.assignors.map(({ name }) => name),
      );
    }
    this.#coordinator.check(errorCode, `join group '${groupId}'`);
    let { skipAssignment } = response;
    let members: Generation['members'] = leader === memberId ? response.members : null;
    if (!members && this.#returningWith && isPredecessor(leader, groupInstanceId)) {
      const own = protocols.slice(0, 1).map(({ metadata }) => ({ memberId, groupInstanceId, metadata }));
      members = await subscriptionsOf(this.#coordinator, own);
      skipAssignment = true;
    }
    return {
      type: 'joined',
      request,
      generation: {
        memberId,
        generationId,
        leaderId: leader,
        protocolName: response.protocolName ?? '',
        members,
        skipAssignment,
      },
    };
  }

  async #sync(request: SyncRequest): Promise<ClassicAnswer> {
    const { groupId, groupInstanceId } = this.#settings;
    const { memberId, generationId, protocolName } = request;
    const assignments = await this.#exchange.assign(request);
    const { errorCode, assignment } = await this.#coordinator.send(
      SyncGroup,
      {
        groupId,
        groupInstanceId,
        memberId,
        generationId,
        protocolType: CONSUMER_PROTOCOL_TYPE,
        protocolName,
        assignments,
      },
      this.#held,
    );
    this.#coordinator.check(errorCode, `get an assignment in group '${groupId}'`);
    const received = this.#exchange.receive(request, assignment);
    this.#settings.observer?.onSynced(request, assignment);
    this.#secondRound = secondRoundOf(this.#coordinator, this.#settings, request);
    const topics = this.#returningWith;
    this.#returningWith = undefined;
    const outdatedBy = topics && (await whatChangedMeanwhile(this.#coordinator, request, topics, received.partitions));
    return { type: 'synced', request, ...received, outdatedBy };
  }

  async #heartbeat(request: HeartbeatRequest): Promise<ClassicAnswer> {
    const { groupInstanceId, sessionTimeoutMs } = this.#settings;
    await sendHeartbeat(this.#coordinator, { ...request, groupInstanceId }, sessionTimeoutMs);
    this.#settings.observer?.onHeartbeat(request);
    return { type: 'heartbeatAnswered', request };
  }
}
