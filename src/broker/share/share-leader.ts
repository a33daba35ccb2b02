import type { Notifier } from '../../base/wait.js';
import type { GroupCoordinator } from '../groups/group-coordinator.js';
import type { TopicIdPartition } from '../groups/topic-catalog.js';
import type { Partition } from '../log/partition.js';
import type { Topics } from '../log/topics.js';
import { Refusal } from '../refusal.js';
import { checkAcknowledgements, type AcknowledgementBatch } from './acknowledgements.js';
import type { Acquisition, Demand, SharePartition } from './share-partition.js';
import { ShareSessions, type SessionOwner, type ShareSession } from './share-sessions.js';

/** What one node does for share groups, in the partitions that it leads. */
export class ShareLeader {
  readonly sessions = new ShareSessions((session) => this.#release(session));
  readonly #topics: Topics;
  readonly #groups: GroupCoordinator;
  readonly #changed: Notifier;
  readonly #nodeId: number;

  constructor(topics: Topics, groups: GroupCoordinator, changed: Notifier, nodeId: number) {
    this.#topics = topics;
    this.#groups = groups;
    this.#changed = changed;
    this.#nodeId = nodeId;
  }

  acquire(groupId: string, place: TopicIdPartition, demand: Demand): Acquisition {
    const log = this.#logOf(place);
    log.checkLeader(this.#nodeId);
    const acquired = this.#step(groupId, log, (partition, now) => partition.acquire(demand, now));
    if (acquired) return acquired;
    throw new Refusal('UNKNOWN_SERVER_ERROR', `No member of the share group '${groupId}' was assigned this partition`);
  }

  acknowledge(
    { groupId, memberId }: SessionOwner,
    place: TopicIdPartition,
    batches: readonly AcknowledgementBatch[],
    isRenewAck: boolean,
  ): void {
    checkAcknowledgements(batches, isRenewAck);
    const log = this.#logOf(place);
    // Kafka too says this, and not NOT_LEADER_OR_FOLLOWER, once a partition has moved.
    const isKnown =
      log.leaderId === this.#nodeId &&
      this.#step(groupId, log, (partition, now) => (partition.acknowledge(memberId, batches, now), true));
    if (!isKnown) throw new Refusal('UNKNOWN_TOPIC_OR_PARTITION');
    this.#changed.notify();
  }

  #release({ groupId, memberId, partitions }: ShareSession): void {
    for (const { topicId, partition } of partitions.values()) {
      const log = this.#topics.find({ name: null, topicId })?.partitions[partition];
      if (log?.leaderId === this.#nodeId) this.#step(groupId, log, (shared) => shared.releaseAllOf(memberId));
    }
    this.#changed.notify();
  }

  #logOf({ topicId, partition }: TopicIdPartition): Partition {
    return this.#topics.partition({ name: null, topicId }, partition);
  }

  /** Does nothing if the group does not know the partition. */
  #step<T>(groupId: string, log: Partition, action: (partition: SharePartition, now: number) => T): T | undefined {
    return this.#groups.find(groupId)?.step(({ group }, now) => {
      const partition = group.type === 'share' ? group.partition(log) : undefined;
      return partition && action(partition, now);
    });
  }
}
