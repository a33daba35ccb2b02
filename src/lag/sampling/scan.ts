import type { PartitionOffset } from '../../base/partitions.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import type { FetchedRecord } from '../../records/record.js';
import type { Stretch } from './stretch.js';

/** A lag is counted only if that seems to take no more than this. In a longer one, a few markers hardly matter. */
const COUNTED_RECORDS = 1_000;
export const COUNTED_BYTES = 128 * 1024;

/** What reading a partition from one offset has shown so far. Later samples go on from there. */
export class Scan {
  readonly from: PartitionOffset;
  readonly startedAt = Date.now();
  /** Where reading ends, as of this sample. */
  end: bigint;
  /** All before it has been read. */
  next: bigint;
  /** The records that a consumer would get before `next`. */
  count = 0;
  /** The first of them. */
  first: { readonly offset: bigint; readonly timestamp: number } | undefined;
  /** Set if this sample could not read on. */
  isRefused = false;
  /** Of the last fetch. */
  errorCode: number = ErrorCode.NONE;
  /** Gets that first record itself. */
  onFirst: ((record: FetchedRecord) => void) | undefined;
  /** What those records take in the log. */
  #bytes = 0;

  constructor(from: PartitionOffset, end: bigint) {
    this.from = from;
    this.next = from.offset;
    this.end = end;
  }

  /** The most that can be unread. */
  get lag(): number {
    return this.count + Number(this.end - this.next);
  }

  get wantsMore(): boolean {
    if (this.next >= this.end) return false;
    if (!this.first) return true;
    // The rest is taken to be as dense as what was read, so that a compacted log is counted too.
    const rest = Number(this.end - this.next) / Number(this.next - this.first.offset);
    return this.count * (1 + rest) <= COUNTED_RECORDS && this.#bytes * rest <= COUNTED_BYTES;
  }

  /** The stretch must hold `next`. Only the batch of the first record is opened: headers count the others. */
  read(stretch: Stretch): void {
    for (const batch of stretch.batches) {
      if (batch.nextOffset <= this.next) continue;
      if (batch.baseOffset >= this.end) break;
      const { record, count } = this.first ? { count: batch.recordCount } : stretch.open(batch, this.next);
      // Not the record itself, which would keep the whole response in memory.
      if (record) this.first = { offset: record.offset, timestamp: record.timestamp };
      if (record) this.onFirst?.(record);
      this.count += count;
      this.#bytes += ((batch.end - batch.start) * count) / batch.recordCount;
    }
    this.next = stretch.nextOffset < this.end ? stretch.nextOffset : this.end;
  }
}
