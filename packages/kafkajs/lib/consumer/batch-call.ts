import { setImmediate as nextTurn } from 'node:timers/promises';
import { topicPartition } from '../../../../src/base/partitions.js';
import type { TimeSlice } from '../../../../src/base/time-slice.js';
import type { EachBatchHandler, EachMessageHandler, Offsets } from '../../types/index.js';
import { offsetOf, offsetToCommit } from './arguments.js';
import type { Batch } from './batch.js';
import { isGoing, logFailure, throwIfGoing, type HandlerParts } from './handlers.js';
import type { Messages } from './messages.js';
import { topicsOf, type Progress } from './offsets.js';

export interface CallParts extends HandlerParts {
  readonly slice: TimeSlice;
  /** Whether the partition's next move is left to the end of a call that is running. */
  readonly isInCall: (progress: Progress) => boolean;
}

/** One batch in the hands of `eachBatch`, or of `eachMessage` for each of its messages. */
export class BatchCall {
  readonly #parts: CallParts;
  readonly #progress: Progress;
  readonly #epoch: number;
  readonly #batch: Batch;
  readonly #messages: Messages;
  readonly #nextOffset: bigint;

  constructor(parts: CallParts, progress: Progress, batch: Batch, messages: Messages) {
    this.#parts = parts;
    this.#progress = progress;
    this.#epoch = progress.epoch;
    this.#batch = batch;
    this.#messages = messages;
    this.#nextOffset = BigInt(batch.lastOffset()) + 1n;
  }

  async eachMessage(handler: EachMessageHandler): Promise<void> {
    const { slice, offsets, pauses, heartbeats, run, signal } = this.#parts;
    const progress = this.#progress;
    const messages = this.#messages;
    const assigned = progress.partition;
    const { topic, partition } = assigned;
    const heartbeat = this.#heartbeat;
    const pause = pauses.pauserOf(assigned);
    for (let row = 0; row < messages.length; row++) {
      if (slice.isOver) await this.#giveWay();
      if (signal.aborted || this.#isStale() || assigned.isSuspended) return;
      const message = messages.at(row);
      try {
        await handler({ topic, partition, message, heartbeat, pause });
      } catch (error) {
        logFailure(this.#parts, { topic, partition, offset: message.offset }, error);
        throw error;
      }
      if (this.#isStale()) return;
      if (row + 1 < messages.length) progress.resolveRow(messages, row);
      else progress.resolved = this.#nextOffset;
      const time = (progress.activeAt = slice.readClock());
      heartbeats.tell();
      if (run.autoCommit && offsets.isCommitDue(time)) await offsets.commitResolved();
    }
  }

  async eachBatch(handler: EachBatchHandler): Promise<void> {
    const { offsets, pauses, run, signal } = this.#parts;
    const batch = this.#batch;
    const lastMessage = this.#messages.offsetAt(this.#messages.length - 1);
    batch.messages = this.#messages.all();
    try {
      await handler({
        batch,
        resolveOffset: (given) => {
          const offset = offsetOf(given, -1n);
          this.#resolve(offset === lastMessage ? this.#nextOffset : offset + 1n);
        },
        heartbeat: this.#heartbeat,
        pause: pauses.pauserOf(batch),
        commitOffsetsIfNecessary: (given) => this.#commitIfNecessary(given),
        uncommittedOffsets: () => ({ topics: topicsOf(offsets.uncommitted()) }) as unknown as Offsets,
        isRunning: () => !signal.aborted,
        isStale: () => this.#isStale(),
      });
    } catch (error) {
      logFailure(this.#parts, { ...topicPartition(batch), offset: batch.firstOffset() }, error);
      throw error;
    }
    if (run.eachBatchAutoResolve) this.#resolve(this.#nextOffset);
  }

  /** The core sends the heartbeats. This only lets their answers in. */
  readonly #heartbeat = async (): Promise<void> => {
    const { slice } = this.#parts;
    this.#progress.activeAt = slice.readClock();
    if (slice.isOver) await this.#giveWay();
    throwIfGoing(this.#progress.partition);
    this.#parts.heartbeats.tell();
  };

  #isStale(): boolean {
    return this.#progress.epoch !== this.#epoch;
  }

  #resolve(next: bigint): void {
    if (this.#isStale()) return;
    this.#progress.resolved = next;
    // A handler may resolve after it has returned.
    if (!this.#parts.isInCall(this.#progress)) this.#progress.moveToResolved();
  }

  async #commitIfNecessary(given: Partial<Offsets> | undefined): Promise<void> {
    const { offsets, slice } = this.#parts;
    if (given?.topics) {
      const flat = given.topics.flatMap(({ topic, partitions }) => partitions.map((entry) => ({ ...entry, topic })));
      await offsets.commit(flat.map(offsetToCommit), given.topics);
    } else if (given || offsets.isCommitDue(slice.readClock())) {
      await offsets.commitResolved();
    }
  }

  /** Lets I/O have its turn and, after a stall of the event loop, the membership catch up. */
  async #giveWay(): Promise<void> {
    const { core, slice } = this.#parts;
    await nextTurn();
    for (;;) {
      const waitMs = core.source.beginSlice(slice.begin()) - slice.time;
      if (waitMs <= 0 || isGoing(this.#progress.partition)) return;
      await core.lifecycle.changed.wait({ timeoutMs: waitMs });
    }
  }
}
