import { types } from 'node:util';
import { InvalidOptionError, KafkaError } from '../base/errors.js';
import { parseExactJson, stringifyExactJson } from '../base/formats/exact-json.js';
import { checkValue, withMethods, type Rule } from '../base/options.js';
import { isPromiseLike } from '../base/wait.js';
import { flawText, jsonFlawOf } from './flaws.js';
import type { RecordHeaders } from './headers.js';
import { SchemaMismatchError, type SchemaResult, type StandardSchema } from './standard-schema.js';
import { isWellFormed, textOf, WELL_FORMED_TEXT } from './text.js';

export interface SerdeContext {
  readonly topic: string;
  readonly headers: RecordHeaders;
  readonly isKey: boolean;
}

/** Turns keys or values into bytes and back. */
export interface Serde<T> {
  serialize(value: T, context: SerdeContext): Uint8Array | null | PromiseLike<Uint8Array | null>;
  /** Never given null. */
  deserialize(bytes: Buffer, context: SerdeContext): T | PromiseLike<T>;
  /** Whether a tombstone reads as null. Otherwise it is an error. */
  readonly nullable?: boolean;
}

export const serdeRule: Rule = withMethods('a serde, such as serde.string or serde.json()', 'serialize', 'deserialize');

/** Deserializes a key or a value where it lies among others, which spares it a Buffer of its own. */
export type FieldReader = (bytes: Buffer, start: number, end: number) => unknown;

const readers = new WeakMap<object, FieldReader>();

/** The built-in serdes for text have one. */
export function fieldReaderOf(serde: Serde<unknown> | undefined): FieldReader | undefined {
  return serde && readers.get(serde);
}

const innerSerdes = new WeakMap<object, Serde<unknown>>();

/** Whether it is known, without a call, that it may read by returning a promise. */
export function isAsynchronous(serde: Serde<unknown> | undefined): boolean {
  if (!serde) return false;
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only looked at.
  if (schemaTraitsOf(serde) ?? types.isAsyncFunction(serde.deserialize)) return true;
  return isAsynchronous(innerSerdes.get(serde));
}

/** Whether it is `serde.json()` without a schema, nullable or not. All of those read and write alike. */
export function isPlainJson(serde: Serde<unknown>): boolean {
  return readers.get(serde) === readJson;
}

/** What Streams needs of a serde of the Schema Registry, whose bytes depend on the topic and the schema's version. */
export interface SchemaTraits {
  /**
   * A key as it would be read after it was written, or a promise of that: with its defaults, and with each number of
   * the schema's type. It registers nothing. `topic` is the one whose subject has the schema, if there is one.
   */
  normalizedKey(key: unknown, topic: string | undefined): unknown;
  /**
   * Whether readers of `topic` would find the schema of these bytes, whose id holds only within one context. Rejects if
   * that topic's subject has rules.
   */
  mayPassOn(bytes: Buffer, context: SerdeContext, topic: string): boolean | Promise<boolean>;
  /** The same serde, but where it has no schema and a topic has no subject, it writes with the schema of `topic`. */
  withSchemaOf(topic: string): Serde<unknown>;
}

const schemaTraits = new WeakMap<object, SchemaTraits>();

/** Undefined unless it is a serde of the Schema Registry. */
export function schemaTraitsOf(serde: object | undefined): SchemaTraits | undefined {
  return serde && schemaTraits.get(serde);
}

export function withSchemaTraits<T>(serde: Serde<T>, traits: SchemaTraits | undefined): Serde<T> {
  if (traits) schemaTraits.set(serde, traits);
  return serde;
}

// No message here may hold what a record holds.
function cannotWrite(name: string, expected: string): KafkaError {
  return new KafkaError('SERIALIZATION_FAILED', `serde.${name} can only write ${expected}.`);
}

function cannotRead(name: string, size: number, expected: string): KafkaError {
  return new KafkaError('DESERIALIZATION_FAILED', `serde.${name} got ${size} bytes that are not ${expected}.`);
}

