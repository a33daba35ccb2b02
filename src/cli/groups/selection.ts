/** The groups and partitions that a command line means. */

import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import { comparePartitions, partitionName, topicPartition, type TopicPartition } from '../../base/partitions.js';
import type {
  Admin,
  GroupDescription,
  GroupFailure,
  GroupListing,
  GroupResult,
  ListGroupsOptions,
  PartitionInfo,
} from '../../index.js';
import type { GroupKind, GroupsFlags } from './flags.js';

/** The argument of one `--topic`. */
export interface TopicChoice {
  readonly topic: string;
  /** Undefined for all. */
  readonly partitions?: readonly number[];
}

const OTHER_KIND = 'INVALID_OPTION';
const TOPIC_ERRORS = new Set(['UNKNOWN_TOPIC_OR_PARTITION', 'TOPIC_AUTHORIZATION_FAILED', 'INVALID_TOPIC_EXCEPTION']);

/** Kafka Connect's workers and their like are of neither kind. */
export async function listGroupsOf(
  admin: Admin,
  kind: GroupKind,
  { states, types }: ListGroupsOptions = {},
): Promise<GroupListing[]> {
  if (kind === 'share') return admin.listGroups({ states, types: ['share'] });
  const groups = await admin.listGroups({ states, types: types ?? ['classic', 'consumer'] });
  return groups.filter(({ protocolType }) => protocolType === '' || protocolType === 'consumer');
}

/** Sorted, each once. */
export async function selectGroups(admin: Admin, { group, kind }: GroupsFlags): Promise<string[]> {
  return group ? [...new Set(group)].sort() : (await listGroupsOf(admin, kind)).map(({ groupId }) => groupId);
}

/** A group of the other kind is a failure that names the command for it. */
export async function describeAs(
  admin: Admin,
  kind: GroupKind,
  groupIds: readonly string[],
): Promise<GroupResult<GroupDescription>[]> {
  const groups = await admin.describeGroups(groupIds);
  // To a broker that is too old for share groups, each seems to be missing.
  const missing = groups.find((group) => group.error && isMissing(group));
  const [probed] = kind === 'share' && missing ? await admin.describeShareGroups([missing.groupId]) : [];
  if (probed?.error?.code === 'UNSUPPORTED_VERSION') throw probed.error;
  return groups.map((group) => {
    if (group.error || (group.type === 'share') === (kind === 'share')) return group;
    const [noun, command] = group.type === 'share' ? ['a', 'share-groups'] : ['no', 'groups'];
    const message = `Group '${group.groupId}' is ${noun} share group. Use 'drover ${command}' for it.`;
    return { groupId: group.groupId, error: new KafkaError(OTHER_KIND, message) };
  });
}

export function isOtherKind({ error }: { readonly error: KafkaError | null }): boolean {
  return error?.code === OTHER_KIND;
}

/** To start a sentence with. */
export function titleOf(kind: GroupKind, groupId: string): string {
  return `${kind === 'share' ? 'Share' : 'Consumer'} group '${groupId}'`;
}

export function isMissing({ error }: GroupFailure): boolean {
  return error.code === 'GROUP_ID_NOT_FOUND';
}

export function explain(kind: GroupKind, failure: GroupFailure): string {
  return isMissing(failure) ? `${titleOf(kind, failure.groupId)} does not exist.` : failure.error.message;
}

export function parseTopicChoice(text: string): TopicChoice {
  const [, topic, numbers] = /^([^:]+)(?::(\d+(?:,\d+)*))?$/.exec(text) ?? [];
  const partitions = numbers?.split(',').map(Number);
  if (topic === undefined || partitions?.some((partition) => partition > INT32_MAX))
    throw new InvalidOptionError(`'${text}' is no topic. Write a name, or a name and partitions as in 'orders:0,1'.`);
  return { topic, partitions };
}

/** The partitions of the topics that can be seen, and why each of the others cannot. */
export async function lookUpTopics(
  admin: Admin,
  entries: readonly { readonly topic: string }[],
): Promise<{ partitions: PartitionInfo[]; errors: Map<string, KafkaError> }> {
  const errors = new Map<string, KafkaError>();
  // One bad topic fails a whole request. Halving finds it in a few more.
  const describe = async (topics: string[]): Promise<PartitionInfo[]> => {
    const [first] = topics;
    if (first === undefined) return [];
    try {
      return (await admin.describeTopics(topics)).flatMap(({ partitions }) => partitions);
    } catch (error) {
      if (!(error instanceof KafkaError && TOPIC_ERRORS.has(error.code))) throw error;
      if (topics.length === 1) return (errors.set(first, error), []);
      const half = topics.splice(topics.length / 2);
      return (await Promise.all([describe(topics), describe(half)])).flat();
    }
  };
  return { partitions: await describe([...new Set(entries.map(({ topic }) => topic))]), errors };
}

/** Sorted, each once. `known` holds the partitions of the topics that were chosen whole. */
export function chosenPartitions(choices: readonly TopicChoice[], known: readonly TopicPartition[]): TopicPartition[] {
  return distinct(
    choices.flatMap(
      ({ topic, partitions }) =>
        partitions?.map((partition) => ({ topic, partition })) ?? known.filter((other) => other.topic === topic),
    ),
  );
}

/** Sorted, each once, and nothing but topic and partition. */
export function distinct(partitions: readonly TopicPartition[]): TopicPartition[] {
  const byName = new Map(partitions.map((entry) => [partitionName(entry), entry]));
  return Array.from(byName.values(), topicPartition).sort(comparePartitions);
}

/** One point in each log, by the partition's name. Null where no record is as late as the time. */
export async function logOffsets(
  admin: Admin,
  partitions: readonly TopicPartition[],
  timestamp: 'earliest' | 'latest' | number,
): Promise<Map<string, bigint | null>> {
  const found = await admin.listOffsets(partitions.map(({ topic, partition }) => ({ topic, partition, timestamp })));
  return new Map(found.map((entry) => [partitionName(entry), entry.offset]));
}
