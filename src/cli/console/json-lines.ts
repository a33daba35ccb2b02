/** Reads the lines that `drover consume --json` prints. People keep them in files: docs/cli.md describes them. */
import { isUtf8 } from 'node:buffer';
import { KafkaError } from '../../base/errors.js';
import { exactJsonText, parseExactJson } from '../../base/formats/exact-json.js';
import { INT32_MAX, isObject } from '../../base/options.js';
import type { ParsedLine } from './parse-line.js';

/** A byte of a record takes at most this many in a line, as in `\u0000`. */
export const MAX_BYTES_PER_BYTE = 6;

const FIELDS = ['topic', 'partition', 'offset', 'timestamp', 'timestampType', 'leaderEpoch', 'key', 'value', 'headers'];
const START = /^\{"topic":"[^"]+","partition":\d+,"offset":"\d+","timestamp":-?\d+,"timestampType":/;
const START_BYTES = 400;
const NO_TIMESTAMP = -1;

export interface JsonLineOptions {
  readonly keepPartitions?: boolean;
  /** The parts that a registry's serde will write. It takes their JSON. */
  readonly withSchema?: { readonly key?: unknown; readonly value?: unknown };
}

export function isJsonLine(line: Buffer): boolean {
  return START.test(line.toString('latin1', 0, START_BYTES));
}

/** Undefined for a blank line. No error holds any of the line's content. */
export function parseJsonLine(
  line: Buffer,
  { keepPartitions = false, withSchema = {} }: JsonLineOptions = {},
): (ParsedLine & { partition?: number; timestamp?: number }) | undefined {
  if (!isUtf8(line)) refuse('It is not UTF-8.');
  const text = line.toString().trim();
  if (text === '') return undefined;
  const json = objectIn(text);
  if (!('value' in json) || Object.keys(json).some((name) => !FIELDS.includes(name)))
    refuse(`It must have a value, and no other fields than ${FIELDS.join(', ')}.`);
  const partOf = (part: 'key' | 'value'): Buffer | null => {
    const field = json[part] ?? null;
    return field !== null && withSchema[part] ? Buffer.from(exactJsonText(field)) : bytesOf(field, `Its ${part}`);
  };
  const { timestamp = null } = json;
  return {
    key: partOf('key'),
    value: partOf('value'),
    headers: headersOf(json.headers ?? []),
    timestamp:
      timestamp === null ? undefined : wholeNumber(timestamp, 'timestamp', NO_TIMESTAMP, Number.MAX_SAFE_INTEGER),
    partition: keepPartitions ? wholeNumber(json.partition, 'partition', 0, INT32_MAX) : undefined,
  };
}

function objectIn(text: string): Record<string, unknown> {
  let json: unknown;
  try {
    json = parseExactJson(text);
  } catch {
    // The parser's own message quotes the line.
  }
  return isObject(json) ? json : refuse('It is not a JSON object. Each record must be whole, on a line of its own.');
}

function headersOf(json: unknown): ParsedLine['headers'] {
  const expected = 'Its headers must be a list of [name, value] pairs.';
  if (!Array.isArray(json)) refuse(expected);
  return json.map((pair: unknown) => {
    const [name, value] = Array.isArray(pair) && pair.length === 2 ? (pair as unknown[]) : [];
    return typeof name === 'string' ? [wellFormed(name), bytesOf(value, 'A header')] : refuse(expected);
  });
}

function bytesOf(json: unknown, subject: string): Buffer | null {
  if (json === null) return null;
  if (typeof json === 'string') return Buffer.from(wellFormed(json));
  if (!isObject(json) || typeof json.base64 !== 'string' || Object.keys(json).length > 1)
    refuse(`${subject} must be text, null or {"base64":"…"}. What a registry has decoded needs --schema-registry.`);
  const bytes = Buffer.from(json.base64, 'base64');
  // Node passes over whatever is not base64.
  return bytes.toString('base64') === json.base64 ? bytes : refuse(`${subject} is not valid base64, with padding.`);
}

function wellFormed(text: string): string {
  return /\p{Cs}/u.test(text) ? refuse('It has half of a surrogate pair, which UTF-8 cannot hold.') : text;
}

function wholeNumber(json: unknown, name: string, min: number, max: number): number {
  if (typeof json === 'number' && Number.isInteger(json) && json >= min && json <= max) return json;
  return refuse(`Its ${name} must be a whole number, ${min} or more.`);
}

function refuse(message: string): never {
  throw new KafkaError('COMMAND_FAILED', message);
}
