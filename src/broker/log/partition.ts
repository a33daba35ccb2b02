import type { TopicPartition } from '../../base/partitions.js';
import type { Notifier } from '../../base/wait.js';
import type { AbortedTransaction } from '../../records/aborted-transactions.js';
import type { ConsumerRecord } from '../../records/record.js';
import { Refusal } from '../refusal.js';
import type { MarkerTarget, ProducerClaim } from '../transactions/hosted-transaction.js';
import { LeaderEpochs, NO_EPOCH, type EpochEnd } from './leader-epochs.js';
import { PartitionTransactions } from './partition-transactions.js';
import { ProducerStates } from './producer-states.js';
import { StoredBatch } from './stored-batch.js';
import type { TopicConfig } from './topic-config.js';

export interface TimedOffset {
  readonly offset: bigint;
  readonly timestamp: bigint;
  readonly leaderEpoch: number;
}

/** One partition's log and its leader. */
export class Partition implements TopicPartition, MarkerTarget {
  readonly topic: string;
  readonly partition: number;
  config: TopicConfig;
  leaderId: number;
  startOffset = 0n;
  endOffset = 0n;
  readonly #changed: Notifier;
  readonly #epochs = new LeaderEpochs();
  #producers = new ProducerStates();
  #transactions = new PartitionTransactions();
  #batches: StoredBatch[] = [];

  constructor({ topic, partition }: TopicPartition, config: TopicConfig, leaderId: number, changed: Notifier) {
    this.topic = topic;
    this.partition = partition;
    this.config = config;
    this.leaderId = leaderId;
    this.#changed = changed;
  }

  get leaderEpoch(): number {
    return this.#epochs.current;
  }

  get earliestEpoch(): number {
    return this.#epochs.earliest;
  }

  /** Where readers with `read_committed` stop. */
  get lastStableOffset(): bigint {
    const offset = this.#transactions.firstOpenOffset ?? this.endOffset;
    return offset > this.startOffset ? offset : this.startOffset;
  }

  checkLeader(nodeId: number): void {
    if (nodeId !== this.leaderId) throw new Refusal('NOT_LEADER_OR_FOLLOWER');
  }

  checkEpoch(claimed: number): void {
    if (claimed === NO_EPOCH || claimed === this.leaderEpoch) return;
    throw new Refusal(claimed < this.leaderEpoch ? 'FENCED_LEADER_EPOCH' : 'UNKNOWN_LEADER_EPOCH');
  }

  /** Starts a new leader epoch. The new leader lacks the records from `endOffset` on. */
  elect(leaderId: number, endOffset = this.endOffset): void {
    if (endOffset < this.endOffset) this.#truncate(endOffset);
    this.leaderId = leaderId;
    this.#epochs.begin(this.endOffset);
    this.#changed.notify();
  }

  endOfEpoch(epoch: number): EpochEnd | undefined {
    return this.#epochs.endOf(epoch, this.endOffset);
  }

  /** Returns the batch as it lies in the log, where a repeated one already does. */
  append(batch: StoredBatch): StoredBatch {
    return this.#producers.check(batch) ?? this.#place(batch);
  }

  mark(producer: ProducerClaim, committed: boolean): void {
    this.#place(StoredBatch.marker(producer, committed));
  }

  /** From the batch that holds `offset`. As in Kafka, the last batch may be cut at the limit, but never the first. */
  read(offset: bigint, maxBytes: number, atLeastOneBatch: boolean, end = this.endOffset): Buffer[] {
    if (offset < this.startOffset || offset > this.endOffset) throw new Refusal('OFFSET_OUT_OF_RANGE');
    let index = this.#indexOf(offset);
    const firstSize = this.#batches[index]?.bytes.length ?? 0;
    if (firstSize > maxBytes && !atLeastOneBatch) return [];
    const slices = [];
    let room = Math.max(maxBytes, firstSize);
    for (let batch = this.#batches[index]; batch && room > 0; batch = this.#batches[++index]) {
      if (batch.header.baseOffset >= end) break;
      slices.push(batch.bytes.subarray(0, room));
      room -= batch.bytes.length;
    }
    return slices;
  }

  /** The batch that holds `offset`, if the log reaches that far. */
  batchAt(offset: bigint): StoredBatch | undefined {
    return this.#batches[this.#indexOf(offset)];
  }

  /** Whether the batch holds records, and none of an open or aborted transaction. */
  isCommitted({ header }: StoredBatch): boolean {
    return this.#transactions.isCommitted(header);
  }

  /** For a reader that starts at `offset`. */
  abortedFrom(offset: bigint): AbortedTransaction[] {
    return this.#transactions.abortedBetween(offset, this.lastStableOffset);
  }

  /** Without those of open and aborted transactions. */
  records(): ConsumerRecord[] {
    return this.#batches
      .filter((batch) => this.isCommitted(batch))
      .flatMap((batch) => batch.records(this, this.startOffset));
  }

  /** Whether `records` has any at this offset or after it. */
  hasRecordsFrom(offset: bigint): boolean {
    const end = this.#batches.findLast((batch) => this.isCommitted(batch))?.header.nextOffset ?? 0n;
    return end > offset && end > this.startOffset;
  }

  firstRecordSince(timestamp: number): TimedOffset | undefined {
    for (const batch of this.#batches) {
      if (batch.header.maxTimestamp < timestamp) continue;
      const record = batch.records(this, this.startOffset).find((each) => each.timestamp >= timestamp);
      if (!record) continue;
      const leaderEpoch = batch.header.partitionLeaderEpoch;
      return { offset: record.offset, timestamp: BigInt(record.timestamp), leaderEpoch };
    }
    return undefined;
  }

  /** The first record that has the highest timestamp. */
  newestRecord(): TimedOffset | undefined {
    return this.firstRecordSince(
      this.#batches.reduce((max, { header }) => (header.isControl ? max : Math.max(max, header.maxTimestamp)), 0),
    );
  }

  /** -1 stands for the end. Returns where the log then starts. */
  deleteBefore(wanted: bigint): bigint {
    const offset = wanted === -1n ? this.endOffset : wanted;
    if (!this.config.deletable) throw new Refusal('POLICY_VIOLATION');
    if (offset < 0n || offset > this.endOffset) throw new Refusal('OFFSET_OUT_OF_RANGE');
    if (offset <= this.startOffset) return this.startOffset;
    this.#batches = this.#batches.slice(this.#indexOf(offset));
    this.startOffset = offset;
    this.#epochs.forgetBefore(offset);
    this.#changed.notify();
    return offset;
  }

  #place(batch: StoredBatch): StoredBatch {
    const placed = batch.placedAt(this.endOffset, this.leaderEpoch);
    this.#batches.push(placed);
    this.#note(placed);
    this.endOffset = placed.header.nextOffset;
    this.#changed.notify();
    return placed;
  }

  #note(batch: StoredBatch): void {
    this.#producers.remember(batch);
    this.#transactions.note(batch);
  }

  #truncate(endOffset: bigint): void {
    const [straddling] = this.#batches.splice(this.#indexOf(endOffset));
    if (straddling && straddling.header.baseOffset < endOffset && this.startOffset < endOffset)
      this.#batches.push(straddling.cutAt(this, endOffset));
    this.endOffset = endOffset;
    this.#producers = new ProducerStates();
    this.#transactions = new PartitionTransactions();
    for (const batch of this.#batches) this.#note(batch);
  }

  /** Of the first batch that ends after `offset`. */
  #indexOf(offset: bigint): number {
    let low = 0;
    let high = this.#batches.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#batches[middle]?.header.nextOffset ?? 0n) > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
