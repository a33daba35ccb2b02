/**
 * KafkaJS's idea of progress. Each partition has one resolved offset, which the user may set to anything. It is both where
 * reading goes on and what is committed.
 */
import { now } from '../../../../src/base/clock.js';
import { messageOf } from '../../../../src/base/errors.js';
import { byTopic, type PartitionOffset } from '../../../../src/base/partitions.js';
import type { ConsumerCore } from '../../../../src/consumer/core.js';
import type { Group } from '../../../../src/consumer/group.js';
import { CommitFailedError } from '../../../../src/group/errors.js';
import type { OffsetToCommit } from '../../../../src/offsets/commits.js';
import { InFlight } from '../../../../src/offsets/offset-tracker.js';
import type { AssignedPartition } from '../../../../src/reading/assignment.js';
import { toKafkaJSError } from '../errors/translate.js';
import type { ConsumerClient } from './events.js';
import type { Messages } from './messages.js';
import type { RunSettings } from './settings.js';

/** Of one ownership. To the core it is the entry of the last batch taken, and so hears when the position jumps. */
export class Progress extends InFlight {
  readonly partition: AssignedPartition;
  committed: bigint | undefined;
  /** A batch is stale once this has changed. */
  epoch = 0;
  /** When its handler last began, finished a message or called `heartbeat`. */
  activeAt = 0;
  #resolved: bigint | undefined;
  /** While these are set, they stand for `#resolved`. That saves `eachMessage` three bigints a message. */
  #messages: Messages | undefined;
  #row = 0;

  constructor(partition: AssignedPartition) {
    super();
    this.partition = partition;
  }

  /** The next offset to read. Undefined until a batch or a seek has told it. */
  get resolved(): bigint | undefined {
    return this.#messages ? this.#messages.offsetAt(this.#row) + 1n : this.#resolved;
  }

  set resolved(offset: bigint | undefined) {
    this.#resolved = offset;
    this.#messages = undefined;
  }

  resolveRow(messages: Messages, row: number): void {
    this.#messages = messages;
    this.#row = row;
  }

  override voided(): void {
    this.epoch++;
    this.resolved = undefined;
    this.leaderEpoch = -1;
  }

  /** Has the partition read on from the resolved offset. */
  moveToResolved(): void {
    const { resolved: offset, partition } = this;
    const { position } = partition.state;
    // Lets go of the batch.
    this.resolved = offset;
    if (offset === undefined || !position || position.offset === offset) return;
    partition.state.seek({ offset, leaderEpoch: this.leaderEpochAt(offset) });
  }

  /** That of the last batch, unless the offset lies beyond it: too low an epoch would look like a truncated log. */
  leaderEpochAt(offset: bigint): number {
    return offset <= this.lastOffset + 1n ? this.leaderEpoch : -1;
  }
}

export class Offsets {
  readonly #core: ConsumerCore;
  readonly #group: Group;
  readonly #client: ConsumerClient;
  readonly #run: RunSettings;
  readonly #progress = new WeakMap<AssignedPartition, Progress>();
  #committedAt = now();

  constructor(core: ConsumerCore, client: ConsumerClient, run: RunSettings) {
    this.#core = core;
    this.#group = core.requireGroup('A commit');
    this.#client = client;
    this.#run = run;
  }

  of(partition: AssignedPartition): Progress {
    let progress = this.#progress.get(partition);
    if (!progress) this.#progress.set(partition, (progress = new Progress(partition)));
    return progress;
  }

  /** Whether `autoCommitInterval` or `autoCommitThreshold` asks for a commit. */
  isCommitDue(time: number): boolean {
    const { autoCommitInterval, autoCommitThreshold } = this.#run;
    if (autoCommitInterval !== undefined && time >= this.#committedAt + autoCommitInterval) return true;
    if (autoCommitThreshold === undefined) return false;
    let count = 0n;
    for (const partition of this.#core.assignment.all) {
      const { resolved, committed } = this.of(partition);
      if (resolved !== undefined && committed !== undefined) count += resolved - committed;
    }
    return count >= autoCommitThreshold;
  }

  uncommitted(): OffsetToCommit[] {
    return this.#core.assignment.all.flatMap((assigned) => {
      const { topic, partition } = assigned;
      const progress = this.of(assigned);
      const { resolved: offset, committed } = progress;
      if (offset === undefined || offset === committed) return [];
      return { topic, partition, offset, leaderEpoch: progress.leaderEpochAt(offset) };
    });
  }

  /** A partition that is lost meanwhile is no failure: its new owner reads on from the last commit. */
  async commitResolved(): Promise<void> {
    const offsets = this.uncommitted();
    try {
      await this.#send(offsets);
      this.announce(topicsOf(offsets));
    } catch (error) {
      if (!(error instanceof CommitFailedError)) throw toKafkaJSError(error);
    }
  }

  /** The user's own offsets. `topics` is how the event tells of them. */
  async commit(offsets: readonly OffsetToCommit[], topics: readonly object[]): Promise<void> {
    await this.#send(offsets).catch((error: unknown) => Promise.reject(toKafkaJSError(error)));
    this.announce(topics);
  }

  /** Under `autoCommit`, stores a position that no handler has led to. It emits no event, and never rejects. */
  async store(position: PartitionOffset): Promise<void> {
    if (!this.#run.autoCommit) return;
    await this.#send([position]).catch((error: unknown) => {
      if (error instanceof CommitFailedError || this.#core.lifecycle.isClosing) return;
      this.#client.logger.warn(`Could not store a new position. ${messageOf(error)}`, {
        groupId: this.#group.settings.groupId,
      });
    });
  }

  noteCommitted(offsets: readonly PartitionOffset[]): void {
    for (const committed of offsets) {
      const partition = this.#core.assignment.find(committed);
      if (partition) this.of(partition).committed = committed.offset;
    }
  }

  announce(topics: readonly object[]): void {
    if (topics.length === 0) return;
    const { settings, member } = this.#group;
    const { memberId, generationId: groupGenerationId } = member.identity;
    this.#client.events.emit('COMMIT_OFFSETS', { groupId: settings.groupId, memberId, groupGenerationId, topics });
  }

  async #send(offsets: readonly OffsetToCommit[]): Promise<void> {
    // KafkaJS lets a member commit any partition, and programs go on committing those that they once had.
    await this.#group.commits.commit(offsets, { mustOwn: false });
    this.#committedAt = now();
    this.noteCommitted(offsets);
  }
}

/** As `uncommittedOffsets` gives them. KafkaJS has these partitions as text, whatever its types say. */
export function topicsOf(offsets: readonly PartitionOffset[]) {
  return byTopic(offsets, (topic, ofTopic) => ({
    topic,
    partitions: ofTopic.map(({ partition, offset }) => ({ partition: String(partition), offset: String(offset) })),
  }));
}
