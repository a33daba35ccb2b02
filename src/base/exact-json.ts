/** JSON whose whole numbers keep all their digits. Node 20 has neither `JSON.rawJSON` nor a reviver's source text. */
import { randomUUID } from 'node:crypto';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Converting takes more than linear time, so there is a limit: far beyond 128 bits. */
const LONG_INTEGER = /^-?\d{16,100}$/;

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
  if (!/\d{16}/.test(text)) return rounded;
  const { mark } = bigintMark();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    LONG_INTEGER.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  if (marked.length === text.length) return rounded;
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** Writes a bigint as a number. `replace` sees each value as it was before its `toJSON`, and may stand in for it. */
export function stringifyExactJson(value: unknown, replace?: (original: unknown) => unknown): string {
  const { mark, pattern } = bigintMark();
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, converted: unknown) {
    const original = this[key];
    return typeof original === 'bigint' ? `${mark}${original}` : (replace?.(original) ?? converted);
  });
  return text.replace(pattern, '$1');
}
