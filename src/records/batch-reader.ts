import type { PartitionOffset } from '../base/partitions.js';
import { AbortedTransactions, type AbortedTransaction } from './aborted-transactions.js';
import { bodyOf, type BatchBody } from './batch-body.js';
import {
  baseOffsetAt,
  BATCH_HEADER_BYTES,
  batchEnd,
  entryEnd,
  HeaderField,
  nextOffsetAt,
  PARTIAL_BATCH,
  readBatchHeader,
  recordCountFrom,
  uncompressedRunEnd,
  type BatchHeader,
} from './batch-header.js';
import { Columns } from './columns.js';
import { crc32c } from './crc32c.js';
import { LookAhead, type Submit } from './decompression-thread/look-ahead.js';
import { BatchFault, corrupt, CorruptBatchError } from './errors.js';
import { Memory } from './memory.js';
import { convertMessages } from './old-formats/conversion.js';
import { RecordCursor } from './record-cursor.js';
import type { FetchedRecord } from './record.js';

/** One call opens no further batch once it has decompressed this much. */
const DECOMPRESSED_BYTES_PER_READ = 1024 * 1024;
const ABORT_MARKER = 0;

type Records = FetchedRecord[] | Columns;

/** Lets a reader pass over batches by their bytes alone. */
export interface Skipping {
  readonly skipBatch: (bytes: Buffer, recordCount: number) => boolean;
  /** The reader stops at this offset, so no batch that reaches beyond it is offered. */
  readonly end: bigint | undefined;
}

export interface BatchReaderOptions extends PartitionOffset {
  /** Null reads uncommitted. */
  readonly abortedTransactions: readonly AbortedTransaction[] | null;
  readonly checkCrcs: boolean;
  readonly maxInflatedBatchBytes: number;
  /** For a reader that takes all at once: in place of `DECOMPRESSED_BYTES_PER_READ`. */
  readonly bytesPerRead?: number;
  /** Who decompresses for `lookAhead`. */
  readonly decompressAhead?: Submit;
}

/**
 * Turns one partition's bytes of one fetch into records, from `offset` on. They point into a copy of their batches, never
 * into those bytes. So a response's memory can take the next response, and the copies die young, which saves far more
 * than copying costs.
 */
export class BatchReader {
  readonly #options: BatchReaderOptions;
  readonly #source: Memory;
  readonly #startOffset: bigint;
  readonly #bytesPerRead: number;
  readonly #aborted: AbortedTransactions | undefined;
  readonly #ahead: LookAhead | undefined;
  /** The first batch that is not yet passed. */
  #at = 0;
  /** Set while that batch is partly read. */
  #cursor: RecordCursor | undefined;
  #failure: { readonly error: unknown } | undefined;
  #position: bigint;
  #leaderEpoch = -1;
  #decompressedBytes = 0;
  /** The uncompressed batches of this call, and where they lie in the source. */
  #copy: BatchBody | undefined;

  constructor(bytes: Buffer, options: BatchReaderOptions) {
    const { offset, abortedTransactions, decompressAhead } = options;
    this.#options = options;
    this.#bytesPerRead = options.bytesPerRead ?? DECOMPRESSED_BYTES_PER_READ;
    this.#source = new Memory(bytes);
    this.#ahead = decompressAhead && new LookAhead(this.#source, decompressAhead);
    this.#position = this.#startOffset = offset;
    this.#aborted = abortedTransactions?.length ? new AbortedTransactions(abortedTransactions) : undefined;
  }

