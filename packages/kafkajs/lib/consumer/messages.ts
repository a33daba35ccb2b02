/** Makes KafkaJS's messages: plain objects, since programs spread, change and compare them. */
import type { BatchHeader } from '../../../../src/records/batch-header.js';
import type { Columns } from '../../../../src/records/columns.js';
import { RecordHeaders } from '../../../../src/records/headers.js';
import type { ConsumerRecord } from '../../../../src/records/record.js';
import type { IHeaders, KafkaMessage } from '../../types/index.js';

const MAGIC_BYTE = 2;
/** Up to this base, an offset fits a number, which turns into text much faster than a bigint. */
const MAX_SAFE_BASE = BigInt(Number.MAX_SAFE_INTEGER - 2 ** 31);

const LAST_DIGITS = Array.from({ length: 1_000 }, (_, value) => String(value).padStart(3, '0'));

/**
 * Writes numbers that lie close together. `String` would put each into V8's cache of such texts, where it outlives
 * collections, and for that V8 makes the young heap a hundred megabytes larger.
 */
class Decimals {
  #thousands = 0;
  #prefix = '';

  of(value: number): string {
    if (value < 1_000) return String(value);
    const thousands = Math.floor(value / 1_000);
    if (thousands !== this.#thousands) this.#prefix = String((this.#thousands = thousands));
    return this.#prefix + (LAST_DIGITS[value - thousands * 1_000] ?? '');
  }
}

/** The messages of some columns, each made when it is asked for. */
export class Messages {
  readonly length: number;
  readonly #columns: Columns;
  readonly #table: NonNullable<Columns['table']>;
  readonly #offsets = new Decimals();
  // What the last message had, and the next most likely has too.
  #header: BatchHeader | undefined;
  #batchContext: object | undefined;
  #baseOffset: number | undefined;
  #time = NaN;
  #timestamp = '';

  constructor(columns: Columns) {
    this.length = columns.length;
    this.#columns = columns;
    this.#table = columns.table as NonNullable<Columns['table']>;
  }

  offsetAt(row: number): bigint {
    return this.#columns.offsetAt(row);
  }

  at(row: number): KafkaMessage {
    const columns = this.#columns;
    const table = this.#table;
    const { memory } = columns;
    const header = columns.batchAt(row);
    if (header !== this.#header) this.#enter(header);
    const time = table.timestamps[row] ?? -1;
    if (time !== this.#time) this.#timestamp = String((this.#time = time));
    const base = this.#baseOffset;
    const message = {
      magicByte: MAGIC_BYTE,
      attributes: 0,
      timestamp: this.#timestamp,
      offset:
        base === undefined ? String(columns.offsetAt(row)) : this.#offsets.of(base + (table.offsetDeltas[row] ?? 0)),
      key: memory.field(table.keyStarts[row] ?? 0, table.keyLengths[row] ?? 0),
      value: memory.field(table.valueStarts[row] ?? 0, table.valueLengths[row] ?? 0),
      headers: headersOf(columns.headersAt(row)),
      isControlRecord: false,
      batchContext: this.#batchContext,
    };
    return message;
  }

  all(): KafkaMessage[] {
    const messages = new Array<KafkaMessage>(this.length);
    for (let row = 0; row < messages.length; row++) messages[row] = this.at(row);
    return messages;
  }

  #enter(header: BatchHeader): void {
    this.#header = header;
    this.#baseOffset = header.baseOffset <= MAX_SAFE_BASE ? Number(header.baseOffset) : undefined;
    this.#batchContext = {
      firstOffset: String(header.baseOffset),
      firstTimestamp: String(header.baseTimestamp),
      partitionLeaderEpoch: header.partitionLeaderEpoch,
      inTransaction: header.isTransactional,
      isControlBatch: false,
      lastOffsetDelta: header.lastOffsetDelta,
      producerId: String(header.producerId),
      producerEpoch: header.producerEpoch,
      firstSequence: header.baseSequence,
      maxTimestamp: String(header.maxTimestamp),
      timestampType: header.timestampType === 'CreateTime' ? 0 : 1,
      magicByte: MAGIC_BYTE,
    };
  }
}

/** A record no longer knows its batch, so this message has no `batchContext`. */
export function messageOf({ timestamp, offset, key, value, headers }: ConsumerRecord): KafkaMessage {
  const message = {
    magicByte: MAGIC_BYTE,
    attributes: 0,
    timestamp: String(timestamp),
    offset: String(offset),
    key,
    value,
    headers: headersOf(headers),
    isControlRecord: false,
  };
  return message;
}

function headersOf(headers: RecordHeaders): IHeaders {
  const byName: Record<string, Buffer | null | (Buffer | null)[]> = {};
  if (headers === RecordHeaders.EMPTY) return byName as IHeaders;
  for (const [name, value] of headers) {
    const earlier = Object.hasOwn(byName, name) ? byName[name] : undefined;
    if (Array.isArray(earlier)) earlier.push(value);
    else if (earlier !== undefined) byName[name] = [earlier, value];
    // Assigning to a name such as __proto__ would not make it a property.
    else if (name in byName)
      Object.defineProperty(byName, name, { value, enumerable: true, writable: true, configurable: true });
    else byName[name] = value;
  }
  return byName as IHeaders;
}
