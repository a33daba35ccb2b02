import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { Metadata } from '../../protocol/apis/metadata.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import type { Cluster } from '../cluster.js';
import { checkTopicName, type Topic, type TopicRef } from '../log/topics.js';
import { attempt, NO_FAILURE, Refusal } from '../refusal.js';
import type { Call, Handler } from './handler.js';

type TopicMetadata = Reply<typeof Metadata>['topics'][number];

export const metadata: Handler<typeof Metadata> = {
  api: Metadata,
  answer(request, call) {
    const { cluster } = call;
    const mayCreate = request.allowAutoTopicCreation && cluster.autoCreateTopics;
    return reply(request, call, (ref) =>
      attempt(
        () => {
          const topic = lookUp(cluster, ref, mayCreate);
          return { ...NO_FAILURE, name: topic.name, topicId: topic.id, partitions: describePartitions(topic, cluster) };
        },
        ({ errorCode }) => failed(ref, errorCode),
      ),
    );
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

export function describePartitions(
  { partitions }: Topic,
  { nodes }: Cluster,
): Required<TopicMetadata['partitions'][number]>[] {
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

function failed({ name, topicId }: TopicRef, errorCode: number): TopicMetadata {
  return { errorCode, name, topicId, partitions: [] };
}
