import { randomUUID } from 'node:crypto';
import { Alarm, now } from '../../base/clock.js';
import { partitionName, type PartitionOffset, type TopicPartition } from '../../base/partitions.js';
import type { Notifier } from '../../base/wait.js';
import type { Partition } from '../log/partition.js';
import { NO_NODE, type Nodes } from '../nodes.js';
import type { ShareGroup } from '../share/share-group.js';
import { Membership } from './membership.js';
import type { TopicCatalog } from './topic-catalog.js';

/** A member's id starts with a name of its choice, and must still fit in a string of the protocol. */
const MAX_PREFIX_LENGTH = 10_000;

export interface CommittedOffset extends PartitionOffset {
  readonly leaderEpoch: number;
  readonly metadata: string;
}

/** A group's offsets outlive its members, and the protocol that they spoke. */
export class HostedGroup {
  /** By the names of partitions. */
  readonly offsets = new Map<string, CommittedOffset>();
  readonly #membership: Membership;
  readonly #alarm: Alarm;

  constructor(topics: TopicCatalog, changed: Notifier, shareGroup?: ShareGroup) {
    const newMemberId = (prefix: string): string => `${prefix.slice(0, MAX_PREFIX_LENGTH)}-${randomUUID()}`;
    this.#membership = new Membership(topics, newMemberId, shareGroup);
    this.#alarm = new Alarm(() => {
      this.step((membership, time) => membership.expire(time));
      // A fetch may be waiting for the records whose locks have expired.
      changed.notify();
    });
  }

  get group(): Membership['group'] {
    return this.#membership.group;
  }

  /** Gives the state machine the time, and wakes it at its next deadline. */
  step<T>(action: (membership: Membership, now: number) => T): T {
    const result = action(this.#membership, now());
    this.#alarm.set(this.group.nextDeadline);
    return result;
  }

  /** Until the next step. */
  stopClock(): void {
    this.#alarm.cancel();
  }
}

/** Every group of the cluster, and which node answers for each. */
export class GroupCoordinator {
  readonly #changed: Notifier;
  readonly #nodes: Nodes;
  readonly #topics: TopicCatalog;
  readonly #groups = new Map<string, HostedGroup>();
  readonly #nodeIds = new Map<string, number>();

  constructor(nodes: Nodes, topics: TopicCatalog, changed: Notifier) {
    this.#changed = changed;
    this.#nodes = nodes;
    this.#topics = topics;
  }

  /** Groups are dealt to the running nodes in turn, as they are first asked for. */
  nodeIdOf(groupId: string): number {
    const nodeId = this.#nodeIds.get(groupId) ?? this.#nodes.pick(this.#nodeIds.size);
    this.#nodeIds.set(groupId, nodeId);
    return nodeId;
  }

  move(groupId: string, nodeId: number): void {
    this.#nodeIds.set(groupId, nodeId);
    const hosted = this.#groups.get(groupId);
    hosted?.step(({ group }, time) => group.coordinatorMoved(time));
    // No session ends while the whole cluster is down.
    if (nodeId === NO_NODE) hosted?.stopClock();
  }

  /** Hands the groups of stopped nodes to running ones. */
  failOver(): void {
    for (const [groupId, nodeId] of this.#nodeIds) {
      if (!this.#nodes.isRunning(nodeId)) this.move(groupId, this.#nodes.after(nodeId));
    }
  }

  find(groupId: string): HostedGroup | undefined {
    return this.#groups.get(groupId);
  }

  /** A new one is `shareGroup`, or else a classic group. */
  findOrCreate(groupId: string, shareGroup?: ShareGroup): HostedGroup {
    const group = this.#groups.get(groupId) ?? new HostedGroup(this.#topics, this.#changed, shareGroup);
    this.#groups.set(groupId, group);
    return group;
  }

  delete(groupId: string): void {
    this.#groups.get(groupId)?.stopClock();
    this.#groups.delete(groupId);
  }

  hostedBy(nodeId: number): [groupId: string, group: HostedGroup][] {
    return [...this.#groups].filter(([groupId]) => this.nodeIdOf(groupId) === nodeId);
  }

  commit(groupId: string, offset: CommittedOffset): void {
    this.findOrCreate(groupId).offsets.set(partitionName(offset), offset);
    this.#changed.notify();
  }

  offsetOf(groupId: string, partition: TopicPartition): CommittedOffset | undefined {
    return this.#groups.get(groupId)?.offsets.get(partitionName(partition));
  }

  /** Whether the group has committed, or a share group has finished, all that the partition's `records` shows. */
  hasCaughtUp(groupId: string, log: Partition): boolean {
    const group = this.#groups.get(groupId)?.group;
    const shared = group?.type === 'share' ? group.partition(log) : undefined;
    return shared?.hasCaughtUp() ?? !log.hasRecordsFrom(this.offsetOf(groupId, log)?.offset ?? 0n);
  }

  deleteOffsetsOf(topic: string): void {
    for (const { group, offsets } of this.#groups.values()) {
      if (group.type === 'share') group.forgetTopic(topic);
      for (const [name, offset] of offsets) if (offset.topic === topic) offsets.delete(name);
    }
  }

  close(): void {
    for (const group of this.#groups.values()) group.stopClock();
  }
}
