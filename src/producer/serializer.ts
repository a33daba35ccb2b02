import { InvalidOptionError, isRetriable, KafkaError } from '../base/errors.js';
import { checkValue, integer, suggest, text, type Rule } from '../base/options.js';
import { isPromiseLike } from '../base/wait.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { BATCH_HEADER_BYTES } from '../records/batch-header.js';
import type { HeaderPairs } from '../records/header-codec.js';
import { headerPairs, RecordHeaders } from '../records/headers.js';
import type { Serde, SerdeContext } from '../records/serde.js';
import type { Field } from '../records/varint.js';
import { sizeBound, type OutgoingRecord } from './batch.js';
import type { DeliveryWatcher } from './deliveries.js';
import type { ProducerSettings } from './options.js';
import type { ProducerRecord } from './record.js';

export interface Serialized {
  readonly records: readonly OutgoingRecord[];
  /** Set while asynchronous serdes are at work. Until it resolves, only the records' topics may be read. */
  readonly pending: Promise<unknown> | undefined;
  readonly watcher?: DeliveryWatcher;
}

/**
 * A class, since V8 makes all later objects of a literal in the old generation once a few have waited, as the first
 * records do for metadata. Full collections would then have to clear them away.
 */
class Draft implements OutgoingRecord {
  declare readonly topic: string;
  declare readonly partition: number | undefined;
  declare readonly timestamp: number;
  declare readonly headers: HeaderPairs;
  declare readonly index: number;
  key: Field = null;
  value: Field = null;
  size = 0;

  constructor(record: ProducerRecord<unknown, unknown>, headers: HeaderPairs, index: number, time: number) {
    this.topic = record.topic;
    this.partition = record.partition;
    this.timestamp = record.timestamp ?? time;
    this.headers = headers;
    this.index = index;
  }
}

const NO_HEADERS: HeaderPairs = [];
const MAX_TOPIC_LENGTH = 249;
const FIELDS = ['topic', 'key', 'value', 'headers', 'partition', 'timestamp'];
/** A record that was read may be sent on as it is. */
const ALLOWED_FIELDS = new Set([...FIELDS, 'offset', 'timestampType', 'leaderEpoch']);
const partitionRule = integer();
const timestampRule: Rule = {
  expected: 'a whole number of milliseconds since 1970',
  // A record that was read may have -1, for none.
  accepts: (value) => Number.isSafeInteger(value) && Number(value) >= -1,
};

/** Checks the records of a call and turns their keys and values into bytes, before any of them is sent. */
export class Serializer<Key, Value> {
  readonly #key: Serde<Key> | undefined;
  readonly #value: Serde<Value> | undefined;
  readonly #limit: { readonly option: string; readonly bytes: number };

  constructor(key: Serde<Key> | undefined, value: Serde<Value> | undefined, settings: ProducerSettings) {
    this.#key = key;
    this.#value = value;
    const option = settings.bufferMemory < settings.maxRequestSize ? 'bufferMemory' : 'maxRequestSize';
    this.#limit = { option, bytes: settings[option] };
  }

  /** `headersFor` is called once for each record, in order. */
  serialize(
    given: Iterable<ProducerRecord<Key, Value>>,
    headersFor: (record: ProducerRecord<Key, Value>) => HeaderPairs = headersOf,
  ): Serialized {
    const pending: Promise<void>[] = [];
    try {
      const records = this.#serializeEach(given, headersFor, pending);
      return { records, pending: pending.length > 0 ? Promise.all(pending) : undefined };
    } catch (error) {
      // Nobody is left to hear of the serdes that are still at work.
      void Promise.allSettled(pending);
      throw error;
    }
  }

  /** A method of its own: V8 compiles a long loop during its first call, and would start over at any code after it. */
  #serializeEach(
    given: Iterable<ProducerRecord<Key, Value>>,
    headersFor: (record: ProducerRecord<Key, Value>) => HeaderPairs,
    pending: Promise<void>[],
  ): OutgoingRecord[] {
    const records: OutgoingRecord[] = [];
    const time = Date.now();
    let checkedTopic: string | undefined;
    for (const record of given) {
      checkRecord(record, checkedTopic);
      const draft = this.#serializeOne(record, headersFor(record), records.length, time, pending);
      checkedTopic = draft.topic;
      records.push(draft);
    }
    return records;
  }

  #serializeOne(
    record: ProducerRecord<Key, Value>,
    headers: HeaderPairs,
    index: number,
    time: number,
    pending: Promise<void>[],
  ): OutgoingRecord {
    const draft = new Draft(record, headers, index, time);
    const key = encode(this.#key, record.key ?? null, draft, true);
    let value;
    try {
      value = encode(this.#value, record.value, draft, false);
    } catch (error) {
      void Promise.allSettled([key]);
      throw error;
    }
    if (key instanceof Promise || value instanceof Promise) pending.push(this.#completeLater(draft, key, value));
    else this.#complete(draft, key, value);
    return draft;
  }

  async #completeLater(draft: Draft, key: Field | Promise<Field>, value: Field | Promise<Field>): Promise<void> {
    this.#complete(draft, ...(await Promise.all([key, value])));
  }

  #complete(draft: Draft, key: Field, value: Field): void {
    draft.key = key;
    draft.value = value;
    draft.size = sizeBound(draft);
    const { option, bytes } = this.#limit;
    if (BATCH_HEADER_BYTES + draft.size <= bytes) return;
    throw new KafkaError(
      'MESSAGE_TOO_LARGE',
      `A record for topic '${draft.topic}' takes ${BATCH_HEADER_BYTES + draft.size} bytes, and ${option} is ${bytes}. ` +
        `Send less, or raise ${option} and, if need be, the topic's max.message.bytes.`,
    );
  }
}

