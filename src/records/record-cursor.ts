import type { TopicPartition } from '../base/partitions.js';
import type { BatchBody } from './batch-body.js';
import type { BatchHeader } from './batch-header.js';
import type { Columns } from './columns.js';
import { RecordHeaders } from './headers.js';
import { LazyRecord } from './lazy-record.js';
import { RecordScanner } from './record-scanner.js';
import { BytesRecord, type FetchedRecord } from './record.js';

/** A place among the records of one batch. Throws a `BatchFault` where they are damaged. */
export class RecordCursor {
  readonly header: BatchHeader;
  readonly body: BatchBody;
  readonly #source: TopicPartition;
  readonly #scanner: RecordScanner;
  /** Records below this offset delta are passed over. */
  readonly #firstDelta: number;

  constructor(source: TopicPartition, header: BatchHeader, body: BatchBody, fromOffset: bigint) {
    this.header = header;
    this.body = body;
    this.#source = source;
    this.#scanner = new RecordScanner(header, body);
    this.#firstDelta = fromOffset > header.baseOffset ? Number(fromOffset - header.baseOffset) : 0;
  }

  get exhausted(): boolean {
    return this.#scanner.left === 0;
  }

  /** The offset that follows the last record read. */
  get position(): bigint {
    return this.header.baseOffset + BigInt(this.#scanner.offsetDelta + 1);
  }

  /** Walks all records, building nothing, to find damage before any is handed out. */
  verify(): void {
    const scanner = new RecordScanner(this.header, this.body);
    while (scanner.left > 0) scanner.next();
  }

  /** Adds to `records` until it holds `max`, or the batch is exhausted. */
  readInto(records: FetchedRecord[] | Columns, max: number, isLazy = false): void {
    if (Array.isArray(records)) this.#readRecords(records, max, isLazy);
    else records.fill(this.header, this.body.memory, this.#scanner, this.#firstDelta, max);
  }

  #readRecords(records: FetchedRecord[], max: number, isLazy: boolean): void {
    const { topic, partition } = this.#source;
    const { baseOffset, baseTimestamp, maxTimestamp, timestampType, partitionLeaderEpoch } = this.header;
    const leaderEpoch = partitionLeaderEpoch < 0 ? null : partitionLeaderEpoch;
    const { memory } = this.body;
    const at = this.#scanner;
    // Counting on makes one bigint a record; converting the delta would make two.
    let offset = baseOffset;
    let deltaOfOffset = 0;

    while (at.left > 0 && records.length < max) {
      at.next();
      const { offsetDelta, headersLength } = at;
      if (offsetDelta < this.#firstDelta) continue;
      offset = offsetDelta === deltaOfOffset + 1 ? offset + 1n : baseOffset + BigInt(offsetDelta);
      deltaOfOffset = offsetDelta;
      const timestamp = timestampType === 'CreateTime' ? baseTimestamp + at.timestampDelta : maxTimestamp;
      const headers =
        headersLength === 0 ? RecordHeaders.EMPTY : new RecordHeaders(memory.view(at.headersAt, headersLength));
      records[records.length] = isLazy
        ? new LazyRecord(topic, partition, offset, timestamp, timestampType, leaderEpoch, headers, memory, at)
        : new BytesRecord(
            topic,
            partition,
            offset,
            timestamp,
            timestampType,
            leaderEpoch,
            memory.field(at.keyAt, at.keyLength),
            memory.field(at.valueAt, at.valueLength),
            headers,
          );
    }
  }
}
