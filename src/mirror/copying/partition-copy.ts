import { partitionName, type TopicPartition } from '../../base/partitions.js';
import type { PartitionState } from '../../fetch/partition-state.js';
import type { WrittenPart } from '../../producer/batching/encoded-batch.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import type { BatchReader } from '../../records/batch-reader.js';
import { restartError } from '../errors.js';
import { addRun, targetEnd, type Run } from '../map/runs.js';
import type { Progress } from '../state/progress.js';
import type { Update } from '../state/store.js';
import { maxTimestampIn, nextPiece, type Piece, type Span } from './pieces.js';

/** One partition on its way: what has been taken from the source since the last commit, and where the target put it. */
export class PartitionCopy {
  readonly source: PartitionState;
  readonly target: TopicPartition;
  /** What its unanswered batches take up. */
  bytesInFlight = 0;
  readonly #maxBatchBytes: number;
  readonly #hasTopicId: boolean;
  #spans: Span[] = [];
  #written: WrittenPart[] = [];
  #maxTimestamp: number;
  #scanned: BatchReader | undefined;

  constructor(source: PartitionState, target: TopicPartition, progress: Progress, maxBatchBytes: number) {
    this.source = source;
    this.target = target;
    this.#maxBatchBytes = maxBatchBytes;
    this.#hasTopicId = progress.sourceTopicId !== ZERO_UUID;
    this.#maxTimestamp = progress.maxTimestamp;
  }

  /** Gives the next piece to `send`, while its bytes are still there. False if nothing is fetched. */
  take(send: (piece: Piece) => void): boolean {
    const { buffer } = this.source;
    const piece = buffer?.peek((reader) => this.#read(reader)) as Piece | undefined;
    if (!piece) return false;
    send(piece);
    for (const span of piece.spans) this.#spans.push(span);
    if (!this.#hasTopicId) this.#maxTimestamp = Math.max(this.#maxTimestamp, piece.maxTimestamp);
    buffer?.take(1);
    return true;
  }

  noteWritten(parts: readonly WrittenPart[]): void {
    this.#written.push(...parts);
  }

  /**
   * Call once all that was taken is written. Undefined if the partition has not moved. With `isExclusive`, it throws
   * unless the records follow the committed ones without a gap.
   */
  finish(committed: Progress, isExclusive: boolean): Update | undefined {
    const { position } = this.source;
    if (!position && this.#spans.length > 0)
      throw restartError(`The source's ${partitionName(this.source)} changed while it was copied.`);
    if (!position || position.offset === committed.position) return undefined;
    // A log keeps the order of sending, which the answers need not.
    const written = this.#written.sort((a, b) => Number(a.offset - b.offset));
    this.#check(written, committed.targetEnd, isExclusive);
    const runs = runsOf(this.#spans, written);
    const last = runs.at(-1);
    this.#spans = [];
    this.#written = [];
    const progress = {
      ...committed,
      position: position.offset,
      leaderEpoch: position.leaderEpoch,
      maxTimestamp: this.#maxTimestamp,
      targetEnd: last ? targetEnd(last) + 1n : committed.targetEnd,
    };
    return { source: this.source, progress, runs };
  }

  #read(reader: BatchReader): Piece | undefined {
    if (!this.#hasTopicId && reader !== this.#scanned) {
      this.#scanned = reader;
      this.#maxTimestamp = Math.max(this.#maxTimestamp, maxTimestampIn(reader.rest));
    }
    return nextPiece(reader, this.#maxBatchBytes);
  }

  #check(written: readonly WrittenPart[], from: bigint, isExclusive: boolean): void {
    let expected = from;
    for (const { offset, count, hasAppendTime } of written) {
      // A broker also gives a time when it knows a batch again after a retry. Only the topic's settings tell which it was.
      if (hasAppendTime)
        throw restartError(`The target's ${partitionName(this.target)} may replace timestamps, so it is checked.`);
      // What lies in a gap may also be a repeated marker, or an aborted record. Only reading it tells.
      if (offset < expected || (isExclusive && offset !== expected))
        throw restartError(
          `The target's ${partitionName(this.target)} did not end at offset ${expected}, so it is checked.`,
        );
      expected = offset + BigInt(count);
    }
  }
}

/** Pairs the same records' offsets on the two sides. */
function runsOf(spans: readonly Span[], written: readonly WrittenPart[]): Run[] {
  const runs: Run[] = [];
  let index = 0;
  let used = 0;
  for (const { offset, count } of spans) {
    for (let done = 0; done < count;) {
      const part = written[index] as WrittenPart;
      const length = Math.min(count - done, part.count - used);
      addRun(runs, { source: offset + BigInt(done), target: part.offset + BigInt(used), length: BigInt(length) });
      done += length;
      used += length;
      if (used === part.count) [index, used] = [index + 1, 0];
    }
  }
  return runs;
}
