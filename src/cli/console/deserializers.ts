// This entry also gives `decode` the encodings of East Asia.
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { InvalidOptionError, KafkaError } from '../../base/errors.js';
import { javaDecimal } from '../../base/formats/java-decimal.js';
import { decode } from '../../base/formats/text.js';
import { suggest } from '../../base/options.js';

/** The text that Java prints for these bytes. An error never holds them. */
export type Deserializer = (bytes: Buffer) => string;

const PACKAGE = 'org.apache.kafka.common.serialization.';
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** Java would print the address of an array or the size of a buffer. */
const RAW = ['ByteArrayDeserializer', 'ByteBufferDeserializer'];

/** Java's names that the Encoding Standard lacks, or gives another meaning. */
const JAVA_ENCODINGS = new Map([
  ['utf-16', 'utf-16be'],
  ['iso8859_1', 'iso-8859-1'],
  ['iso_8859_1', 'iso-8859-1'],
]);

const DESERIALIZERS = new Map<string, Deserializer>([
  ['StringDeserializer', (bytes) => bytes.toString()],
  ['ShortDeserializer', (bytes) => String(ofWidth(2, bytes).readInt16BE())],
  ['IntegerDeserializer', (bytes) => String(ofWidth(4, bytes).readInt32BE())],
  ['LongDeserializer', (bytes) => String(ofWidth(8, bytes).readBigInt64BE())],
  ['FloatDeserializer', (bytes) => javaDecimal(ofWidth(4, bytes).readFloatBE(), Math.fround)],
  ['DoubleDeserializer', (bytes) => javaDecimal(ofWidth(8, bytes).readDoubleBE(), Number)],
  ['BooleanDeserializer', (bytes) => ['false', 'true'][ofWidth(1, bytes).readUInt8()] ?? refuse('It is not 0 or 1.')],
  ['UUIDDeserializer', (bytes) => (UUID.test(String(bytes)) ? String(bytes).toLowerCase() : refuse('It is no UUID.'))],
  ['BytesDeserializer', (bytes) => bytes.toString('latin1').replace(/[^ -[\]-~]/g, hexEscape)],
  ['VoidDeserializer', () => refuse('It is not null.')],
]);

/** One of Java's built-in deserializers, with or without its package. Undefined for those that keep the bytes. */
export function deserializerNamed(className: string, encoding?: string): Deserializer | undefined {
  const name = className.trim().replace(PACKAGE, '');
  if (RAW.includes(name)) return undefined;
  if (name === 'StringDeserializer' && encoding !== undefined) return decoderOf(encoding);
  const deserializer = DESERIALIZERS.get(name);
  if (deserializer) return deserializer;
  const names = [...DESERIALIZERS.keys(), ...RAW, 'ListDeserializer'];
  throw new InvalidOptionError(
    `Drover has no deserializer '${className}'.${suggest(name, names) || ` It has ${names.join(', ')}.`}`,
  );
}

function decoderOf(encoding: string): Deserializer {
  const name = encoding.trim().toLowerCase();
  const label = normalizeEncoding(JAVA_ENCODINGS.get(name) ?? name);
  if (label !== null && label !== 'replacement') return (bytes) => decode(bytes, label);
  throw new InvalidOptionError(`The encoding '${encoding}' is unknown. Give one such as UTF-8 or ISO-8859-1.`);
}

function hexEscape(character: string): string {
  return `\\x${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
}

function ofWidth(width: number, bytes: Buffer): Buffer {
  return bytes.length === width ? bytes : refuse(`It has ${bytes.length} bytes, and its deserializer reads ${width}.`);
}

export function refuse(reason: string): never {
  throw new KafkaError('DESERIALIZATION_FAILED', reason);
}
