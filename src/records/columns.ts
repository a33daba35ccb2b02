import type { TopicPartition } from '../base/partitions.js';
import type { BatchHeader } from './batch-header.js';
import { RecordHeaders } from './headers.js';
import { LazyRecord } from './lazy-record.js';
import { Memory } from './memory.js';
import type { RecordScanner } from './record-scanner.js';

const FIRST_CAPACITY = 512;
const INT_COLUMNS = 8;
const ROW_BYTES = Float64Array.BYTES_PER_ELEMENT + INT_COLUMNS * Int32Array.BYTES_PER_ELEMENT;

/** A typed array for each field of some records, all in one piece of memory. */
class Table {
  readonly timestamps: Float64Array;
  readonly keyStarts: Int32Array;
  readonly keyLengths: Int32Array;
  readonly valueStarts: Int32Array;
  readonly valueLengths: Int32Array;
  readonly headerStarts: Int32Array;
  /** 0 if a record has none. */
  readonly headerLengths: Int32Array;
  readonly offsetDeltas: Int32Array;
  /** Which of the record batches each record is from. */
  readonly batchIndexes: Int32Array;

  constructor(length: number) {
    // Not zeroed, since every row is written before it is read.
    const { buffer } = Buffer.allocUnsafeSlow(length * ROW_BYTES);
    this.timestamps = new Float64Array(buffer, 0, length);
    let column = 0;
    const ints = (): Int32Array =>
      new Int32Array(buffer, this.timestamps.byteLength + column++ * length * Int32Array.BYTES_PER_ELEMENT, length);
    this.keyStarts = ints();
    this.keyLengths = ints();
    this.valueStarts = ints();
    this.valueLengths = ints();
    this.headerStarts = ints();
    this.headerLengths = ints();
    this.offsetDeltas = ints();
    this.batchIndexes = ints();
  }

  get columns(): (Float64Array | Int32Array)[] {
    return Object.values(this) as (Float64Array | Int32Array)[];
  }
}

/** Records of one partition as their bytes, and a table of where each one's fields lie. A `BatchReader` fills it. */
export class Columns implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** How many rows of the table are in use. */
  length = 0;
  table: Table | undefined;
  readonly #batches: BatchHeader[] = [];
  /** Each compressed batch has its own. Starts count as if they lay end to end. */
  #memories: Memory[] = [];
  #lastMemoryAt = 0;
  readonly #expectedRows: number;

  /** The table starts with room for `expectedRows`, and grows if there are more. */
  constructor({ topic, partition }: TopicPartition, expectedRows = FIRST_CAPACITY) {
    this.#expectedRows = expectedRows;
    this.topic = topic;
    this.partition = partition;
  }

  /** Ask only once all records are there. */
  get memory(): Memory {
    if (this.#memories.length !== 1)
      this.#memories = [new Memory(Buffer.concat(this.#memories.map(({ bytes }) => bytes)))];
    return this.#memories[0] as Memory;
  }

  /** Adds the scanner's records from `firstDelta` on, until there are `max`, or the batch is exhausted. */
  fill(header: BatchHeader, memory: Memory, at: RecordScanner, firstDelta: number, max: number): void {
    const base = this.#startOf(memory);
    const batchIndex = this.#batches.push(header) - 1;
    const isAppendTime = header.timestampType === 'LogAppendTime';
    const { baseTimestamp, maxTimestamp } = header;
    while (at.left > 0 && this.length < max) {
      const table = this.#withRoom(max);
      const { timestamps, keyStarts, keyLengths, valueStarts, valueLengths, headerStarts, headerLengths } = table;
      const { offsetDeltas, batchIndexes } = table;
      let row = this.length;
      for (const end = Math.min(max, timestamps.length); at.left > 0 && row < end;) {
        at.next();
        if (at.offsetDelta < firstDelta) continue;
        timestamps[row] = isAppendTime ? maxTimestamp : baseTimestamp + at.timestampDelta;
        keyStarts[row] = base + at.keyAt;
        keyLengths[row] = at.keyLength;
        valueStarts[row] = base + at.valueAt;
        valueLengths[row] = at.valueLength;
        headerStarts[row] = base + at.headersAt;
        headerLengths[row] = at.headersLength;
        offsetDeltas[row] = at.offsetDelta;
        batchIndexes[row++] = batchIndex;
      }
      this.length = row;
    }
  }

  /** Keeps only the records whose offsets pass. */
  retain(keeps: (offset: bigint) => boolean): void {
    const rows = Array.from({ length: this.length }, (_, row) => row).filter((row) => keeps(this.offsetAt(row)));
    for (const column of this.table?.columns ?? []) column.set(rows.map((row) => column[row] ?? 0));
    this.length = rows.length;
  }

  offsetAt(row: number): bigint {
    return this.batchAt(row).baseOffset + BigInt(this.table?.offsetDeltas[row] ?? 0);
  }

  /** -1 if unknown. */
  leaderEpochAt(row: number): number {
    return this.batchAt(row).partitionLeaderEpoch;
  }

  headersAt(row: number): RecordHeaders {
    const { headerStarts, headerLengths } = this.table as Table;
    const length = headerLengths[row] ?? 0;
    return length === 0 ? RecordHeaders.EMPTY : new RecordHeaders(this.memory.view(headerStarts[row] ?? 0, length));
  }

  /** It has no key and no value yet. */
  recordAt(row: number): LazyRecord {
    const { timestamps, keyStarts, keyLengths, valueStarts, valueLengths } = this.table as Table;
    const { timestampType, partitionLeaderEpoch } = this.batchAt(row);
    const fields = {
      keyAt: keyStarts[row] ?? 0,
      keyLength: keyLengths[row] ?? 0,
      valueAt: valueStarts[row] ?? 0,
      valueLength: valueLengths[row] ?? 0,
    };
    const leaderEpoch = partitionLeaderEpoch < 0 ? null : partitionLeaderEpoch;
    const [offset, timestamp, headers] = [this.offsetAt(row), timestamps[row] ?? -1, this.headersAt(row)];
    return new LazyRecord(
      this.topic,
      this.partition,
      offset,
      timestamp,
      timestampType,
      leaderEpoch,
      headers,
      this.memory,
      fields,
    );
  }

  /** The header of the record batch that the row is from. */
  batchAt(row: number): BatchHeader {
    return this.#batches[this.table?.batchIndexes[row] ?? 0] as BatchHeader;
  }

  #startOf(memory: Memory): number {
    const last = this.#memories.at(-1);
    if (last === memory) return this.#lastMemoryAt;
    this.#memories.push(memory);
    return (this.#lastMemoryAt += last?.bytes.length ?? 0);
  }

  #withRoom(max: number): Table {
    const old = this.table;
    if (old && this.length < old.timestamps.length) return old;
    this.table = new Table(Math.min(max, Math.max(1, this.#expectedRows, 4 * this.length)));
    if (old) this.table.columns.forEach((column, index) => column.set(old.columns[index] ?? []));
    return this.table;
  }
}