  /** Nothing is left but, perhaps, a partial batch. Never true before a bad batch. */
  get done(): boolean {
    return batchEnd(this.#source.bytes, this.#at) === PARTIAL_BATCH;
  }

  /** The next offset to read. */
  get position(): bigint {
    return this.#position;
  }

  /** Of the batch that last moved the position, or -1. */
  get leaderEpoch(): number {
    return this.#leaderEpoch;
  }

  /** The size of the copies, decompressed or not, that the last call's records, or this reader, point into. */
  get decompressedBytes(): number {
    return this.#decompressedBytes;
  }

  /**
   * Up to `max` records; none only when `done`. No record of a bad batch is returned: the call that has nothing
   * left before it throws, and so does every later one.
   */
  read(max: number, isLazy = false): FetchedRecord[] {
    return this.#readInto<FetchedRecord[]>([], max, isLazy);
  }

  /** As `read`, with no object for a record. */
  readColumns(max: number, skipping?: Skipping): Columns {
    const { bytes } = this.#source;
    // A header's count is not checked yet, so it is trusted only as far as the bytes make it likely.
    const expectedRows = this.#options.bytesPerRead && Math.min(recordCountFrom(bytes, this.#at), bytes.length >> 4);
    return this.#readInto(new Columns(this.#options, expectedRows), max, false, skipping);
  }

  #readInto<T extends Records>(records: T, max: number, isLazy: boolean, skipping?: Skipping): T {
    this.#decompressedBytes = 0;
    if (!this.#failure) {
      try {
        this.#fill(records, max, isLazy, skipping);
      } catch (error) {
        this.#failure = { error: error instanceof BatchFault ? this.#locate(error) : error };
      }
      this.#copy = undefined;
    }
    if (this.#failure && records.length === 0) throw this.#failure.error;
    return records;
  }

  /** The bytes from the first batch that is not yet passed. */
  get rest(): Buffer {
    return this.#source.bytes.subarray(this.#at);
  }

  /** Of the batch that `read` would take its first record from. Undefined when `done`, and for an old format. */
  nextHeader(): BatchHeader | undefined {
    return this.#locating(() => this.#cursor?.header ?? this.#passToRecords());
  }

  /**
   * Passes the batch that `nextHeader` gave, and returns it undecoded, with its CRC checked. That is a view of the
   * response, so copy it at once. Undefined if some of the batch lies before the position.
   */
  takeWhole(header: BatchHeader): Buffer | undefined {
    if (this.#cursor || header.baseOffset < this.#position) return undefined;
    this.#locating(() => this.#check(header));
    this.#pass(header);
    return this.#source.view(header.start, header.end - header.start);
  }

  #locating<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      throw error instanceof BatchFault ? this.#locate(error) : error;
    }
  }

  /** Says that `read(max)` will be called soon. */
  lookAhead(max: number): void {
    this.#ahead?.look(this.#cursor?.header.end ?? this.#at, max);
  }

  /** Call when nothing more will be read. */
  close(): void {
    this.#ahead?.end();
  }

