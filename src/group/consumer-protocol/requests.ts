/** KIP-848's requests, for the member and for its heartbeat thread. */
import type { Coordinator } from '../../cluster/coordinator.js';
import type { RequestOf, ResponseOf } from '../../protocol/api.js';
import { ConsumerGroupDescribe } from '../../protocol/apis/admin/consumer-group-describe.js';
import { DescribeConfigs, ResourceType } from '../../protocol/apis/admin/describe-configs.js';
import {
  ConsumerGroupHeartbeat,
  LEAVE_EPOCH,
  STATIC_LEAVE_EPOCH,
} from '../../protocol/apis/consumer-group-heartbeat.js';
import { heartbeatTimeoutMs, leaveQuietly } from '../requests.js';

/** Version 0 belongs to the preview in Kafka 3, where the broker chose the member's id. */
const MIN_VERSION = 1;
const SESSION_TIMEOUT_CONFIG = 'consumer.session.timeout.ms';

type Heartbeat = Omit<RequestOf<typeof ConsumerGroupHeartbeat>, 'groupId'>;

export async function sendHeartbeat(
  coordinator: Coordinator,
  heartbeat: Heartbeat,
  sessionTimeoutMs: number,
): Promise<ResponseOf<typeof ConsumerGroupHeartbeat>> {
  const { groupId } = coordinator;
  const options = { minVersion: MIN_VERSION, timeoutMs: heartbeatTimeoutMs(coordinator, sessionTimeoutMs) };
  const response = await coordinator.send(ConsumerGroupHeartbeat, { groupId, ...heartbeat }, options);
  coordinator.check(response.errorCode, `take part in group '${groupId}'`, response.errorMessage);
  return response;
}

export function sendLeave(coordinator: Coordinator, memberId: string, instanceId: string | null): Promise<void> {
  const request = {
    groupId: coordinator.groupId,
    memberId,
    instanceId,
    memberEpoch: instanceId === null ? LEAVE_EPOCH : STATIC_LEAVE_EPOCH,
  };
  return leaveQuietly(coordinator, () =>
    coordinator.send(ConsumerGroupHeartbeat, request, { minVersion: MIN_VERSION }),
  );
}

/** The protocol does not tell a member its session's length. Undefined when we may not read the group's settings. */
export async function readSessionTimeoutMs(coordinator: Coordinator): Promise<number | undefined> {
  const resources = [
    {
      resourceType: ResourceType.group,
      resourceName: coordinator.groupId,
      configurationKeys: [SESSION_TIMEOUT_CONFIG],
    },
  ];
  const { results } = await coordinator.send(DescribeConfigs, { resources, includeSynonyms: false });
  const value = Number(results[0]?.configs.find(({ name }) => name === SESSION_TIMEOUT_CONFIG)?.value);
  return value > 0 ? value : undefined;
}

/** An assignment lists only what is free to take now. This tells whether the coordinator plans more for the member. */
export async function isMoreComing(coordinator: Coordinator, memberId: string): Promise<boolean> {
  const request = { groupIds: [coordinator.groupId], includeAuthorizedOperations: false };
  const [group] = (await coordinator.send(ConsumerGroupDescribe, request)).groups;
  if (group) coordinator.check(group.errorCode, `describe group '${coordinator.groupId}'`);
  const member = group?.members.find((candidate) => candidate.memberId === memberId);
  if (!group || !member) return false;
  const names = ({ topicPartitions }: typeof member.assignment): string[] =>
    topicPartitions.flatMap(({ topicId, partitions }) => partitions.map((partition) => `${topicId}-${partition}`));
  const assigned = new Set(names(member.assignment));
  return group.assignmentEpoch < group.groupEpoch || names(member.targetAssignment).some((name) => !assigned.has(name));
}