const bytes: Serde<Buffer> = {
  serialize(value: unknown) {
    if (!(value instanceof Uint8Array)) throw cannotWrite('bytes', 'a Buffer or a Uint8Array');
    return value;
  },
  deserialize: (encoded) => encoded,
};

function readString(encoded: Buffer, start = 0, end = encoded.length): string {
  const text = textOf(encoded, start, end);
  if (text !== undefined) return text;
  const likely = SERDES_BY_WIDTH.get(end - start) ?? 'the serde that wrote them';
  throw cannotRead('string', end - start, `UTF-8. Read them with ${likely}, or with serde.bytes`);
}

const SERDES_BY_WIDTH = new Map([
  [4, "serde.int if they are Java's Integer"],
  [8, "serde.long if they are Java's Long"],
]);

const string = withReader<string>(
  {
    serialize(value: unknown) {
      if (typeof value !== 'string') throw cannotWrite('string', 'a string');
      if (!isWellFormed(value)) throw cannotWrite('string', WELL_FORMED_TEXT);
      return Buffer.from(value);
    },
    deserialize: (encoded) => readString(encoded),
  },
  readString,
);

interface NumberFormat<T> {
  readonly name: string;
  readonly width: number;
  readonly expected: string;
  accepts(value: unknown): boolean;
  write(target: Buffer, value: T): void;
  read(encoded: Buffer): T;
}

function bigEndian<T>(format: NumberFormat<T>): Serde<T> {
  return {
    serialize(value) {
      if (!format.accepts(value)) throw cannotWrite(format.name, format.expected);
      const encoded = Buffer.allocUnsafe(format.width);
      format.write(encoded, value);
      return encoded;
    },
    deserialize(encoded) {
      if (encoded.length !== format.width)
        throw cannotRead(format.name, encoded.length, `the ${format.width} that it reads`);
      return format.read(encoded);
    },
  };
}

const int = bigEndian<number>({
  name: 'int',
  width: 4,
  expected: 'a whole number that fits in 32 bits',
  accepts: (value) => typeof value === 'number' && value === (value | 0),
  write: (target, value) => target.writeInt32BE(value),
  read: (encoded) => encoded.readInt32BE(),
});

const long = bigEndian<bigint>({
  name: 'long',
  width: 8,
  expected: 'a bigint that fits in 64 bits',
  accepts: (value) => typeof value === 'bigint' && value === BigInt.asIntN(64, value),
  write: (target, value) => target.writeBigInt64BE(value),
  read: (encoded) => encoded.readBigInt64BE(),
});

const float = bigEndian<number>({
  name: 'float',
  width: 4,
  expected: 'a number',
  accepts: (value) => typeof value === 'number',
  write: (target, value) => target.writeFloatBE(value),
  read: (encoded) => encoded.readFloatBE(),
});

const double = bigEndian<number>({
  name: 'double',
  width: 8,
  expected: 'a number',
  accepts: (value) => typeof value === 'number',
  write: (target, value) => target.writeDoubleBE(value),
  read: (encoded) => encoded.readDoubleBE(),
});

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Java writes a UUID as lower-case text, and a key must have the same bytes to reach the same partition. */
const uuid: Serde<string> = {
  serialize(value: unknown) {
    if (typeof value !== 'string' || !UUID.test(value)) throw cannotWrite('uuid', 'a UUID, as 36 characters');
    return Buffer.from(value.toLowerCase());
  },
  deserialize(encoded) {
    const text = encoded.toString();
    if (!UUID.test(text)) throw cannotRead('uuid', encoded.length, 'a UUID, as 36 characters');
    return text.toLowerCase();
  },
};

function writeJson(value: unknown): Buffer {
  return Buffer.from(jsonTextOf(value));
}

