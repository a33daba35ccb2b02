/** The requests that a share group's coordinator answers. */
import { byTopic } from '../../../base/partitions.js';
import type { ReceivedRequest, Reply } from '../../../protocol/api.js';
import { JOIN_EPOCH, LEAVE_EPOCH } from '../../../protocol/apis/consumer-group-heartbeat.js';
import { AlterShareGroupOffsets } from '../../../protocol/apis/share/alter-share-group-offsets.js';
import { DeleteShareGroupOffsets } from '../../../protocol/apis/share/delete-share-group-offsets.js';
import { DescribeShareGroupOffsets } from '../../../protocol/apis/share/describe-share-group-offsets.js';
import { ShareGroupDescribe } from '../../../protocol/apis/share/share-group-describe.js';
import { ShareGroupHeartbeat } from '../../../protocol/apis/share/share-group-heartbeat.js';
import { ZERO_UUID } from '../../../protocol/schema.js';
import { namedAssignment } from '../../groups/topic-catalog.js';
import { failureOf, NO_FAILURE, Refusal } from '../../refusal.js';
import { ShareGroup } from '../../share/share-group.js';
import { byEntry, checkCoordinator, checkGroupId, type Call, type Handler } from '../handler.js';

type OffsetsQuery = ReceivedRequest<typeof DescribeShareGroupOffsets>['groups'][number];
type TopicOffsets = Reply<typeof DescribeShareGroupOffsets>['groups'][number]['topics'][number];

const BLANK = { groupState: '', groupEpoch: 0, assignmentEpoch: 0, assignorName: '', members: [] };

export const shareGroupHeartbeat: Handler<typeof ShareGroupHeartbeat> = {
  api: ShareGroupHeartbeat,
  answer(request, call) {
    const { groupId, memberEpoch } = request;
    const { cluster, clientId, clientHost } = call;
    const blank = (['groupId', 'memberId', 'rackId'] as const).find((field) => request[field]?.trim() === '');
    if (blank) throw new Refusal('INVALID_REQUEST', `${blank} must not be empty`);
    if (memberEpoch < LEAVE_EPOCH) throw new Refusal('INVALID_REQUEST', `${memberEpoch} is not a member epoch`);
    if (memberEpoch === JOIN_EPOCH && !request.subscribedTopicNames?.length)
      throw new Refusal('INVALID_REQUEST', 'A member joins with its topics');
    if (memberEpoch === JOIN_EPOCH) createIfMissing(groupId, call);
    const result = step(groupId, call, (group, now) => group.heartbeat({ ...request, clientId, clientHost }, now));
    const { heartbeatIntervalMs } = cluster.groupConfigs.timersOf(groupId, 'share');
    return { ...result, ...NO_FAILURE, heartbeatIntervalMs: memberEpoch === LEAVE_EPOCH ? 0 : heartbeatIntervalMs };
  },
  refuse: (_, failure) => ({ ...failure, memberEpoch: 0, heartbeatIntervalMs: 0 }),
};

export const shareGroupDescribe = byEntry(ShareGroupDescribe, ({ groupIds }, call, outcome) => {
  const describe = ({ state, epoch, members }: ShareGroup) => ({
    groupState: state,
    groupEpoch: epoch,
    assignmentEpoch: epoch,
    assignorName: 'simple',
    members: members.map((member) => ({
      ...member,
      assignment: namedAssignment(member.assigned, call.cluster.topics),
    })),
  });
  return {
    groups: groupIds.map((groupId) => ({ ...BLANK, groupId, ...outcome(() => step(groupId, call, describe)) })),
  };
});

export const describeShareGroupOffsets = byEntry(DescribeShareGroupOffsets, ({ groups }, call, outcome) => ({
  groups: groups.map((query) => ({
    groupId: query.groupId,
    topics: [],
    ...outcome(() => ({ topics: offsetsOf(query, call) })),
  })),
}));

export const alterShareGroupOffsets = byEntry(AlterShareGroupOffsets, ({ groupId, topics }, call, outcome) => {
  const alter = (group: ShareGroup) =>
    topics.map(({ topicName: name, partitions }) => ({
      ...topicNamed(name, call),
      partitions: partitions.map(({ partitionIndex, startOffset }) => ({
        partitionIndex,
        ...failureOf(() =>
          group.startAt(call.cluster.topics.partition({ name }, partitionIndex), startOffset < 0n ? null : startOffset),
        ),
      })),
    }));
  return { responses: [], ...outcome(() => (createIfMissing(groupId, call), whileEmpty(groupId, call, alter))) };
});

export const deleteShareGroupOffsets = byEntry(DeleteShareGroupOffsets, ({ groupId, topics }, call, outcome) => {
  const forget = (group: ShareGroup) =>
    topics.map(({ topicName }) => ({
      ...topicNamed(topicName, call),
      ...(group.forgetTopic(topicName)
        ? NO_FAILURE
        : new Refusal('UNKNOWN_TOPIC_OR_PARTITION', 'The group has no offsets in this topic').failure),
    }));
  return { responses: [], ...outcome(() => whileEmpty(groupId, call, forget)) };
});

function createIfMissing(groupId: string, call: Call): void {
  checkGroupId(call, groupId);
  const { groups, topics, groupConfigs } = call.cluster;
  groups.findOrCreate(groupId, new ShareGroup(topics, () => groupConfigs.shareSettingsOf(groupId)));
}

function step<T>(groupId: string, call: Call, action: (group: ShareGroup, now: number) => T): T {
  checkGroupId(call, groupId);
  const hosted = call.cluster.groups.find(groupId);
  if (!hosted) throw new Refusal('GROUP_ID_NOT_FOUND', `No share group '${groupId}'`);
  return hosted.step(({ group }, now) => {
    if (group.type === 'share') return action(group, now);
    throw new Refusal('GROUP_ID_NOT_FOUND', `The group '${groupId}' is not a share group`);
  });
}

function whileEmpty<T>(groupId: string, call: Call, change: (group: ShareGroup) => T): { responses: T } {
  return step(groupId, call, (group) => {
    if (group.state !== 'Empty') throw new Refusal('NON_EMPTY_GROUP');
    return { responses: change(group) };
  });
}

function topicNamed(topicName: string, { cluster }: Call): Omit<TopicOffsets, 'partitions'> {
  return { topicName, topicId: cluster.topics.find({ name: topicName })?.id ?? ZERO_UUID };
}

/** As in Kafka, a group or a partition that does not exist has no offset, and that is no error. */
function offsetsOf({ groupId, topics }: OffsetsQuery, call: Call): TopicOffsets[] {
  checkCoordinator(call, groupId);
  const found = call.cluster.groups.find(groupId)?.group;
  const group = found?.type === 'share' ? found : undefined;
  const wanted =
    topics ??
    byTopic(group?.partitions.map(({ log }) => log) ?? [], (topicName, logs) => ({
      topicName,
      partitions: logs.map(({ partition }) => partition),
    }));
  return wanted.map(({ topicName, partitions }) => ({
    ...topicNamed(topicName, call),
    partitions: partitions.map((partitionIndex) => {
      const log = call.cluster.topics.find({ name: topicName })?.partitions[partitionIndex];
      const { startOffset, lag } = (log && group?.partition(log)) ?? {};
      const leaderEpoch = log?.leaderEpoch ?? 0;
      return { ...NO_FAILURE, partitionIndex, leaderEpoch, startOffset: startOffset ?? -1n, lag: lag ?? -1n };
    }),
  }));
}
