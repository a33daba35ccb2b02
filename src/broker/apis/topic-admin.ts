/** Creating, growing and deleting topics. */
import { groupBy } from '../../base/partitions.js';
import type { ReceivedRequest } from '../../protocol/api.js';
import { CreatePartitions } from '../../protocol/apis/admin/create-partitions.js';
import { CreateTopics } from '../../protocol/apis/admin/create-topics.js';
import { DeleteTopics } from '../../protocol/apis/admin/delete-topics.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import type { Cluster } from '../cluster.js';
import { parseTopicConfig } from '../log/topic-config.js';
import { MAX_PARTITIONS, type TopicRef } from '../log/topics.js';
import { NO_FAILURE, Refusal, type Failure, type outcomeOf } from '../refusal.js';
import { byEntry } from './handler.js';

type NewTopic = ReceivedRequest<typeof CreateTopics>['topics'][number];
type Assignment = { readonly brokerIds: readonly number[] };

const USE_DEFAULT = -1;

export const createTopics = byEntry(CreateTopics, ({ topics, validateOnly }, { cluster }, outcome) => ({
  topics: eachTopic(topics, outcome, (entry) => {
    cluster.topics.checkNewName(entry.name);
    const config = parseTopicConfig(entry.configs);
    const { numPartitions, leaders } = planPartitions(entry, cluster);
    const topic = validateOnly ? undefined : cluster.topics.create(entry.name, numPartitions, config, leaders);
    return { topicId: topic?.id, numPartitions, replicationFactor: cluster.nodes.ids.length };
  }),
}));

export const createPartitions = byEntry(CreatePartitions, ({ topics, validateOnly }, { cluster }, outcome) => ({
  results: eachTopic(topics, outcome, ({ name, count, assignments }) => {
    const topic = cluster.topics.get({ name });
    const added = count - topic.partitions.length;
    if (added <= 0)
      throw new Refusal('INVALID_PARTITIONS', `Topic '${name}' already has ${topic.partitions.length} partitions`);
    checkPartitionLimit(added);
    if (assignments && assignments.length !== added)
      throw new Refusal('INVALID_REPLICA_ASSIGNMENT', `${added} new partitions need as many assignments`);
    const leaders = leadersOf(assignments ?? [], cluster);
    if (!validateOnly) cluster.topics.addPartitions(topic, added, leaders);
    return NO_FAILURE;
  }),
}));

export const deleteTopics = byEntry(DeleteTopics, ({ topics, topicNames }, { cluster }, outcome) => ({
  responses: eachTopic([...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))], outcome, (entry) => {
    if ((entry.name === null) === (entry.topicId === ZERO_UUID))
      throw new Refusal('INVALID_REQUEST', 'Give either the name or the id of a topic');
    const topic = cluster.topics.get(entry);
    cluster.topics.delete(topic);
    cluster.groups.deleteOffsetsOf(topic.name);
    return { name: topic.name, topicId: topic.id };
  }),
}));

/** The answer for each topic. One that a request names twice gets one answer, a refusal. */
function eachTopic<T extends TopicRef>(
  entries: readonly T[],
  outcome: typeof outcomeOf,
  work: (entry: T) => object,
): (Pick<T, 'name'> & Failure)[] {
  return Array.from(groupBy(entries, ({ name, topicId }) => name ?? topicId).values(), (same) => {
    const entry = same.at(-1) as T;
    const once = (): object => {
      if (same.length > 1) throw new Refusal('INVALID_REQUEST', 'The request names this topic twice');
      return work(entry);
    };
    return { name: entry.name, topicId: entry.topicId, ...outcome(once) };
  });
}

function planPartitions(topic: NewTopic, cluster: Cluster): { numPartitions: number; leaders: number[] } {
  const { numPartitions, replicationFactor } = topic;
  if (topic.assignments.length > 0) {
    if (numPartitions !== USE_DEFAULT || replicationFactor !== USE_DEFAULT)
      throw new Refusal('INVALID_REQUEST', 'Assignments leave no room for a partition count or replication factor');
    const assignments = topic.assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
    if (assignments.some(({ partitionIndex }, index) => partitionIndex !== index))
      throw new Refusal('INVALID_REPLICA_ASSIGNMENT', 'Partitions are numbered from 0, without gaps');
    checkPartitionLimit(assignments.length);
    return { numPartitions: assignments.length, leaders: leadersOf(assignments, cluster) };
  }
  const nodes = cluster.nodes.ids.length;
  if (replicationFactor !== USE_DEFAULT && (replicationFactor < 1 || replicationFactor > nodes))
    throw new Refusal('INVALID_REPLICATION_FACTOR', `The replication factor must be from 1 to ${nodes}`);
  if (numPartitions !== USE_DEFAULT && numPartitions < 1)
    throw new Refusal('INVALID_PARTITIONS', 'A topic needs at least 1 partition');
  checkPartitionLimit(numPartitions);
  return { numPartitions: numPartitions === USE_DEFAULT ? 1 : numPartitions, leaders: [] };
}

function checkPartitionLimit(count: number): void {
  if (count > MAX_PARTITIONS)
    throw new Refusal('POLICY_VIOLATION', `At most ${MAX_PARTITIONS} partitions can be made at once`);
}

function leadersOf(assignments: readonly Assignment[], { nodes }: Cluster): number[] {
  return assignments.map(({ brokerIds }) => {
    const [leaderId] = brokerIds;
    const known = new Set(brokerIds.filter((nodeId) => nodes.ids.includes(nodeId)));
    if (leaderId !== undefined && known.size === brokerIds.length) return leaderId;
    throw new Refusal('INVALID_REPLICA_ASSIGNMENT', `Replicas must be distinct nodes among ${nodes.ids.join(', ')}`);
  });
}
