import { codeOf } from '../base/errors.js';
import { byTopic, groupBy, partitionName } from '../base/partitions.js';
import type { PartitionAnswer } from '../cluster/leaders.js';
import { CONSUMER_REPLICA_ID, EARLIEST, LATEST, listOffsetsAt } from '../cluster/list-offsets.js';
import { OffsetForLeaderEpoch } from '../protocol/apis/offset-for-leader-epoch.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { autoOffsetResetFor, backOffOrFail, type FetchContext } from './context.js';
import { LogTruncationError, NoOffsetError } from './errors.js';
import { resetTimestamp } from './offset-reset.js';
import type { PartitionState } from './partition-state.js';

/** Older versions of OffsetForLeaderEpoch are for brokers only, and need the right to act as one. */
const FIRST_VERSION_FOR_CONSUMERS = 3;
/** The answer of a leader that does not know the epoch. It stands in for that of a leader which cannot be asked. */
const UNKNOWN_EPOCH = { errorCode: ErrorCode.NONE, leaderEpoch: -1, endOffset: -1n };
const CANNOT_TELL: readonly number[] = [ErrorCode.UNSUPPORTED_VERSION, ErrorCode.UNSUPPORTED_FOR_MESSAGE_FORMAT];

/** Finds positions: from the group's commit, by time, and again after a change of leader. */
export class PositionLookup {
  readonly #context: FetchContext;
  readonly #onDone: () => void;

  constructor(context: FetchContext, onDone: () => void) {
    this.#context = context;
    this.#onDone = onDone;
  }

  /** Starts what these partitions need. Each leader is asked by itself, so that a dead one holds up no other. */
  start(states: readonly PartitionState[]): void {
    this.#readCommitted(states.filter(({ phase }) => phase.name === 'initializing'));
    for (const [leader, led] of groupBy(states, (state) => state.leader)) {
      if (leader === null) continue;
      const resetting = led.filter(({ phase }) => phase.name === 'resetting');
      this.#reset(leader, resetting);
      const unvalidated = led.filter((state) => state.needsValidation);
      this.#validate(leader, unvalidated);
    }
  }

