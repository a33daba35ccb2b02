/** The tables of `drover share-groups --describe`. Titles and widths are those of Kafka 4.4's tool. */

import { printable } from '../../base/formats/printable.js';
import type { GroupDescription, MemberDescription, ShareGroupOffset } from '../../index.js';
import { fixed, growing, table } from './table.js';
import { assignmentText, groupColumns, memberColumns } from './views.js';

export interface ShareGroupWithOffsets extends GroupDescription {
  readonly offsets: readonly Omit<ShareGroupOffset, 'error'>[];
}

export function shareOffsetsView({ groupId, offsets }: ShareGroupWithOffsets, verbose: boolean): string {
  if (offsets.length === 0) return `\nShare group '${printable(groupId)}' has no offset information.\n`;
  return `\n${table(offsets, [
    growing('GROUP', 15, () => groupId),
    growing('TOPIC', 15, (row) => row.topic),
    fixed('PARTITION', 10, (row) => row.partition),
    verbose && fixed('LEADER-EPOCH', 13, (row) => row.leaderEpoch),
    fixed('START-OFFSET', 13, (row) => row.startOffset),
    fixed('LAG', 0, (row) => row.lag),
  ])}`;
}

export function shareMembersView({ groupId, members }: GroupDescription, verbose: boolean): string {
  if (members.length === 0) return '';
  return `\n${table<MemberDescription>(members, [
    ...memberColumns(groupId, false),
    fixed('#PARTITIONS', 12, (member) => member.assignment.length),
    verbose && fixed('MEMBER-EPOCH', 13, (member) => member.memberEpoch),
    fixed('ASSIGNMENT', 0, (member) => assignmentText(member.assignment) ?? ''),
  ])}`;
}

export function shareStateView(description: GroupDescription, verbose: boolean): string {
  return `\n${table<GroupDescription>(
    [description],
    [
      ...groupColumns,
      fixed('STATE', 15, (group) => group.state),
      verbose && fixed('GROUP-EPOCH', 12, (group) => group.groupEpoch),
      verbose && fixed('ASSIGNMENT-EPOCH', 17, (group) => group.targetAssignmentEpoch),
      fixed('#MEMBERS', 0, (group) => group.members.length),
    ],
  )}`;
}
