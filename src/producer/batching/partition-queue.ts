import { codeOf, isRetriable } from '../../base/errors.js';
import type { TopicPartition } from '../../base/partitions.js';
import { isOtherTopic, type TopicMetadata } from '../../cluster/metadata.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import {
  deliveryTimeoutError,
  leavesDoubt,
  noSuchPartitionError,
  outcomeUnknownError,
  recreatedTopicError,
} from '../errors.js';
import { REMEMBERED_BATCHES } from '../options.js';
import type { ProducerEpoch, ProducerId, TransactionGate } from '../producer-id.js';
import type { Batch } from './batch.js';

const SEQUENCE_LIMIT = 2 ** 31;

/**
 * A broker that does not know a producer accepts any sequence, so a second batch could overtake a refused first.
 * Batches overlap only while an acknowledgement this recent shows that it knows us.
 */
const KNOWN_FOR_MS = 60_000;

/** What `refuse` made of an error. `lost` is a retry too, but the broker lacks records that it had acknowledged. */
export type Verdict = 'retry' | 'split' | 'failed' | 'lost' | 'ignored';

export interface QueueOwner {
  /** Undefined without idempotence, and in transactions. */
  readonly producerId: ProducerId | undefined;
  readonly transaction?: TransactionGate;
  release(bytes: number): void;
  /** Only for a batch that was acknowledged: any other may still lie in a socket's queue. */
  recycle(memory: Buffer): void;
}

/**
 * One partition's batches, oldest first, and their sequence numbers. No I/O and no timers.
 *
 * Two rules keep out both repeats and loss. A number is never given to other records within an epoch, or a broker
 * would acknowledge them as a repeat. And a batch that may have been written never gets a new number.
 * A transaction cannot change its epoch, so there a broken sequence fails it.
 */
