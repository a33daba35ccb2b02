import { boolean, checkOptions, list, oneOf, waitRules, type Rule } from '../base/options.js';
import type { PartitionOffset, TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import type { CommittedOffset } from '../cluster/committed-offsets.js';
import { ISOLATION_LEVELS } from '../cluster/list-offsets.js';
import type { ConnectionOptions } from '../cluster/options.js';
import type { AdvanceMetadata } from './carried-metadata.js';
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
    this.#check('createTopics', options);
    return createTopics(this.#cluster, topics, options);
  }

  /** Also waits, for some seconds at most, until the topics are no longer listed and their names are free. */
  async deleteTopics(topics: readonly string[], options: WaitOptions = {}): Promise<void> {
    this.#check('deleteTopics', options);
    return deleteTopics(this.#cluster, topics, options);
  }

  /** Resolves once the new partitions are served. Keys then map to other partitions than before. */
  async createPartitions(topics: readonly NewPartitions[], options: WaitOptions = {}): Promise<void> {
    this.#check('createPartitions', options);
    return createPartitions(this.#cluster, topics, options);
  }

  /** The topics' names, sorted. */
  async listTopics(options: ListTopicsOptions = {}): Promise<string[]> {
    this.#check('listTopics', options, { listInternal: boolean });
    return listTopics(this.#cluster, options);
  }

  /** In the order asked for. Rejects with `UNKNOWN_TOPIC_OR_PARTITION` if one does not exist. */
  async describeTopics(topics: readonly string[], options: WaitOptions = {}): Promise<TopicDescription[]> {
    this.#check('describeTopics', options);
    return describeTopics(this.#cluster, topics, options);
  }

  /** Every setting of each topic, and where its value comes from. In the order asked for. */
  async describeTopicConfigs(topics: readonly string[], options: WaitOptions = {}): Promise<TopicConfigs[]> {
    this.#check('describeTopicConfigs', options);
    return describeTopicConfigs(this.#cluster, topics, options);
  }

  /** Sets and deletes settings of topics. A broker may go on to describe the former ones for a moment. */
  async incrementalAlterConfigs(changes: readonly ConfigChanges[], options: WaitOptions = {}): Promise<void> {
    this.#check('incrementalAlterConfigs', options);
    return incrementalAlterConfigs(this.#cluster, changes, options);
  }

  /** For each partition of these topics, sorted. Rejects with `UNSUPPORTED_VERSION` before Kafka 3.8, or under ZooKeeper. */
  async listEligibleLeaders(topics: readonly string[], options: WaitOptions = {}): Promise<EligibleLeaders[]> {
    this.#check('listEligibleLeaders', options);
    return listEligibleLeaders(this.#cluster, topics, options);
  }

  /** The partitions that are moving between brokers, sorted. */
  async listPartitionReassignments(options: WaitOptions = {}): Promise<PartitionReassignment[]> {
    this.#check('listPartitionReassignments', options);
    return listPartitionReassignments(this.#cluster, options);
  }

  async describeCluster(options: WaitOptions = {}): Promise<ClusterDescription> {
    this.#check('describeCluster', options);
    return describeCluster(this.#cluster, options);
  }

  /** Deletes the records before each offset, and returns where each partition now starts. */
  async deleteRecords(before: readonly PartitionOffset[], options: WaitOptions = {}): Promise<PartitionOffset[]> {
    this.#check('deleteRecords', options);
    return deleteRecords(this.#cluster, before, options);
  }

  /** Looks up the start, the end or a point in time of each partition. In the order asked for. */
  async listOffsets(specs: readonly OffsetSpec[], options: ListOffsetsOptions = {}): Promise<ListOffsetsResult[]> {
    this.#check('listOffsets', options, { isolationLevel: oneOf(...Object.keys(ISOLATION_LEVELS)) });
    return listOffsets(this.#cluster, specs, options);
  }

  /** The groups of every broker, by id. */
  async listGroups(options: ListGroupsOptions = {}): Promise<GroupListing[]> {
    this.#check('listGroups', options, { states: list, types: list });
    return listGroups(this.#cluster, options);
  }

  /** In the order asked for. A group that fails has an `error`, which is `GROUP_ID_NOT_FOUND` if it does not exist. */
  async describeGroups(
    groupIds: readonly string[],
    options: WaitOptions = {},
  ): Promise<GroupResult<GroupDescription>[]> {
    this.#check('describeGroups', options);
    return describeGroups(this.#cluster, groupIds, options);
  }

  /** Deletes groups without members, and their offsets. A `GroupChangeError` lists those that are left. */
  async deleteGroups(groupIds: readonly string[], options: WaitOptions = {}): Promise<void> {
    this.#check('deleteGroups', options);
    return deleteGroups(this.#cluster, groupIds, options);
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
    this.#check('listConsumerGroupOffsets', options, { partitions: list });
    return typeof groups === 'object'
      ? listOffsetsOfGroups(this.#cluster, groups, options)
      : listConsumerGroupOffsets(this.#cluster, groups, options);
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
    this.#check('alterConsumerGroupOffsets', options);
    return alterConsumerGroupOffsets(this.#cluster, groupId, offsets, this.#advanceMetadata, options);
  }

  /** Forgets offsets of topics to which no member subscribes. A `GroupChangeError` lists those that are left. */
  async deleteConsumerGroupOffsets(
    groupId: string,
    partitions: readonly TopicPartition[],
    options: WaitOptions = {},
  ): Promise<void> {
    this.#check('deleteConsumerGroupOffsets', options);
    return deleteConsumerGroupOffsets(this.#cluster, groupId, partitions, options);
  }

  /** Drops the connections. Calls still under way reject with `CLOSED`. */
  close(): Promise<void> {
    this.#cluster.close('admin');
    return Promise.resolve();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #check(call: string, options: WaitOptions, rules: Readonly<Record<string, Rule>> = {}): void {
    this.#cluster.closed.throwIfAborted();
    checkOptions(call, options, { ...waitRules, ...rules });
  }
}
