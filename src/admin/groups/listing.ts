import { oneOf } from '../../base/options.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { ListGroups } from '../../protocol/apis/admin/list-groups.js';
import { throwIfError } from '../../protocol/error-codes.js';
import { checkEach } from '../arguments.js';

/** A group's state, under Kafka's name. */
export type GroupState =
  | 'Empty'
  | 'PreparingRebalance'
  | 'CompletingRebalance'
  | 'Assigning'
  | 'Reconciling'
  | 'Stable'
  | 'NotReady'
  | 'Dead'
  | 'Unknown';

/** A group's protocol. That of KIP-848 is `'consumer'`. */
export type GroupType = 'classic' | 'consumer' | 'share' | 'streams' | 'unknown';

/** Options of `admin.listGroups()`. */
export interface ListGroupsOptions extends WaitOptions {
  /** Only groups in one of these states. Default: all. */
  readonly states?: readonly GroupState[];
  /** Only groups of one of these types. Default: all. */
  readonly types?: readonly GroupType[];
}

/** A group that `admin.listGroups()` found. */
export interface GroupListing {
  readonly groupId: string;
  readonly type: GroupType;
  /** `'consumer'` for consumers, `'connect'` for Kafka Connect, and empty for a group that only stores offsets. */
  readonly protocolType: string;
  readonly state: GroupState;
}

const STATES: readonly GroupState[] = [
  'Empty',
  'PreparingRebalance',
  'CompletingRebalance',
  'Assigning',
  'Reconciling',
  'Stable',
  'NotReady',
  'Dead',
  'Unknown',
];
const TYPES: readonly GroupType[] = ['classic', 'consumer', 'share', 'streams', 'unknown'];

export function groupState(name: string | undefined): GroupState {
  return STATES.find((state) => state === name) ?? 'Unknown';
}

export async function listGroups(
  cluster: Cluster,
  { states, types, signal }: ListGroupsOptions,
): Promise<GroupListing[]> {
  checkEach('listGroups', 'state', states ?? [], oneOf(...STATES));
  checkEach('listGroups', 'type', types ?? [], oneOf(...TYPES));
  const all = await cluster.retry('list the groups', { signal }, async (signal) => {
    await cluster.refresh([], { signal });
    const listings = cluster.metadata.nodes.map(({ nodeId }) => listGroupsAt(cluster, nodeId, signal));
    return (await Promise.all(listings)).flat();
  });
  // While a group moves, two brokers may list it.
  return [...new Map(all.map((group) => [group.groupId, group])).values()]
    .filter(({ state, type }) => (states?.includes(state) ?? true) && (types?.includes(type) ?? true))
    .sort((a, b) => (a.groupId < b.groupId ? -1 : 1));
}

/** Asks without filters, which older brokers would not apply. */
export async function listGroupsAt(cluster: Cluster, nodeId: number, signal: AbortSignal): Promise<GroupListing[]> {
  const { errorCode, groups } = await cluster.send(nodeId, ListGroups, {}, { signal });
  throwIfError(errorCode, `list the groups of broker ${nodeId}`);
  // Before Kafka 2.6, only a description has the state.
  const stateless = groups.filter(({ groupState }) => groupState === '').map(({ groupId }) => groupId);
  const request = { groups: stateless, includeAuthorizedOperations: false };
  const described = stateless.length > 0 ? await cluster.send(nodeId, DescribeGroups, request, { signal }) : undefined;
  const states = new Map((described?.groups ?? groups).map((group) => [group.groupId, group.groupState]));
  return groups.map(({ groupId, groupType, protocolType }) => ({
    groupId,
    type: TYPES.find((type) => type === (groupType.toLowerCase() || 'classic')) ?? 'unknown',
    protocolType,
    state: groupState(states.get(groupId)),
  }));
}
