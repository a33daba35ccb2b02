import type { Reply } from '../../protocol/api.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { ListGroups } from '../../protocol/apis/admin/list-groups.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import type { ClassicGroup } from '../groups/classic-group.js';
import { NO_BYTES } from '../groups/classic-member.js';
import { NO_FAILURE, Refusal } from '../refusal.js';
import { byEntry, checkCoordinator, type Call, type Handler } from './handler.js';

type Description = Reply<typeof DescribeGroups>['groups'][number];

const BLANK = { groupState: '', protocolType: '', protocolData: '', members: [] };

export const describeGroups = byEntry(DescribeGroups, ({ groups }, call, outcome) => ({
  groups: groups.map((groupId) => ({ ...BLANK, groupId, ...outcome(() => lookUp(groupId, call)) })),
}));

export const listGroups: Handler<typeof ListGroups> = {
  api: ListGroups,
  answer: ({ statesFilter, typesFilter }, { cluster, nodeId }) => ({
    errorCode: ErrorCode.NONE,
    groups: cluster.groups
      .hostedBy(nodeId)
      .filter(([, { group }]) => passes(statesFilter, group.state) && passes(typesFilter, group.type))
      .map(([groupId, { group }]) => ({
        groupId,
        protocolType: group.protocolType ?? '',
        groupState: group.state,
        groupType: group.type,
      })),
  }),
  refuse: (_, { errorCode }) => ({ errorCode, groups: [] }),
};

function passes(filter: readonly string[], value: string): boolean {
  return filter.length === 0 || filter.some((wanted) => wanted.trim().toLowerCase() === value.toLowerCase());
}

function lookUp(groupId: string, call: Call): Description {
  checkCoordinator(call, groupId);
  const group = call.cluster.groups.find(groupId)?.group;
  if (group?.type === 'classic') return describe(groupId, group);
  const failure =
    call.version < 6 ? NO_FAILURE : new Refusal('GROUP_ID_NOT_FOUND', `No classic group '${groupId}'`).failure;
  return { ...BLANK, ...failure, groupId, groupState: 'Dead' };
}

function describe(groupId: string, { state, protocolType, protocolName, members }: ClassicGroup): Description {
  // Subscriptions and assignments are shown only once they are settled.
  const stable = state === 'Stable';
  return {
    errorCode: ErrorCode.NONE,
    groupId,
    groupState: state,
    protocolType: protocolType ?? '',
    protocolData: stable ? (protocolName ?? '') : '',
    members: members.map((member) => ({
      memberId: member.id,
      groupInstanceId: member.instanceId,
      clientId: member.request.clientId,
      clientHost: member.request.clientHost,
      memberMetadata: stable ? (member.metadataFor(protocolName) ?? NO_BYTES) : NO_BYTES,
      memberAssignment: stable ? member.assignment : NO_BYTES,
    })),
  };
}
