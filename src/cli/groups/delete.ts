import { printable } from '../../base/formats/printable.js';
import { comparePartitions, partitionName, type TopicPartition } from '../../base/partitions.js';
import {
  GroupChangeError,
  InvalidOptionError,
  KafkaError,
  type Admin,
  type GroupChangeFailure,
  type GroupFailure,
} from '../../index.js';
import type { GroupKind, GroupsFlags } from './flags.js';
import type { Action } from './outcome.js';
import {
  chosenPartitions,
  describeAs,
  explain,
  isMissing,
  isOtherKind,
  lookUpTopics,
  parseTopicChoice,
  selectGroups,
} from './selection.js';
import { fixed, growing, table } from './table.js';

/** The partition is -1 for a topic whose partitions are unknown. */
interface StatusRow extends TopicPartition {
  readonly error: KafkaError | undefined;
}

export function deleteGroups(flags: GroupsFlags): Action {
  const { kind } = flags;
  return async (admin) => {
    const groupIds = await selectGroups(admin, flags);
    // A broker deletes a group of any kind.
    const others = flags.group ? await ofOtherKind(admin, kind, groupIds) : [];
    const own = groupIds.filter((id) => !others.some(({ groupId }) => groupId === id));
    const failed = [
      ...others,
      ...(await failuresOf(kind === 'share' ? admin.deleteShareGroups(own) : admin.deleteGroups(own))),
    ];
    const left = new Set(failed.map(({ groupId }) => groupId));
    const deleted = groupIds.flatMap((groupId) => (left.has(groupId) ? [] : `'${printable(groupId)}'`)).join(', ');
    if (failed.length === 0) return { text: `Deletion of requested ${kind} groups (${deleted}) was successful.\n` };
    return {
      text: deleted && `\nThese ${kind} groups were deleted successfully: ${deleted}\n`,
      failures: failed.map((failure) => explain(kind, failure)),
    };
  };
}

export function deleteOffsets({ group: [groupId = ''] = [], topic = [] }: GroupsFlags): Action {
  const choices = topic.map(parseTopicChoice);
  return async (admin) => {
    const wholeTopics = choices.filter(({ partitions }) => !partitions);
    const known = await lookUpTopics(admin, wholeTopics);
    const partitions = chosenPartitions(choices, known.partitions);
    const failed = await failuresIn(admin, 'consumer', groupId, admin.deleteConsumerGroupOffsets(groupId, partitions));
    const errors = new Map(
      failed.map(({ topic = '', partition = -1, error }) => [partitionName({ topic, partition }), error]),
    );
    const rows: StatusRow[] = [
      ...partitions.map((partition) => ({ ...partition, error: errors.get(partitionName(partition)) })),
      ...Array.from(known.errors, ([topic, error]) => ({ topic, partition: -1, error })),
    ].sort(comparePartitions);
    const statuses = table<StatusRow>(rows, [
      growing('TOPIC', 15, (row) => row.topic),
      fixed('PARTITION', 10, (row) => (row.partition < 0 ? null : row.partition)),
      fixed('STATUS', 15, statusOf),
    ]);
    const [first, ...others] = rows.flatMap(({ error }) => error ?? []);
    if (!first)
      return { text: `Request succeeded for deleting offsets from group ${printable(groupId)}.\n\n${statuses}` };
    return {
      text: `\n${statuses}`,
      failures: [first.message, ...(others.length > 0 ? [`${others.length} more failed too.`] : [])],
    };
  };
}

export function deleteShareOffsets({ group: [groupId = ''] = [], topic = [] }: GroupsFlags): Action {
  if (topic.some((text) => parseTopicChoice(text).partitions))
    throw new InvalidOptionError("A share group's offsets are deleted by whole topics. Leave out the partitions.");
  const topics = [...new Set(topic)].sort();
  return async (admin) => {
    const failed = await failuresIn(admin, 'share', groupId, admin.deleteShareGroupOffsets(groupId, topics));
    const rows = topics.map((topic) => ({ topic, error: failed.find((failure) => failure.topic === topic)?.error }));
    const statuses = table(rows, [growing('TOPIC', 15, (row) => row.topic), fixed('STATUS', 0, statusOf)]);
    return { text: `\n${statuses}`, failures: failed.map(({ error }) => error.message) };
  };
}

function statusOf({ error }: Pick<StatusRow, 'error'>): string {
  return error ? `Error: ${error.code}` : 'Successful';
}

async function ofOtherKind(admin: Admin, kind: GroupKind, groupIds: readonly string[]): Promise<GroupFailure[]> {
  return (await describeAs(admin, kind, groupIds)).flatMap((group) => (group.error && isOtherKind(group) ? group : []));
}

/** The parts of a change to one group that failed. If all of it did, it throws the reason. */
async function failuresIn(
  admin: Admin,
  kind: GroupKind,
  groupId: string,
  change: Promise<void>,
): Promise<readonly GroupChangeFailure[]> {
  try {
    return await failuresOf(change);
  } catch (error) {
    if (!(error instanceof KafkaError && isMissing({ groupId, error }))) throw error;
    const [failure = { groupId, error }] = await ofOtherKind(admin, kind, [groupId]);
    throw new KafkaError('COMMAND_FAILED', explain(kind, failure), { cause: error });
  }
}

async function failuresOf(change: Promise<void>): Promise<readonly GroupChangeFailure[]> {
  try {
    await change;
    return [];
  } catch (error) {
    if (error instanceof GroupChangeError) return error.failures;
    throw error;
  }
}
