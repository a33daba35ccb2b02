/** Values as ASCII text that is equal where they are, and that sorts as their figures do. It is stored data. */
import { KafkaError } from '../../../base/errors.js';
import { fromJson, toJson } from '../../store/schema-keys.js';
import { scaled } from './decimals.js';
import type { Figure } from './figures.js';

/** No figure that fits in a row has an exponent beyond this, so the sum of the two has seven digits. */
const EXPONENT_BIAS = 5_000_000;

/** The order of an object's properties makes no difference. */
export function canonicalText(call: string, value: unknown): string {
  try {
    const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
    return JSON.stringify(toJson(value)).replace(/[\u0080-\uffff]/g, escaped);
  } catch {
    throw new KafkaError(
      'SERIALIZATION_FAILED',
      `${call}() can compare only primitives, plain objects, arrays, Dates and Buffers.`,
    );
  }
}

/** Sorts by the figure, and where figures are equal by the item, so that the order of arrival decides nothing. */
export function rankOf(call: string, figure: Figure, order: 'ascending' | 'descending', item: unknown): string {
  const { units, scale } = scaled(figure);
  const text = canonicalText(call, [item]);
  if (units === 0n) return `1${text}`;
  const digits = String(units < 0n ? -units : units);
  const magnitude = `${EXPONENT_BIAS + digits.length - scale}${withoutLastZeros(digits)}`;
  if (units > 0n === (order === 'ascending')) return `2${magnitude}!${text}`;
  return `0${magnitude.replace(/\d/g, (digit) => String(9 - Number(digit)))}~${text}`;
}

export function itemOf(rank: string): unknown {
  return (fromJson(JSON.parse(rank.slice(rank.indexOf('[')))) as unknown[])[0];
}

function withoutLastZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}
