/** Decides, batch by batch, what passes through as it is and what is encoded again. */
import type { Slice } from '../../fetch/partition-buffer.js';
import {
  Attribute,
  batchEnd,
  batchShapeAt,
  entryEnd,
  HeaderField,
  type BatchHeader,
} from '../../records/batch-header.js';
import type { BatchReader } from '../../records/batch-reader.js';
import type { FetchedRecord } from '../../records/record.js';
import { encodeBatches } from './encoding.js';

/** The attributes that a producer may send. The others are LogAppendTime, control, and the cleaner's delete horizon. */
const SENDABLE = Attribute.compression | Attribute.transactional;
/**
 * A request holds one batch for each partition, and five requests may be unanswered. A backlog of tiny batches would
 * thus move a few records for each round trip, so a row of them is joined.
 */
const TINY = { records: 8, bytes: 4_096, inARow: 16 };
const MAX_RECORDS_TO_ENCODE = 2_000;

/** Source offsets in a row. */
export interface Span {
  readonly offset: bigint;
  count: number;
}

/** The next batches to send for a partition. To the fetcher's buffer it is a slice with one item. */
export class Piece implements Slice {
  readonly length = 1;
  next = 0;
  readonly batches: readonly Buffer[];
  /** Of all their records, in order. */
  readonly spans: readonly Span[];
  readonly isPassedThrough: boolean;
  readonly maxTimestamp: number;
  readonly #reader: BatchReader;

  constructor(reader: BatchReader, batches: Buffer[], spans: Span[], maxTimestamp: number, isPassedThrough = false) {
    this.#reader = reader;
    this.batches = batches;
    this.spans = spans;
    this.maxTimestamp = maxTimestamp;
    this.isPassedThrough = isPassedThrough;
  }

  offsetAt(): bigint {
    return this.#reader.position - 1n;
  }

  leaderEpochAt(): number {
    return this.#reader.leaderEpoch;
  }
}

/** Undefined when the reader has no more records. `maxBytes` is the largest batch that the target takes. */
export function nextPiece(reader: BatchReader, maxBytes: number): Piece | undefined {
  const header = reader.nextHeader();
  const joined = header && header.recordCount <= TINY.records ? tinyRecordsIn(reader.rest) : 0;
  const whole = header && joined === 0 && canPass(header, reader.rest, maxBytes) && reader.takeWhole(header);
  if (whole)
    return new Piece(
      reader,
      [whole],
      [{ offset: header.baseOffset, count: header.recordCount }],
      header.maxTimestamp,
      true,
    );

  const records = reader.read(
    Math.max(1, Math.min(joined || (header?.recordCount ?? Infinity), MAX_RECORDS_TO_ENCODE)),
  );
  if (records.length === 0) return undefined;
  const plain = records.map(({ rawKey: key, rawValue: value, headers, timestamp }) => ({
    key,
    value,
    headers: headers.encoded,
    timestamp,
  }));
  const maxTimestamp = records.reduce((latest, { timestamp }) => Math.max(latest, timestamp), -1);
  return new Piece(
    reader,
    encodeBatches(plain, header?.compression ?? 'none', maxBytes),
    spansOf(records),
    maxTimestamp,
  );
}

/** The latest time in any header, those of markers and aborted batches too. */
export function maxTimestampIn(bytes: Buffer): number {
  let latest = -1;
  for (let at = 0, end; (end = entryEnd(bytes, at)) >= 0; at = end)
    if (batchEnd(bytes, at) >= 0)
      latest = Math.max(latest, Number(bytes.readBigInt64BE(at + HeaderField.maxTimestamp)));
  return latest;
}

function canPass({ start, end, recordCount, lastOffsetDelta }: BatchHeader, bytes: Buffer, maxBytes: number): boolean {
  const isOfOldFormat = batchEnd(bytes, 0) < 0;
  if (isOfOldFormat || recordCount !== lastOffsetDelta + 1 || end - start > maxBytes) return false;
  return (bytes.readInt16BE(HeaderField.attributes) & ~SENDABLE) === 0;
}

/** How many records the row of tiny batches at the start has, or 0 if it is short. */
function tinyRecordsIn(bytes: Buffer): number {
  let [batches, records] = [0, 0];
  for (let at = 0, end; records < MAX_RECORDS_TO_ENCODE && (end = batchEnd(bytes, at)) >= 0; at = end) {
    const { recordCount, isControl } = batchShapeAt(bytes, at);
    if (recordCount > TINY.records || end - at > TINY.bytes) break;
    if (isControl) continue;
    batches++;
    records += recordCount;
  }
  return batches >= TINY.inARow ? records : 0;
}

function spansOf(records: readonly FetchedRecord[]): Span[] {
  const spans: Span[] = [];
  let next = -1n;
  for (const { offset } of records) {
    const last = spans.at(-1);
    if (last && offset === next) last.count++;
    else spans.push({ offset, count: 1 });
    next = offset + 1n;
  }
  return spans;
}
