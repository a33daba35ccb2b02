/** The requests of the classic group protocol. */
import { Heartbeat } from '../../protocol/apis/heartbeat.js';
import { JoinGroup } from '../../protocol/apis/join-group.js';
import { LeaveGroup } from '../../protocol/apis/leave-group.js';
import { SyncGroup } from '../../protocol/apis/sync-group.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { bareJoin, failedSync, type JoinRequest, type MemberName } from '../groups/classic-member.js';
import type { HostedGroup } from '../groups/group-coordinator.js';
import { Refusal } from '../refusal.js';
import { checkGroupId, type Call, type Handler } from './handler.js';

/** Kafka's least is 6 seconds, which would slow tests down. */
const MIN_SESSION_TIMEOUT_MS = 1000;
const MAX_SESSION_TIMEOUT_MS = 1_800_000;

export const joinGroup: Handler<typeof JoinGroup> = {
  api: JoinGroup,
  answer(request, call) {
    const { groupId, memberId, sessionTimeoutMs } = request;
    checkGroupId(call, groupId);
    if (sessionTimeoutMs < MIN_SESSION_TIMEOUT_MS || sessionTimeoutMs > MAX_SESSION_TIMEOUT_MS)
      throw new Refusal('INVALID_SESSION_TIMEOUT');
    const hosted = memberId === '' ? call.cluster.groups.findOrCreate(groupId) : groupOfMember(call, groupId);
    const join: JoinRequest = {
      ...request,
      clientId: call.clientId,
      clientHost: call.clientHost,
      rebalanceTimeoutMs: call.version === 0 ? sessionTimeoutMs : request.rebalanceTimeoutMs,
      requireKnownMemberId: call.version >= 4,
      canSkipAssignment: call.version >= 9,
    };
    return new Promise((respond) => hosted.step((group, now) => group.join(join, now, respond)));
  },
  refuse: ({ memberId }, { errorCode }) => bareJoin(errorCode, memberId),
};

export const syncGroup: Handler<typeof SyncGroup> = {
  api: SyncGroup,
  answer(request, call) {
    if (call.version >= 5 && (request.protocolType === null || request.protocolName === null))
      throw new Refusal('INCONSISTENT_GROUP_PROTOCOL');
    const hosted = groupOfMember(call, request.groupId);
    return new Promise((respond) => hosted.step((group, now) => group.sync(request, now, respond)));
  },
  refuse: (_, { errorCode }) => failedSync(errorCode),
};

export const heartbeat: Handler<typeof Heartbeat> = {
  api: Heartbeat,
  answer: (request, call) => ({
    errorCode: groupOfMember(call, request.groupId).step((group, now) => group.heartbeat(request, now)),
  }),
  refuse: (_, { errorCode }) => ({ errorCode }),
};

export const leaveGroup: Handler<typeof LeaveGroup> = {
  api: LeaveGroup,
  answer({ groupId, memberId, members }, call) {
    checkGroupId(call, groupId);
    const hosted = call.cluster.groups.find(groupId);
    const leave = (name: MemberName): number =>
      hosted?.step((group, now) => group.leave(name, now)) ?? ErrorCode.UNKNOWN_MEMBER_ID;
    if (call.version < 3) return { errorCode: leave({ memberId, groupInstanceId: null }) };
    return {
      errorCode: ErrorCode.NONE,
      members: members.map((member) => ({ ...member, errorCode: leave(member) })),
    };
  },
  refuse: ({ members }, { errorCode }, { version }) =>
    version >= 3 && errorCode === ErrorCode.UNKNOWN_MEMBER_ID
      ? { errorCode: ErrorCode.NONE, members: members.map((member) => ({ ...member, errorCode })) }
      : { errorCode },
};

function groupOfMember(call: Call, groupId: string): HostedGroup {
  checkGroupId(call, groupId);
  const hosted = call.cluster.groups.find(groupId);
  if (!hosted) throw new Refusal('UNKNOWN_MEMBER_ID');
  return hosted;
}
