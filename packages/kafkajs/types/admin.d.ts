import type { AclEntry, AclFilter, DeleteAclResponse, DescribeAclResponse } from './acls.js';
import type { RetryOptions } from './client.js';
import type {
  GroupDescriptions,
  GroupOverview,
  PartitionMetadata,
  PartitionOffset,
  TopicPartitions,
} from './common.js';
import type { DescribeConfigResponse, IResourceConfig, IResourceConfigEntry, ResourceConfigQuery } from './configs.js';
import type { KafkaJSProtocolError } from './errors.js';
import type { NetworkEvents } from './events.js';
import type { Emits, NetworkEventTypes, Untyped } from './helpers.js';
import type { Logger } from './logging.js';

export interface AdminConfig {
  retry?: RetryOptions;
}

export interface ReplicaAssignment {
  partition: number;
  replicas: number[];
}

export interface ITopicConfig {
  topic: string;
  configEntries?: IResourceConfigEntry[];
  numPartitions?: number;
  replicationFactor?: number;
  /** In place of the two above. */
  replicaAssignment?: ReplicaAssignment[];
}

export interface ITopicPartitionConfig {
  topic: string;
  /** The new total. */
  count: number;
  /** The replicas of each new partition. */
  assignments?: number[][];
}

export interface ITopicMetadata {
  name: string;
  partitions: PartitionMetadata[];
}

export type SeekEntry = PartitionOffset;
export type FetchOffsetsPartition = PartitionOffset & { metadata: string | null };
export type DeleteGroupsResult = { groupId: string; error?: KafkaJSProtocolError; errorCode?: number };

export interface PartitionReassignment {
  topic: string;
  partitionAssignment: ReplicaAssignment[];
}

export interface OngoingPartitionReassignment {
  partitionIndex: number;
  replicas: number[];
  addingReplicas?: number[];
  removingReplicas?: number[];
}

export interface OngoingTopicReassignment {
  topic: string;
  partitions: OngoingPartitionReassignment[];
}

export interface ListPartitionReassignmentsResponse {
  topics: OngoingTopicReassignment[];
}

export type AdminEvents = NetworkEventTypes<'admin'>;

type Timed = { timeout?: number };
type Change = Timed & { validateOnly?: boolean };
type TopicOfGroup = { groupId: string; topic: string };

export interface Admin extends Emits<AdminEvents, NetworkEvents> {
  connect(): Promise<void>;
  disconnect(): Promise<void>;
  logger(): Logger;

  describeCluster(): Promise<{
    clusterId: string;
    controller: number | null;
    brokers: { nodeId: number; host: string; port: number }[];
  }>;

  /** Gives false if all of them exist. */
  createTopics(request: Change & { topics: ITopicConfig[]; waitForLeaders?: boolean }): Promise<boolean>;
  createPartitions(request: Change & { topicPartitions: ITopicPartitionConfig[] }): Promise<boolean>;
  listTopics(): Promise<string[]>;
  fetchTopicMetadata(request?: { topics: string[] }): Promise<{ topics: ITopicMetadata[] }>;
  fetchTopicOffsets(topic: string): Promise<(SeekEntry & { low: string; high: string })[]>;
  fetchTopicOffsetsByTimestamp(topic: string, timestamp?: number): Promise<SeekEntry[]>;
  deleteTopicRecords(request: { topic: string; partitions: SeekEntry[] }): Promise<void>;
  deleteTopics(request: Timed & { topics: string[] }): Promise<void>;

  listGroups(): Promise<{ groups: GroupOverview[] }>;
  describeGroups(groupIds: string[]): Promise<GroupDescriptions>;
  fetchOffsets(request: {
    groupId: string;
    topics?: string[];
    resolveOffsets?: boolean;
  }): Promise<{ topic: string; partitions: FetchOffsetsPartition[] }[]>;
  setOffsets(request: TopicOfGroup & { partitions: SeekEntry[] }): Promise<void>;
  resetOffsets(request: TopicOfGroup & { earliest: boolean }): Promise<void>;
  deleteGroups(groupIds: string[]): Promise<DeleteGroupsResult[]>;

  describeConfigs(request: {
    resources: ResourceConfigQuery[];
    includeSynonyms: boolean;
  }): Promise<DescribeConfigResponse>;
  /** Replaces a resource's whole set: a config that is not given goes back to its default. */
  alterConfigs(request: { resources: IResourceConfig[]; validateOnly: boolean }): Promise<Untyped>;

  createAcls(request: { acl: AclEntry[] }): Promise<boolean>;
  describeAcls(filter: AclFilter): Promise<DescribeAclResponse>;
  deleteAcls(request: { filters: AclFilter[] }): Promise<DeleteAclResponse>;

  alterPartitionReassignments(request: Timed & { topics: PartitionReassignment[] }): Promise<void>;
  listPartitionReassignments(
    request: Timed & { topics?: TopicPartitions[] },
  ): Promise<ListPartitionReassignmentsResponse>;
}

export {};
