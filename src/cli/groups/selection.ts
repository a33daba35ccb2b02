/** The groups and partitions that a command line means. */

import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import { comparePartitions, partitionName, topicPartition, type TopicPartition } from '../../base/partitions.js';
import type { Admin, GroupFailure, GroupListing, ListGroupsOptions, PartitionInfo } from '../../index.js';
import type { GroupsFlags } from './flags.js';

/** The argument of one `--topic`. */
export interface TopicChoice {
  readonly topic: string;
  /** Undefined for all. */
  readonly partitions?: readonly number[];
}

const TOPIC_ERRORS = new Set(['UNKNOWN_TOPIC_OR_PARTITION', 'TOPIC_AUTHORIZATION_FAILED', 'INVALID_TOPIC_EXCEPTION']);

/** Leaves out share groups, Kafka Connect's workers and their like. */
export async function listConsumerGroups(
  admin: Admin,
  { states, types }: ListGroupsOptions = {},
): Promise<GroupListing[]> {
  const groups = await admin.listGroups({ states, types: types ?? ['classic', 'consumer'] });
  return groups.filter(({ protocolType }) => protocolType === '' || protocolType === 'consumer');
}

/** Sorted, each once. */
export async function selectGroups(admin: Admin, { group }: GroupsFlags): Promise<string[]> {
  return group ? [...new Set(group)].sort() : (await listConsumerGroups(admin)).map(({ groupId }) => groupId);
}

export function isMissing({ error }: GroupFailure): boolean {
  return error.code === 'GROUP_ID_NOT_FOUND';
}

export function explain(failure: GroupFailure): string {
  return isMissing(failure) ? `Consumer group '${failure.groupId}' does not exist.` : failure.error.message;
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
