import { isDeepStrictEqual } from 'node:util';
import { InvalidOptionError, isRetriable, KafkaError } from '../../base/errors.js';
import { idHeaderName } from '../../base/formats/schema-id.js';
import { checkValue, hintFor, integer, text, type Rule } from '../../base/options.js';
import { MAX_TOPIC_LENGTH } from '../../base/partitions.js';
import { isPromiseLike } from '../../base/wait.js';
import { BrokerError, ErrorCode } from '../../protocol/error-codes.js';
import { BATCH_HEADER_BYTES } from '../../records/batch-header.js';
import type { HeaderPairs } from '../../records/header-codec.js';
import { headerPairs, RecordHeaders } from '../../records/headers.js';
import { fieldReaderOf, schemaTraitsOf, type Serde, type SerdeContext } from '../../records/serde.js';
import { isWellFormed, WELL_FORMED_TEXT } from '../../records/text.js';
import type { Field } from '../../records/varint.js';
import { NO_HEADERS, sizeBound, type OutgoingRecord } from '../batching/batch.js';
import type { DeliveryWatcher } from '../deliveries.js';
import type { ProducerSettings } from '../options.js';
import type { PreparedRecord, ProducerRecord } from '../record.js';
import { copyOfField, copyOfHeaders, snapshotOf } from './snapshot.js';

export interface Serialized {
  readonly records: readonly OutgoingRecord[];
  /**
   * Set while asynchronous serdes are at work. Until it resolves, only the records' topics may be read. Without it,
   * the records may share their caller's buffers, and must be copied before the call returns.
   */
  readonly pending?: Promise<unknown>;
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
  declare headers: HeaderPairs;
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

  /** Stops sharing buffers with the caller. */
  detach(): void {
    this.key = copyOfField(this.key);
    this.value = copyOfField(this.value);
    this.headers = copyOfHeaders(this.headers);
  }
}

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
  /** A serde that writes its schema's id before the payload would be overruled by such a header of an earlier record. */
  readonly #staleHeaders: readonly string[];
  readonly #limit: { readonly option: string; readonly bytes: number };

  constructor(key: Serde<Key> | undefined, value: Serde<Value> | undefined, settings: ProducerSettings) {
    this.#key = key;
    this.#value = value;
    this.#staleHeaders = [key, value].flatMap((serde, index) =>
      schemaTraitsOf(serde) ? idHeaderName(index === 0) : [],
    );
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
      if (pending.length === 0) return { records, pending: undefined };
      for (const record of records) record.detach();
      return { records, pending: Promise.all(pending) };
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
  ): Draft[] {
    const records: Draft[] = [];
    // A generator may rewrite one buffer for each record that it yields.
    const isLazy = !Array.isArray(given);
    const time = Date.now();
    let checkedTopic: string | undefined;
    for (const record of given) {
      checkRecord(record, checkedTopic);
      const draft = this.#serializeOne(record, headersFor(record), records.length, time, pending);
      if (isLazy) draft.detach();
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
  ): Draft {
    const draft = new Draft(record, headers, index, time);
    if (headers !== NO_HEADERS && this.#staleHeaders.length > 0) draft.headers = without(this.#staleHeaders, headers);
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
    const fields = [key, value].map(async (field) => (field instanceof Promise ? field : copyOfField(field)));
    const [ownKey = null, ownValue = null] = await Promise.all(fields);
    this.#complete(draft, ownKey, ownValue);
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

/** Takes the only record of a call, whose serdes have finished. */
export function toPrepared({ records }: Serialized): PreparedRecord {
  const draft = records[0] as Draft;
  draft.detach();
  return draft;
}

export function headersOf({ headers }: ProducerRecord<unknown, unknown>): HeaderPairs {
  return headers === undefined ? NO_HEADERS : headerPairs(headers);
}

function without(names: readonly string[], headers: HeaderPairs): HeaderPairs {
  return headers.filter(([name]) => !names.includes(name));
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
    throw new InvalidOptionError(`Unknown record field '${name}'.${hintFor(name, FIELDS)}`);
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
  if (typeof given === 'string' ? isWellFormed(given) : given instanceof Uint8Array) return given as Field;
  const part = isKey ? 'key' : 'value';
  if (typeof given === 'string')
    throw new KafkaError(
      'SERIALIZATION_FAILED',
      `The ${part} of a record for topic '${record.topic}' must be ${WELL_FORMED_TEXT}.`,
    );
  throw new InvalidOptionError(
    `The ${part} of a record for topic '${record.topic}' is of type ${typeof given}, not a string, a Buffer or null. ` +
      `To send other types, give the producer a serde, as in { ${part}: serde.json() }.`,
  );
}

/** Gives the bytes of the value as it is now. They are the value itself, or bytes that nobody else will change. */
export function applySerde<T>(serde: Serde<T>, given: T, context: SerdeContext): Field | Promise<Field> {
  try {
    const result = serde.serialize(given, context);
    if (isPromiseLike(result)) return settleSerde(serde, given, context, result);
    const bytes = checkedBytes(result);
    // A serde of the user's may write every value into one buffer. The built-in ones for text never do.
    return bytes === given || fieldReaderOf(serde) ? bytes : copyOfField(bytes);
  } catch (cause) {
    throw serializationError(context, cause);
  }
}

/**
 * An asynchronous serde may read its value after the caller has changed it. If it has changed, the serde runs again,
 * on a copy from the time of the call.
 */
async function settleSerde<T>(
  serde: Serde<T>,
  given: T,
  context: SerdeContext,
  result: PromiseLike<unknown>,
): Promise<Field> {
  const ownBytes = async (bytes: unknown): Promise<Field> => copyOfField(checkedBytes(await bytes));
  const first = ownBytes(result);
  const settled = first.catch(() => undefined);
  try {
    const snapshot = snapshotOf(given);
    await settled;
    return await (isDeepStrictEqual(given, snapshot) ? first : ownBytes(serde.serialize(snapshot, context)));
  } catch (cause) {
    throw serializationError(context, cause);
  }
}

function checkedBytes(result: unknown): Field {
  if (result === null || result instanceof Uint8Array) return result;
  throw new KafkaError('SERIALIZATION_FAILED', `Its serde returned ${typeof result}, not a Buffer or null.`);
}

export function serializationError({ topic, isKey }: Omit<SerdeContext, 'headers'>, cause: unknown): KafkaError {
  // Only our own messages are sure not to quote the record.
  const reason = cause instanceof KafkaError ? cause.message : "Its serde threw this error's cause.";
  return new KafkaError(
    'SERIALIZATION_FAILED',
    `Could not serialize the ${isKey ? 'key' : 'value'} of a record for topic '${topic}'. ${reason}`,
    { cause, retriable: isRetriable(cause) },
  );
}