export function headersOf({ headers }: ProducerRecord<unknown, unknown>): HeaderPairs {
  return headers === undefined ? NO_HEADERS : headerPairs(headers);
}

function checkRecord(record: unknown, checkedTopic: string | undefined): void {
  if (typeof record !== 'object' || record === null || Array.isArray(record))
    throw new InvalidOptionError(
      'A record must be an object, as in { topic, value }. For an array of them, use sendAll.',
    );
  const { topic, value, partition, timestamp } = record as Partial<ProducerRecord<unknown, unknown>>;
  // This allocates nothing, and looks up only what is unusual.
  for (const name in record) if (name !== 'topic' && name !== 'key' && name !== 'value') checkField(record, name);
  if (checkedTopic === undefined || topic !== checkedTopic) checkTopic(topic);
  if (partition !== undefined) checkValue("A record's partition", partition, partitionRule);
  if (timestamp !== undefined) checkValue("A record's timestamp", timestamp, timestampRule);
  // Taken for a tombstone, a slip would delete the key from a compacted topic.
  if (value === undefined)
    throw new InvalidOptionError(
      `A record for topic '${String(topic)}' has no value. For a tombstone, give value: null.`,
    );
}

function checkField(record: object, name: string): void {
  if (!ALLOWED_FIELDS.has(name) && Object.hasOwn(record, name))
    throw new InvalidOptionError(`Unknown record field '${name}'.${suggest(name, FIELDS)}`);
}

function checkTopic(topic: unknown): void {
  checkValue("A record's topic", topic, text);
  const { length } = String(topic);
  // All topics share one request for metadata, so a name too long to encode would fail them all.
  if (length > MAX_TOPIC_LENGTH)
    throw new BrokerError(ErrorCode.INVALID_TOPIC_EXCEPTION, `send to a topic with a name of ${length} characters`);
}

function encode<T>(
  serde: Serde<T> | undefined,
  given: T | null,
  record: Draft,
  isKey: boolean,
): Field | Promise<Field> {
  if (given === null) return null;
  if (serde) {
    const headers = record.headers === NO_HEADERS ? RecordHeaders.EMPTY : RecordHeaders.from(record.headers);
    return applySerde(serde, given, { topic: record.topic, headers, isKey });
  }
  if (typeof given === 'string' || given instanceof Uint8Array) return given;
  const part = isKey ? 'key' : 'value';
  throw new InvalidOptionError(
    `The ${part} of a record for topic '${record.topic}' is of type ${typeof given}, not a string, a Buffer or null. ` +
      `To send other types, give the producer a serde, as in { ${part}: serde.json() }.`,
  );
}

export function applySerde<T>(serde: Serde<T>, given: T, context: SerdeContext): Field | Promise<Field> {
  try {
    const result = serde.serialize(given, context);
    if (!isPromiseLike(result)) return checkedBytes(result);
    return Promise.resolve(result)
      .then(checkedBytes)
      .catch((cause: unknown) => Promise.reject(serializationError(context, cause)));
  } catch (cause) {
    throw serializationError(context, cause);
  }
}

function checkedBytes(result: unknown): Field {
  if (result === null || result instanceof Uint8Array) return result;
  throw new KafkaError('SERIALIZATION_FAILED', `Its serde returned ${typeof result}, not a Buffer or null.`);
}

function serializationError({ topic, isKey }: SerdeContext, cause: unknown): KafkaError {
  // Only our own messages are sure not to quote the record.
  const reason = cause instanceof KafkaError ? cause.message : "Its serde threw this error's cause.";
  return new KafkaError(
    'SERIALIZATION_FAILED',
    `Could not serialize the ${isKey ? 'key' : 'value'} of a record for topic '${topic}'. ${reason}`,
    { cause, retriable: isRetriable(cause) },
  );
}
