/**
 * Where one assigned partition is read and fetched. It does no I/O, and every change goes through a method.
 *
 * - The position is the next record to deliver, and `fetchOffset` the next to ask for. The buffer holds what lies
 *   between. With offsets 10 to 19 fetched and 10 to 12 taken, the position is 13 and `fetchOffset` is 20.
 * - Whatever makes a request in flight obsolete (a seek, a new leader, a dropped buffer) raises `epoch`. An answer
 *   counts only under the epoch that its request was sent in.
 * - Others stop a partition with `hold(reason)`, and it goes on once every reason is released. Holds and seeks tell
 *   the fetcher and the reader by themselves.
 */
import { now } from '../base/clock.js';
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
  | { readonly name: 'closed' };

const HOLDS = {
  /** By `pause()`, or by Streams while a task is restored. */
  paused: 1,
  /** It is new and its rebalance listener has yet to finish, or it is about to be revoked. */
  rebalance: 2,
  /** Its reader has no room for more of its records. Fetching goes on for a moment. */
  'back-pressure': 4,
  /** Its reader needs another partition's records first, so this one must not take up their room. */
  'other-input': 8,
  /** It has reached the offset at which its reader stops. A seek releases it. */
  end: 16,
} as const;

export type HoldReason = keyof typeof HOLDS;

/** After this long under back-pressure, a partition is idle: it is not fetched, and its buffer may be dropped. */
export const IDLE_AFTER_MS = 1_000;

/** The failures since a partition last made progress, and when to try again. */
export interface Backoff {
  readonly failures: number;
  readonly error: unknown;
  readonly retryAt: number;
}

