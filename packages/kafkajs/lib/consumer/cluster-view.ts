import { groupBy } from '../../../../src/base/partitions.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import { EARLIEST, LATEST } from '../../../../src/cluster/list-offsets.js';
import type { TopicMetadata } from '../../../../src/cluster/metadata.js';
import type { Cluster as KafkaJSCluster, PartitionMetadata } from '../../types/index.js';
import { toPartitionMetadata } from '../admin/topics.js';
import { withRetries, type RetrySettings } from '../client/retry.js';
import { KafkaJSNotImplemented, KafkaJSTopicMetadataNotLoaded } from '../errors/classes.js';

/** The `cluster` that an assigner gets: the metadata of the consumer that is running, and no way to its connections. */
export function clusterView(current: () => Cluster | undefined, retry: RetrySettings): KafkaJSCluster {
  const running = (): Cluster => {
    const cluster = current();
    if (cluster) return cluster;
    throw new KafkaJSTopicMetadataNotLoaded('An assigner has metadata only while its consumer runs.');
  };
  const refresh = (topics: readonly string[] | null) => withRetries(retry, () => running().refresh(topics));
  const load = async (topics: readonly string[]): Promise<void> => {
    await refresh(topics);
  };
  const refreshKnown = async (): Promise<void> => load(running().metadata.topics.map(({ topic }) => topic));
  const partitionsOf = (topic: string): PartitionMetadata[] => partitionsIn(running().metadata.topic(topic));
  const missing = (name: string) => (): never => {
    throw new KafkaJSNotImplemented(`An assigner's cluster has no ${name}(). Use an admin client.`);
  };
  return {
    findTopicPartitionMetadata: partitionsOf,
    findLeaderForPartitions(topic, partitions) {
      const known = partitionsOf(topic).filter(({ partitionId }) => partitions.includes(partitionId));
      const byLeader = groupBy(known, ({ leader }) => leader);
      return Object.fromEntries(
        Array.from(byLeader, ([leader, led]) => [leader, led.map(({ partitionId }) => partitionId)]),
      );
    },
    getNodeIds: () => running().metadata.nodes.map(({ nodeId }) => nodeId),
    isConnected: () => current() !== undefined,
    defaultOffset: ({ fromBeginning }) => (fromBeginning ? EARLIEST : LATEST),
    refreshMetadata: refreshKnown,
    refreshMetadataIfNecessary: refreshKnown,
    addTargetTopic: (topic) => load([topic]),
    addMultipleTargetTopics: load,
    async metadata() {
      const topicMetadata = (await refresh(null)).map((known) => ({
        topic: known.topic,
        topicErrorCode: known.errorCode,
        partitionMetadata: partitionsIn(known),
      }));
      return {
        topicMetadata,
        brokers: running().metadata.nodes.map((node) => ({ ...node, rack: node.rack ?? undefined })),
      };
    },
    connect: missing('connect'),
    disconnect: missing('disconnect'),
    removeBroker: missing('removeBroker'),
    findBroker: missing('findBroker'),
    findControllerBroker: missing('findControllerBroker'),
    findGroupCoordinator: missing('findGroupCoordinator'),
    findGroupCoordinatorMetadata: missing('findGroupCoordinatorMetadata'),
    fetchTopicsOffset: missing('fetchTopicsOffset'),
  };
}

function partitionsIn(topic: TopicMetadata | undefined): PartitionMetadata[] {
  return (topic?.partitions ?? []).map(toPartitionMetadata);
}
