/** The requests of the consumer group protocol (KIP-848). */
import { randomUUID } from 'node:crypto';
import type { Reply } from '../../protocol/api.js';
import { ConsumerGroupDescribe } from '../../protocol/apis/admin/consumer-group-describe.js';
import { ConsumerGroupHeartbeat, JOIN_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import { checkHeartbeat } from '../groups/consumer-heartbeat.js';
import { preferredAssignor } from '../groups/server-assignors.js';
import { namedAssignment } from '../groups/topic-catalog.js';
import { NO_FAILURE, Refusal } from '../refusal.js';
import { byEntry, checkCoordinator, checkGroupId, type Call, type Handler } from './handler.js';

type Description = Reply<typeof ConsumerGroupDescribe>['groups'][number];

const BLANK = { groupState: '', groupEpoch: 0, assignmentEpoch: 0, assignorName: '', members: [] };
const MemberType = { classic: 0, consumer: 1 };

export const consumerGroupHeartbeat: Handler<typeof ConsumerGroupHeartbeat> = {
  api: ConsumerGroupHeartbeat,
  answer(request, call) {
    const { groupId, memberEpoch } = request;
    const { cluster, version, clientId, clientHost } = call;
    const { sessionTimeoutMs, heartbeatIntervalMs } = cluster.groupConfigs.timersOf(groupId, 'consumer');
    const joining = memberEpoch === JOIN_EPOCH;
    // From version 1 on, members make their own ids (KIP-1082).
    const memberId = version === 0 && joining && request.memberId === '' ? randomUUID() : request.memberId;
    const heartbeat = { ...request, memberId, clientId, clientHost, sessionTimeoutMs };
    if (groupId.trim() === '') throw new Refusal('INVALID_REQUEST', 'groupId must not be empty');
    checkHeartbeat(heartbeat);
    checkCoordinator(call, groupId);
    const hosted = joining ? cluster.groups.findOrCreate(groupId) : cluster.groups.find(groupId);
    if (!hosted) throw notFound(groupId);
    const result = hosted.step((membership, now) => membership.consumerHeartbeat(heartbeat, now));
    return {
      ...result,
      ...NO_FAILURE,
      heartbeatIntervalMs: memberEpoch < 0 ? 0 : heartbeatIntervalMs,
    };
  },
  refuse: (_, failure) => ({ ...failure, memberEpoch: 0, heartbeatIntervalMs: 0 }),
};

export const consumerGroupDescribe = byEntry(ConsumerGroupDescribe, ({ groupIds }, call, outcome) => ({
  groups: groupIds.map((groupId) => ({ ...BLANK, groupId, ...outcome(() => describe(groupId, call)) })),
}));

function describe(groupId: string, call: Call): Description {
  checkGroupId(call, groupId);
  const group = call.cluster.groups.find(groupId)?.group;
  if (group?.type !== 'consumer') throw notFound(groupId);
  return {
    ...NO_FAILURE,
    groupId,
    groupState: group.state,
    groupEpoch: group.epoch,
    assignmentEpoch: group.assignmentEpoch,
    assignorName: preferredAssignor(group.members),
    members: group.members.map(({ id, instanceId, epoch, profile, assigned, target, isClassic }) => ({
      memberId: id,
      instanceId,
      rackId: profile.rackId,
      memberEpoch: epoch,
      clientId: profile.clientId,
      clientHost: profile.clientHost,
      subscribedTopicNames: profile.topicNames,
      subscribedTopicRegex: profile.pattern?.pattern() ?? '',
      assignment: namedAssignment(assigned, group.topics),
      targetAssignment: namedAssignment(target, group.topics),
      memberType: isClassic ? MemberType.classic : MemberType.consumer,
    })),
  };
}

function notFound(groupId: string): Refusal {
  return new Refusal('GROUP_ID_NOT_FOUND', `No consumer group '${groupId}'`);
}
