import { InvalidOptionError, isRetriable } from '../base/errors.js';
import type { PartitionOffset } from '../base/partitions.js';
import { isPromiseLike } from '../base/wait.js';
import type { Columns } from '../records/columns.js';
import type { RecordHeaders } from '../records/headers.js';
import type { ConsumerRecord, FetchedRecord } from '../records/record.js';
import { fieldReaderOf, isAsynchronous, type FieldReader } from '../records/serde.js';
import { DeserializationError, isFatal } from './errors.js';
import type { TopicSerdes } from './options.js';

/**
 * Records of one partition, with no object for any of them. Record `i` has its value at `valueStarts[i]` in `bytes`,
 * with the length `valueLengths[i]`, which is -1 for null. A batch is yours to keep: its bytes never change.
 */
export interface ColumnBatch<R extends ConsumerRecord<unknown, unknown> = ConsumerRecord> {
  readonly topic: R['topic'];
  readonly partition: number;
  /** How many records it has: at least one, and at most `maxPollRecords`. */
  readonly length: number;
  readonly bytes: Buffer;
  /** Milliseconds since the epoch, or -1 for none. */
  readonly timestamps: Float64Array;
  readonly keyStarts: Int32Array;
  readonly keyLengths: Int32Array;
  readonly valueStarts: Int32Array;
  readonly valueLengths: Int32Array;
  offset(index: number): bigint;
  /** Through the serde, if there is one. Throws a `DeserializationError` if that fails. */
  key(index: number): R['key'];
  /** Through the serde, if there is one. Throws a `DeserializationError` if that fails. */
  value(index: number): R['value'];
  headers(index: number): RecordHeaders;
  /** As `batches()` would give it. */
  record(index: number): R;
}

/** Whether one of them may have to be awaited, which `key` and `value` cannot do. */
export function mayWait({ key, value }: TopicSerdes): boolean {
  return isAsynchronous(key) || isAsynchronous(value);
}

/** What a span says of the records, which takes no serde. */
export function placesIn(batch: ColumnBatch<FetchedRecord>): (PartitionOffset & { headers: RecordHeaders })[] {
  const { topic, partition, length } = batch;
  return Array.from({ length }, (_, at) => ({
    topic,
    partition,
    offset: batch.offset(at),
    headers: batch.headers(at),
  }));
}

/** The rows of some `Columns` from `first` on. */
export class FetchedColumns implements ColumnBatch<FetchedRecord> {
  readonly topic: string;
  readonly partition: number;
  readonly length: number;
  readonly bytes: Buffer;
  readonly timestamps: Float64Array;
  readonly keyStarts: Int32Array;
  readonly keyLengths: Int32Array;
  readonly valueStarts: Int32Array;
  readonly valueLengths: Int32Array;
  readonly #columns: Columns;
  readonly #first: number;
  readonly #serdes: TopicSerdes | undefined;
  readonly #keyReader: FieldReader | undefined;
  readonly #valueReader: FieldReader | undefined;
  readonly #records: readonly FetchedRecord[];

  /** `records` has one for each row if they have been deserialized already, and is otherwise empty. */
  constructor(
    columns: Columns,
    first: number,
    end: number,
    serdes: TopicSerdes | undefined,
    records: readonly FetchedRecord[],
  ) {
    const table = columns.table as NonNullable<Columns['table']>;
    this.topic = columns.topic;
    this.partition = columns.partition;
    this.length = end - first;
    this.bytes = columns.memory.bytes;
    this.timestamps = table.timestamps.subarray(first, end);
    this.keyStarts = table.keyStarts.subarray(first, end);
    this.keyLengths = table.keyLengths.subarray(first, end);
    this.valueStarts = table.valueStarts.subarray(first, end);
    this.valueLengths = table.valueLengths.subarray(first, end);
    this.#columns = columns;
    this.#first = first;
    this.#serdes = serdes;
    this.#keyReader = fieldReaderOf(serdes?.key);
    this.#valueReader = fieldReaderOf(serdes?.value);
    this.#records = records;
  }

  offset(index: number): bigint {
    return this.#columns.offsetAt(this.#rowOf(index));
  }

  key(index: number): unknown {
    const row = this.#rowOf(index);
    if (this.#records.length > 0) return this.#records[row]?.key;
    return this.#read('key', index, this.keyStarts[index] ?? 0, this.keyLengths[index] ?? 0, this.#keyReader);
  }

  value(index: number): unknown {
    const row = this.#rowOf(index);
    if (this.#records.length > 0) return this.#records[row]?.value;
    return this.#read('value', index, this.valueStarts[index] ?? 0, this.valueLengths[index] ?? 0, this.#valueReader);
  }

  headers(index: number): RecordHeaders {
    return this.#columns.headersAt(this.#rowOf(index));
  }

  record(index: number): FetchedRecord {
    const row = this.#rowOf(index);
    if (this.#records.length > 0) return this.#records[row] as FetchedRecord;
    const record = this.#columns.recordAt(row);
    record.key = this.#serdes?.key ? this.key(index) : record.rawKey;
    record.value = this.#serdes?.value ? this.value(index) : record.rawValue;
    return record;
  }

  #rowOf(index: number): number {
    if (index >= 0 && index < this.length && Number.isInteger(index)) return this.#first + index;
    throw new InvalidOptionError(`This batch has the records 0 to ${this.length - 1}, and none at ${String(index)}.`);
  }

  #read(part: 'key' | 'value', index: number, start: number, length: number, reader: FieldReader | undefined): unknown {
    const isKey = part === 'key';
    const serde = isKey ? this.#serdes?.key : this.#serdes?.value;
    const { memory } = this.#columns;
    if (!serde || (length < 0 && (isKey || serde.nullable))) return memory.field(start, length);
    if (length < 0) throw new DeserializationError(this.#placeOf(index), part, null, undefined);
    let result;
    try {
      result = reader
        ? reader(this.bytes, start, start + length)
        : serde.deserialize(memory.view(start, length), { topic: this.topic, headers: this.headers(index), isKey });
    } catch (error) {
      // These say nothing about the record, so a loop that skips bad records must not take them for one.
      if (isRetriable(error) || isFatal(error)) throw error;
      throw new DeserializationError(this.#placeOf(index), part, memory.view(start, length), error);
    }
    if (!isPromiseLike(result)) return result;
    result.then(undefined, () => undefined);
    throw new InvalidOptionError(
      `The serde returned a promise, which ${part}() cannot await. Set onDeserializationError: 'stop', and columns() ` +
        'deserializes each batch before it hands it out.',
    );
  }

  #placeOf(index: number): PartitionOffset {
    return { topic: this.topic, partition: this.partition, offset: this.offset(index) };
  }
}