  #readCommitted(states: readonly PartitionState[]): void {
    const { host } = this.#context;
    const { committedOffsets } = host;
    if (!committedOffsets) {
      for (const state of states) this.#startWithoutCommit(state);
      return;
    }
    void this.#ask(
      'read the committed offset',
      states,
      () => committedOffsets(states),
      (state, { offset, leaderEpoch, metadata, asksForEarliest }) => {
        if (asksForEarliest) return state.reset({ timestamp: EARLIEST, reason: 'no-committed-offset' });
        if (offset === null) return this.#startWithoutCommit(state);
        state.seek({ offset, leaderEpoch: leaderEpoch ?? -1 });
        host.onCommittedOffset(state, offset, metadata);
      },
    );
  }

  #startWithoutCommit(state: PartitionState): void {
    const autoOffsetReset = autoOffsetResetFor(this.#context.settings, state.topic) ?? 'latest';
    const { phase } = state;
    if (phase.name === 'initializing' && phase.fallback) state.seek(phase.fallback);
    else if (autoOffsetReset === 'none') backOffOrFail(this.#context, state, new NoOffsetError(state));
    else state.reset({ timestamp: resetTimestamp(autoOffsetReset, Date.now()), reason: 'no-committed-offset' });
  }

  #reset(leader: number, states: readonly PartitionState[]): void {
    const { cluster, settings, host } = this.#context;
    // 'latest' would skip what was written to a new topic or partition before the group noticed. Only now, with its leader
    // known, is our metadata sure to be as recent as the assignment.
    for (const state of states) {
      const { phase } = state;
      const reason = phase.name === 'resetting' && phase.reason === 'no-committed-offset' && host.whyNew(state);
      if (reason) state.reset({ timestamp: EARLIEST, reason });
    }
    const queries = states.map(({ topic, partition, phase }) => ({
      topic,
      partition,
      timestamp: phase.name === 'resetting' ? phase.timestamp : LATEST,
    }));
    const ask = async () => {
      // The ends are read first: a record that arrives between the two questions is then not skipped.
      const byTime = queries
        .filter(({ timestamp }) => timestamp >= 0)
        .map((query) => ({ ...query, timestamp: LATEST }));
      const ends = byTime.length > 0 ? await listOffsetsAt(cluster, leader, byTime, settings) : [];
      const endOf = new Map(ends.map((end) => [partitionName(end), end]));
      const answers = await listOffsetsAt(cluster, leader, queries, settings);
      const isPastEnd = ({ errorCode, offset }: (typeof answers)[number]): boolean =>
        errorCode === ErrorCode.NONE && offset < 0n;
      return answers.flatMap((answer) => (isPastEnd(answer) ? (endOf.get(partitionName(answer)) ?? []) : answer));
    };
    void this.#ask('look up the position', states, ask, (state, { offset, leaderEpoch }) => {
      const { topic, partition, phase } = state;
      state.seek({ offset, leaderEpoch });
      state.validated();
      state.noteInLog();
      if (phase.name !== 'resetting' || !phase.reason) return;
      host.onReset({ topic, partition, offset, reason: phase.reason, previousOffset: phase.previousOffset ?? null });
    });
  }

  #validate(leader: number, states: readonly PartitionState[]): void {
    const { cluster, settings, host } = this.#context;
    const ask = async () => {
      const topics = byTopic(states, (topic, ofTopic) => ({
        topic,
        partitions: ofTopic.map(({ partition, leaderEpoch, position }) => ({
          partition,
          currentLeaderEpoch: leaderEpoch,
          leaderEpoch: position?.leaderEpoch ?? -1,
        })),
      }));
      const request = { replicaId: CONSUMER_REPLICA_ID, topics };
      try {
        const response = await cluster.send(leader, OffsetForLeaderEpoch, request, {
          minVersion: FIRST_VERSION_FOR_CONSUMERS,
        });
        return response.topics.flatMap(({ topic, partitions }) =>
          partitions.map((answer) => ({
            topic,
            ...answer,
            ...(CANNOT_TELL.includes(answer.errorCode) && UNKNOWN_EPOCH),
          })),
        );
      } catch (error) {
        if (codeOf(error) !== 'UNSUPPORTED_VERSION') throw error;
        return states.map(({ topic, partition }) => ({ topic, partition, ...UNKNOWN_EPOCH }));
      }
    };
    void this.#ask('check the position', states, ask, (state, { endOffset, leaderEpoch }) => {
      const { topic, partition, fetchOffset: offset } = state;
      // A leader that does not know the epoch proves nothing; a fetch will show whether the offset exists.
      if (endOffset < 0n || endOffset >= offset) return state.validated();
      if (settings.autoOffsetReset === 'none') {
        return backOffOrFail(this.#context, state, new LogTruncationError({ topic, partition, offset }, endOffset));
      }
      state.seek({ offset: endOffset, leaderEpoch });
      state.validated();
      host.onJump(state, endOffset);
      host.onReset({ topic, partition, offset: endOffset, reason: 'log-truncated', previousOffset: offset });
    });
  }

  /** One try. A partition that moved on meanwhile ignores the answer; one that gets none is asked about again. */
  async #ask<Answer extends PartitionAnswer>(
    action: string,
    states: readonly PartitionState[],
    ask: () => Promise<Answer[]>,
    apply: (state: PartitionState, answer: Answer) => void,
  ): Promise<void> {
    if (states.length === 0) return;
    const asked = states.map((state) => ({ state, epoch: state.epoch }));
    for (const state of states) state.noteLookingUp(true);
    let answers = new Map<string, Answer>();
    let failure: unknown;
    try {
      answers = new Map((await ask()).map((answer) => [partitionName(answer), answer]));
    } catch (error) {
      failure = error;
    }
    for (const { state, epoch } of asked) {
      state.noteLookingUp(false);
      if (state.epoch !== epoch) continue;
      const answer = answers.get(partitionName(state));
      if (answer?.errorCode === ErrorCode.NONE) {
        apply(state, answer);
        this.#context.host.onChange(state);
      } else {
        const errorCode = answer?.errorCode ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
        const error = failure ?? new BrokerError(errorCode, `${action} of ${partitionName(state)}`);
        backOffOrFail(this.#context, state, error);
      }
    }
    this.#onDone();
  }
}
