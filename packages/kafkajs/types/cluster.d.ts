/** What an assigner is given to look at the cluster. */
import type { Admin, ListPartitionReassignmentsResponse } from './admin.js';
import type { PartitionMetadata, TopicOffsets } from './common.js';
import type { Untyped } from './helpers.js';
import type { CompressionTypes, Message } from './producer.js';

type Node = { nodeId: number; host: string; port: number };

export interface BrokerMetadata {
  brokers: (Node & { rack?: string })[];
  topicMetadata: { topic: string; topicErrorCode: number; partitionMetadata: PartitionMetadata[] }[];
}

export interface CoordinatorMetadata {
  errorCode: number;
  coordinator: Node;
}

export interface ApiVersions {
  [apiKey: number]: { minVersion: number; maxVersion: number };
}

interface Connectable {
  connect(): Promise<void>;
  isConnected(): boolean;
  disconnect(): Promise<void>;
}

type OffsetQuery = { topic: string; partitions: { partition: number }[] } & (
  { fromBeginning: boolean; fromTimestamp?: never } | { fromTimestamp: number; fromBeginning?: never }
);

export interface Cluster extends Connectable {
  /** From what is known already. */
  findTopicPartitionMetadata(topic: string): PartitionMetadata[];
  findLeaderForPartitions(topic: string, partitions: number[]): { [leader: string]: number[] };
  getNodeIds(): number[];
  metadata(): Promise<BrokerMetadata>;
  refreshMetadata(): Promise<void>;
  refreshMetadataIfNecessary(): Promise<void>;
  addTargetTopic(topic: string): Promise<void>;
  addMultipleTargetTopics(topics: string[]): Promise<void>;
  defaultOffset(start: { fromBeginning: boolean }): number;
  fetchTopicsOffset(queries: OffsetQuery[]): Promise<TopicOffsets[]>;
  findGroupCoordinatorMetadata(group: { groupId: string }): Promise<CoordinatorMetadata>;
  findGroupCoordinator(group: { groupId: string }): Promise<Broker>;
  findControllerBroker(): Promise<Broker>;
  findBroker(node: { nodeId: string }): Promise<Broker>;
  removeBroker(address: { host: string; port: number }): void;
}

type ByTopic<Partition> = { topic: string; partitions: (Partition & { partition: number })[] }[];
type Numbers<Name extends string> = Partial<Record<Name, number>>;
type OffsetsOfGroup = { groupId: string; topics: TopicOffsets[] };

/** KafkaJS's own connection to one broker. It is declared so that programs compile, and is never handed out. */
export interface Broker extends Connectable {
  apiVersions(): Promise<ApiVersions>;
  metadata(topics: string[]): Promise<BrokerMetadata>;
  describeGroups: (request: { groupIds: string[] }) => Promise<Untyped>;
  offsetFetch(request: OffsetsOfGroup): Promise<{ responses: TopicOffsets[] }>;
  offsetCommit(
    request: OffsetsOfGroup & { memberId: string; groupGenerationId: number; retentionTime?: number },
  ): Promise<Untyped>;
  fetch(
    request: Numbers<'replicaId' | 'isolationLevel' | 'maxWaitTime' | 'minBytes' | 'maxBytes'> & {
      topics: ByTopic<{ fetchOffset: string; maxBytes: number }>;
      rackId?: string;
    },
  ): Promise<Untyped>;
  produce(
    request: Numbers<'producerId' | 'producerEpoch' | 'acks' | 'timeout'> & {
      topicData: ByTopic<{ messages: Message[]; firstSequence?: number }>;
      transactionalId?: string;
      compression?: CompressionTypes;
    },
  ): Promise<Untyped>;
  alterPartitionReassignments(...request: Parameters<Admin['alterPartitionReassignments']>): Promise<Untyped>;
  listPartitionReassignments(
    ...request: Parameters<Admin['listPartitionReassignments']>
  ): Promise<ListPartitionReassignmentsResponse>;
}

export type ConsumerGroup = { groupId: string; memberId: string; generationId: number; coordinator: Broker };

export {};
