/** Any value as the text of a `json` cell. */
import { types } from 'node:util';
import { isPlainObject, mustBe, refuse } from './check.js';
import { decimalCheck, ExactNumber } from './numbers.js';
import { checkText } from './strings.js';

const MAX_DEPTH = 1_000;
const checkNumber = decimalCheck(undefined);

export function checkJson(value: unknown): string {
  if (isOrdinary(value, 0)) {
    const text = JSON.stringify(value);
    // Both U+0000 and half of a surrogate pair come out as such an escape.
    if (!text.includes('\\u')) return text;
  }
  return written(value, 0);
}

/** Whether `JSON.stringify` writes it faithfully, which is several times as fast. */
function isOrdinary(value: unknown, depth: number): boolean {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return true;
  if (typeof value !== 'object') return Number.isFinite(value);
  if (depth >= MAX_DEPTH) refuse(`nests more than ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) {
    for (const item of value) if (!isOrdinary(item, depth + 1)) return false;
    return true;
  }
  if (!isPlainObject(value) || typeof value.toJSON === 'function') return false;
  for (const name in value) if (!isOrdinary(value[name], depth + 1)) return false;
  return true;
}

/** Bytes become base64, and a number that is not finite its name, as the checks of those types read them. */
function written(value: unknown, depth: number): string {
  if (value === null || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : `"${value}"`;
  if (typeof value === 'string') return JSON.stringify(checkText(value));
  if (value instanceof ExactNumber) {
    checkNumber(value);
    return value.text;
  }
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return `"${value.toISOString()}"`;
  if (depth >= MAX_DEPTH) refuse(`nests more than ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) return `[${Array.from(value, (item) => written(item ?? null, depth + 1)).join()}]`;
  if (!isPlainObject(value)) return mustBe('what JSON can hold', value);
  if (typeof value.toJSON === 'function') return written((value.toJSON as () => unknown)(), depth + 1);
  const members = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return `{${members.map(([name, inner]) => `${JSON.stringify(checkText(name))}:${written(inner, depth + 1)}`).join()}}`;
}
