import type { RecordHeaders } from './headers.js';
import type { Memory } from './memory.js';
import type { RecordScanner } from './record-scanner.js';
import { FetchedRecord, type ConsumerRecord } from './record.js';
import type { FieldReader } from './serde.js';

/**
 * A record of a topic with serdes, which has no key and no value until the consumer puts them there. Its bytes become
 * Buffers only on request: two of those cost more than all the rest of a record, and text needs none.
 */
export class LazyRecord extends FetchedRecord {
  readonly #memory: Memory;
  readonly #keyAt: number;
  readonly #keyLength: number;
  readonly #valueAt: number;
  readonly #valueLength: number;
  #key: Buffer | null | undefined;
  #value: Buffer | null | undefined;

  constructor(
    topic: string,
    partition: number,
    offset: bigint,
    timestamp: number,
    timestampType: ConsumerRecord['timestampType'],
    leaderEpoch: number | null,
    headers: RecordHeaders,
    memory: Memory,
    fields: Pick<RecordScanner, 'keyAt' | 'keyLength' | 'valueAt' | 'valueLength'>,
  ) {
    super();
    this.topic = topic;
    this.partition = partition;
    this.offset = offset;
    this.timestamp = timestamp;
    this.timestampType = timestampType;
    this.leaderEpoch = leaderEpoch;
    this.key = null;
    this.value = null;
    this.headers = headers;
    this.#memory = memory;
    this.#keyAt = fields.keyAt;
    this.#keyLength = fields.keyLength;
    this.#valueAt = fields.valueAt;
    this.#valueLength = fields.valueLength;
  }

  get rawKey(): Buffer | null {
    return (this.#key ??= this.#memory.field(this.#keyAt, this.#keyLength));
  }

  get rawValue(): Buffer | null {
    return (this.#value ??= this.#memory.field(this.#valueAt, this.#valueLength));
  }

  get keyLength(): number {
    return this.#keyLength;
  }

  get valueLength(): number {
    return this.#valueLength;
  }

  readKey(reader: FieldReader): unknown {
    return reader(this.#memory.bytes, this.#keyAt, this.#keyAt + this.#keyLength);
  }

  readValue(reader: FieldReader): unknown {
    return reader(this.#memory.bytes, this.#valueAt, this.#valueAt + this.#valueLength);
  }
}