export class PartitionQueue implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** Why the oldest batch is held up, for when it expires. */
  lastError: unknown;
  /** The broker may expect another number than our next. */
  isBroken = false;
  /** `Infinity` while its batches can be tried. */
  blockedSince = Infinity;
  readonly #owner: QueueOwner;
  readonly #batches: Batch[] = [];
  #sequence: { readonly epoch: ProducerEpoch; next: number } | undefined;
  #acknowledgedAt = -Infinity;
  #leader: number | undefined;
  #topicId = ZERO_UUID;
  /** A leader that had taken our records has since said that there is no such partition. */
  #isDisowned = false;

  constructor({ topic, partition }: TopicPartition, owner: QueueOwner) {
    this.topic = topic;
    this.partition = partition;
    this.#owner = owner;
  }

  get oldest(): Batch | undefined {
    return this.#batches[0];
  }

  get newest(): Batch | undefined {
    return this.#batches[this.#batches.length - 1];
  }

  add(batch: Batch): void {
    this.#batches.push(batch);
  }

  /** A topic that was made anew knows nothing of our sequence. One that is only missing from the metadata still does. */
  noteTopic({ topicId, partitions }: TopicMetadata): void {
    if (partitions.length === 0) return;
    // Without topic ids, it takes the leader's word too: metadata alone may come from a broker that lags.
    const isGone = topicId === ZERO_UUID && this.#isDisowned && this.partition >= partitions.length;
    const isRecreated = isGone || isOtherTopic(this.#topicId, topicId);
    if (topicId !== ZERO_UUID) this.#topicId = topicId;
    if (!isRecreated) return;
    this.isBroken = true;
    if (this.partition >= partitions.length) this.failAll(noSuchPartitionError(this, partitions.length));
    if (this.#sequence && this.#sequence.epoch === this.#owner.transaction?.open?.epoch)
      this.failAll(recreatedTopicError(this));
  }

  /** The batch that order allows to go to this leader next, if any. */
  next(leader: number, time: number): Batch | undefined {
    const window = this.#batches.slice(0, REMEMBERED_BATCHES);
    if (!window.some(({ isInFlight }) => isInFlight)) return window[0];
    const mayOverlap =
      this.#sequence !== undefined &&
      !this.isBroken &&
      leader === this.#leader &&
      time - this.#acknowledgedAt < KNOWN_FOR_MS &&
      window.every(({ failures }) => failures === 0);
    return mayOverlap ? window.find(({ isInFlight }) => !isInFlight) : undefined;
  }

  /** Marks the batch from `next` as in flight, and numbers it. False if that must wait for a producer id. */
  start(batch: Batch, leader: number): boolean {
    const { producerId, transaction } = this.#owner;
    // While a batch is in doubt, it goes out under its old number, and the broker's answer settles the matter.
    if (producerId && this.isBroken && !this.#batches.some(({ isInDoubt }) => isInDoubt))
      this.#abandonSequence(producerId);
    const epoch = transaction ? transaction.open?.epoch : producerId?.current;
    if (transaction && this.#sequence?.epoch !== epoch) this.#forgetSequence();
    if ((transaction ?? producerId) && !this.#number(batch, epoch)) return false;
    batch.isInFlight = true;
    this.#leader = leader;
    return true;
  }

  acknowledge(batch: Batch, baseOffset: bigint, time: number): void {
    if (!this.#remove(batch)) return;
    this.#acknowledgedAt = time;
    this.#isDisowned = false;
    this.lastError = undefined;
    this.#owner.recycle(batch.memory);
    batch.succeed(baseOffset);
  }

  /** Takes the error of a batch that was in flight. A retry waits until `retryAt`. */
  refuse(batch: Batch, error: unknown, retryAt: number, retries = Infinity): Verdict {
    if (!this.#batches.includes(batch)) return 'ignored';
    batch.isInFlight = false;
    batch.isInDoubt ||= leavesDoubt(error);
    batch.failures++;
    batch.retryAt = retryAt;
    // Its error may only follow from an earlier batch's. It is judged when it is the oldest.
    if (batch !== this.oldest) return 'retry';
    this.lastError = error;
    this.#isDisowned ||= codeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION' && this.#acknowledgedAt > -Infinity;

    switch (codeOf(error)) {
      case 'OUT_OF_ORDER_SEQUENCE_NUMBER':
        if (this.#owner.transaction) break;
        return this.#onOutOfOrder();
      case 'UNKNOWN_PRODUCER_ID':
        // The broker has forgotten us, and cannot say whether it had this batch before.
        this.isBroken = true;
        if (!batch.isInDoubt && !this.#owner.transaction) return 'retry';
        break;
      default:
        if (!batch.isInDoubt && batch.isWorthSplitting(codeOf(error))) {
          this.#split(batch);
          return 'split';
        }
        if (isRetriable(error) && batch.failures <= retries) return 'retry';
    }
    this.#fail(batch, batch.isInDoubt ? outcomeUnknownError(this, error) : error);
    return 'failed';
  }

  /** Gives up on the batches made up to `createdBy`, even those in flight. `limit` is for `deliveryTimeoutError`. */
  expire(createdBy: number, limit: string): void {
    for (let batch = this.oldest; batch && batch.createdAt <= createdBy; batch = this.oldest)
      this.#fail(batch, deliveryTimeoutError(this, limit, batch.isInFlight || batch.isInDoubt, this.lastError));
  }

  failAll(error: unknown): void {
    for (let batch = this.oldest; batch; batch = this.oldest) {
      // What an aborted transaction may have written does not count.
      const isInDoubt = (batch.isInFlight || batch.isInDoubt) && !this.#owner.transaction;
      this.#fail(batch, isInDoubt ? outcomeUnknownError(this, error) : error);
    }
  }

  /** The broker would have known a repeat. So it lacks the oldest batch, and can have taken none after it. */
  #onOutOfOrder(): Verdict {
    const wasExpected = this.isBroken;
    this.#noteUnwritten();
    return wasExpected ? 'retry' : 'lost';
  }

  #split(batch: Batch): void {
    const parts = batch.split();
    this.#batches.splice(0, 1, ...parts);
    if (!this.#owner.transaction || !batch.stamp) return this.#noteUnwritten();
    // Each record keeps its number, so the batches behind keep theirs.
    let { baseSequence } = batch.stamp;
    for (const part of parts) {
      part.stamp = { ...batch.stamp, baseSequence };
      baseSequence = (baseSequence + part.count) % SEQUENCE_LIMIT;
    }
  }

  #noteUnwritten(): void {
    this.isBroken = true;
    for (const batch of this.#batches) batch.isInDoubt = false;
  }

  #number(batch: Batch, epoch: ProducerEpoch | undefined): boolean {
    if (batch.stamp) return true;
    const sequence = (this.#sequence ??= epoch && { epoch, next: 0 });
    if (!sequence) return false;
    batch.stamp = { ...sequence.epoch, baseSequence: sequence.next };
    sequence.next = (sequence.next + batch.count) % SEQUENCE_LIMIT;
    return true;
  }

  #abandonSequence(producerId: ProducerId): void {
    if (this.#sequence) producerId.retire(this.#sequence.epoch);
    for (const batch of this.#batches) batch.stamp = undefined;
    this.#forgetSequence();
  }

  #forgetSequence(): void {
    this.#sequence = undefined;
    this.isBroken = false;
    this.#acknowledgedAt = -Infinity;
  }

  #fail(batch: Batch, error: unknown): void {
    this.#remove(batch);
    if (batch.stamp) this.isBroken = true;
    batch.fail(error);
    this.#owner.transaction?.open?.fail(error);
  }

  /** False for a batch that was given up on while it was in flight. */
  #remove(batch: Batch): boolean {
    const at = this.#batches.indexOf(batch);
    if (at < 0) return false;
    if (at === 0) this.#batches.shift();
    else this.#batches.splice(at, 1);
    this.#owner.release(batch.reserved);
    return true;
  }
}
