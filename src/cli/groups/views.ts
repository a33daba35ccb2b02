/** The three tables of `--describe`. Titles and widths are those of Kafka 4.4's tool. */

import { byTopic, type TopicPartition } from '../../base/partitions.js';
import type { GroupDescription, MemberDescription } from '../../index.js';
import { fixed, growing, table, type Column } from './table.js';

/** A partition that a group has committed or is assigned. */
export interface OffsetRow extends TopicPartition {
  readonly offset: bigint | null;
  readonly leaderEpoch: number | null;
  readonly logEndOffset: bigint | null;
  readonly lag: bigint | null;
  readonly memberId: string | null;
  readonly host: string | null;
  readonly clientId: string | null;
}

export interface GroupWithOffsets extends GroupDescription {
  readonly offsets: readonly OffsetRow[];
}

export function offsetsView({ groupId, offsets }: GroupWithOffsets, verbose: boolean): string {
  if (offsets.length === 0) return '';
  return `\n${table<OffsetRow>(offsets, [
    growing('GROUP', 15, () => groupId),
    growing('TOPIC', 15, (row) => row.topic),
    fixed('PARTITION', 10, (row) => row.partition),
    verbose && fixed('LEADER-EPOCH', 15, (row) => row.leaderEpoch),
    fixed('CURRENT-OFFSET', 15, (row) => row.offset),
    fixed('LOG-END-OFFSET', 15, (row) => row.logEndOffset),
    fixed('LAG', 15, (row) => row.lag),
    growing('CONSUMER-ID', 15, (row) => row.memberId),
    growing('HOST', 15, (row) => row.host),
    fixed('CLIENT-ID', 0, (row) => row.clientId),
  ])}`;
}

export function memberColumns(groupId: string, hasStatic: boolean): (Column<MemberDescription> | false)[] {
  return [
    growing('GROUP', 15, () => groupId),
    growing('CONSUMER-ID', 15, (member) => member.memberId),
    hasStatic && growing('GROUP-INSTANCE-ID', 17, (member) => member.groupInstanceId ?? ''),
    growing('HOST', 15, (member) => member.host),
    growing('CLIENT-ID', 15, (member) => member.clientId),
  ];
}

export function membersView({ groupId, members, targetAssignmentEpoch }: GroupDescription, verbose: boolean): string {
  const hasStatic = members.some(({ groupInstanceId }) => groupInstanceId);
  const isMigrating = [true, false].every((kind) => members.some(({ upgraded }) => upgraded === kind));
  return `\n${table<MemberDescription>(members, [
    ...memberColumns(groupId, hasStatic),
    fixed('#PARTITIONS', 15, (member) => member.assignment.length),
    // Java's rows end in a space here.
    !verbose && fixed('', 0, () => ''),
    verbose && fixed('CURRENT-EPOCH', 15, (member) => member.memberEpoch),
    verbose && growing('CURRENT-ASSIGNMENT', 20, (member) => assignmentText(member.assignment)),
    verbose && fixed('TARGET-EPOCH', 15, () => targetAssignmentEpoch),
    verbose && growing('TARGET-ASSIGNMENT', 20, (member) => assignmentText(member.targetAssignment ?? [])),
    verbose && isMigrating && fixed('UPGRADED', 0, (member) => member.upgraded),
  ])}`;
}

export const groupColumns: readonly Column<GroupDescription>[] = [
  growing('GROUP', 15, (group) => group.groupId),
  growing('COORDINATOR (ID)', 25, ({ coordinator: { host, port, nodeId } }) => `${host}:${port}  (${nodeId})`),
];

export function stateView(description: GroupDescription, verbose: boolean): string {
  return `\n${table<GroupDescription>(
    [description],
    [
      ...groupColumns,
      fixed('ASSIGNMENT-STRATEGY', 20, (group) => group.partitionAssignor),
      fixed('STATE', 20, (group) => group.state),
      verbose && fixed('GROUP-EPOCH', 15, (group) => group.groupEpoch),
      verbose && fixed('TARGET-ASSIGNMENT-EPOCH', 25, (group) => group.targetAssignmentEpoch),
      fixed('#MEMBERS', 0, (group) => group.members.length),
    ],
  )}`;
}

/** Such as `orders:0,1;refunds:0`. */
export function assignmentText(partitions: readonly TopicPartition[]): string | null {
  const topics = byTopic(
    partitions,
    (topic, ofTopic) => `${topic}:${ofTopic.map(({ partition }) => partition).join()}`,
  );
  return topics.join(';') || null;
}
