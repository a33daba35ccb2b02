import type { PartitionInfo } from '../../cluster/metadata.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import { copyField, fieldLength } from '../../records/varint.js';
import { murmur2 } from './key-hashes.js';

/** Spares a short string key an allocation. */
const scratch = Buffer.alloc(768);

/** The partition that Java's producer gives this key. */
export function partitionForKey(key: Uint8Array | string, partitionCount: number): number {
  return (hashOf(key) & 0x7fffffff) % partitionCount;
}

function hashOf(key: Uint8Array | string): number {
  if (typeof key !== 'string') return murmur2(key);
  const length = fieldLength(key);
  if (length > scratch.length) return murmur2(Buffer.from(key));
  copyField(scratch, 0, key, length);
  return murmur2(scratch, length);
}

/**
 * Places one topic's records that have no key. It moves on after a batch's worth of bytes, not after a batch:
 * a slow broker's batches stay open longer, and it would get the most (KIP-794).
 */
export class StickyPartitioner {
  readonly #room: number;
  #partition: number;
  #bytes = 0;

  /** `start` is random, so that short-lived producers do not all fill the same partition. */
  constructor(batchSize: number, start: number) {
    this.#room = batchSize - BATCH_HEADER_BYTES;
    this.#partition = start;
  }

  /** Report what was then written with `wrote`. */
  choose(partitions: readonly PartitionInfo[], size: number): number {
    this.#partition %= partitions.length;
    const isSpent = this.#bytes > 0 && this.#bytes + size > this.#room;
    if (isSpent || partitions[this.#partition]?.leader === null) this.#moveOn(partitions);
    return this.#partition;
  }

  wrote(bytes: number): void {
    this.#bytes += bytes;
  }

  #moveOn(partitions: readonly PartitionInfo[]): void {
    this.#bytes = 0;
    for (let tries = partitions.length; tries > 0; tries--) {
      this.#partition = (this.#partition + 1) % partitions.length;
      if (partitions[this.#partition]?.leader !== null) return;
    }
  }
}
