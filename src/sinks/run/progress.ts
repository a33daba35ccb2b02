import { codeOf, messageOf } from '../../base/errors.js';
import { groupBy, topicPartition } from '../../base/partitions.js';
import { EARLIEST, LATEST } from '../../cluster/list-offsets.js';
import { isOtherTopic } from '../../cluster/metadata.js';
import type { ConsumerCore } from '../../consumer/core.js';
import { logEnds } from '../../consumer/lookups.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import type { AssignedPartition } from '../../reading/assignment.js';
import type { SinkSettings } from '../options.js';
import type { OffsetChange, StoredOffset } from '../sink.js';
import { expiredText, startOf } from './starts.js';

/** How far one partition has come. Each offset is at least the next one. */
interface Places {
  /** The batch that is being filled has all before it. */
  read: bigint;
  /** What the table holds once the commit under way has landed. */
  sent: bigint | null;
  stored: bigint | null;
  /** What Kafka has been told. */
  shown: bigint | null;
  readonly storedTopicId: string | null;
  readonly liveTopicId: string;
}

/** The partitions that are being read into an open table, and their offsets. */
export class Progress {
  readonly #consumer: ConsumerCore;
  readonly #settings: SinkSettings;
  readonly #places = new Map<AssignedPartition, Places>();

  constructor(consumer: ConsumerCore, settings: SinkSettings) {
    this.#consumer = consumer;
    this.#settings = settings;
  }

  /** Those that are assigned, and have not been started. They are paused. */
  get waiting(): AssignedPartition[] {
    return this.#consumer.assignment.all.filter((partition) => !this.#places.has(partition));
  }

  get hasUnsent(): boolean {
    return [...this.#places.values()].some(({ read, sent }) => read !== sent);
  }

  /** Seeks to the table's offsets. The logs are listed after those were read, so an offset past an end is truly past it. */
  async start(
    partitions: readonly AssignedPartition[],
    offsets: readonly StoredOffset[],
    signal: AbortSignal,
  ): Promise<void> {
    const { cluster } = this.#consumer;
    const list = (end: number) => logEnds(cluster, { isolationLevel: 'read_uncommitted' }, partitions, end, signal);
    const [firsts, ends] = await Promise.all([list(EARLIEST), list(LATEST)]);
    const byTopic = groupBy(offsets, ({ topic }) => topic);
    for (const [index, partition] of partitions.entries()) {
      if (partition.isRevoked) continue;
      const liveTopicId = cluster.metadata.topicId(partition.topic);
      const [first, end] = [firsts[index]?.offset ?? 0n, ends[index]?.offset ?? 0n];
      const log = { ...topicPartition(partition), topicId: liveTopicId === ZERO_UUID ? null : liveTopicId, first, end };
      const { offset, stored, topicId } = startOf(log, byTopic.get(partition.topic) ?? [], this.#settings);
      if (stored !== null && stored < offset) cluster.warnings.warn(expiredText(log, stored), log);
      this.#places.set(partition, {
        read: offset,
        sent: stored,
        stored,
        shown: null,
        storedTopicId: topicId,
        liveTopicId,
      });
      this.#consumer.seek({ ...log, offset });
      partition.release('end');
      partition.release('paused');
    }
  }

  isRemade(partition: AssignedPartition): boolean {
    const began = this.#places.get(partition)?.liveTopicId ?? ZERO_UUID;
    return isOtherTopic(began, this.#consumer.cluster.metadata.topicId(partition.topic));
  }

  /** Call when records were taken. The position also passes markers and gaps. */
  follow(partition: AssignedPartition): void {
    const places = this.#places.get(partition);
    const position = partition.isRevoked ? undefined : partition.state.position?.offset;
    if (places && position !== undefined && position > places.read && !this.isRemade(partition)) places.read = position;
  }

  /** The offsets for a commit of all that has been read. Call `landed` if it does. */
  send(): { changes: OffsetChange[]; landed: () => void } {
    const { groupId } = this.#settings;
    const changes: OffsetChange[] = [];
    const moved: [Places, bigint][] = [];
    for (const [partition, places] of this.#places) {
      this.follow(partition);
      const { read: offset, sent: expected, storedTopicId: topicId } = places;
      if (partition.isRevoked) this.#places.delete(partition);
      if (offset === expected) continue;
      changes.push({ ...topicPartition(partition), topicId, groupId, offset, expected });
      moved.push([places, (places.sent = offset)]);
    }
    return { changes, landed: () => moved.forEach(([places, offset]) => (places.stored = offset)) };
  }

  /** Tells Kafka what the table has, so that lag shows. What fails is sent again with the next commit. */
  async show(): Promise<void> {
    const due = [...this.#places].filter(
      ([partition, { stored, shown }]) => stored !== shown && !partition.isRevoked && !this.isRemade(partition),
    );
    if (due.length === 0) return;
    const offsets = due.map(([partition, places]) => ({
      ...topicPartition(partition),
      offset: (places.shown = places.stored ?? 0n),
    }));
    await this.#consumer.commit(offsets).catch((error: unknown) => {
      for (const [, places] of due) places.shown = null;
      const message = `The table is written, but the group's lag is out of date. ${messageOf(error)}`;
      if (codeOf(error) !== 'COMMIT_FAILED') this.#consumer.cluster.warnings.warn(message, { error });
    });
  }
}
