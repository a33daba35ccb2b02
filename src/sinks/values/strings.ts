/** Checks of text and bytes. */
import { isObject } from '../../base/options.js';
import { isWellFormed } from '../../records/text.js';
import { mustBe, refuse, type Check } from './check.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function checkText(value: unknown): string {
  if (typeof value !== 'string') return mustBe('a string', value);
  if (value.includes('\0')) refuse('holds U+0000, which the text of a table cannot');
  return isWellFormed(value) ? value : refuse('holds half of a surrogate pair, which UTF-8 cannot');
}

export function textCheck(maxLength: number | undefined): Check {
  if (maxLength === undefined) return checkText;
  return (value) => {
    const text = checkText(value);
    const fits = text.length <= maxLength || (text.length <= 2 * maxLength && Array.from(text).length <= maxLength);
    return fits ? text : refuse(`is longer than the ${maxLength} characters of its column`);
  };
}

export const checkUuid: Check = (value) =>
  typeof value === 'string' && UUID.test(value) ? value.toLowerCase() : mustBe('a UUID, as 36 characters', value);

export const checkBinary: Check = (value) => {
  if (value instanceof Uint8Array) return value;
  const text = isObject(value) && Object.keys(value).length === 1 ? value.base64 : value;
  const bytes = typeof text === 'string' ? Buffer.from(text, 'base64') : undefined;
  // Node passes over what is not base64.
  return bytes && bytes.toString('base64') === text ? bytes : mustBe('bytes, or their base64', value);
};
