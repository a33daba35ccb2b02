import { isUtf8 } from 'node:buffer';
import { KafkaError, messageOf } from '../../base/errors.js';
import { exactJsonText } from '../../base/formats/exact-json.js';
import { printableJson } from '../../base/formats/printable.js';
import type { ConsumerRecord } from '../../index.js';
import type { Decoded } from '../registry.js';
import { forTerminal, jsonText } from '../terminal.js';
import { deserializerNamed, type Deserializer } from './deserializers.js';
import { isListDeserializer, listDeserializer } from './list-deserializer.js';
import type { Page } from './page.js';
import type { ToolProperties } from './tool-properties.js';

type Field = Buffer | Decoded | null;

export type PrintedRecord = ConsumerRecord<Field, Field>;

/** All that a format looks at. */
export type Fields = Omit<PrintedRecord, 'rawKey' | 'rawValue' | 'toJSON'> & { readonly deliveryCount?: number };

/** Adds a record, or a part of one, to the page. Throws if a deserializer refuses it. */
export type Format = (record: Fields, page: Page) => void;

export interface FormatOptions {
  readonly json?: boolean;
  readonly isTerminal?: boolean;
  /** The parts that are followed by their schema's id. */
  readonly withIds?: readonly Part[];
  /** Whether the registry gives a line of JSON, and not a value. */
  readonly hasJsonLines?: boolean;
}

type Part = 'key' | 'value' | 'headers';
export type Deserializers = Readonly<Record<Part, Deserializer | undefined>>;
type WriteBytes = (bytes: Buffer | null, page: Page) => void;

const PART_NAMES = { key: 'The key', value: 'The value', headers: 'A header' };

/** The format that the properties of Java's `DefaultMessageFormatter` describe. */
export function createFormat(properties: ToolProperties, options: FormatOptions): Format {
  const deserializers = deserializersOf(properties);
  // Built even for JSON, so that its properties are checked and known.
  const columns = columnFormat(properties, deserializers, options);
  return options.json ? jsonFormat(deserializers) : columns;
}

export function deserializersOf(properties: ToolProperties): Deserializers {
  return {
    key: deserializerOf('key', properties),
    value: deserializerOf('value', properties),
    headers: deserializerOf('headers', properties),
  };
}

function deserializerOf(part: Part, properties: ToolProperties): Deserializer | undefined {
  const prefix = `${part}.deserializer`;
  const className = properties.text(prefix);
  if (className === undefined) return undefined;
  const encoding =
    properties.text(`${prefix}.${prefix}.encoding`) ?? properties.text(`${prefix}.deserializer.encoding`);
  const deserialize = isListDeserializer(className)
    ? listDeserializer(prefix, properties)
    : deserializerNamed(className, encoding);
  if (!deserialize) return undefined;
  return (bytes) => {
    try {
      return deserialize(bytes);
    } catch (error) {
      throw unreadable(part, error);
    }
  };
}

export function isDecoded(field: Field): field is Decoded {
  return field !== null && !(field instanceof Buffer);
}

export function valueOf(part: Part, decoded: Decoded): unknown {
  if ('error' in decoded) throw unreadable(part, decoded.error);
  return decoded.value;
}

function unreadable(part: Part, error: unknown): KafkaError {
  return new KafkaError('DESERIALIZATION_FAILED', `${PART_NAMES[part]} is unreadable. ${messageOf(error)}`);
}

