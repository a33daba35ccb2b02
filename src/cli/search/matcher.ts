/** Whether one record meets `--grep`, `--where` and `--key`. */
import { exactJsonText, parseExactJson } from '../../base/formats/exact-json.js';
import { decode } from '../../base/formats/text.js';
import { fieldAt } from '../aggregate/path.js';
import type { Deserializer } from '../console/deserializers.js';
import { isDecoded, valueOf, type Deserializers, type Fields } from '../console/format.js';
import type { Condition, SearchFlags } from './flags.js';
import { textFinder } from './json-escapes.js';

const NUMBER = /^-?\d+(\.\d+)?([eE][+-]?\d+)?$/;

export type Searched = Pick<Fields, 'key' | 'value' | 'headers'>;

/** Throws if a deserializer or the registry refuses a part that it must look at. */
export type Matcher = (record: Searched) => boolean;

/** How bytes become the text that is printed, which is what a user searches for. */
export interface Reading {
  readonly deserializers?: Partial<Deserializers>;
  /** Whether the registry gives a line of JSON, and not a value. */
  readonly hasJsonLines?: boolean;
}

export function matcherOf({ grep = [], where = [], key }: SearchFlags, reading: Reading = {}): Matcher {
  const { deserializers = {}, hasJsonLines = false } = reading;
  const bytesOf = (bytes: Buffer | null, deserializer?: Deserializer) =>
    bytes && deserializer ? Buffer.from(deserializer(bytes)) : bytes;
  const printed = (record: Searched, part: 'key' | 'value'): Buffer | null => {
    const field = record[part];
    if (!isDecoded(field)) return bytesOf(field, deserializers[part]);
    const value = valueOf(part, field);
    return Buffer.from(typeof value === 'string' ? value : exactJsonText(value));
  };
  const jsonOf = (record: Searched): unknown => {
    const { value } = record;
    return isDecoded(value) && !hasJsonLines ? valueOf('value', value) : parsed(printed(record, 'value'));
  };

  const hasText = (text: string): Matcher => {
    const isIn = textFinder(text);
    const inHeader = ([name, value]: readonly [string, Buffer | null]) =>
      isIn(Buffer.from(name)) || isIn(bytesOf(value, deserializers.headers));
    return (record) =>
      isIn(printed(record, 'value')) || isIn(printed(record, 'key')) || [...record.headers].some(inHeader);
  };
  const meets = ({ path: { steps }, expected }: Condition): Matcher => {
    const bytes = Buffer.from(expected);
    const spellings = (prefix: string) => (steps[0] === prefix && steps.length > 1 ? [steps, steps.slice(1)] : [steps]);
    const names = spellings('headers').map((each) => each.join('.'));
    const paths = spellings('value');
    return (record) => {
      const headers = names.flatMap((name) => record.headers.getAll(name));
      if (headers.some((value) => bytesOf(value, deserializers.headers)?.equals(bytes))) return true;
      const json = jsonOf(record);
      return paths.some((path) => isEqual(fieldAt(json, path), expected));
    };
  };
  const hasKey = (wanted: Buffer): Matcher => {
    return (record) => printed(record, 'key')?.equals(wanted) === true;
  };

  const tests = [...(key === undefined ? [] : [hasKey(Buffer.from(key))]), ...grep.map(hasText), ...where.map(meets)];
  return (record) => tests.every((test) => test(record));
}

/** A value that is not JSON has no fields. */
function parsed(bytes: Buffer | null): unknown {
  try {
    return bytes && parseExactJson(decode(bytes));
  } catch {
    return undefined;
  }
}

function isEqual(field: unknown, expected: string): boolean {
  if (field === undefined) return false;
  if (typeof field === 'string') return field === expected;
  if (typeof field === 'number' && NUMBER.test(expected)) return field === Number(expected);
  // A date is text in JSON.
  return [expected, JSON.stringify(expected)].includes(exactJsonText(field));
}