export class PartitionState implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly #budget: PrefetchBudget;
  readonly #onChange: (reason?: HoldReason) => void;
  #phase: Phase = { name: 'initializing' };
  #epoch = 0;
  #fetchOffset = -1n;
  #topicId = ZERO_UUID;
  #leader: number | null = null;
  #leaderEpoch = -1;
  /** The leader epoch under which the position is known to be in the log. */
  #validatedEpoch = -1;
  #replica: { nodeId: number; until: number } | undefined;
  #holds: number = HOLDS.rebalance;
  #backPressureSince = Infinity;
  #isInLog = false;
  #isPositionWanted = false;
  #isLookingUp = false;
  #waitsUntilEmpty = false;
  #mustFetchAlone = false;
  #failure: { error: unknown } | undefined;
  #backoff: Backoff | undefined;
  #lastFetchedAt = now();
  #lastFilledAt = 0;
  #endOffset: bigint | null = null;
  #highWatermark: bigint | null = null;
  #logStartOffset: bigint | null = null;

  /** It starts out held for a rebalance. `onChange` gets the reason if a hold has changed. */
  constructor({ topic, partition }: TopicPartition, budget: PrefetchBudget, onChange: (reason?: HoldReason) => void) {
    this.topic = topic;
    this.partition = partition;
    this.#budget = budget;
    this.#onChange = onChange;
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

  /** The high watermark, or the last stable offset under `read_committed`. */
  get endOffset(): bigint | null {
    return this.#endOffset;
  }

  get highWatermark(): bigint | null {
    return this.#highWatermark;
  }

  /** A broker has confirmed that the position exists, which a seek or a commit does not prove. */
  get isInLog(): boolean {
    return this.#isInLog;
  }

  /** It was in a response that was too large, and only a fetch of its own can tell whether it was the cause. */
  get mustFetchAlone(): boolean {
    return this.#mustFetchAlone;
  }

  /** Nothing is fetched until the reader has been given this. */
  get failure(): { error: unknown } | undefined {
    return this.#failure;
  }

  get backoff(): Backoff | undefined {
    return this.#backoff;
  }

  /** When it was last part of a request. */
  get lastFetchedAt(): number {
    return this.#lastFetchedAt;
  }

  /** When it last got records. A broker fills a response in our order, so the longest unserved go first. */
  get lastFilledAt(): number {
    return this.#lastFilledAt;
  }

  /** Infinite without that hold. */
  get backPressureSince(): number {
    return this.#backPressureSince;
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
    const { position } = this;
    const logStartOffset = this.#logStartOffset;
    if (!position || logStartOffset === null) return null;
    return position.offset > logStartOffset ? position.offset - logStartOffset : 0n;
  }

  get isDeliverable(): boolean {
    return this.#holds === 0;
  }

  isFetchable(time: number): boolean {
    const { buffer } = this;
    if (!buffer || !this.#isDue(time) || this.isIdle(time) || this.isHeldFor('rebalance')) return false;
    return !this.needsValidation && (buffer.isEmpty || !this.#waitsUntilEmpty);
  }

  /** Whether a request for its position may be sent, should it need one. */
  mayLookUp(time: number): boolean {
    return this.#isDue(time) && !this.#isLookingUp && (this.#isPositionWanted || !this.isHeldFor('rebalance'));
  }

  /** Nobody is going to take its records soon. */
  isIdle(time: number): boolean {
    return this.isHeldFor('paused') || this.isHeldFor('end') || time - this.#backPressureSince >= IDLE_AFTER_MS;
  }

  isHeldFor(reason: HoldReason): boolean {
    return (this.#holds & HOLDS[reason]) !== 0;
  }

  hold(reason: HoldReason): void {
    if (this.isHeldFor(reason)) return;
    this.#holds |= HOLDS[reason];
    if (reason === 'back-pressure') this.#backPressureSince = now();
    this.#onChange(reason);
  }

  release(reason: HoldReason): void {
    if (!this.isHeldFor(reason)) return;
    this.#holds &= ~HOLDS[reason];
    if (reason === 'back-pressure') this.#backPressureSince = Infinity;
    this.#onChange(reason);
  }

  /** Has the position looked up even during a rebalance, whose listener may be the one that waits for it. */
  wantPosition(): void {
    this.#isPositionWanted = true;
    this.#onChange();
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

  /** The partition is no longer assigned. */
  close(): void {
    this.#enter({ name: 'closed' });
  }

  validated(): void {
    this.#validatedEpoch = this.#leaderEpoch;
  }

  noteLookingUp(isInFlight: boolean): void {
    this.#isLookingUp = isInFlight;
  }

  noteInLog(): void {
    this.#isInLog = true;
  }

  noteFetchSent(time: number): void {
    this.#lastFetchedAt = time;
  }

  noteResponseTooLarge(isTooLarge: boolean): void {
    this.#mustFetchAlone = isTooLarge;
  }

  /** A negative offset means that the broker did not say. */
  noteLogRange(startOffset: bigint, endOffset: bigint, highWatermark = endOffset): void {
    if (highWatermark >= 0n) this.#highWatermark = highWatermark;
    if (startOffset >= 0n) this.#logStartOffset = startOffset;
    if (endOffset >= 0n) this.#endOffset = endOffset;
  }

  /** What follows the buffer is in doubt, so nothing more is fetched until the buffer has been taken. */
  waitUntilEmpty(): void {
    this.#waitsUntilEmpty = true;
  }

  /** Without an argument, the partition has made progress again. */
  backOff(backoff?: Backoff): void {
    this.#backoff = backoff;
  }

  fail(error: unknown): void {
    this.#failure = { error };
  }

  accept(chunk: Chunk, nextOffset: bigint): void {
    this.buffer?.push(chunk);
    this.#fetchOffset = nextOffset;
    this.#waitsUntilEmpty = false;
    this.#isInLog = true;
    this.#lastFilledAt = this.#lastFetchedAt;
  }

  /** Once it is taken, the partition tries again, and so meets the same failure unless something has changed. */
  takeFailure(): { error: unknown } | undefined {
    const { failure } = this;
    this.#failure = undefined;
    if (failure) this.#onChange();
    return failure;
  }

  /** Gives up what is buffered, to fetch it again later. */
  dropBuffer(): void {
    this.#epoch++;
    this.#waitsUntilEmpty = false;
    this.buffer?.clear();
    this.#fetchOffset = this.position?.offset ?? -1n;
  }

  /** Whether the topic was deleted and made anew, which voids the position. */
  updateTopicId(topicId: string): boolean {
    const isRecreated = isOtherTopic(this.#topicId, topicId);
    this.#topicId = topicId;
    if (!isRecreated) return false;
    this.#leaderEpoch = -1;
    this.#endOffset = this.#highWatermark = this.#logStartOffset = null;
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
    this.#backoff &&= { ...this.#backoff, retryAt: 0 };
    if (!wasKnown || this.#phase.name === 'initializing') return;
    // The new leader may lack what the old one sent, so only the position is kept, and checked.
    this.dropBuffer();
    this.#validatedEpoch = this.position?.leaderEpoch ?? -1;
  }

  #enter(phase: Phase): void {
    this.dropBuffer();
    this.#phase = phase;
    this.#validatedEpoch = -1;
    this.#failure = this.#backoff = undefined;
    this.#mustFetchAlone = this.#isInLog = false;
    this.#holds &= ~HOLDS.end;
    this.#onChange();
  }

  #isDue(time: number): boolean {
    return !this.#failure && (this.#backoff?.retryAt ?? 0) <= time;
  }
}
