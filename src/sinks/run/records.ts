import type { AssignedPartition } from '../../reading/assignment.js';
import type { ReadyRecords } from '../../reading/delivery.js';
import type { TopicSerdes } from '../../reading/options.js';
import { InFlight } from '../../reading/record-source.js';
import type { Columns } from '../../records/columns.js';
import type { FetchedRecord } from '../../records/record.js';
import type { ValueType } from '../../schema-registry/format.js';
import type { Cell } from '../schema/columns.js';
import { longCell } from '../values/numbers.js';
import { parseJson } from '../values/parse-json.js';
import type { RowScanner } from '../values/scanned-row.js';
import { valueOf, type Decoded } from './decoding.js';

/** Some records of one partition, with the indexes from `first` up to `end`. They stay with the consumer until `take`. */
export class Records {
  readonly partition: AssignedPartition;
  readonly first: number;
  readonly end: number;
  readonly #columns: Columns;
  readonly #table: NonNullable<Columns['table']>;
  readonly #bytes: Buffer;
  readonly #decoded: readonly FetchedRecord[];
  readonly #serdes: TopicSerdes;
  /** The offset of index 0, if there are no gaps. It spares each record a bigint. */
  readonly #base: number | undefined;

  /** `serdes` are those of `serdesFor`. */
  constructor({ partition, slice, end }: ReadyRecords, serdes: TopicSerdes) {
    const columns = (this.#columns = slice.columns as Columns);
    this.partition = partition;
    this.first = slice.next;
    this.end = end;
    this.#table = columns.table as NonNullable<Columns['table']>;
    this.#bytes = columns.memory.bytes;
    this.#decoded = slice.records;
    this.#serdes = serdes;
    const [base, last] = [Number(columns.offsetAt(0)), Number(columns.offsetAt(end - 1))];
    this.#base = Number.isSafeInteger(last) && last - base === end - 1 ? base : undefined;
  }

  /** In the form of a `long` cell. */
  offset(index: number): number | bigint {
    return this.#base === undefined ? longCell(this.#columns.offsetAt(index)) : this.#base + index;
  }

  timestamp(index: number): number {
    return this.#table.timestamps[index] ?? -1;
  }

  isTombstone(index: number): boolean {
    return (this.#table.valueLengths[index] ?? 0) < 0;
  }

  /** Throws for a bad record. */
  key(index: number): unknown {
    if (this.#serdes.key) return valueOf(this.#decoded[index]?.key as Decoded | null);
    return this.#columns.memory.field(this.#table.keyStarts[index] ?? 0, this.#table.keyLengths[index] ?? 0);
  }

  /** Throws for a bad record. Not for a tombstone. */
  value(index: number): unknown {
    if (this.#serdes.value) return valueOf(this.#decoded[index]?.value as Decoded);
    const start = this.#table.valueStarts[index] ?? 0;
    return parseJson(this.#bytes, start, start + (this.#table.valueLengths[index] ?? 0));
  }

  /** The row that `scanner` finds in a value of plain JSON, if any. */
  scan(index: number, scanner: RowScanner): Cell[] | undefined {
    if (this.#serdes.value) return undefined;
    const start = this.#table.valueStarts[index] ?? 0;
    return scanner.row(this.#bytes, start, start + (this.#table.valueLengths[index] ?? 0));
  }

  /** The value's schema, if it came from a registry. */
  typeOf(index: number): ValueType | undefined {
    const decoded = this.#serdes.value && (this.#decoded[index]?.value as Decoded | null);
    return decoded && 'type' in decoded ? decoded.type : undefined;
  }

  /** With only its raw key and value. */
  raw(index: number): FetchedRecord {
    return this.#columns.recordAt(index);
  }

  /** As the user's functions get it. Throws if its key is bad. */
  record(index: number, value: unknown): FetchedRecord {
    return Object.assign(this.raw(index), { key: this.key(index), value });
  }

  /** Moves the partition's position past those before `end`. */
  take(end: number): void {
    const { partition, first } = this;
    if (end === first) return;
    const columns = this.#columns;
    const entry = new InFlight();
    const from = { offset: columns.offsetAt(first), leaderEpoch: columns.leaderEpochAt(first) };
    partition.take(from, entry, { offset: columns.offsetAt(end - 1) }, end - first);
    partition.settle(entry, 'accept');
  }
}
