/** JSON whose whole numbers keep all their digits. Node 20 has neither `JSON.rawJSON` nor a reviver's source text. */
import { randomUUID } from 'node:crypto';
import { KafkaError } from '../errors.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?\d+$/;
/** Those of 2^53. */
const FEWEST_DIGITS = 16;
/** Converting takes more than linear time, so there is a limit. It is that of Java's Jackson. */
const MOST_DIGITS = 1_000;

let marks: { readonly mark: string; readonly pattern: RegExp } | undefined;

/** Starts a string that stands for a bigint. Random, so that no record can hold it; made late, as `crypto` loads slowly. */
function bigintMark(): NonNullable<typeof marks> {
  if (marks) return marks;
  const mark = `bigint-${randomUUID()}:`;
  return (marks = { mark, pattern: new RegExp(`"${mark}(-?\\d+)"`, 'g') });
}

/** A whole number that a `number` cannot hold exactly becomes a bigint. Throws as `JSON.parse` does. */
export function parseExactJson(text: string): unknown {
  // This also shows that the text is JSON, which the search relies on.
  const rounded: unknown = JSON.parse(text);
  return hasLongInteger(text) ? reparseNumbers(text, rounded, needsBigint, BigInt) : rounded;
}

/** Reads JSON again, which `JSON.parse` has made `rounded` of. `read` gets the text of each number that `picks` picks. */
export function reparseNumbers(
  text: string,
  rounded: unknown,
  picks: (token: string) => boolean,
  read: (token: string) => unknown,
): unknown {
  const { mark } = bigintMark();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    !token.startsWith('"') && picks(token) ? `"${mark}${token}"` : token,
  );
  return marked.length === text.length ? rounded : withNumbers(JSON.parse(marked), mark, read);
}

/** May be true of digits in a string. A run of 16 digits covers one of every 16 places, so only those are looked at. */
function hasLongInteger(text: string): boolean {
  for (let at = FEWEST_DIGITS - 1; at < text.length; at += FEWEST_DIGITS) {
    if (!isDigit(text, at)) continue;
    let start = at;
    while (start > 0 && isDigit(text, start - 1)) start--;
    while (at < text.length && isDigit(text, at)) at++;
    // Fractions and ids in quotes are common, and need no second reading.
    if (at - start >= FEWEST_DIGITS && text[start - 1] !== '.' && text[start - 1] !== '"') return true;
  }
  return false;
}

function isDigit(text: string, at: number): boolean {
  const code = text.charCodeAt(at);
  return code >= 0x30 && code <= 0x39;
}

export function needsBigint(token: string): boolean {
  if (token.length < FEWEST_DIGITS || !INTEGER.test(token) || Number.isSafeInteger(Number(token))) return false;
  if (token.length - Number(token.startsWith('-')) <= MOST_DIGITS) return true;
  throw new KafkaError('DESERIALIZATION_FAILED', `The JSON holds an integer of more than ${MOST_DIGITS} digits.`);
}

/** Not a reviver, which recurses and would fail on deep JSON that `JSON.parse` alone can read. */
function withNumbers(parsed: unknown, mark: string, read: (token: string) => unknown): unknown {
  const root = { parsed };
  const holders: Record<string, unknown>[] = [root];
  for (let holder; (holder = holders.pop());) {
    for (const name of Object.keys(holder)) {
      const value = holder[name];
      if (typeof value === 'string' && value.startsWith(mark)) holder[name] = read(value.slice(mark.length));
      else if (typeof value === 'object' && value !== null) holders.push(value as Record<string, unknown>);
    }
  }
  return root.parsed;
}

/** Writes a bigint as a number. `replace` sees each value as it was before its `toJSON`, and may stand in for it. */
export function stringifyExactJson(value: unknown, replace?: (original: unknown) => unknown): string {
  const { mark, pattern } = bigintMark();
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, converted: unknown) {
    const original = this[key];
    const written = typeof original === 'bigint' ? original : (replace?.(original) ?? converted);
    return typeof written === 'bigint' ? `${mark}${written}` : written;
  });
  return text.replace(pattern, '$1');
}

/**
 * JSON of what a schema describes: with all the digits of a bigint, bytes as base64, and NaN by name. Jobs of
 * `drover aggregate` store this text as keys, so it must not change. Pass it through `printableJson` to print it.
 */
export function exactJsonText(value: unknown): string {
  const json = stringifyExactJson(value, jsonFormOf);
  return json.replace(/\p{Cc}/gu, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

function jsonFormOf(value: unknown): unknown {
  if (value instanceof Buffer) return { base64: value.toString('base64') };
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : undefined;
}
