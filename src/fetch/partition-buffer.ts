import type { BatchReader } from '../records/batch-reader.js';
import type { FetchedRecord } from '../records/record.js';
import type { PrefetchBudget } from './prefetch-budget.js';

/** The next record to read, and the leader epoch of what came before it (-1 if unknown). */
export interface Position {
  readonly offset: bigint;
  readonly leaderEpoch: number;
}

/** One partition's part of one response. */
export interface Chunk {
  readonly bytes: Buffer;
  readonly reader: BatchReader;
}

/** A short run of decoded records. Those before `next` have been taken. */
export interface Slice {
  readonly records: readonly FetchedRecord[];
  readonly next: number;
}

/** What has been fetched for a partition and not yet taken, and so where its reader stands. */
export class PartitionBuffer {
  readonly #budget: PrefetchBudget;
  readonly #chunks: Chunk[] = [];
  #slice: { readonly records: FetchedRecord[]; next: number } | undefined;
  /** Where the slice starts, or the position when there is none. */
  #base: Position;
  #bytes = 0;
  #inflatedBytes = 0;

  constructor(budget: PrefetchBudget, position: Position) {
    this.#budget = budget;
    this.#base = position;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get inflatedBytes(): number {
    return this.#inflatedBytes;
  }

  get isEmpty(): boolean {
    return this.#chunks.length === 0;
  }

  /** The slice that `peek` last gave, while it has records left. */
  get slice(): Slice | undefined {
    return this.#slice;
  }

  get position(): Position {
    const last = this.#slice && this.#slice.next > 0 ? this.#slice.records[this.#slice.next - 1] : undefined;
    return last ? { offset: last.offset + 1n, leaderEpoch: last.leaderEpoch ?? -1 } : this.#base;
  }

  push(chunk: Chunk): void {
    this.#budget.hold(chunk.bytes);
    this.#bytes += chunk.bytes.length;
    this.#chunks.push(chunk);
  }

  /** The records that are due next, decoding up to `max` when none is. Throws at a bad batch. */
  peek(max: number, isLazy = false, isWanted?: (record: FetchedRecord) => boolean): Slice | undefined {
    for (let chunk; !this.#slice && (chunk = this.#chunks[0]);) {
      try {
        const read = chunk.reader.read(max, isLazy);
        const records = isWanted ? read.filter(isWanted) : read;
        if (records.length > 0) this.#slice = { records, next: 0 };
      } finally {
        this.#setInflatedBytes(chunk.reader.inflatedBytes);
        if (!this.#slice) this.#catchUp(chunk);
      }
    }
    return this.#slice;
  }

  /** Says that a slice of up to `max` records will be decoded soon. */
  lookAhead(max: number): void {
    this.#chunks.find(({ reader }) => !reader.done)?.reader.lookAhead(max);
  }

  /** Moves past `count` records of the slice. */
  take(count: number): void {
    const slice = this.#slice;
    const chunk = this.#chunks[0];
    if (!slice || !chunk) return;
    slice.next += count;
    if (slice.next < slice.records.length) return;
    this.#slice = undefined;
    this.#catchUp(chunk);
  }

  /** Forgets what was not taken. */
  clear(): void {
    this.#base = this.position;
    this.#slice = undefined;
    while (!this.isEmpty) this.#dropOldest();
  }

  /** Follows the reader, not the last record: markers, aborted and compacted records are passed too. */
  #catchUp({ reader }: Chunk): void {
    if (reader.position > this.#base.offset) this.#base = { offset: reader.position, leaderEpoch: reader.leaderEpoch };
    if (reader.done) this.#dropOldest();
  }

  #dropOldest(): void {
    const chunk = this.#chunks.shift();
    if (!chunk) return;
    chunk.reader.close();
    this.#setInflatedBytes(0);
    this.#bytes -= chunk.bytes.length;
    this.#budget.release(chunk.bytes);
  }

  #setInflatedBytes(bytes: number): void {
    this.#budget.charge(bytes - this.#inflatedBytes);
    this.#inflatedBytes = bytes;
  }
}