  #fill(records: Records, max: number, isLazy: boolean, skipping: Skipping | undefined): void {
    if (this.#cursor) this.#take(this.#cursor, records, max, isLazy);
    const decompressedBefore = this.#decompressedBytes;
    while (!this.#cursor) {
      // Also when the call is full, so that a commit lands past a trailing marker.
      const header = this.#passToRecords();
      if (records.length >= max || this.#decompressedBytes - decompressedBefore >= this.#bytesPerRead) return;
      if (!header) {
        const converted = this.#convert(max - records.length);
        if (!converted) return;
        this.#take(converted, records, max, isLazy);
        continue;
      }
      // A batch that would straddle two calls has to be walked twice, so it starts the next one instead.
      if (records.length > 0 && header.recordCount > max - records.length) return;
      this.#check(header);
      // Behind records that may yet be dropped and fetched again, a batch could be offered twice.
      if (skipping && records.length === 0 && this.#isSkipped(header, skipping)) {
        this.#pass(header);
        continue;
      }
      const cursor = new RecordCursor(
        this.#options,
        header,
        this.#open(header, max - records.length),
        this.#startOffset,
      );
      // A batch that ends within this call can be taken back if it proves bad. A longer one cannot.
      if (header.recordCount > max - records.length) cursor.verify();
      this.#take(cursor, records, max, isLazy);
    }
  }

  #isSkipped(header: BatchHeader, { skipBatch, end = header.nextOffset }: Skipping): boolean {
    if (header.compression !== 'none' || header.baseOffset < this.#startOffset || header.nextOffset > end) return false;
    const start = header.start + BATCH_HEADER_BYTES;
    return skipBatch(this.#source.view(start, header.end - start), header.recordCount);
  }

  /** A cursor over the next messages, if they are of an old format. */
  #convert(room: number): RecordCursor | undefined {
    const converted = convertMessages(this.#source.bytes, this.#at, room, this.#options);
    if (!converted) return undefined;
    this.#checkOrder(converted.header);
    return new RecordCursor(this.#options, converted.header, converted.body, this.#startOffset);
  }

  /** One copy serves as many uncompressed batches as `room` records fill: a producer may send one record in each. */
  #open(header: BatchHeader, room: number): BatchBody {
    if (header.compression !== 'none') return this.#decompress(header);
    if (!this.#copy || header.end > this.#copy.end) {
      const { start } = header;
      const { bytes } = this.#source;
      const end = uncompressedRunEnd(bytes, header, room, this.#bytesPerRead);
      const copy = Buffer.allocUnsafeSlow(end - start);
      bytes.copy(copy, 0, start, end);
      this.#copy = { memory: new Memory(copy), start, end };
    }
    const { memory, start } = this.#copy;
    return { memory, start: header.start + BATCH_HEADER_BYTES - start, end: header.end - start };
  }

  #decompress(header: BatchHeader): BatchBody {
    const { maxInflatedBatchBytes } = this.#options;
    const decompressed = this.#ahead?.take(header.start);
    if (!decompressed || decompressed.length > maxInflatedBatchBytes)
      return bodyOf(this.#source, header, maxInflatedBatchBytes);
    return { memory: new Memory(decompressed), start: 0, end: decompressed.length };
  }

  #take(cursor: RecordCursor, records: Records, max: number, isLazy: boolean): void {
    const before = records.length;
    try {
      cursor.readInto(records, max, isLazy);
    } catch (error) {
      records.length = before;
      throw error;
    }
    const hasRead = records.length > before;
    if (hasRead || !cursor.exhausted) this.#decompressedBytes += cursor.body.end - cursor.body.start;
    if (cursor.exhausted) return this.#pass(cursor.header);
    this.#cursor = cursor;
    this.#leaderEpoch = cursor.header.partitionLeaderEpoch;
    if (hasRead) this.#position = cursor.position;
  }

  /** Passes the batches that have nothing to deliver, and returns the header of the first that may. */
  #passToRecords(): BatchHeader | undefined {
    this.#passEarlierBatches();
    for (;;) {
      const header = readBatchHeader(this.#source.bytes, this.#at);
      if (!header) return undefined;
      this.#checkOrder(header);
      const aborted = (header.isTransactional || header.isControl) && this.#aborted?.covers(header) === true;
      const empty = header.recordCount === 0 && header.end === header.start + BATCH_HEADER_BYTES;
      if (!header.isControl && !aborted && !empty) return header;
      this.#check(header);
      if (header.isControl && aborted && this.#isAbortMarker(header)) this.#aborted.end(header.producerId);
      this.#pass(header);
    }
  }

  /** The CRC does not cover the base offset. */
  #checkOrder({ baseOffset }: BatchHeader): void {
    if (baseOffset < this.#position && this.#position > this.#startOffset)
      throw corrupt(`its offsets go back from ${this.#position}`);
  }

  /** Batches wholly below the starting offset go unchecked, so that a seek gets past a bad one. */
  #passEarlierBatches(): void {
    const { bytes } = this.#source;
    while (this.#position === this.#startOffset) {
      const end = entryEnd(bytes, this.#at);
      if (end < 0 || nextOffsetAt(bytes, this.#at) > this.#startOffset) return;
      if (this.#aborted) this.#noteEarlierMarker(this.#aborted);
      this.#at = end;
    }
  }

  #noteEarlierMarker(aborted: AbortedTransactions): void {
    let header;
    try {
      header = readBatchHeader(this.#source.bytes, this.#at);
      if (!header?.isControl || !aborted.covers(header) || !this.#isAbortMarker(header)) return;
    } catch (error) {
      // A marker too damaged to read, inside an aborted transaction, can only be its end.
      if (!(error instanceof BatchFault)) throw error;
    }
    if (header) aborted.end(header.producerId);
  }

  #isAbortMarker(header: BatchHeader): boolean {
    // The cleaner may leave a marker's header without its record.
    if (header.recordCount === 0) return false;
    const records: FetchedRecord[] = [];
    const body = bodyOf(this.#source, header, this.#options.maxInflatedBatchBytes);
    new RecordCursor(this.#options, header, body, 0n).readInto(records, 1);
    // The key is a version, then a type.
    const key = records[0]?.rawKey;
    if (!key || key.length < 4) throw corrupt('its control record has no type');
    return key.readInt16BE(2) === ABORT_MARKER;
  }

  #check({ start, end }: BatchHeader): void {
    if (!this.#options.checkCrcs) return;
    const { bytes } = this.#source;
    const stored = bytes.readUInt32BE(start + HeaderField.crc);
    if (crc32c(bytes, start + HeaderField.attributes, end) !== stored) throw corrupt('its CRC does not match');
  }

  /** Goes by the header, not the last record: compaction can remove a batch's tail, or all of it. */
  #pass(header: BatchHeader): void {
    this.#cursor = undefined;
    this.#at = header.end;
    this.#position = header.nextOffset;
    this.#leaderEpoch = header.partitionLeaderEpoch;
  }

  #locate(fault: BatchFault): CorruptBatchError {
    const { bytes } = this.#source;
    const { topic, partition } = this.#options;
    let nextOffset = entryEnd(bytes, this.#at) < 0 ? null : nextOffsetAt(bytes, this.#at);
    if (nextOffset !== null && nextOffset <= this.#position) nextOffset = null;
    const offset = nextOffset === null ? this.#position : (baseOffsetAt(bytes, this.#at) ?? this.#position);
    return new CorruptBatchError(fault, { topic, partition, offset, nextOffset });
  }
}
