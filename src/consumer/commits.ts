import { Alarm, now } from '../base/clock.js';
import { codeOf, messageOf } from '../base/errors.js';
import { partitionNames, type PartitionOffset } from '../base/partitions.js';
import { Sensor } from '../base/sensor.js';
import type { Cluster } from '../cluster/cluster.js';
import { isOtherTopic } from '../cluster/metadata.js';
import type { Committer, PendingOffset } from '../group/committer.js';
import { notOwnedError } from '../group/errors.js';
import { encodeCommitMetadata } from '../processing/commit-metadata.js';
import type { AssignedPartition, Assignment } from './assignment.js';
import { illegalStateError } from './errors.js';
import type { Events } from './events.js';
import type { ConsumerSettings } from './settings.js';

/** A broker forgets offsets that nobody commits for days, unless a member subscribes to their topic. */
const RENEW_AFTER_MS = 60 * 60 * 1000;

/** An offset to commit: that of the next record to read. */
export interface OffsetToCommit extends PartitionOffset {
  /** Stored as it is, and returned by `committed`. */
  readonly metadata?: string;
  /** That of the last record read. It lets the next reader notice a truncated log. */
  readonly leaderEpoch?: number | null;
}

/** A commit on its way. Whoever sends it reports how it ended. */
export interface Commit {
  readonly offsets: readonly PendingOffset[];
  stored(): void;
  failed(): void;
}

/** Commits finished work in transactions, together with its output. */
export interface Transactions {
  flush(): Promise<void>;
  commit(): Promise<void>;
  settled(): Promise<void>;
}

export interface CommitParts {
  readonly cluster: Cluster;
  readonly settings: ConsumerSettings;
  readonly assignment: Assignment;
  readonly events: Events;
  readonly committer: Committer;
}

/** Decides what to commit and when. It goes to the group's coordinator, or into a transaction. */
export class Commits {
  readonly latency = new Sensor();
  /** Lowered if the broker turns out to take less. */
  maxMetadataLength: number;
  readonly #parts: CommitParts;
  readonly #alarm = new Alarm(() => void this.#commitPeriodically());
  #transactions: Transactions | undefined;
  #isStopped = false;
  #isTransactional = false;

  constructor(parts: CommitParts) {
    this.#parts = parts;
    this.maxMetadataLength = parts.settings.offsetMetadataMaxBytes;
  }

  start(): void {
    this.#schedule(this.#parts.settings.autoCommitIntervalMs);
  }

  /** Brings the next automatic commit forward. */
  commitSoon(): void {
    this.#schedule(0);
  }

  stop(): void {
    this.#isStopped = true;
    this.#alarm.cancel();
  }

  /** Without `transactions`, explicit commits are ordinary again. Automatic ones stay off for good. */
  commitThrough(transactions: Transactions | undefined): void {
    this.#transactions = transactions;
    this.stop();
    this.#isTransactional = true;
  }

