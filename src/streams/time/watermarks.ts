/** What the group's commits say about the senders and receivers of each repartition topic that is read in order. */
import type { TopicPartition } from '../../base/partitions.js';
import type { CommittedProgress } from './commit-progress.js';
import { senderId } from './origin.js';
import { holdsResults, type Feeder, type TimePlan } from './time-plan.js';

/** A partition that the program reads. Its end must be listed after its commit was read. */
export interface PartitionProgress extends CommittedProgress {
  readonly end: bigint;
  /** The group has committed all that it holds, and no more is coming for now. */
  readonly isCaughtUp: boolean;
}

/** By topic, and then by partition. */
export type GroupProgress = ReadonlyMap<string, readonly PartitionProgress[]>;

export interface SenderProgress {
  readonly id: number;
  /** The first of the partitions that it reads. */
  readonly input: TopicPartition;
  /** Whatever it sends from now on has this stamp or a later one. */
  readonly time: number;
  /** It has nothing left to send, and so holds nothing back. */
  readonly isIdle: boolean;
  /** When the first result that it or a task before it holds falls due. */
  readonly heldUntil: number;
  /** Set if it is caught up, but may hold results that the receivers' time must not pass: its clock is to move here. */
  readonly goal?: number;
}

/** It holds for a receiver once that has read its partition up to the end that was listed with it. */
export interface Watermark {
  readonly senders: readonly SenderProgress[];
  readonly isIdle: boolean;
  /** That of the slowest sender that is not idle or, if all are, of the fastest. */
  readonly time: number;
  /** What the slowest sender reads, unless all are idle. */
  readonly slowest: TopicPartition | undefined;
  /** The progress of the slowest receiver. */
  readonly received: number;
  /** Even while all senders are idle, a receiver's time stops short of this. Held results would be late beyond it. */
  readonly heldUntil: number;
  /** Where such a receiver would go. The senders release what falls due by then. */
  readonly wanted: number;
}

export function watermarksOf(plan: TimePlan, group: GroupProgress): Map<string, Watermark> {
  const watermarks = new Map<string, Watermark>();

  const senderOf = (feeder: Feeder, partition: number): SenderProgress => {
    const clock = plan.clockOf(feeder)?.id ?? 0;
    const inputs = feeder.timing.topics.flatMap((topic) => {
      const input = group.get(topic)?.[partition];
      return input ? { ...input, upstream: watermarks.get(topic) } : [];
    });
    const time = greatest(inputs.map(({ clocks }) => clocks.get(clock) ?? -1));
    // Until its clock has reached its own senders', a task may still close windows and send their results.
    const isIdle = inputs.every(
      ({ isCaughtUp, upstream }) => isCaughtUp && (!upstream || (upstream.isIdle && time >= upstream.time)),
    );
    const input = { topic: feeder.timing.topics[0] ?? '', partition };
    const held = inputs.flatMap(({ heldUntil, upstream }) => [
      heldUntil?.get(clock) ?? Infinity,
      upstream?.heldUntil ?? Infinity,
    ]);
    return {
      id: senderId(feeder.index, partition),
      input,
      time,
      isIdle,
      heldUntil: holdsResults(feeder) ? Math.min(...held) : Infinity,
    };
  };

  for (const [topic, feeders] of plan.ordered) {
    const byInput = feeders.flatMap((feeder) => {
      const length = greatest(feeder.timing.topics.map((upstream) => group.get(upstream)?.length ?? 0));
      return Array.from({ length }, (_, partition) => senderOf(feeder, partition));
    });
    const senders = feeders.some(holdsResults) ? withGoals(byInput) : byInput;
    const slowest = slowestOf(senders);
    const receivers = group.get(topic) ?? [];
    watermarks.set(topic, {
      senders,
      isIdle: !slowest,
      time: slowest?.time ?? greatest(senders.map(({ time }) => time)),
      slowest: slowest?.input,
      received: Math.min(...receivers.map(({ time }) => time)),
      heldUntil: Math.min(...senders.map(({ heldUntil }) => heldUntil)),
      wanted: greatest(receivers.map(({ wanted = -1 }) => wanted)),
    });
  }
  return watermarks;
}

/** A quiet partition's open windows close as the others move on. If they waited for it, their results would be late. */
function withGoals(senders: readonly SenderProgress[]): SenderProgress[] {
  const slowest = slowestOf(senders);
  const goal = slowest?.time ?? greatest(senders.map(({ time }) => time));
  return senders.map((sender) =>
    sender.isIdle ? { ...sender, goal, isIdle: !slowest && sender.time >= goal } : sender,
  );
}

function slowestOf(senders: readonly SenderProgress[]): SenderProgress | undefined {
  return senders.filter(({ isIdle }) => !isIdle).sort((a, b) => a.time - b.time)[0];
}

export function greatest(times: readonly number[]): number {
  return times.reduce((a, b) => Math.max(a, b), -1);
}
