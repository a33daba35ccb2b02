import type { AssignedPartition } from '../../../../src/reading/assignment.js';
import type { KafkaMessage } from '../../types/index.js';

/** The offsets that one partition's share of a fetch covers. Markers and aborted records may follow its last message. */
export interface Span {
  readonly fetchedOffset: bigint;
  readonly firstOffset: bigint;
  readonly nextOffset: bigint;
}

/** What `eachBatch` gets. Its offsets are own properties, so that its methods work on a proxy too. */
export class Batch {
  readonly topic: string;
  readonly partition: number;
  readonly fetchedOffset: string;
  readonly highWatermark: string;
  readonly offsets: { readonly first: string; readonly last: string };
  messages: KafkaMessage[] = [];

  constructor({ topic, partition, state }: AssignedPartition, { fetchedOffset, firstOffset, nextOffset }: Span) {
    this.topic = topic;
    this.partition = partition;
    this.fetchedOffset = String(fetchedOffset);
    this.highWatermark = String(state.highWatermark ?? nextOffset);
    this.offsets = { first: String(firstOffset), last: String(nextOffset - 1n) };
  }

  isEmpty(): boolean {
    return this.messages.length === 0;
  }

  firstOffset(): string {
    return this.offsets.first;
  }

  lastOffset(): string {
    return this.offsets.last;
  }

  offsetLag(): string {
    return lagBehind(this.highWatermark, this.offsets.last);
  }

  offsetLagLow(): string {
    return lagBehind(this.highWatermark, this.offsets.first);
  }
}

/** The payload of `START_BATCH_PROCESS`. */
export function summaryOf(batch: Batch, batchSize: number): object {
  const { topic, partition, highWatermark } = batch;
  return {
    topic,
    partition,
    highWatermark,
    batchSize,
    firstOffset: batch.firstOffset(),
    lastOffset: batch.lastOffset(),
    offsetLag: batch.offsetLag(),
    offsetLagLow: batch.offsetLagLow(),
  };
}

function lagBehind(highWatermark: string, offset: string): string {
  return String(BigInt(highWatermark) - 1n - BigInt(offset));
}
