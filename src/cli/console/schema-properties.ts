/** The properties by which Confluent's console producers are told a schema, or how else to write a key. */
import { ifReadable, InvalidOptionError, KafkaError } from '../../base/errors.js';
import { decodeText } from '../../base/formats/text.js';
import { isObject } from '../../base/options.js';
import type { ConsoleJsonOptions } from '../../schema-registry.js';
import { readFlagFile } from '../properties.js';
import type { ToolProperties } from './tool-properties.js';

const OF_PART = ['schema', 'schema.file', 'schema.id', 'schema.full.name', 'refs', 'rule.set', 'metadata'];
export const SCHEMA_KEYS = ['value', 'key'].flatMap((part) => OF_PART.map((key) => `${part}.${key}`));

const SERIALIZER = /^(?:org\.apache\.kafka\.common\.serialization\.)?(String|ByteArray|Short|Integer|Long)Serializer$/;
const WIDTHS: Readonly<Record<string, number>> = { Short: 2, Integer: 4, Long: 8 };
const COMMENT = /\/\/.*|\/\*[^]*?(?:\*\/|$)/g;
/** Of these, a JSON Schema has some and an Avro schema none. */
const JSON_SCHEMA_KEYWORDS = ['$schema', '$ref', 'properties'];
const JSON_SCHEMA_TYPES: readonly unknown[] = [undefined, 'object', 'integer', 'number'];

/** As in Java, an id wins over a text, and that over a file. */
export function schemaIn(properties: ToolProperties, part: 'key' | 'value'): ConsoleJsonOptions {
  const get = (key: string): string | undefined => properties.text(`${part}.${key}`);
  const unsupported = ['rule.set', 'metadata'].find((key) => get(key) !== undefined);
  if (unsupported)
    throw new InvalidOptionError(
      `The property '${part}.${unsupported}' is not supported: Drover writes no data contracts.`,
    );
  const [id, file, refs, message] = ['schema.id', 'schema.file', 'refs', 'schema.full.name'].map((key) =>
    get(key)?.trim(),
  );
  if (id !== undefined) {
    if (/^\d{1,9}$/.test(id)) return { schemaId: Number(id), message };
    throw new InvalidOptionError(`The property '${part}.schema.id' must be a whole number.`);
  }
  const schema = get('schema')?.trim() ?? (file === undefined ? undefined : schemaFile(file));
  if (schema === '') throw new InvalidOptionError(`The ${part}'s schema is empty.`);
  const references = refs === undefined ? undefined : (parsed(refs) ?? refs);
  return { schema, message, references: references as ConsoleJsonOptions['references'] };
}

export function schemaFile(path: string): string {
  return decodeText(readFlagFile(path), `The file '${path}'`);
}

/** Confluent has a tool for each format, and Drover has one for all. What both JSON Schema and Avro allow is Avro. */
export function schemaTypeOf(schema: string): Required<ConsoleJsonOptions>['schemaType'] {
  // Both an .avsc and a .proto file may start with a licence.
  if (/^\s*\w+[\s=]+\S/.test(schema.replace(COMMENT, ' '))) return 'PROTOBUF';
  return isJsonSchema(parsed(schema)) ? 'JSON' : 'AVRO';
}

/** Undefined unless `key.serializer` names one of Java's own. */
export function keySerializerIn(properties: ToolProperties): ((text: Buffer) => Buffer) | undefined {
  const className = properties.text('key.serializer')?.trim();
  if (className === undefined) return undefined;
  const [, type] = SERIALIZER.exec(className) ?? [];
  if (type === undefined)
    throw new InvalidOptionError(
      `Drover has no key.serializer '${className}'. It has Java's for String, ByteArray, Short, Integer and Long.`,
    );
  const width = WIDTHS[type];
  return width === undefined ? (text) => text : (text) => bigEndian(text.toString(), width);
}

function bigEndian(text: string, width: number): Buffer {
  const value = /^[+-]?\d{1,20}$/.test(text) ? BigInt(text) : undefined;
  if (value === undefined || value !== BigInt.asIntN(8 * width, value))
    throw new KafkaError('SERIALIZATION_FAILED', `It must be a whole number that fits in ${8 * width} bits.`);
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(value);
  return bytes.subarray(-width);
}

function isJsonSchema(json: unknown): boolean {
  if (!isObject(json)) return false;
  if (JSON_SCHEMA_KEYWORDS.some((keyword) => keyword in json) && !('fields' in json)) return true;
  if (Array.isArray(json.type)) return true;
  return JSON_SCHEMA_TYPES.includes(json.type) || (json.type === 'array' && isJsonSchema(json.items ?? {}));
}

function parsed(text: string): unknown {
  return ifReadable((): unknown => JSON.parse(text));
}