/** What `serde.json()` writes, before it is made bytes. */
export function jsonTextOf(value: unknown): string {
  const found = { hasBigint: false };
  let flaw;
  try {
    flaw = jsonFlawOf(value, found);
    if (!flaw) {
      const text = found.hasBigint ? stringifyExactJson(value) : (JSON.stringify(value) as string | undefined);
      if (text === undefined) throw new TypeError('It has no JSON.');
      return text;
    }
  } catch {
    // The error of a getter or a `toJSON` may quote the value.
    throw cannotWrite('json', 'what JSON can hold: not undefined, nor a value whose getter or toJSON throws');
  }
  throw new KafkaError(
    'SERIALIZATION_FAILED',
    `serde.json cannot write ${flawText(flaw)}. Turn it into what JSON can hold, such as an array, a plain object or null.`,
  );
}

function readJson(encoded: Buffer, start = 0, end = encoded.length): unknown {
  const text = textOf(encoded, start, end);
  if (text === undefined) throw cannotRead('json', end - start, 'UTF-8, as JSON must be');
  try {
    return parseExactJson(text);
  } catch (error) {
    // V8's message quotes the text.
    throw error instanceof KafkaError ? error : cannotRead('json', end - start, 'JSON');
  }
}

function outputOf<T>(result: SchemaResult<T>): T {
  if (result.issues) throw new SchemaMismatchError(result.issues);
  return result.value;
}

function json<T = unknown>(schema?: StandardSchema<T>): Serde<T> {
  const deserialize = (encoded: Buffer): unknown => readJson(encoded);
  if (schema === undefined) return withReader({ serialize: writeJson, deserialize } as Serde<T>, readJson);
  const standard = (schema as Partial<StandardSchema<T>> | null)?.['~standard'];
  if (typeof standard?.validate !== 'function') {
    throw new InvalidOptionError('serde.json takes a Standard Schema, such as one of zod or valibot, or nothing.');
  }
  const validate = (value: unknown): T | PromiseLike<T> => {
    const result = standard.validate(value);
    return isPromiseLike(result) ? result.then(outputOf) : outputOf(result);
  };
  // What is written is not validated: a schema that transforms would refuse its own output.
  return withReader<T>(
    { serialize: writeJson, deserialize: (encoded) => validate(deserialize(encoded)) },
    (bytes, start, end) => validate(readJson(bytes, start, end)),
  );
}

function nullable<T>(inner: Serde<T>): Serde<T | null> {
  checkValue('The argument of serde.nullable', inner, serdeRule);
  const outer: Serde<T | null> = {
    nullable: true,
    serialize: (value, context) => (value === null ? null : inner.serialize(value, context)),
    deserialize: (encoded, context) => inner.deserialize(encoded, context),
  };
  innerSerdes.set(outer, inner);
  return withReader(withSchemaTraits(outer, schemaTraitsOf(inner)), fieldReaderOf(inner));
}

/** Frozen, since a `deserialize` that was put in later would be passed over. */
function withReader<T>(serde: Serde<T>, reader: FieldReader | undefined): Serde<T> {
  if (reader) readers.set(Object.freeze(serde), reader);
  return serde;
}

/** The built-in serdes. Each has the same bytes as Java's of that name. */
export const serde: {
  readonly bytes: Serde<Buffer>;
  /** UTF-8. Other bytes are a bad record. */
  readonly string: Serde<string>;
  /**
   * An integer beyond 2^53 is a `bigint`. With a schema, what is read is validated and takes the schema's output type.
   * Without, `T` is taken on trust.
   */
  readonly json: <T = unknown>(schema?: StandardSchema<T>) => Serde<T>;
  readonly int: Serde<number>;
  readonly long: Serde<bigint>;
  readonly float: Serde<number>;
  readonly double: Serde<number>;
  readonly uuid: Serde<string>;
  /** Reads a tombstone as null, and writes null as a tombstone. */
  readonly nullable: <T>(inner: Serde<T>) => Serde<T | null>;
} = Object.freeze({ bytes, string, json, int, long, float, double, uuid, nullable });
