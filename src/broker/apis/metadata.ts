import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { DescribeTopicPartitions } from '../../protocol/apis/admin/describe-topic-partitions.js';
import { ListPartitionReassignments } from '../../protocol/apis/admin/list-partition-reassignments.js';
import { Metadata } from '../../protocol/apis/metadata.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import type { Cluster } from '../cluster.js';
import { checkTopicName, type Topic, type TopicRef } from '../log/topics.js';
import { outcomeOf, Refusal } from '../refusal.js';
import type { Call, Handler } from './handler.js';

type TopicMetadata = Reply<typeof Metadata>['topics'][number];

export const metadata: Handler<typeof Metadata> = {
  api: Metadata,
  answer(request, call) {
    const { cluster } = call;
    const mayCreate = request.allowAutoTopicCreation && cluster.autoCreateTopics;
    const describe = (ref: TopicRef) => {
      const topic = lookUp(cluster, ref, mayCreate);
      return { name: topic.name, topicId: topic.id, partitions: describePartitions(topic, cluster) };
    };
    return reply(request, call, (ref) => ({ ...ref, partitions: [], ...outcomeOf(() => describe(ref)) }));
  },
  refuse(request, { errorCode }, call) {
    const answer = reply(request, call, (ref) => failed(ref, errorCode));
    return errorCode === ErrorCode.REBOOTSTRAP_REQUIRED ? { ...answer, brokers: [], errorCode } : answer;
  },
};

function reply(
  { topics }: ReceivedRequest<typeof Metadata>,
  { cluster, version }: Call,
  entry: (ref: TopicRef) => TopicMetadata,
): Reply<typeof Metadata> {
  const wantsAll = topics === null || (version === 0 && topics.length === 0);
  const refs: readonly TopicRef[] = wantsAll ? cluster.topics.all.map(({ name }) => ({ name })) : topics;
  const distinct = new Map(refs.map((ref) => [`${String(ref.name)}/${String(ref.topicId)}`, ref]));
  return {
    brokers: cluster.nodes.running,
    clusterId: cluster.id,
    controllerId: cluster.nodes.pick(0),
    topics: [...distinct.values()].map(entry),
  };
}

function lookUp({ topics }: Cluster, ref: TopicRef, mayCreate: boolean): Topic {
  const { name, topicId = ZERO_UUID } = ref;
  if (name === null || topicId !== ZERO_UUID || topics.find(ref)) return topics.get(ref);
  checkTopicName(name);
  // Kafka creates a topic in the background: the request that causes it is still told that there is none.
  if (mayCreate) topics.create(name, 1);
  throw new Refusal('UNKNOWN_TOPIC_OR_PARTITION');
}

function describePartitions({ partitions }: Topic, { nodes }: Cluster) {
  return partitions.map(({ leaderId, leaderEpoch }, partitionIndex) => ({
    errorCode: ErrorCode.NONE,
    partitionIndex,
    leaderId,
    leaderEpoch,
    replicaNodes: nodes.ids,
    isrNodes: nodes.ids.filter((nodeId) => nodes.isRunning(nodeId)),
    offlineReplicas: nodes.ids.filter((nodeId) => !nodes.isRunning(nodeId)),
  }));
}

/** Every node holds every partition, so none has eligible leaders outside its in-sync replicas. One page holds all. */
export const describeTopicPartitions: Handler<typeof DescribeTopicPartitions> = {
  api: DescribeTopicPartitions,
  answer({ topics }, { cluster }) {
    const names = (topics.length > 0 ? topics : cluster.topics.all).map(({ name }) => name);
    const described = [...new Set(names)].sort().map((name) => {
      const topic = cluster.topics.find({ name });
      if (!topic) return failed({ name }, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
      const partitions = describePartitions(topic, cluster).map((entry) => ({
        ...entry,
        eligibleLeaderReplicas: [],
        lastKnownElr: [],
      }));
      return { errorCode: ErrorCode.NONE, name, topicId: topic.id, isInternal: false, partitions };
    });
    return { topics: described };
  },
  refuse: ({ topics }, { errorCode }) => ({ topics: topics.map(({ name }) => failed({ name }, errorCode)) }),
};

/** A leader moves at once, so no reassignment is ever in progress. */
export const listPartitionReassignments: Handler<typeof ListPartitionReassignments> = {
  api: ListPartitionReassignments,
  answer: () => ({ errorCode: ErrorCode.NONE, errorMessage: null, topics: [] }),
  refuse: (_request, { errorCode }) => ({ errorCode, errorMessage: null, topics: [] }),
};

function failed({ name, topicId = ZERO_UUID }: TopicRef, errorCode: number) {
  return { errorCode, name, topicId, isInternal: false, partitions: [] };
}
