import { now } from '../../base/clock.js';
import type { TopicPartition } from '../../base/partitions.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import type { Delivery } from '../deliveries.js';
import type { ProducerSettings } from '../options.js';
import { ProducerId, type TransactionGate } from '../producer-id.js';
import { Batch, type OutgoingRecord, type ProduceOptions } from './batch.js';
import { EncodedBatch, type EncodedDelivery } from './encoded-batch.js';
import { PartitionQueue, type QueueOwner } from './partition-queue.js';
import { RecordSetBatch, type RecordSet, type SetDelivery } from './record-set.js';

/** How much memory of written batches is kept for new ones. Left to V8, it causes a full collection every 64 MB. */
const MAX_SPARE_BYTES = 4 * 1024 * 1024;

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
  /** Spares most records a look-up. */
  #latest: { readonly topic: string; readonly queues: PartitionQueue[] } | undefined;
  readonly #spares: Buffer[] = [];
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
    return queue.newest?.append(record, delivery) || this.#appendToNew(queue, record, delivery);
  }

  #appendToNew(queue: PartitionQueue, record: OutgoingRecord, delivery: Delivery): number {
    const reserved = Math.max(this.#batchSize, BATCH_HEADER_BYTES + record.size);
    if (reserved > this.#free) return 0;
    return this.#add(queue, Batch, reserved).append(record, delivery);
  }

  /** Copies the set into one batch. It never waits for room. */
  appendSet(set: RecordSet, options: ProduceOptions, delivery: SetDelivery): void {
    const queue = this.#queueOf(set.topic, set.partition);
    const { newest } = queue;
    if (newest instanceof RecordSetBatch && newest.appendSet(set, options, delivery)) return;
    const reserved = Math.max(this.#batchSize, BATCH_HEADER_BYTES + set.size);
    this.#add(queue, RecordSetBatch, reserved).appendSet(set, options, delivery);
  }

  /** Copies a batch that is already encoded. It never waits for room. */
  appendEncoded(
    { topic, partition }: TopicPartition,
    bytes: Buffer,
    options: ProduceOptions,
    delivery: EncodedDelivery,
  ): void {
    const reserved = Math.max(this.#batchSize, bytes.length);
    this.#add(this.#queueOf(topic, partition), EncodedBatch, reserved).adopt(bytes, options, delivery);
  }

  #add<Made extends Batch>(
    queue: PartitionQueue,
    Kind: new (...args: ConstructorParameters<typeof Batch>) => Made,
    reserved: number,
  ): Made {
    this.#free -= reserved;
    const spare = reserved === this.#batchSize ? this.#spares.pop() : undefined;
    const batch = new Kind(queue, reserved, now(), spare ?? Buffer.allocUnsafe(reserved));
    queue.add(batch);
    this.active.add(queue);
    this.#onChange();
    return batch;
  }

  release(bytes: number): void {
    this.#free += bytes;
    this.#onChange();
  }

  recycle(memory: Buffer): void {
    const hasRoom = (this.#spares.length + 1) * this.#batchSize <= MAX_SPARE_BYTES;
    if (hasRoom && memory.length === this.#batchSize) this.#spares.push(memory);
  }

  #queueOf(topic: string, partition: number): PartitionQueue {
    if (this.#latest?.topic !== topic) {
      this.#latest = { topic, queues: this.#queues.get(topic) ?? [] };
      this.#queues.set(topic, this.#latest.queues);
    }
    return (this.#latest.queues[partition] ??= new PartitionQueue({ topic, partition }, this));
  }
}
