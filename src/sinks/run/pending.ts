import type { TopicPartition } from '../../base/partitions.js';
import type { SinkBatch } from '../sink.js';

/** What a dead letter is reckoned at, beside its key and value. */
const LETTER_BYTES = 2_048;
const RUN_BYTES = 64;

/** One batch, with the records that its rows came from, and the dead letters that must be written before it is. */
export class Pending {
  readonly batch: SinkBatch;
  readonly letters: Promise<void>[] = [];
  rows = 0;
  /** The offsets of the rows, in runs without a gap. A number for each row would make V8 grow its heap by 100 MB. */
  readonly #runs: { readonly partition: TopicPartition; readonly first: number | bigint; count: number }[] = [];
  #letterBytes = 0;

  constructor(batch: SinkBatch) {
    this.batch = batch;
  }

  get bytes(): number {
    return this.batch.bytes + this.#runs.length * RUN_BYTES + this.#letterBytes;
  }

  noteRow(partition: TopicPartition, offset: number | bigint): void {
    const last = this.#runs[this.#runs.length - 1];
    if (last?.partition === partition && typeof last.first === 'number' && last.first + last.count === offset)
      last.count++;
    else this.#runs.push({ partition, first: offset, count: 1 });
    this.rows++;
  }

  noteLetter(written: Promise<void>, bytes: number): void {
    this.letters.push(written);
    this.#letterBytes += bytes + LETTER_BYTES;
  }

  /** For each row, in order. */
  *origins(): Generator<readonly [TopicPartition, number | bigint]> {
    for (const { partition, first, count } of this.#runs) {
      for (let at = 0; at < count; at++) yield [partition, typeof first === 'number' ? first + at : first];
    }
  }
}
