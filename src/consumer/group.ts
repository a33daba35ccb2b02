import { illegalStateError, InvalidOptionError, messageOf } from '../base/errors.js';
import type { Events } from '../base/events.js';
import type { TopicPartition } from '../base/partitions.js';
import { abortable } from '../base/wait.js';
import { askCommittedOffsets } from '../cluster/committed-offsets.js';
import { Coordinator } from '../cluster/coordinator.js';
import type { Participant } from '../cluster/transaction-participant.js';
import type { OffsetResetEvent } from '../fetch/offset-reset.js';
import { ClassicProtocol } from '../group/classic/classic-protocol.js';
import { ConsumerProtocol } from '../group/consumer-protocol/consumer-protocol.js';
import { CoordinatorCommitter } from '../group/coordinator-committer.js';
import { CommitFailedError } from '../group/errors.js';
import { GroupMember } from '../group/group-member.js';
import type { GroupSettings } from '../group/settings.js';
import { Commits, type Commit } from '../offsets/commits.js';
import { participantOf } from '../offsets/transaction-offsets.js';
import type { PollTimer } from '../reading/poll-timer.js';
import type { TransactionalOffsets } from '../reading/record-source.js';
import type { Subscription } from '../reading/subscription.js';
import { EarlierOffsets } from './earlier-offsets.js';
import type { ConsumerEvents } from './events.js';
import { GroupSensors } from './group-sensors.js';
import { Rebalances, type RebalanceParts } from './rebalances.js';
import type { ConsumerSettings } from './settings.js';

export interface GroupParts extends Omit<RebalanceParts, 'commits'> {
  readonly settings: ConsumerSettings;
  readonly events: Events<ConsumerEvents>;
  readonly subscription: Subscription;
  readonly pollTimer: PollTimer;
}

/** The side of a consumer that has a `groupId`: its membership, its rebalances and its commits. */
export class Group {
  readonly settings: GroupSettings;
  readonly coordinator: Coordinator;
  readonly member: GroupMember;
  readonly commits: Commits;
  readonly rebalances: Rebalances;
  readonly sensors = new GroupSensors();
  /** Absent when `autoOffsetReset` is set, and so decides alone. */
  readonly earlierOffsets: EarlierOffsets | undefined;
  readonly #parts: GroupParts;

  constructor(settings: GroupSettings, parts: GroupParts) {
    const { cluster, lifecycle, events } = parts;
    this.settings = settings;
    this.#parts = parts;
    this.coordinator = new Coordinator(cluster, settings.groupId);
    if (parts.settings.autoOffsetReset === undefined)
      this.earlierOffsets = new EarlierOffsets(this.coordinator, parts.subscription);
    const beforeJoin = async (): Promise<void> => this.earlierOffsets?.load();
    const Protocol = settings.protocol === 'classic' ? ClassicProtocol : ConsumerProtocol;
    const protocol = this.sensors.watch(new Protocol(this.coordinator, settings, beforeJoin));
    this.member = new GroupMember<unknown, unknown>(cluster, settings, protocol, {
      runCallback: (callback) => this.sensors.timeCallback(callback, this.rebalances),
      onRebalance: (event) => {
        this.sensors.rebalanced(event);
        events.emit('rebalance', event);
      },
      onFatal: (error) => lifecycle.fail(error),
      onStuck: () => parts.pollTimer.expire(),
      onStaleMetadata: () => parts.subscription.refreshSoon(),
      onStep: () => lifecycle.changed.notify(),
    });
    this.commits = new Commits({
      ...parts,
      committer: new CoordinatorCommitter(this.coordinator, this.member, settings.groupInstanceId),
      transactions: () => parts.active.transactions,
      onCommit: (offsets) => events.emit('commit', { offsets }),
    });
    this.rebalances = new Rebalances({ ...parts, commits: this.commits });
  }

  /** Joins with the topics that the subscription now comes to, unless something speaks against being a member. */
  follow(): void {
    const { subscription, pollTimer, lifecycle } = this.#parts;
    const { topics } = subscription;
    if (!subscription.isGroup || !topics || lifecycle.isClosing || lifecycle.fatal) return;
    pollTimer.start();
    if (!pollTimer.isStuck) this.member.dispatch({ type: 'subscribe', topics });
  }

