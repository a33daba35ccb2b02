import { boolean, checkOptions, list, oneOf, waitRules, type Rule } from '../base/options.js';
import type { PartitionOffset, TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { CommittedOffset } from '../cluster/committed-offsets.js';
import { ISOLATION_LEVELS } from '../cluster/list-offsets.js';
import type { ConnectionOptions } from '../cluster/options.js';
import { incrementalAlterConfigs, type ConfigChanges } from './config-changes.js';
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
} from './group-changes.js';
import type { GroupResult } from './group-coordinators.js';
import { describeGroups, type GroupDescription } from './group-descriptions.js';
import { listGroups, type GroupListing, type ListGroupsOptions } from './group-listing.js';
import {
  listConsumerGroupOffsets,
  listOffsetsOfGroups,
  type GroupOffsets,
  type ListConsumerGroupOffsetsOptions,
} from './group-offsets.js';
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
  type PartitionReassignment,
} from './replicas.js';
import { createPartitions, createTopics, deleteTopics, type NewPartitions, type NewTopic } from './topic-changes.js';
import { describeTopicConfigs, type TopicConfigs } from './topic-configs.js';

/** Options of `kafka.admin()`. A call may take `defaultApiTimeoutMs`, with its retries. */
export type AdminOptions = ConnectionOptions;

/** @internal */
export let newAdmin: (cluster: Cluster, advanceMetadata: AdvanceMetadata) => Admin;

/**
 * Manages topics and groups, and looks at the cluster. Make one with `kafka.admin()`.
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
  async createTopics(topics: readonly NewTopic[], options: WaitOptions = {}): Promise<void> {
    return createTopics(this.#clusterFor('createTopics', options), topics, options);
  }

  /** Also waits, for some seconds at most, until the topics are no longer listed and their names are free. */
  async deleteTopics(topics: readonly string[], options: WaitOptions = {}): Promise<void> {
    return deleteTopics(this.#clusterFor('deleteTopics', options), topics, options);
  }

  /** Resolves once the new partitions are served. Keys then map to other partitions than before. */
  async createPartitions(topics: readonly NewPartitions[], options: WaitOptions = {}): Promise<void> {
    return createPartitions(this.#clusterFor('createPartitions', options), topics, options);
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

  /** Sets and deletes settings of topics. A broker may go on to describe the former ones for a moment. */
  async incrementalAlterConfigs(changes: readonly ConfigChanges[], options: WaitOptions = {}): Promise<void> {
    return incrementalAlterConfigs(this.#clusterFor('incrementalAlterConfigs', options), changes, options);
  }

  /** For each partition of these topics, sorted. Rejects with `UNSUPPORTED_VERSION` before Kafka 3.8, or under ZooKeeper. */
  async listEligibleLeaders(topics: readonly string[], options: WaitOptions = {}): Promise<EligibleLeaders[]> {
    return listEligibleLeaders(this.#clusterFor('listEligibleLeaders', options), topics, options);
  }

  /** The partitions that are moving between brokers, sorted. */
  async listPartitionReassignments(options: WaitOptions = {}): Promise<PartitionReassignment[]> {
    return listPartitionReassignments(this.#clusterFor('listPartitionReassignments', options), options);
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

  /** Deletes groups without members, and their offsets. A `GroupChangeError` lists those that are left. */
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
