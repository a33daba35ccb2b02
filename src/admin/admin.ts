import { boolean, checkOptions, list, oneOf, waitRules, type Rule } from '../base/options.js';
import type { PartitionOffset, TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { CommittedOffset } from '../cluster/committed-offsets.js';
import { ISOLATION_LEVELS } from '../cluster/list-offsets.js';
import type { ConnectionOptions } from '../cluster/options.js';
import { ElectionType } from '../protocol/apis/admin/elect-leaders.js';
import type { AclBinding, AclFilter, NewAcl } from './acls/bindings.js';
import { createAcls, deleteAcls, describeAcls } from './acls/calls.js';
import { incrementalAlterConfigs, type ConfigChanges } from './configs/changes.js';
import {
  describeConfigs,
  describeTopicConfigs,
  type ConfigQuery,
  type DescribeConfigsOptions,
  type ResourceConfigs,
  type TopicConfigs,
} from './configs/descriptions.js';
import { listConfigResources, type ConfigResource, type ConfigResourceType } from './configs/resources.js';
import { throwRefusals } from './controller.js';
import {
  describeCluster,
  describeTopics,
  listTopics,
  type ClusterDescription,
  type ListTopicsOptions,
  type TopicDescription,
} from './descriptions.js';
import {
  alterConsumerGroupOffsets,
  deleteConsumerGroupOffsets,
  deleteGroups,
  type AdvanceMetadata,
  type NewOffset,
} from './groups/changes.js';
import type { GroupResult } from './groups/coordinators.js';
import { describeGroups, describeShareGroups, type GroupDescription } from './groups/descriptions.js';
import { listGroups, type GroupListing, type ListGroupsOptions } from './groups/listing.js';
import {
  listConsumerGroupOffsets,
  listOffsetsOfGroups,
  type GroupOffsets,
  type ListConsumerGroupOffsetsOptions,
} from './groups/offsets.js';
import {
  alterShareGroupOffsets,
  deleteShareGroupOffsets,
  deleteShareGroups,
  listOffsetsOfShareGroups,
  listShareGroupOffsets,
  type ListShareGroupOffsetsOptions,
  type ShareGroupOffset,
  type ShareGroupOffsets,
} from './groups/share-groups.js';
import {
  electLeaders,
  reassignPartitions,
  type AlterPartitionReassignmentsOptions,
  type ElectionResult,
  type ElectLeadersOptions,
  type NewPartitionReassignment,
} from './leadership.js';
import {
  deleteRecords,
  listOffsets,
  type ListOffsetsOptions,
  type ListOffsetsResult,
  type OffsetSpec,
} from './log-offsets.js';
import {
  listEligibleLeaders,
  listPartitionReassignments,
  type EligibleLeaders,
  type ListPartitionReassignmentsOptions,
  type PartitionReassignment,
} from './replicas.js';
import {
  createPartitions,
  createTopics,
  deleteTopics,
  type CreateTopicsOptions,
  type NewPartitions,
  type NewTopic,
  type ValidateOptions,
} from './topic-changes.js';
import {
  describeProducers,
  describeTransactions,
  listTransactions,
  listTransactionsRules,
  type ListTransactionsOptions,
  type PartitionProducers,
  type TransactionDescription,
  type TransactionListing,
} from './transactions.js';

/** Options of `kafka.admin()`. A call may take `defaultApiTimeoutMs`, with its retries. */
export type AdminOptions = ConnectionOptions;

/** @internal */
export let newAdmin: (cluster: Cluster, advanceMetadata: AdvanceMetadata) => Admin;

/**
 * Manages topics, groups, configs and ACLs, and looks at the cluster. Make one with `kafka.admin()`.
 * A change to several topics or partitions is not atomic: when one is refused, the others may have been made.
 */
export class Admin {
  readonly #cluster: Cluster;
  readonly #advanceMetadata: AdvanceMetadata;

  static {
    newAdmin = (cluster, advanceMetadata) => new Admin(cluster, advanceMetadata);
  }

  private constructor(cluster: Cluster, advanceMetadata: AdvanceMetadata) {
    this.#advanceMetadata = advanceMetadata;
    this.#cluster = cluster;
  }

  /** Resolves once every new partition has a leader that serves it. */
  async createTopics(topics: readonly NewTopic[], options: CreateTopicsOptions = {}): Promise<void> {
    return createTopics(
      this.#clusterFor('createTopics', options, { validateOnly: boolean, ifNotExists: boolean }),
      topics,
      options,
    );
  }

  /** Also waits, for some seconds at most, until the topics are no longer listed and their names are free. */
  async deleteTopics(topics: readonly string[], options: WaitOptions = {}): Promise<void> {
    return deleteTopics(this.#clusterFor('deleteTopics', options), topics, options);
  }

  /** Resolves once the new partitions are served. Keys then map to other partitions than before. */
  async createPartitions(topics: readonly NewPartitions[], options: ValidateOptions = {}): Promise<void> {
    return createPartitions(this.#clusterFor('createPartitions', options, { validateOnly: boolean }), topics, options);
  }

  /** The topics' names, sorted. */
  async listTopics(options: ListTopicsOptions = {}): Promise<string[]> {
    return listTopics(this.#clusterFor('listTopics', options, { listInternal: boolean }), options);
  }

  /** In the order asked for. Rejects with `UNKNOWN_TOPIC_OR_PARTITION` if one does not exist. */
  async describeTopics(topics: readonly string[], options: WaitOptions = {}): Promise<TopicDescription[]> {
    return describeTopics(this.#clusterFor('describeTopics', options), topics, options);
  }

  /** Every setting of each topic, and where its value comes from. In the order asked for. */
  async describeTopicConfigs(topics: readonly string[], options: WaitOptions = {}): Promise<TopicConfigs[]> {
    return describeTopicConfigs(this.#clusterFor('describeTopicConfigs', options), topics, options);
  }

  /** The settings of topics, brokers, loggers and groups, and where their values come from. In the order asked for. */
  async describeConfigs(
    resources: readonly ConfigQuery[],
    options: DescribeConfigsOptions = {},
  ): Promise<ResourceConfigs[]> {
    return describeConfigs(
      this.#clusterFor('describeConfigs', options, { includeSynonyms: boolean }),
      resources,
      options,
    );
  }

  /** The resources of a type, sorted. Of groups, it lists those with settings of their own. It needs Kafka 4.1. */
  async listConfigResources(type: ConfigResourceType, options: WaitOptions = {}): Promise<ConfigResource[]> {
    return listConfigResources(this.#clusterFor('listConfigResources', options), type, options);
  }

  /** Changes the settings that it names. Also waits, for two seconds at most, until every broker shows them. */
  async incrementalAlterConfigs(changes: readonly ConfigChanges[], options: ValidateOptions = {}): Promise<void> {
    return incrementalAlterConfigs(
      this.#clusterFor('incrementalAlterConfigs', options, { validateOnly: boolean }),
      changes,
      options,
    );
  }

  /** One that exists is no error. Also waits, for two seconds at most, until every broker has them. */
  async createAcls(acls: readonly NewAcl[], options: WaitOptions = {}): Promise<void> {
    return createAcls(this.#clusterFor('createAcls', options), acls, options);
  }

  /** Sorted. Rejects with `SECURITY_DISABLED` if the cluster has no authorizer. */
  async describeAcls(filter: AclFilter = {}, options: WaitOptions = {}): Promise<AclBinding[]> {
    return describeAcls(this.#clusterFor('describeAcls', options), filter, options);
  }

  /** Resolves to the ACLs that each filter deleted, and waits as `createAcls` does. It refuses an empty filter. */
  async deleteAcls(filters: readonly AclFilter[], options: WaitOptions = {}): Promise<AclBinding[][]> {
    return deleteAcls(this.#clusterFor('deleteAcls', options), filters, options);
  }

  /** Starts or cancels moves of partitions. `listPartitionReassignments` lists each until it is complete. */
  async alterPartitionReassignments(
    reassignments: readonly NewPartitionReassignment[],
    options: AlterPartitionReassignmentsOptions = {},
  ): Promise<void> {
    const cluster = this.#clusterFor('alterPartitionReassignments', options, { allowReplicationFactorChange: boolean });
    throwRefusals(await reassignPartitions(cluster, reassignments, options));
  }

  /** Hands partitions to their preferred leaders. Sorted. A partition that fails has an `error`. */
  async electLeaders(options: ElectLeadersOptions = {}): Promise<ElectionResult[]> {
    const rules = { electionType: oneOf(...Object.keys(ElectionType)), partitions: list };
    return electLeaders(this.#clusterFor('electLeaders', options, rules), options);
  }

  /** The transactional ids of every broker, sorted. It needs Kafka 3.0. */
  async listTransactions(options: ListTransactionsOptions = {}): Promise<TransactionListing[]> {
    return listTransactions(this.#clusterFor('listTransactions', options, listTransactionsRules), options);
  }

  /** In the order asked for. Rejects with `TRANSACTIONAL_ID_NOT_FOUND` if one does not exist. It needs Kafka 3.0. */
  async describeTransactions(
    transactionalIds: readonly string[],
    options: WaitOptions = {},
  ): Promise<TransactionDescription[]> {
    return describeTransactions(this.#clusterFor('describeTransactions', options), transactionalIds, options);
  }

  /** Who writes to each partition, and where their open transactions begin. In the order asked for. It needs Kafka 2.8. */
  async describeProducers(
    partitions: readonly TopicPartition[],
    options: WaitOptions = {},
  ): Promise<PartitionProducers[]> {
    return describeProducers(this.#clusterFor('describeProducers', options), partitions, options);
  }

  /** For each partition of these topics, sorted. Rejects with `UNSUPPORTED_VERSION` before Kafka 3.8, or under ZooKeeper. */
  async listEligibleLeaders(topics: readonly string[], options: WaitOptions = {}): Promise<EligibleLeaders[]> {
    return listEligibleLeaders(this.#clusterFor('listEligibleLeaders', options), topics, options);
  }

  /** The partitions that are moving between brokers, sorted. */
  async listPartitionReassignments(options: ListPartitionReassignmentsOptions = {}): Promise<PartitionReassignment[]> {
    return listPartitionReassignments(
      this.#clusterFor('listPartitionReassignments', options, { partitions: list }),
      options,
    );
  }

  async describeCluster(options: WaitOptions = {}): Promise<ClusterDescription> {
    return describeCluster(this.#clusterFor('describeCluster', options), options);
  }

  /** Deletes the records before each offset, and returns where each partition now starts. */
  async deleteRecords(before: readonly PartitionOffset[], options: WaitOptions = {}): Promise<PartitionOffset[]> {
    return deleteRecords(this.#clusterFor('deleteRecords', options), before, options);
  }

  /** Looks up the start, the end or a point in time of each partition. In the order asked for. */
  async listOffsets(specs: readonly OffsetSpec[], options: ListOffsetsOptions = {}): Promise<ListOffsetsResult[]> {
    const rules = { isolationLevel: oneOf(...Object.keys(ISOLATION_LEVELS)) };
    return listOffsets(this.#clusterFor('listOffsets', options, rules), specs, options);
  }

  /** The groups of every broker, by id. */
  async listGroups(options: ListGroupsOptions = {}): Promise<GroupListing[]> {
    return listGroups(this.#clusterFor('listGroups', options, { states: list, types: list }), options);
  }

  /** In the order asked for. A group that fails has an `error`, which is `GROUP_ID_NOT_FOUND` if it does not exist. */
  async describeGroups(
    groupIds: readonly string[],
    options: WaitOptions = {},
  ): Promise<GroupResult<GroupDescription>[]> {
    return describeGroups(this.#clusterFor('describeGroups', options), groupIds, options);
  }

  /** Deletes groups of any type without members, and their offsets. A `GroupChangeError` lists those that are left. */
  async deleteGroups(groupIds: readonly string[], options: WaitOptions = {}): Promise<void> {
    return deleteGroups(this.#clusterFor('deleteGroups', options), groupIds, options);
  }

  /** What a group has committed: in the order of `partitions`, or else sorted. A group that does not exist has nothing. */
  listConsumerGroupOffsets(groupId: string, options?: ListConsumerGroupOffsetsOptions): Promise<CommittedOffset[]>;
  /** The same for many groups, in the order asked for. A group that fails has an `error`. */
  listConsumerGroupOffsets(
    groupIds: readonly string[],
    options?: ListConsumerGroupOffsetsOptions,
  ): Promise<GroupResult<GroupOffsets>[]>;
  async listConsumerGroupOffsets(
    groups: string | readonly string[],
    options: ListConsumerGroupOffsetsOptions = {},
  ): Promise<CommittedOffset[] | GroupResult<GroupOffsets>[]> {
    const cluster = this.#clusterFor('listConsumerGroupOffsets', options, { partitions: list });
    return typeof groups === 'object'
      ? listOffsetsOfGroups(cluster, groups, options)
      : listConsumerGroupOffsets(cluster, groups, options);
  }

  /**
   * Commits for a group that has no members, and creates it if need be. Offsets are not checked against the log.
   * If an offset moves forward and has no `metadata`, records that are finished beyond it stay finished.
   */
  async alterConsumerGroupOffsets(
    groupId: string,
    offsets: readonly NewOffset[],
    options: WaitOptions = {},
  ): Promise<void> {
    const cluster = this.#clusterFor('alterConsumerGroupOffsets', options);
    return alterConsumerGroupOffsets(cluster, groupId, offsets, this.#advanceMetadata, options);
  }

  /** Forgets offsets of topics to which no member subscribes. A `GroupChangeError` lists those that are left. */
  async deleteConsumerGroupOffsets(
    groupId: string,
    partitions: readonly TopicPartition[],
    options: WaitOptions = {},
  ): Promise<void> {
    const cluster = this.#clusterFor('deleteConsumerGroupOffsets', options);
    return deleteConsumerGroupOffsets(cluster, groupId, partitions, options);
  }

  /** As `describeGroups`, but a group of another type is `GROUP_ID_NOT_FOUND`. Share groups need Kafka 4.1. */
  async describeShareGroups(
    groupIds: readonly string[],
    options: WaitOptions = {},
  ): Promise<GroupResult<GroupDescription>[]> {
    return describeShareGroups(this.#clusterFor('describeShareGroups', options), groupIds, options);
  }

  /** As `deleteGroups`, but a group of another type is left alone, and is `GROUP_ID_NOT_FOUND`. */
  async deleteShareGroups(groupIds: readonly string[], options: WaitOptions = {}): Promise<void> {
    return deleteShareGroups(this.#clusterFor('deleteShareGroups', options), groupIds, options);
  }

  /** A share group's start offset and lag in each partition, sorted. A group that does not exist has none. */
  listShareGroupOffsets(groupId: string, options?: ListShareGroupOffsetsOptions): Promise<ShareGroupOffset[]>;
  /** The same for many groups, in the order asked for. A group that fails has an `error`. */
  listShareGroupOffsets(
    groupIds: readonly string[],
    options?: ListShareGroupOffsetsOptions,
  ): Promise<GroupResult<ShareGroupOffsets>[]>;
  async listShareGroupOffsets(
    groups: string | readonly string[],
    options: ListShareGroupOffsetsOptions = {},
  ): Promise<ShareGroupOffset[] | GroupResult<ShareGroupOffsets>[]> {
    const cluster = this.#clusterFor('listShareGroupOffsets', options, { partitions: list });
    return typeof groups === 'object'
      ? listOffsetsOfShareGroups(cluster, groups, options)
      : listShareGroupOffsets(cluster, groups, options);
  }

  /**
   * Sets the start offsets of a share group that has no members, and creates it if need be. Every record from there on
   * is delivered again, with a new count. Offsets are not checked against the log.
   */
  async alterShareGroupOffsets(
    groupId: string,
    offsets: readonly PartitionOffset[],
    options: WaitOptions = {},
  ): Promise<void> {
    return alterShareGroupOffsets(this.#clusterFor('alterShareGroupOffsets', options), groupId, offsets, options);
  }

  /** Has a share group without members forget whole topics. A `GroupChangeError` lists those that are left. */
  async deleteShareGroupOffsets(groupId: string, topics: readonly string[], options: WaitOptions = {}): Promise<void> {
    return deleteShareGroupOffsets(this.#clusterFor('deleteShareGroupOffsets', options), groupId, topics, options);
  }

  /** Drops the connections. Calls still under way reject with `CLOSED`. */
  close(): Promise<void> {
    this.#cluster.close('admin');
    return Promise.resolve();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The way to the cluster for one call, once the admin is known to be open and the call's options are checked. */
  #clusterFor(call: string, options: WaitOptions, rules: Readonly<Record<string, Rule>> = {}): Cluster {
    this.#cluster.closed.throwIfAborted();
    checkOptions(call, options, { ...waitRules, ...rules });
    return this.#cluster;
  }
}
