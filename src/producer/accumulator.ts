import { now } from '../base/clock.js';
import { BATCH_HEADER_BYTES } from '../records/batch-header.js';
import { Batch, type OutgoingRecord } from './batch.js';
import type { Delivery } from './deliveries.js';
import type { ProducerSettings } from './options.js';
import { PartitionQueue, type QueueOwner } from './partition-queue.js';
import { ProducerId, type TransactionGate } from './producer-id.js';

/** The batches of every partition, within `bufferMemory`. */
export class Accumulator implements QueueOwner {
  readonly producerId: ProducerId | undefined;
  readonly transaction: TransactionGate | undefined;
  /** The queues that may hold batches, the longest unserved first. */
  readonly active = new Set<PartitionQueue>();
  readonly #batchSize: number;
  readonly #onChange: () => void;
  /** A queue is kept when it is empty, for the sake of its sequence. */
  readonly #queues = new Map<string, PartitionQueue[]>();
  #free: number;

  /** `onChange` is called when there is a new batch, or new room. */
  constructor(
    { enableIdempotence, batchSize, bufferMemory }: ProducerSettings,
    onChange: () => void,
    transaction?: TransactionGate,
  ) {
    this.transaction = transaction;
    this.producerId = enableIdempotence && !transaction ? new ProducerId() : undefined;
    this.#batchSize = batchSize;
    this.#free = bufferMemory;
    this.#onChange = onChange;
  }

  get hasBrokenSequence(): boolean {
    return [...this.#queues.values()].flat().some(({ isBroken }) => isBroken);
  }

  /** Copies the record into a batch. Returns the bytes that it took, or 0 if there is no room. */
  append(record: OutgoingRecord, partition: number, delivery: Delivery): number {
    const queue = this.#queueOf(record.topic, partition);
    const taken = queue.newest?.append(record, delivery) ?? 0;
    if (taken > 0) return taken;

    const reserved = Math.max(this.#batchSize, BATCH_HEADER_BYTES + record.size);
    if (reserved > this.#free) return 0;
    this.#free -= reserved;
    const batch = new Batch(queue, reserved, now());
    queue.add(batch);
    this.active.add(queue);
    this.#onChange();
    return batch.append(record, delivery);
  }

  release(bytes: number): void {
    this.#free += bytes;
    this.#onChange();
  }

  #queueOf(topic: string, partition: number): PartitionQueue {
    let queues = this.#queues.get(topic);
    if (!queues) this.#queues.set(topic, (queues = []));
    return (queues[partition] ??= new PartitionQueue({ topic, partition }, this));
  }
}
