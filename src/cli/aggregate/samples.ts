/** From a record to a sample, or to the reason why it gives none. */
import { isUtf8 } from 'node:buffer';
import { exactJsonText, parseExactJson } from '../../base/formats/exact-json.js';
import { decode } from '../../base/formats/text.js';
import { isPromiseLike } from '../../base/wait.js';
import { serde, type Serde } from '../../index.js';
import type { StreamRecord } from '../../streams.js';
import { decoding, type Decoded, type RegistryUse } from '../registry.js';
import { eventTimeOf } from './event-time.js';
import { valueAt } from './path.js';
import type { Amount, Group, Query, Sample } from './query.js';

const NOT_JSON = Symbol('not JSON');
const UNREADABLE = Symbol('not in the format of the registry');
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?$/;
/** That of the aggregators. */
const LONGEST_DECIMAL = 1_000;

/** Completes "Skipped 3 records ...". */
export type Reason = string;

type Field = Decoded | Buffer | null;
type Content = { readonly json: unknown; readonly hasBadText?: boolean } | null;

export type Input = Pick<StreamRecord<string | typeof UNREADABLE | null, Content>, 'key' | 'value' | 'timestamp'>;

export interface TimedSample extends Sample {
  readonly timestamp: number;
}

export interface InputSerdes {
  readonly key: Serde<Input['key']>;
  readonly value: Serde<Input['value']>;
}

/** No record makes them fail. */
export function serdesFor(query: Query, registry: RegistryUse | undefined, hasRegistryKeys = false): InputSerdes {
  const needsValue = (query.groupBy ?? query.timestampField ?? query.fields[0]) !== undefined;
  const decoded = registry && decoding(registry);
  return {
    key: reading(hasRegistryKeys && !query.groupBy ? decoded : undefined, keyOf),
    value: needsValue ? reading(decoded, contentOf) : reading(undefined, () => ({ json: null })),
  };
}

function reading<T>(first: Serde<Field> | undefined, convert: (field: Field) => T): Serde<T> {
  return {
    ...(serde.nullable(serde.json()) as Serde<T>),
    deserialize(bytes, context) {
      const field = first ? first.deserialize(bytes, context) : bytes;
      return isPromiseLike(field) ? field.then(convert) : convert(field);
    },
  };
}

function keyOf(field: Field): Input['key'] {
  // Decoding other bytes as UTF-8 would make different keys alike.
  if (Buffer.isBuffer(field)) return isUtf8(field) ? decode(field) : `0x${field.toString('hex')}`;
  if (!field || 'error' in field) return UNREADABLE;
  return typeof field.value === 'string' || field.value === null ? field.value : exactJsonText(field.value);
}

function contentOf(field: Field): Input['value'] {
  if (Buffer.isBuffer(field)) {
    const text = decode(field);
    return { json: parsed(text), hasBadText: text.includes('\uFFFD') && !isUtf8(field) };
  }
  return !field || 'error' in field ? { json: UNREADABLE } : { json: field.value };
}

export function sampleOf(query: Query, record: Input): TimedSample | Reason {
  if (record.value === null) return 'with no value (tombstones)';
  const { json, hasBadText = false } = record.value;
  if (json === NOT_JSON) return 'with a value that is not JSON';
  if (json === UNREADABLE) return 'with a value that no schema in the registry can read';
  if (record.key === UNREADABLE) return 'with a key that no schema in the registry can read';

  const { groupBy } = query;
  const group = groupBy ? asJson(valueAt(json, groupBy)) : (record.key ?? undefined);
  if (group === undefined) return groupBy ? `without '${groupBy.text}'` : 'without a key (see --group-by)';
  if (!isGroup(group)) return `where '${groupBy?.text}' is an object, an array or a number too large to be exact`;
  // All such bytes are read as U+FFFD, which would make different groups alike.
  if (groupBy && hasBadText && String(group).includes('\uFFFD')) return `where '${groupBy.text}' is not UTF-8`;

  const numbers: Amount[] = [];
  for (const field of query.fields) {
    const given = valueAt(json, field);
    const decimal = typeof given === 'string' ? decimalIn(given) : undefined;
    if (typeof given === 'string' && decimal === undefined && /\d/.test(given))
      return `where '${field.text}' is not a number in plain decimals, as in 1234.50`;
    if (given === undefined) return `without '${field.text}'`;
    const amount = amountOf(decimal ?? (typeof given === 'string' ? undefined : given));
    if (amount === undefined) return `where '${field.text}' is not a number`;
    numbers.push(amount);
  }

  const timestamp = timeOf(query, json, record.timestamp);
  return typeof timestamp === 'number' ? { group, numbers, timestamp } : timestamp;
}

/** A fraction or a large integer becomes decimal text, which adds up exactly. One with an exponent stays a number. */
function amountOf(given: unknown): Amount | undefined {
  const number = ['number', 'bigint', 'string'].includes(typeof given) ? Number(given) : NaN;
  if (!Number.isFinite(number)) return undefined;
  if (typeof given !== 'string' && Number.isSafeInteger(number)) return number;
  const text = String(given);
  return text.includes('e') || text.length > LONGEST_DECIMAL ? number : text;
}

function timeOf({ window, timestampField: field, timestampUnit }: Query, json: unknown, own: number): number | Reason {
  if (window === undefined) return Math.max(0, own);
  if (!field && own < 0) return 'without a timestamp (see --timestamp-field)';
  const given = field ? asJson(valueAt(json, field)) : own;
  const name = field ? `'${field.text}'` : 'the timestamp';
  if (given === undefined) return `without ${name}`;
  const time = eventTimeOf(given, timestampUnit, `In a record, ${name}`);
  return typeof time === 'number' ? time : `where ${name} ${time}`;
}

/** Plain decimal text in its usual form, or undefined. A comma could mean either thousands or decimals. */
function decimalIn(text: string): string | undefined {
  const [found, sign, whole, fraction] = DECIMAL.exec(text.trim()) ?? [];
  return found && `${sign === '-' ? sign : ''}${whole || '0'}${fraction ? `.${fraction}` : ''}`;
}

/** An integer too large for a number keeps its digits as a string, and a schema's date becomes text. */
function asJson(value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return value instanceof Date ? value.toISOString() : value;
}

/** Parsing rounds a large number with a fraction or an exponent, which would then share a group with its neighbours. */
function isGroup(value: unknown): value is Group {
  return typeof value === 'number' ? Math.abs(value) <= Number.MAX_SAFE_INTEGER : typeof value !== 'object';
}

function parsed(text: string): unknown {
  try {
    return parseExactJson(text);
  } catch {
    return NOT_JSON;
  }
}
