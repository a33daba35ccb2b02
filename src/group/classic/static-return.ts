import { withoutPartitions, type TopicPartition } from '../../base/partitions.js';
import type { Coordinator } from '../../cluster/coordinator.js';
import type { ResponseOf } from '../../protocol/api.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { decodeAssignment, decodeSubscription } from '../../protocol/consumer-protocol.js';
import type { RebalanceReason } from '../membership.js';
import type { Generation } from './messages.js';

/** Less than the shortest session that a broker allows by default. */
const TIMEOUT_MS = 5_000;
/** A static member's id is its instance id and this. */
const MEMBER_ID_SUFFIX = /-[\da-f-]{36}$/;

type DescribedMember = ResponseOf<typeof DescribeGroups>['groups'][number]['members'][number];
type Members = NonNullable<Generation['members']>;

/**
 * Before Kafka 3.2 (KIP-814), a leader that is back is told that its predecessor leads. It would take itself for a
 * follower, and nobody would watch for new partitions.
 */
export function isPredecessor(leader: string, groupInstanceId: string | null): boolean {
  return leader.replace(MEMBER_ID_SUFFIX, '') === groupInstanceId;
}

/** What such a leader is not told. If the group cannot be described, it can at least watch its `own` topics. */
export async function subscriptionsOf(coordinator: Coordinator, own: Members): Promise<Members> {
  const members = await stableMembers(coordinator).catch(() => undefined);
  if (!members) return own;
  return members.map(({ memberId, groupInstanceId, memberMetadata: metadata }) => ({
    memberId,
    groupInstanceId,
    metadata,
  }));
}

/**
 * The coordinator gives a static member its predecessor's assignment, whatever topics it now wants and whatever
 * partitions have appeared with no leader watching. Without a rebalance, some would never be read.
 */
export async function whatChangedMeanwhile(
  coordinator: Coordinator,
  { members, skipAssignment }: Generation,
  topics: readonly string[],
  given: readonly TopicPartition[],
): Promise<RebalanceReason | undefined> {
  // This member has just made the assignment itself.
  if (members && !skipAssignment) return undefined;
  if (given.some(({ topic }) => !topics.includes(topic))) return 'subscription-changed';
  // A group that cannot be described keeps its assignment, as it would with any other client.
  const assigned = await allAssigned(coordinator).catch(() => undefined);
  if (!assigned) return undefined;

  const { metadata } = coordinator.cluster;
  const partitionsOf = (topic: string): TopicPartition[] =>
    (metadata.topic(topic)?.partitions ?? []).map(({ partition }) => ({ topic, partition }));
  const read = new Set(assigned.map(({ topic }) => topic));
  if (topics.some((topic) => !read.has(topic) && partitionsOf(topic).length > 0)) return 'subscription-changed';
  const groupTopics = new Set(members?.flatMap((member) => decodeSubscription(member.metadata).topics));
  const unread = withoutPartitions([...groupTopics].flatMap(partitionsOf), assigned);
  return unread.length > 0 ? 'metadata-changed' : undefined;
}

async function allAssigned(coordinator: Coordinator): Promise<TopicPartition[] | undefined> {
  const members = await stableMembers(coordinator);
  return members?.flatMap(({ memberAssignment }) => decodeAssignment(memberAssignment).partitions);
}

/** Undefined if the group is rebalancing anyway. */
function stableMembers(coordinator: Coordinator): Promise<DescribedMember[] | undefined> {
  const action = `describe group '${coordinator.groupId}'`;
  return coordinator.cluster.retry(action, { timeoutMs: TIMEOUT_MS }, async (signal) => {
    const [group] = (await coordinator.send(DescribeGroups, { groups: [coordinator.groupId] }, { signal })).groups;
    if (group) coordinator.check(group.errorCode, action);
    return group?.groupState === 'Stable' ? group.members : undefined;
  });
}
