import type { TopicPartition } from '../../base/partitions.js';
import type { SinkBatch } from '../sink.js';

/** What a dead letter is reckoned at, beside its key and value. */
const LETTER_BYTES = 2_048;
const OFFSET_BYTES = 8;

/** One batch, with the records that its rows came from, and the dead letters that must be written before it is. */
export class Pending {
  readonly batch: SinkBatch;
  readonly letters: Promise<void>[] = [];
  rows = 0;
  /** The offsets of the rows, in runs of one partition. */
  readonly #runs: { readonly partition: TopicPartition; readonly offsets: (number | bigint)[] }[] = [];
  #letterBytes = 0;

  constructor(batch: SinkBatch) {
    this.batch = batch;
  }

  get bytes(): number {
    return this.batch.bytes + this.rows * OFFSET_BYTES + this.#letterBytes;
  }

  noteRow(partition: TopicPartition, offset: number | bigint): void {
    const last = this.#runs[this.#runs.length - 1];
    if (last?.partition === partition) last.offsets.push(offset);
    else this.#runs.push({ partition, offsets: [offset] });
    this.rows++;
  }

  noteLetter(written: Promise<void>, bytes: number): void {
    this.letters.push(written);
    this.#letterBytes += bytes + LETTER_BYTES;
  }

  /** For each row, in order. */
  *origins(): Generator<readonly [TopicPartition, number | bigint]> {
    for (const { partition, offsets } of this.#runs) for (const offset of offsets) yield [partition, offset];
  }
}
