/** How a KIP-848 group serves the one request of its own protocol. */
import type { ReceivedRequest } from '../../protocol/api.js';
import {
  JOIN_EPOCH,
  LEAVE_EPOCH,
  STATIC_LEAVE_EPOCH,
  type ConsumerGroupHeartbeat,
  type TopicIdPartitions,
} from '../../protocol/apis/consumer-group-heartbeat.js';
import { Refusal } from '../refusal.js';
import type { ConsumerGroup } from './consumer-group.js';
import type { ConsumerMember, Profile } from './consumer-member.js';
import { assignorNamed } from './server-assignors.js';
import { compilePattern, flattened, keyOf, nested } from './topic-catalog.js';

const UNCHANGED_TIMEOUT = -1;

/** Null stands for "as before". `topicPartitions` is what the member reads. */
export type HeartbeatRequest = Omit<ReceivedRequest<typeof ConsumerGroupHeartbeat>, 'groupId'> &
  Pick<Profile, 'clientId' | 'clientHost' | 'sessionTimeoutMs'>;

export interface HeartbeatResult {
  readonly memberId: string;
  readonly memberEpoch: number;
  /** Null if it is as before. */
  readonly assignment: { readonly topicPartitions: readonly TopicIdPartitions[] } | null;
}

/** Refuses what no group would take. It comes first, so that such a request neither makes nor converts one. */
export function checkHeartbeat(request: HeartbeatRequest): void {
  const problem = problemWith(request);
  if (problem !== undefined) throw new Refusal('INVALID_REQUEST', problem);
  if (request.serverAssignor !== null) assignorNamed(request.serverAssignor);
  if (request.subscribedTopicRegex !== null) compilePattern(request.subscribedTopicRegex);
}

/** Serves a request that `checkHeartbeat` has passed. */
export function consumerHeartbeat(group: ConsumerGroup, request: HeartbeatRequest, now: number): HeartbeatResult {
  const { memberId, memberEpoch, instanceId, topicPartitions } = request;
  const name = { memberId, groupInstanceId: instanceId };
  if (memberEpoch === JOIN_EPOCH) checkReleased(group.findStatic(instanceId));
  const member = memberEpoch === JOIN_EPOCH ? group.admit(name) : group.identify(name);
  if (memberEpoch === LEAVE_EPOCH) group.remove(member);
  if (memberEpoch === STATIC_LEAVE_EPOCH) member.leaveForNow();
  if (memberEpoch < 0) return { memberId, memberEpoch, assignment: null };

  const owned = topicPartitions && flattened(topicPartitions);
  if (!member.accepts(memberEpoch, owned))
    throw new Refusal('FENCED_MEMBER_EPOCH', `The member's epoch is ${member.epoch}, not ${memberEpoch}`);
  const before = assignmentOf(member);
  group.advance(member, updated(member.profile, request), owned, now);
  const changed = assignmentOf(member) !== before;
  if (member.revoking.length === 0) member.rebalanceDeadline = Infinity;
  else if (changed) member.rebalanceDeadline = now + member.profile.rebalanceTimeoutMs;
  const assignment = changed || isFull(request) ? { topicPartitions: nested(member.assigned) } : null;
  return { memberId, memberEpoch: member.epoch, assignment };
}

function problemWith(request: HeartbeatRequest): string | undefined {
  const { memberEpoch } = request;
  const blank = (['memberId', 'instanceId', 'rackId'] as const).find((field) => request[field]?.trim() === '');
  if (blank) return `${blank} must not be empty`;
  if (memberEpoch < STATIC_LEAVE_EPOCH) return `${memberEpoch} is not a member epoch`;
  if (memberEpoch === STATIC_LEAVE_EPOCH && request.instanceId === null) return 'Only a static member leaves with -2';
  if (memberEpoch !== JOIN_EPOCH) return undefined;
  if (request.topicPartitions?.length !== 0) return 'A member joins with an empty list of partitions';
  return isFull(request) ? undefined : 'A member joins with a rebalance timeout, and with topics or a pattern';
}

/** A member says everything when it joins, and after an error, when it may have missed an answer. */
function isFull(request: HeartbeatRequest): boolean {
  const subscribes = request.subscribedTopicNames !== null || request.subscribedTopicRegex !== null;
  return subscribes && request.rebalanceTimeoutMs !== UNCHANGED_TIMEOUT && request.topicPartitions !== null;
}

/** A classic member never says that it has left for now, so it gives way at once. */
function checkReleased(predecessor: ConsumerMember | undefined): void {
  if (!predecessor || predecessor.isClassic || predecessor.epoch === STATIC_LEAVE_EPOCH) return;
  const message = `The member '${predecessor.id}' still has the instance id '${predecessor.instanceId ?? ''}'`;
  throw new Refusal('UNRELEASED_INSTANCE_ID', message);
}

function updated(profile: Profile, request: HeartbeatRequest): Profile {
  const { clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, serverAssignor } = request;
  const { subscribedTopicNames: names, subscribedTopicRegex: regex } = request;
  return {
    clientId,
    clientHost,
    sessionTimeoutMs,
    rackId: request.rackId ?? profile.rackId,
    rebalanceTimeoutMs: rebalanceTimeoutMs === UNCHANGED_TIMEOUT ? profile.rebalanceTimeoutMs : rebalanceTimeoutMs,
    topicNames: names ? [...new Set(names)].sort() : profile.topicNames,
    pattern: regex === null ? profile.pattern : compilePattern(regex),
    serverAssignor: serverAssignor === null ? profile.serverAssignor : assignorNamed(serverAssignor),
    classicProtocols: null,
  };
}

function assignmentOf({ assigned }: ConsumerMember): string {
  return assigned.map(keyOf).join();
}
