import { printable } from '../../base/formats/printable.js';
import { comparePartitions, partitionName, type TopicPartition } from '../../base/partitions.js';
import { GroupChangeError, KafkaError, type GroupChangeFailure } from '../../index.js';
import type { GroupsFlags } from './flags.js';
import type { Action } from './outcome.js';
import { chosenPartitions, explain, lookUpTopics, parseTopicChoice, selectGroups } from './selection.js';
import { fixed, growing, table } from './table.js';

/** The partition is -1 for a topic whose partitions are unknown. */
interface StatusRow extends TopicPartition {
  readonly error: KafkaError | undefined;
}

export function deleteGroups(flags: GroupsFlags): Action {
  return async (admin) => {
    const groupIds = await selectGroups(admin, flags);
    const failed = await failuresOf(admin.deleteGroups(groupIds));
    const left = new Set(failed.map(({ groupId }) => groupId));
    const deleted = groupIds.flatMap((groupId) => (left.has(groupId) ? [] : `'${printable(groupId)}'`)).join(', ');
    if (failed.length === 0) return { text: `Deletion of requested consumer groups (${deleted}) was successful.\n` };
    return {
      text: deleted && `\nThese consumer groups were deleted successfully: ${deleted}\n`,
      failures: failed.map(explain),
    };
  };
}

export function deleteOffsets({ group: [groupId = ''] = [], topic = [] }: GroupsFlags): Action {
  const choices = topic.map(parseTopicChoice);
  return async (admin) => {
    const wholeTopics = choices.filter(({ partitions }) => !partitions);
    const known = await lookUpTopics(admin, wholeTopics);
    const partitions = chosenPartitions(choices, known.partitions);
    let failed: readonly GroupChangeFailure[];
    try {
      failed = await failuresOf(admin.deleteConsumerGroupOffsets(groupId, partitions));
    } catch (error) {
      if (!(error instanceof KafkaError)) throw error;
      return { text: '', failures: [explain({ groupId, error })] };
    }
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
      fixed('STATUS', 15, (row) => (row.error ? `Error: ${row.error.code}` : 'Successful')),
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

async function failuresOf(change: Promise<void>): Promise<readonly GroupChangeFailure[]> {
  try {
    await change;
    return [];
  } catch (error) {
    if (error instanceof GroupChangeError) return error.failures;
    throw error;
  }
}