  /** One try at the offsets that these partitions start from. */
  async startOffsets(partitions: readonly TopicPartition[]): ReturnType<typeof askCommittedOffsets> {
    // One of our own commits may still be on its way.
    await this.commits.settled();
    const answers = await askCommittedOffsets(this.coordinator, partitions, { requireStable: true });
    if (answers.some(({ offset }) => offset === null)) await this.earlierOffsets?.load();
    return answers;
  }

  /** For a transaction by hand, which commits all that `poll` or a loop has handed out. */
  participateWithPolled(): Participant {
    const { settings, lifecycle, active, assignment } = this.#parts;
    lifecycle.throwIfUnusable();
    if (settings.enableAutoCommit)
      throw new InvalidOptionError('A consumer that commits in transactions needs enableAutoCommit: false.');
    if (active.reader?.callsHandlers) {
      throw illegalStateError(
        "Under run(), a record is finished only after its handler. Give the producer as run()'s transaction option.",
      );
    }
    const take = (): Commit => {
      if (assignment.hasLostUncommittedReads) {
        throw new CommitFailedError(
          'Records that this consumer handed out have gone to another member, which will read them again.',
        );
      }
      return this.commits.prepare(this.commits.current(assignment.all, active.commitsOnlyFinished, true));
    };
    return participantOf(this, take, () => this.#rewind());
  }

  /** For a run's transactions, which commit all that is finished. */
  transactionalOffsets(): TransactionalOffsets {
    const due = () => this.commits.due(this.#parts.assignment.all);
    return {
      get hasUncommitted() {
        return due().length > 0;
      },
      take: () => {
        const commit = this.commits.prepare(due());
        const rewind = (): void => {
          commit.failed();
          this.#rewind();
        };
        return { ...participantOf(this, () => commit, rewind), isEmpty: commit.offsets.length === 0 };
      },
    };
  }

  /**
   * Stores where a member starts a partition, also when the application commits by itself or in transactions.
   * Otherwise the next owner would start at a later end, or take the partition for a new one.
   */
  async commitStart({ topic, partition, offset, previousOffset }: OffsetResetEvent): Promise<void> {
    const { settings, subscription, assignment, cluster } = this.#parts;
    if (settings.autoOffsetReset !== undefined || !subscription.isGroup || previousOffset !== null) return;
    const assigned = assignment.find({ topic, partition });
    if (!assigned || assigned.committed !== undefined) return;
    const start = { topic, partition, offset };
    try {
      await this.commits.send([{ ...start, leaderEpoch: assigned.state.position?.leaderEpoch }]);
    } catch (error) {
      if (!assigned.isOwned || cluster.closed.aborted) return;
      const message = `Could not store where this group starts. ${messageOf(error)}`;
      cluster.warnings.warn(message, { ...start, error }, 'start');
    }
  }

  quitAsStuck(): void {
    const { cluster, settings } = this.#parts;
    cluster.logger.warn(
      `This consumer has not come back for records within maxPollIntervalMs (${settings.maxPollIntervalMs} ms), so it ` +
        `leaves group '${this.settings.groupId}' until it does. Raise maxPollIntervalMs, or lower maxPollRecords.`,
    );
    this.member.dispatch({ type: 'quit', why: 'maxPollIntervalMs has passed', reason: 'max-poll-interval' });
  }

  /** Gives up the partitions, and resolves once the group has been told, or has had `timeoutMs` to answer. */
  async leave(why: string, signal: AbortSignal | undefined, timeoutMs = Infinity): Promise<void> {
    const { pollTimer, lifecycle, assignment, cluster } = this.#parts;
    const isOut = (): boolean => this.member.state !== 'leaving';
    pollTimer.stop();
    this.member.dispatch({ type: 'leave', why });
    await lifecycle.changed.until(() => isOut() || assignment.size === 0, { signal });
    if (!isOut()) await abortable(this.rebalances.settled(), signal);
    if (await lifecycle.changed.until(isOut, { signal, timeoutMs })) return;
    cluster.logger.warn(
      `Group '${this.settings.groupId}' did not confirm that this consumer has left within ${timeoutMs} ms, ` +
        'so the other members may have to wait for its session to end.',
    );
  }

  #rewind(): void {
    const { assignment, active } = this.#parts;
    assignment.rewindToCommitted((partitions) => active.reader?.cutOff?.(partitions, 'its transaction was aborted'));
  }
}