function columnFormat(properties: ToolProperties, deserializers: Deserializers, options: FormatOptions): Format {
  const { isTerminal = false, withIds = [], hasJsonLines = false } = options;
  const bytesOf = (key: string, otherwise: string): Buffer => Buffer.from(properties.text(key) ?? otherwise);
  const separator = bytesOf('key.separator', '\t');
  const lineEnd = bytesOf('line.separator', '\n');
  const nullLiteral = bytesOf('null.literal', 'null');
  const writer = (deserializer?: Deserializer): WriteBytes => bytesWriter(deserializer, nullLiteral, isTerminal);

  const idSeparator = bytesOf('schema.id.separator', '\t');
  const field = (part: 'key' | 'value'): Format => {
    const lineOf = hasJsonLines
      ? (line: unknown) => (isTerminal ? printableJson(String(line)) : String(line))
      : decodedJsonText;
    const column = fieldColumn(part, writer(deserializers[part]), lineOf);
    return withIds.includes(part) ? withSchemaId(part, column, idSeparator, nullLiteral) : column;
  };

  const all: Record<string, Format> = {
    // A record with neither a time nor an epoch is taken to be of message format v0, which has no type of timestamp.
    timestamp: ({ timestampType, timestamp, leaderEpoch }, page) =>
      page.addText(timestamp < 0 && leaderEpoch === null ? 'NO_TIMESTAMP' : `${timestampType}:${timestamp}`),
    partition: ({ partition }, page) => page.addText(`Partition:${partition}`),
    offset: ({ offset }, page) => page.addText(`Offset:${offset}`),
    delivery: ({ deliveryCount }, page) => page.addText(`Delivery:${deliveryCount ?? 'NOT_PRESENT'}`),
    epoch: ({ leaderEpoch }, page) => page.addText(`Epoch:${leaderEpoch ?? 'NOT_PRESENT'}`),
    headers: headersColumn(writer(deserializers.headers), bytesOf('headers.separator', ','), isTerminal),
    key: field('key'),
    value: field('value'),
  };
  const [first, ...others] = Object.entries(all)
    .filter(([name]) => properties.flag(`print.${name}`, name === 'value'))
    .map(([, column]) => column);
  if (!first) return () => undefined;
  return (record, page) => {
    first(record, page);
    for (const column of others) {
      page.add(separator);
      column(record, page);
    }
    page.add(lineEnd);
  };
}

function bytesWriter(deserializer: Deserializer | undefined, nullLiteral: Buffer, isTerminal: boolean): WriteBytes {
  if (!deserializer && !isTerminal) return (bytes, page) => page.add(bytes ?? nullLiteral);
  const toText = deserializer ?? String;
  return (bytes, page) => {
    if (bytes === null) page.add(nullLiteral);
    else page.addText(isTerminal ? forTerminal(toText(bytes)) : toText(bytes));
  };
}

function fieldColumn(part: 'key' | 'value', writeBytes: WriteBytes, lineOf: (value: unknown) => string): Format {
  return (record, page) => {
    const field = part === 'key' ? record.key : record.value;
    if (isDecoded(field)) page.addText(lineOf(valueOf(part, field)));
    else writeBytes(field, page);
  };
}

function withSchemaId(part: 'key' | 'value', column: Format, separator: Buffer, nullLiteral: Buffer): Format {
  return (record, page) => {
    column(record, page);
    page.add(separator);
    const field = record[part];
    if (isDecoded(field) && 'schemaId' in field) page.addText(String(field.schemaId));
    else page.add(nullLiteral);
  };
}

function headersColumn(writeValue: WriteBytes, separator: Buffer, isTerminal: boolean): Format {
  return ({ headers }, page) => {
    let count = 0;
    for (const [name, value] of headers) {
      if (count++ > 0) page.add(separator);
      page.addText(`${isTerminal ? forTerminal(name) : name}:`);
      writeValue(value, page);
    }
    if (count === 0) page.addText('NO_HEADERS');
  };
}

function jsonFormat(deserializers: Deserializers): Format {
  return (record, page) => {
    const { topic, partition, offset, timestamp, timestampType, leaderEpoch, deliveryCount, key, value, headers } =
      record;
    const toText = isDecoded(key) || isDecoded(value) ? decodedJsonText : jsonText;
    const line = toText({
      topic,
      partition,
      offset: String(offset),
      timestamp,
      timestampType,
      leaderEpoch,
      ...(deliveryCount !== undefined && { deliveryCount }),
      key: isDecoded(key) ? valueOf('key', key) : jsonOf(key, deserializers.key),
      value: isDecoded(value) ? valueOf('value', value) : jsonOf(value, deserializers.value),
      headers: Array.from(headers, ([name, bytes]) => [name, jsonOf(bytes, deserializers.headers)]),
    });
    page.addText(`${line}\n`);
  };
}

/** Text where the bytes are text. Decoding any others would lose some of them. */
function jsonOf(bytes: Buffer | null, deserializer: Deserializer | undefined): string | { base64: string } | null {
  if (bytes === null) return null;
  if (deserializer) return deserializer(bytes);
  return isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') };
}

function decodedJsonText(value: unknown): string {
  return printableJson(exactJsonText(value));
}