  async settled(): Promise<void> {
    await Promise.all([this.ordinarySettled(), this.#transactions?.settled()]);
  }

  ordinarySettled(): Promise<void> {
    return this.#parts.committer.settled();
  }

  /** Where these partitions stand: by what is finished, or by all that was handed out. */
  current(partitions: readonly AssignedPartition[], onlyFinished: boolean): Required<OffsetToCommit>[] {
    return partitions.flatMap(({ state: { topic, partition, position }, work }) => {
      if (!position) return [];
      const { offset, leaderEpoch, map } = onlyFinished ? work.progress(position) : work.handedOut(position);
      return [
        {
          topic,
          partition,
          offset,
          leaderEpoch,
          metadata: map ? encodeCommitMetadata(map, this.maxMetadataLength) : '',
        },
      ];
    });
  }

  /** The finished work that the group does not know of yet. */
  due(partitions: readonly AssignedPartition[]): OffsetToCommit[] {
    return this.current(partitions, true).filter((current) => {
      const { committed = -1n, committedMetadata, committedAt } = this.#parts.assignment.require(current);
      if (current.offset !== committed) return current.offset > committed;
      return (
        now() - committedAt >= RENEW_AFTER_MS || (current.metadata !== '' && current.metadata !== committedMetadata)
      );
    });
  }

  /** An automatic commit, if those are on. It never rejects: at worst, records are read again. */
  async commitFinished(partitions: readonly AssignedPartition[]): Promise<void> {
    const { cluster, settings } = this.#parts;
    if (this.#transactions) return this.#transactions.flush();
    if (!settings.enableAutoCommit || this.#isTransactional) return;
    try {
      await this.#commitOwn(() => this.due(partitions.filter(({ isOwned }) => isOwned)));
    } catch (error) {
      const message = `An automatic commit failed, so some records may be read again. ${messageOf(error)}`;
      cluster.warnings.warn(message, `commit ${codeOf(error) ?? ''}`);
    }
  }

  /** The user's commit without offsets. */
  async commitCurrent(onlyFinished: boolean): Promise<void> {
    if (this.#transactions) return this.#transactions.commit();
    return this.#commitOwn(() => this.current(this.#parts.assignment.all, onlyFinished));
  }

  /** A member of a group `mustOwn` what it commits, or it could undo the progress of the owner. */
  async commit(offsets: readonly OffsetToCommit[], { mustOwn }: { mustOwn: boolean }): Promise<void> {
    const { assignment, committer } = this.#parts;
    if (offsets.length === 0) return;
    if (this.#transactions)
      throw illegalStateError("Under run()'s transaction option, offsets are committed only with their output.");
    const foreign = mustOwn ? offsets.filter((offset) => !assignment.find(offset)) : [];
    if (foreign.length > 0) throw notOwnedError(partitionNames(foreign));

    const commit = this.prepare(offsets);
    try {
      await committer.commit(commit.offsets);
    } catch (error) {
      commit.failed();
      throw error;
    }
    commit.stored();
  }

  /** From now on, automatic commits take these offsets as sent. */
  prepare(offsets: readonly OffsetToCommit[]): Commit {
    const { assignment, events } = this.#parts;
    const startedAt = now();
    const entries = offsets.map((offset) => ({ offset, partition: assignment.find(offset) }));
    for (const { offset, partition } of entries) partition?.noteCommitted(offset.offset, offset.metadata);
    return {
      offsets: entries.map(({ offset, partition }) => this.#pending(offset, partition)),
      stored: () => {
        if (offsets.length === 0) return;
        for (const { offset, partition } of entries)
          partition?.noteStored({ offset: offset.offset, leaderEpoch: offset.leaderEpoch ?? -1 });
        this.latency.record(now() - startedAt, now());
        events.emit('commit', {
          offsets: offsets.map(({ topic, partition, offset }) => ({ topic, partition, offset })),
        });
      },
      failed() {
        for (const { offset, partition } of entries)
          if (partition?.committed === offset.offset) partition.noteCommitted(undefined);
      },
    };
  }

  /** For offsets whose metadata is our own map, which can be cut short if the broker's limit is lower than we thought. */
  async #commitOwn(offsetsNow: () => readonly OffsetToCommit[]): Promise<void> {
    const offsets = offsetsNow();
    try {
      await this.commit(offsets, { mustOwn: false });
    } catch (error) {
      const longest = offsets.reduce((most, { metadata = '' }) => Math.max(most, metadata.length), 0);
      if (codeOf(error) !== 'OFFSET_METADATA_TOO_LARGE' || longest === 0) throw error;
      this.maxMetadataLength = longest >> 1;
      const message = `The broker refused ${longest} bytes of commit metadata, so some finished records may be read again.`;
      this.#parts.cluster.warnings.warn(
        `${message} Set offsetMetadataMaxBytes to its offset.metadata.max.bytes.`,
        'metadata size',
      );
      await this.#commitOwn(offsetsNow);
    }
  }

  #pending(
    { topic, partition, offset, leaderEpoch, metadata = '' }: OffsetToCommit,
    assigned: AssignedPartition | undefined,
  ): PendingOffset {
    const { metadata: known } = this.#parts.cluster;
    const topicId = assigned?.state.topicId ?? known.topicId(topic);
    const isCurrent = (): boolean => !assigned?.isForfeited && !isOtherTopic(topicId, known.topicId(topic));
    const fetchedAt = assigned?.state.lastFetchedAt ?? -Infinity;
    return { topic, partition, offset, leaderEpoch: leaderEpoch ?? -1, metadata, topicId, fetchedAt, isCurrent };
  }

  #schedule(delayMs: number): void {
    if (this.#parts.settings.enableAutoCommit && !this.#isStopped) this.#alarm.set(now() + delayMs);
  }

  async #commitPeriodically(): Promise<void> {
    await this.commitFinished(this.#parts.assignment.all.filter(({ state }) => !state.isHeld));
    if (!this.#alarm.isSet) this.start();
  }
}
