import {
  describeCluster as describeIt,
  describeTopics,
  listTopics as listThem,
} from '../../../../src/admin/descriptions.js';
import * as changes from '../../../../src/admin/topic-changes.js';
import { InvalidOptionError } from '../../../../src/base/errors.js';
import { anyText, integer, list } from '../../../../src/base/options.js';
import type { PartitionInfo } from '../../../../src/cluster/metadata.js';
import { ErrorCode } from '../../../../src/protocol/error-codes.js';
import type { Admin, ITopicConfig, PartitionMetadata } from '../../types/index.js';
import { KafkaJSAggregateError, KafkaJSCreateTopicError } from '../errors/classes.js';
import { checkFields, checkItems, checkNames, checkTopicEntries, filledList, nodeIds, optional } from './arguments.js';
import { refusalOf, type Session } from './session.js';

type Request<Name extends 'createTopics' | 'createPartitions' | 'deleteTopics' | 'fetchTopicMetadata'> = Parameters<
  Admin[Name]
>[0];

/** Whether a count makes sense is for the controller to say. */
const count = (bits: number) => optional(integer(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1));

export function listTopics(session: Session): Promise<string[]> {
  return session.cluster().then((cluster) => listThem(cluster, { listInternal: true }));
}

export async function createTopics(session: Session, request: Request<'createTopics'>): Promise<boolean> {
  checkFields('createTopics', request, { topics: list });
  checkTopicEntries('createTopics', request.topics, {
    configEntries: optional(list),
    replicaAssignment: optional(list),
    numPartitions: count(32),
    replicationFactor: count(16),
  });
  const topics = request.topics.map(toNewTopic);
  const refused = await changes.tryCreateTopics(await session.cluster(), topics, {
    validateOnly: Boolean(request.validateOnly),
  });
  const errors = Array.from(refused, ([{ topic }, error]) => new KafkaJSCreateTopicError(refusalOf(error), topic));
  const fault = errors.find(({ type }) => type !== 'TOPIC_ALREADY_EXISTS');
  if (!fault) return errors.length === 0;
  throw new KafkaJSAggregateError(
    fault.message,
    errors.sort((a, b) => a.topic.localeCompare(b.topic)),
  );
}

function toNewTopic({
  topic,
  numPartitions,
  replicationFactor,
  replicaAssignment,
  configEntries,
}: ITopicConfig): changes.NewTopic {
  checkItems(`the configEntries of topic '${topic}'`, configEntries ?? [], { name: anyText, value: anyText });
  const subject = `the replicaAssignment of topic '${topic}'`;
  checkItems(subject, replicaAssignment ?? [], { partition: integer(), replicas: nodeIds });
  const assigned = replicaAssignment?.toSorted((a, b) => a.partition - b.partition);
  if (assigned?.some(({ partition }, index) => partition !== index))
    throw new InvalidOptionError(`The partitions in ${subject} must be numbered from 0, without gaps.`);
  return {
    topic,
    partitions: numPartitions,
    replicationFactor,
    assignments: assigned?.map(({ replicas }) => replicas),
    configs: Object.fromEntries((configEntries ?? []).map(({ name, value }) => [name, value])),
  };
}

export async function createPartitions(session: Session, request: Request<'createPartitions'>): Promise<void> {
  checkFields('createPartitions', request, { topicPartitions: filledList });
  checkTopicEntries('createPartitions', request.topicPartitions, { count: integer(1), assignments: optional(list) });
  const topics = request.topicPartitions.map(({ topic, count: totalCount, assignments }) => ({
    topic,
    totalCount,
    assignments: assignments?.length ? assignments : undefined,
  }));
  await changes.createPartitions(await session.cluster(), topics, { validateOnly: Boolean(request.validateOnly) });
}

export async function deleteTopics(session: Session, request: Request<'deleteTopics'>): Promise<void> {
  checkFields('deleteTopics', request, { topics: list });
  checkNames('deleteTopics', 'topic', request.topics);
  await changes.deleteTopics(await session.cluster(), request.topics, {});
}

export async function fetchTopicMetadata(
  session: Session,
  request?: Request<'fetchTopicMetadata'>,
): ReturnType<Admin['fetchTopicMetadata']> {
  const names = request?.topics ?? [];
  checkNames('fetchTopicMetadata', 'topic', names);
  const cluster = await session.cluster();
  const topics = await (names.length > 0
    ? describeTopics(cluster, [...new Set(names)], {})
    : cluster.retry('describe all topics', {}, (signal) => cluster.refresh(null, { signal })));
  return {
    topics: topics.map(({ topic, partitions }) => ({ name: topic, partitions: partitions.map(toPartitionMetadata) })),
  };
}

export function toPartitionMetadata({
  partition,
  leader,
  replicas,
  inSyncReplicas,
  offlineReplicas,
}: PartitionInfo): PartitionMetadata {
  return {
    partitionErrorCode: leader === null ? ErrorCode.LEADER_NOT_AVAILABLE : ErrorCode.NONE,
    partitionId: partition,
    leader: leader ?? -1,
    replicas: [...replicas],
    isr: [...inSyncReplicas],
    offlineReplicas: [...offlineReplicas],
  };
}

export async function describeCluster(session: Session) {
  const { nodes, controller, clusterId } = await describeIt(await session.cluster(), {});
  return { brokers: nodes.map(({ nodeId, host, port }) => ({ nodeId, host, port })), controller, clusterId };
}
