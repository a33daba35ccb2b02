/** What a share session knows of partitions and locks. */
import { groupBy, type TopicPartition } from '../base/partitions.js';
import type { AcknowledgedTopics } from '../group/share/renewal.js';
import { AcknowledgeCode } from '../protocol/apis/share/share-acknowledge.js';

/** A partition of one topic id. The fetcher keeps one object for each, so they compare by identity. */
export interface SharePartition extends TopicPartition {
  readonly topicId: string;
}

/** Consecutive offsets, with an `AcknowledgeCode` for them all. */
export interface OffsetRange {
  readonly firstOffset: bigint;
  lastOffset: bigint;
  readonly code: number;
}

/** One delivery of one record. */
export class Lock {
  readonly partition: SharePartition;
  readonly offset: bigint;
  readonly deliveryCount: number;
  /** The group will not deliver the record again, so it is seen through even if the lock is lost. */
  readonly isLast: boolean;
  /** The leader's timer started no earlier than this. */
  lockedAt: number;
  /** The user's code or a policy has had the record. */
  isTaken = false;
  /** Its `AcknowledgeCode`, once that is decided. */
  code: number | undefined;
  /** The leader has taken its acknowledgement. */
  isStored = false;
  isLost = false;
  /** The topic that has a copy of the record, after a last delivery. */
  keptIn: string | undefined;
  /** The session that holds it, until its acknowledgement is sent or it is lost. */
  holder: { acknowledged(lock: Lock): void } | undefined;
  previous: Lock | undefined;
  next: Lock | undefined;

  constructor(partition: SharePartition, offset: bigint, deliveryCount: number, isLast: boolean, lockedAt: number) {
    this.partition = partition;
    this.offset = offset;
    this.deliveryCount = deliveryCount;
    this.isLast = isLast;
    this.lockedAt = lockedAt;
  }

  /** Only the first answer counts: a second one would make the leader refuse all that is sent with it. */
  acknowledge(code: number): void {
    if (this.code !== undefined) return;
    this.code = code;
    this.holder?.acknowledged(this);
  }
}

export const CODE_OF = {
  accept: AcknowledgeCode.ACCEPT,
  release: AcknowledgeCode.RELEASE,
  reject: AcknowledgeCode.REJECT,
};

export function placeOfLock({ partition: { topic, partition }, offset, deliveryCount }: Lock) {
  return { topic, partition, offset, deliveryCount };
}

/** Joins locks into as few ranges as it can, while they come in the order of their offsets. */
export function rangesOf(locks: Iterable<Lock>, codeOf: (lock: Lock) => number): OffsetRange[] {
  const ranges: OffsetRange[] = [];
  let range: OffsetRange | undefined;
  for (const lock of locks) {
    const { offset } = lock;
    const code = codeOf(lock);
    if (range?.code === code && offset - range.lastOffset === 1n) range.lastOffset = offset;
    else ranges.push((range = { firstOffset: offset, lastOffset: offset, code }));
  }
  return ranges;
}

/** As requests list them. A leader refuses ranges that are out of order. */
export function toWire(ranges: ReadonlyMap<SharePartition, readonly OffsetRange[]>): AcknowledgedTopics {
  return Array.from(
    groupBy(ranges, ([{ topicId }]) => topicId),
    ([topicId, ofTopic]) => ({
      topicId,
      partitions: ofTopic.map(([{ partition }, ofPartition]) => ({
        partitionIndex: partition,
        acknowledgementBatches: ofPartition
          .toSorted((a, b) => (a.firstOffset < b.firstOffset ? -1 : 1))
          .map(({ firstOffset, lastOffset, code }) => ({ firstOffset, lastOffset, acknowledgeTypes: [code] })),
      })),
    }),
  );
}
