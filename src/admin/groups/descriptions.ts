import { codeOf, KafkaError, messageOf } from '../../base/errors.js';
import { comparePartitions, type TopicPartition } from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { ResponseOf } from '../../protocol/api.js';
import { ConsumerGroupDescribe } from '../../protocol/apis/admin/consumer-group-describe.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { ShareGroupDescribe } from '../../protocol/apis/share/share-group-describe.js';
import { CONSUMER_PROTOCOL_TYPE, decodeAssignment } from '../../protocol/consumer-protocol.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { needingShareGroups } from '../versions.js';
import {
  askCoordinators,
  checkGroupIds,
  ifUnsupported,
  toResults,
  type Answer,
  type Answers,
  type GroupCoordinator,
  type GroupResult,
} from './coordinators.js';
import { groupState, type GroupListing } from './listing.js';

/** A group and its members. What only KIP-848 has is null in a classic group. Members of a share group have no target. */
export interface GroupDescription extends GroupListing {
  readonly coordinator: GroupCoordinator;
  /** Such as `range` or `uniform`. Null while a classic group has none. */
  readonly partitionAssignor: string | null;
  readonly groupEpoch: number | null;
  readonly targetAssignmentEpoch: number | null;
  /** By member id. */
  readonly members: readonly MemberDescription[];
}

/** One member of a group. */
export interface MemberDescription {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly clientId: string;
  /** As the broker gives it, such as `/10.0.0.7`. */
  readonly host: string;
  /** Sorted. Empty while a classic group rebalances, and for a member that is no consumer. */
  readonly assignment: readonly TopicPartition[];
  readonly targetAssignment: readonly TopicPartition[] | null;
  readonly memberEpoch: number | null;
  /** False for a classic member of a KIP-848 group. Null where the broker does not say. */
  readonly upgraded: boolean | null;
}

type ClassicGroup = ResponseOf<typeof DescribeGroups>['groups'][number];
type ShareGroup = ResponseOf<typeof ShareGroupDescribe>['groups'][number];
type ConsumerGroup = ResponseOf<typeof ConsumerGroupDescribe>['groups'][number];

/** What a broker says of a group of another type, of the empty id, and where the type that was asked for is switched off. */
const IS_OTHER_TYPE = new Set<number>([
  ErrorCode.GROUP_ID_NOT_FOUND,
  ErrorCode.INVALID_GROUP_ID,
  ErrorCode.UNSUPPORTED_VERSION,
]);
const CONSUMER_MEMBER_TYPE = 1;
const LAST_VERSION_WITH_DEAD_GROUPS = 5;

export async function describeGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  { signal }: WaitOptions,
): Promise<GroupResult<GroupDescription>[]> {
  checkGroupIds('describeGroups', groupIds);
  const question = { verb: 'describe', groupIds, signal };
  return toResults(await askCoordinators(cluster, question, (...asked) => describeAt(cluster, ...asked)));
}

export async function describeShareGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  { signal }: WaitOptions,
): Promise<GroupResult<GroupDescription>[]> {
  checkGroupIds('describeShareGroups', groupIds);
  const ask = (...asked: [GroupCoordinator, string[], AbortSignal]) =>
    describeSharedAt(cluster, ...asked).catch(needingShareGroups);
  return toResults(await askCoordinators(cluster, { verb: 'describe', groupIds, signal }, ask));
}

/** As the classic protocol has them, with members' metadata and assignments as bytes. A missing group is 'Dead'. */
export async function describeClassicGroups(
  cluster: Cluster,
  groupIds: readonly string[],
  { signal }: WaitOptions,
): Promise<GroupResult<ClassicGroup>[]> {
  checkGroupIds('describeGroups', groupIds);
  const question = { verb: 'describe', groupIds, signal };
  const answers = await askCoordinators<ClassicGroup>(cluster, question, async (coordinator, groups, signal) => {
    const response = await cluster.send(
      coordinator,
      DescribeGroups,
      { groups },
      { signal, maxVersion: LAST_VERSION_WITH_DEAD_GROUPS },
    );
    return response.groups.map((group) => [group.groupId, group.errorCode === ErrorCode.NONE ? group : refusal(group)]);
  });
  return toResults(answers);
}

