import type { TopicPartition } from '../base/partitions.js';
import { EARLIEST } from '../cluster/list-offsets.js';
import { isOtherTopic } from '../cluster/metadata.js';
import { ZERO_UUID } from '../protocol/schema.js';
import type { OffsetResetReason } from './offset-reset.js';
import { PartitionBuffer, type Chunk, type Position } from './partition-buffer.js';
import type { PrefetchBudget } from './prefetch-budget.js';

/** A position that has to be looked up by time. Without a reason, the user asked for it. */
export interface Reset {
  readonly timestamp: number;
  readonly reason?: OffsetResetReason;
  readonly previousOffset?: bigint;
}

export type Phase =
  | { readonly name: 'initializing'; readonly fallback?: Position }
  | ({ readonly name: 'resetting' } & Reset)
  | { readonly name: 'positioned'; readonly buffer: PartitionBuffer }
  | { readonly name: 'released' };

/** Where one assigned partition is read and fetched. It does no I/O. */
export class PartitionState implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly #budget: PrefetchBudget;
  #phase: Phase = { name: 'initializing' };
  #epoch = 0;
  #fetchOffset = -1n;
  #topicId = ZERO_UUID;
  #leader: number | null = null;
  #leaderEpoch = -1;
  /** The leader epoch under which the position is known to be in the log. */
  #validatedEpoch = -1;
  #replica: { nodeId: number; until: number } | undefined;

  /** The user paused it. */
  isPaused = false;
  /** It has reached the end that its reader set, so whatever it has buffered is not wanted now. */
  isAtEnd = false;
  /** Since when its reader has had no room for more of its records. */
  blockedSince: number | undefined;
  /** Its reader cannot go on with it before another partition has delivered, so it must not hold the room for that. */
  isWaitingForOther = false;
  /** A broker has confirmed that the position exists, which a seek or a commit does not prove. */
  isInLog = false;
  /** A rebalance listener has yet to finish, or it is about to be revoked. */
  isHeld = true;
  /** Someone waits for the position, so it is looked up even while held. */
  isPositionWanted = false;
  /** A look-up is in flight. */
  isLookingUp = false;
  /** What follows the buffer is in doubt. It is fetched again once the records before it have been taken. */
  mustDrain = false;
  /** It was in a response that was too large, and only a fetch of its own can tell whether it was the cause. */
  mustFetchAlone = false;
  /** Nothing is fetched until the reader has been given this. */
  failure: { error: unknown } | undefined;
  /** The failures since it last made progress. */
  trouble: { failures: number; error: unknown; retryAt: number } | undefined;
  /** When it was last part of a request. */
  lastFetchedAt: number;
  /** When it last got records. A broker fills a response in our order, so the longest unserved go first. */
  lastFilledAt = 0;
  /** The high watermark, or the last stable offset under `read_committed`. */
  endOffset: bigint | null = null;
  logStartOffset: bigint | null = null;

  constructor({ topic, partition }: TopicPartition, budget: PrefetchBudget, time: number) {
    this.topic = topic;
    this.partition = partition;
    this.#budget = budget;
    this.lastFetchedAt = time;
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** Changes whenever the answer to a request in flight would no longer apply. */
  get epoch(): number {
    return this.#epoch;
  }

  get buffer(): PartitionBuffer | undefined {
    return this.#phase.name === 'positioned' ? this.#phase.buffer : undefined;
  }

  get position(): Position | undefined {
    return this.buffer?.position;
  }

  /** Ahead of the position by what is buffered. */
  get fetchOffset(): bigint {
    return this.#fetchOffset;
  }

  get topicId(): string {
    return this.#topicId;
  }

  get leader(): number | null {
    return this.#leader;
  }

  get leaderEpoch(): number {
    return this.#leaderEpoch;
  }

  /** Whether a newer leader might have cut the log below the position (KIP-320). */
  get needsValidation(): boolean {
    return this.#validatedEpoch >= 0 && this.#validatedEpoch < this.#leaderEpoch;
  }

  get lag(): bigint | null {
    const { position, endOffset } = this;
    if (!position || endOffset === null) return null;
    return endOffset > position.offset ? endOffset - position.offset : 0n;
  }

  /** How far the position is from what retention deletes next. */
  get lead(): bigint | null {
    const { position, logStartOffset } = this;
    if (!position || logStartOffset === null) return null;
    return position.offset > logStartOffset ? position.offset - logStartOffset : 0n;
  }

  /** The broker to fetch from: the leader, or the follower that it named (KIP-392). */
  source(time: number): number | null {
    return this.#replica && time < this.#replica.until ? this.#replica.nodeId : this.#leader;
  }

  preferReplica(nodeId: number, until: number): void {
    this.#replica = { nodeId, until };
  }

  preferLeader(): void {
    this.#replica = undefined;
  }

  seek(position: Position): void {
    this.#enter({ name: 'positioned', buffer: new PartitionBuffer(this.#budget, position) });
    this.#fetchOffset = position.offset;
    this.#validatedEpoch = position.leaderEpoch;
  }

  reset(reset: Reset): void {
    this.#enter({ name: 'resetting', ...reset });
  }

  /** Starts over from the committed offset or, if there is none, from `fallback`. */
  initialize(fallback?: Position): void {
    this.#enter({ name: 'initializing', fallback });
  }

  release(): void {
    this.#enter({ name: 'released' });
  }

  validated(): void {
    this.#validatedEpoch = this.#leaderEpoch;
  }

  accept(chunk: Chunk, nextOffset: bigint): void {
    this.buffer?.push(chunk);
    this.#fetchOffset = nextOffset;
    this.isInLog = true;
    this.lastFilledAt = this.lastFetchedAt;
  }

  /** Once it is taken, the partition tries again, and so meets the same failure unless something has changed. */
  takeFailure(): { error: unknown } | undefined {
    const { failure } = this;
    this.failure = undefined;
    return failure;
  }

  /** Gives up what is buffered, to fetch it again later. */
  dropBuffer(): void {
    this.#epoch++;
    this.mustDrain = false;
    this.buffer?.clear();
    this.#fetchOffset = this.position?.offset ?? -1n;
  }

  /** Whether the topic was deleted and made anew, which voids the position. */
  updateTopicId(topicId: string): boolean {
    const isRecreated = isOtherTopic(this.#topicId, topicId);
    this.#topicId = topicId;
    if (!isRecreated) return false;
    this.#leaderEpoch = -1;
    this.endOffset = this.logStartOffset = null;
    // All that the new topic holds is unread, whatever the policy for a missing offset.
    this.reset({ timestamp: EARLIEST, reason: 'topic-recreated', previousOffset: this.position?.offset });
    return true;
  }

  updateLeader(leader: number | null, leaderEpoch: number): void {
    if (leader === this.#leader && leaderEpoch === this.#leaderEpoch) return;
    const wasKnown = this.#leaderEpoch >= 0;
    this.#leader = leader;
    this.#leaderEpoch = leaderEpoch;
    this.#replica = undefined;
    if (this.trouble) this.trouble.retryAt = 0;
    if (!wasKnown || this.#phase.name === 'initializing') return;
    // The new leader may lack what the old one sent, so only the position is kept, and checked.
    this.dropBuffer();
    this.#validatedEpoch = this.position?.leaderEpoch ?? -1;
  }

  #enter(phase: Phase): void {
    this.dropBuffer();
    this.#phase = phase;
    this.#validatedEpoch = -1;
    this.failure = undefined;
    this.trouble = undefined;
    this.mustFetchAlone = false;
    this.isAtEnd = false;
    this.isInLog = false;
  }
}
