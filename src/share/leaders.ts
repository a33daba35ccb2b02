import { codeOf, messageOf } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import { partitionName } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import type { RetryState } from '../group/session.js';
import type { TopicIdPartitions } from '../protocol/apis/consumer-group-heartbeat.js';
import type { SharePartition } from './locks.js';

/** A member's assignment, which names topics by id, joined with the metadata that says who leads each partition. */
export class AssignedLeaders {
  /** Assigned partitions that the metadata names. */
  partitions: SharePartition[] = [];
  /** Some assigned partition has no name or no leader yet. */
  isIncomplete = false;
  readonly #cluster: Cluster;
  readonly #known = new Map<string, SharePartition>();
  readonly #failing = new Map<SharePartition, RetryState & { readonly retryAt: number }>();
  #assignment: readonly TopicIdPartitions[] = [];

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  get stallReason(): string | undefined {
    for (const partition of this.partitions) {
      if (this.leaderOf(partition) === undefined) return `${partitionName(partition)} has no leader.`;
      const failing = this.#failing.get(partition);
      if (failing && failing.failures >= FAILURES_BEFORE_WARNING) return messageOf(failing.error);
    }
    return undefined;
  }

  /** Call with each new assignment, and without one when the metadata has changed. */
  update(assignment = this.#assignment): void {
    this.#assignment = assignment;
    const names = new Map(this.#cluster.metadata.topics.map(({ topicId, topic }) => [topicId, topic]));
    this.partitions = assignment.flatMap(({ topicId, partitions }) => {
      const topic = names.get(topicId);
      return topic === undefined ? [] : partitions.map((partition) => this.#intern({ topic, topicId, partition }));
    });
    this.isIncomplete =
      assignment.some(({ topicId }) => !names.has(topicId)) ||
      this.partitions.some((partition) => this.leaderOf(partition) === undefined);
  }

  find(topicId: string, partition: number): SharePartition | undefined {
    return this.#known.get(`${topicId} ${partition}`);
  }

  leaderOf(partition: SharePartition): number | undefined {
    const { metadata } = this.#cluster;
    return metadata.topicId(partition.topic) === partition.topicId
      ? (metadata.partition(partition)?.leader ?? undefined)
      : undefined;
  }

  /** A leader answers at once for a partition in error, so that partition sits out a back-off. */
  retryAt(partition: SharePartition): number {
    return this.#failing.get(partition)?.retryAt ?? 0;
  }

  served(partition: SharePartition): void {
    this.#failing.delete(partition);
  }

  failed(partition: SharePartition, error: unknown, time: number): void {
    // A group that starts by duration gets this code until the partition has a record, which is no fault.
    const most = codeOf(error) === 'OFFSET_NOT_AVAILABLE' ? FAILURES_BEFORE_WARNING - 1 : Infinity;
    const failures = Math.min(most, (this.#failing.get(partition)?.failures ?? 0) + 1);
    this.#failing.set(partition, { failures, error, retryAt: time + this.#cluster.backoff(failures) });
    if (failures >= FAILURES_BEFORE_WARNING)
      this.#cluster.warnings.warn(
        `${messageOf(error)} Still trying.`,
        { ...partition, error },
        `fetch ${partition.topic}`,
      );
  }

  #intern(partition: SharePartition): SharePartition {
    const known = this.find(partition.topicId, partition.partition);
    if (!known) this.#known.set(`${partition.topicId} ${partition.partition}`, partition);
    return known ?? partition;
  }
}
