import { ifReadable } from '../../base/errors.js';
import {
  CONSUMER_PROTOCOL_TYPE,
  decodeSubscription,
  encodeAssignment,
  type Subscription,
} from '../../protocol/consumer-protocol.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { attempt, failureOf, Refusal, type Failure } from '../refusal.js';
import {
  bareJoin,
  failedSync,
  namesProtocol,
  NO_BYTES,
  type ClassicProtocol,
  type JoinRequest,
  type JoinResult,
  type MemberClaim,
  type MemberName,
  type SyncRequest,
  type SyncResult,
} from './classic-member.js';
import type { ConsumerGroup } from './consumer-group.js';
import type { ConsumerMember, Profile } from './consumer-member.js';
import { withIds, withNames } from './topic-catalog.js';

/**
 * Serves classic members inside a KIP-848 group. None of them leads, and none waits for another: each has a rebalance
 * of its own, in which its generation is its member epoch.
 */
export function classicBridge(group: ConsumerGroup, newMemberId: (prefix: string) => string): ClassicProtocol {
  function join(request: JoinRequest, now: number, respond: (result: JoinResult) => void): void {
    const refused = ({ errorCode }: Failure): JoinResult => bareJoin(errorCode, request.memberId);
    respond(attempt(() => admit(request, now), refused));
  }

  function sync(request: SyncRequest, now: number, respond: (result: SyncResult) => void): void {
    const refused = ({ errorCode }: Failure): SyncResult => failedSync(errorCode);
    respond(attempt(() => assignmentFor(request, now), refused));
  }

  function heartbeat(claim: MemberClaim, now: number): number {
    return failureOf(() => {
      const member = identify(claim);
      member.heardAt = now;
      const behind = member.epoch < group.assignmentEpoch || member.revoking.length > 0;
      const { awaited } = member;
      if (!behind && !(awaited.length > 0 && awaited.every(group.freeFor(member)))) return;
      member.rebalanceDeadline = Math.min(member.rebalanceDeadline, now + member.profile.rebalanceTimeoutMs);
      throw new Refusal('REBALANCE_IN_PROGRESS');
    }).errorCode;
  }

  function leave(name: MemberName): number {
    const named = name.memberId === '' ? group.findStatic(name.groupInstanceId) : undefined;
    return failureOf(() => group.remove(named ?? group.identify(name))).errorCode;
  }

  function admit(request: JoinRequest, now: number): JoinResult {
    const { groupInstanceId, protocolType, protocols } = request;
    if (!supports(request)) throw new Refusal('INCONSISTENT_GROUP_PROTOCOL');
    const isNew = request.memberId === '';
    const memberId = isNew ? newMemberId(groupInstanceId ?? request.clientId) : request.memberId;
    if (isNew && groupInstanceId === null && request.requireKnownMemberId)
      return bareJoin(ErrorCode.MEMBER_ID_REQUIRED, memberId);

    const subscription = ifReadable(() => decodeSubscription(protocols[0]?.metadata ?? NO_BYTES));
    if (!subscription) throw new Refusal('INCONSISTENT_GROUP_PROTOCOL');
    const name = { memberId, groupInstanceId };
    const member = isNew || groupInstanceId === null ? group.admit(name) : group.identify(name);
    const profile = { ...classicProfile(request, subscription), serverAssignor: member.profile.serverAssignor };
    group.advance(member, profile, withIds(subscription.ownedPartitions, group.topics), now);
    member.rebalanceDeadline = now + request.rebalanceTimeoutMs;
    return {
      ...bareJoin(ErrorCode.NONE, memberId),
      generationId: member.epoch,
      protocolType,
      protocolName: protocolNameOf(member),
    };
  }

  function assignmentFor(request: SyncRequest, now: number): SyncResult {
    const member = identify(request);
    const { protocolType, topics, assignmentEpoch } = group;
    const protocolName = protocolNameOf(member);
    if (!namesProtocol(request, protocolType, protocolName)) throw new Refusal('INCONSISTENT_GROUP_PROTOCOL');
    // One that must revoke is behind too, but learns only from this answer what to give up.
    if (member.epoch < assignmentEpoch && member.revoking.length === 0) throw new Refusal('REBALANCE_IN_PROGRESS');
    member.heardAt = now;
    member.rebalanceDeadline = Infinity;
    const assignment = encodeAssignment({ partitions: withNames(member.assigned, topics) });
    return { errorCode: ErrorCode.NONE, protocolType, protocolName, assignment };
  }

  /** The classic members must share an assignor, for the day when they are on their own again. */
  function supports({ protocolType, protocols }: JoinRequest): boolean {
    const offers = group.members.map(({ profile }) => profile.classicProtocols ?? protocols);
    const isShared = (name: string): boolean => offers.every((offer) => offer.some((each) => each.name === name));
    return protocolType === CONSUMER_PROTOCOL_TYPE && protocols.some(({ name }) => isShared(name));
  }

  function identify(claim: MemberClaim): ConsumerMember {
    const member = group.identify(claim);
    if (!member.isClassic) throw new Refusal('UNKNOWN_MEMBER_ID');
    if (claim.generationId !== member.epoch) throw new Refusal('ILLEGAL_GENERATION');
    return member;
  }

  return { join, sync, heartbeat, leave };
}

export function classicProfile(request: JoinRequest, { topics, rackId }: Subscription): Profile {
  const { clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, protocols } = request;
  return {
    clientId,
    clientHost,
    rackId,
    sessionTimeoutMs,
    rebalanceTimeoutMs,
    topicNames: [...new Set(topics)].sort(),
    pattern: null,
    serverAssignor: null,
    classicProtocols: protocols,
  };
}

function protocolNameOf({ profile }: ConsumerMember): string | null {
  return profile.classicProtocols?.[0]?.name ?? null;
}