async function describeAt(
  cluster: Cluster,
  coordinator: GroupCoordinator,
  groupIds: string[],
  signal: AbortSignal,
): Promise<Answers<GroupDescription>> {
  const request = { groupIds, includeAuthorizedOperations: false };
  const newer = await cluster.send(coordinator, ConsumerGroupDescribe, request, { signal }).catch(ifUnsupported);
  const answers = new Map<string, Answer<GroupDescription>>();
  for (const group of newer?.groups ?? []) {
    if (!IS_OTHER_TYPE.has(group.errorCode)) answers.set(group.groupId, fromConsumerGroup(group, coordinator));
  }
  const groups = groupIds.filter((groupId) => !answers.has(groupId));
  if (groups.length > 0) {
    const older = await cluster.send(coordinator, DescribeGroups, { ...request, groups }, { signal });
    for (const group of older.groups) answers.set(group.groupId, fromClassicGroup(group, coordinator));
  }
  const missing = groups.filter((groupId) => codeOf(answers.get(groupId)) === 'GROUP_ID_NOT_FOUND');
  if (missing.length > 0) {
    const shared = await describeSharedAt(cluster, coordinator, missing, signal).catch(ifUnsupported);
    for (const [groupId, answer] of shared ?? [])
      if (!(answer instanceof BrokerError && IS_OTHER_TYPE.has(answer.errorCode))) answers.set(groupId, answer);
  }
  return [...answers];
}

async function describeSharedAt(
  cluster: Cluster,
  coordinator: GroupCoordinator,
  groupIds: string[],
  signal: AbortSignal,
): Promise<Answers<GroupDescription>> {
  const request = { groupIds, includeAuthorizedOperations: false };
  const { groups } = await cluster.send(coordinator, ShareGroupDescribe, request, { signal });
  return groups.map((group) => {
    const members = group.members.map(({ memberId, clientId, clientHost: host, memberEpoch, assignment }) => ({
      memberId,
      groupInstanceId: null,
      clientId,
      host,
      assignment: flatten(assignment),
      targetAssignment: null,
      memberEpoch,
      upgraded: null,
    }));
    return [group.groupId, withEpochs('share', group, members, coordinator)];
  });
}

function flatten({ topicPartitions }: ConsumerGroup['members'][number]['assignment']): TopicPartition[] {
  return topicPartitions
    .flatMap(({ topicName: topic, partitions }) => partitions.map((partition) => ({ topic, partition })))
    .sort(comparePartitions);
}

function fromConsumerGroup(group: ConsumerGroup, coordinator: GroupCoordinator): Answer<GroupDescription> {
  const members = group.members.map((member) => ({
    memberId: member.memberId,
    groupInstanceId: member.instanceId,
    clientId: member.clientId,
    host: member.clientHost,
    assignment: flatten(member.assignment),
    targetAssignment: flatten(member.targetAssignment),
    memberEpoch: member.memberEpoch,
    upgraded: member.memberType < 0 ? null : member.memberType === CONSUMER_MEMBER_TYPE,
  }));
  return withEpochs('consumer', group, members, coordinator);
}

/** A group of either protocol in which the broker assigns. */
function withEpochs(
  type: 'consumer' | 'share',
  group: ConsumerGroup | ShareGroup,
  members: MemberDescription[],
  coordinator: GroupCoordinator,
): Answer<GroupDescription> {
  if (group.errorCode !== ErrorCode.NONE) return refusal(group);
  return {
    groupId: group.groupId,
    type,
    protocolType: type,
    state: groupState(group.groupState),
    coordinator,
    partitionAssignor: group.assignorName || null,
    groupEpoch: group.groupEpoch,
    targetAssignmentEpoch: group.assignmentEpoch,
    members: members.sort(byMemberId),
  };
}

function fromClassicGroup(group: ClassicGroup, coordinator: GroupCoordinator): Answer<GroupDescription> {
  const { groupId, protocolType } = group;
  if (group.errorCode !== ErrorCode.NONE) return refusal(group);
  // That is how brokers before Kafka 4.0 say it.
  if (group.groupState === 'Dead') return refusal({ ...group, errorCode: ErrorCode.GROUP_ID_NOT_FOUND });
  const members: MemberDescription[] = [];
  for (const { memberId, groupInstanceId, clientId, clientHost: host, memberAssignment } of group.members) {
    try {
      const partitions = protocolType === CONSUMER_PROTOCOL_TYPE ? decodeAssignment(memberAssignment).partitions : [];
      const assignment = partitions.toSorted(comparePartitions);
      const epochs = { targetAssignment: null, memberEpoch: null, upgraded: null };
      members.push({ memberId, groupInstanceId, clientId, host, assignment, ...epochs });
    } catch (cause) {
      const message = `The assignment of member '${memberId}' of group '${groupId}' is unreadable. ${messageOf(cause)}`;
      return new KafkaError('INCONSISTENT_GROUP_PROTOCOL', message, { cause });
    }
  }
  return {
    groupId,
    type: 'classic',
    protocolType,
    state: groupState(group.groupState),
    coordinator,
    partitionAssignor: group.protocolData || null,
    groupEpoch: null,
    targetAssignmentEpoch: null,
    members: members.sort(byMemberId),
  };
}

function refusal({ groupId, errorCode, errorMessage }: ClassicGroup | ConsumerGroup | ShareGroup): KafkaError {
  return new BrokerError(errorCode, `describe group '${groupId}'`, errorMessage);
}

function byMemberId(a: MemberDescription, b: MemberDescription): number {
  return a.memberId < b.memberId ? -1 : 1;
}
