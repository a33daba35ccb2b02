import { KafkaError } from '../base/errors.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { BrokerNode, PartitionInfo } from '../cluster/metadata.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { ZERO_UUID } from '../protocol/schema.js';
import { checkEach } from './arguments.js';

/** Options of `admin.listTopics()`. */
export interface ListTopicsOptions extends WaitOptions {
  /** Also list Kafka's own topics, such as `__consumer_offsets`. Default: false. */
  readonly listInternal?: boolean;
}

/** A topic, and where its partitions live. */
export interface TopicDescription {
  readonly topic: string;
  /** Tells the topic from an earlier one of the same name. Null before Kafka 2.8. */
  readonly topicId: string | null;
  readonly isInternal: boolean;
  /** In order. */
  readonly partitions: readonly PartitionInfo[];
}

/** A cluster and its live brokers. */
export interface ClusterDescription {
  readonly clusterId: string | null;
  /** The node id of the broker that takes changes to topics; with KRaft, any broker. Null while there is none. */
  readonly controller: number | null;
  /** By node id. */
  readonly nodes: readonly BrokerNode[];
}

export function listTopics(cluster: Cluster, { listInternal = false, signal }: ListTopicsOptions): Promise<string[]> {
  return cluster.retry('list the topics', { signal }, async (signal) => {
    const topics = await cluster.refresh(null, { signal });
    return topics.flatMap(({ topic, isInternal }) => (listInternal || !isInternal ? [topic] : [])).sort();
  });
}

export function describeTopics(
  cluster: Cluster,
  topics: readonly string[],
  limits: WaitOptions,
): Promise<TopicDescription[]> {
  checkEach('describeTopics', 'topic', topics);
  return cluster.retry('describe topics', limits, async (signal) => {
    await cluster.refresh(topics, { signal });
    return topics.map((topic) => {
      const known = cluster.metadata.topic(topic);
      if (known?.errorCode !== ErrorCode.NONE) throw topicRefusal(`describe topic '${topic}'`, known);
      const topicId = known.topicId === ZERO_UUID ? null : known.topicId;
      // A copy, or the caller could change what we route by.
      return { topic, topicId, isInternal: known.isInternal, partitions: structuredClone(known.partitions) };
    });
  });
}

export function describeCluster(cluster: Cluster, limits: WaitOptions): Promise<ClusterDescription> {
  return cluster.retry('describe the cluster', limits, async (signal) => {
    await cluster.refresh([], { signal });
    const { clusterId, controllerId, nodes } = cluster.metadata;
    return {
      clusterId,
      controller: controllerId < 0 ? null : controllerId,
      nodes: nodes.map((node) => ({ ...node })).sort((a, b) => a.nodeId - b.nodeId),
    };
  });
}

/** Whoever asks about a missing topic wants to hear so, not to wait for it. */
export function topicRefusal(
  action: string,
  answer: { readonly errorCode: number; readonly errorMessage?: string | null } | undefined,
): KafkaError {
  const error = new BrokerError(
    answer?.errorCode ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
    action,
    answer?.errorMessage,
  );
  return error.code === 'UNKNOWN_TOPIC_OR_PARTITION' ? new KafkaError(error.code, error.message) : error;
}
