/** Checks of numbers. A number fits if it reads back from its column with the digits that it was given. */
import { mustBe, refuse, type Check } from './check.js';

/** What PostgreSQL's `numeric` holds on either side of the point. */
const MOST_WHOLE_DIGITS = 131_072;
const MOST_FRACTION_DIGITS = 16_383;
const NUMBER = /^([+-]?)(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i;
/** How a float comes out of JSON if it is not finite. */
const NOT_FINITE: readonly unknown[] = ['NaN', 'Infinity', '-Infinity'];

/** A number from JSON that has more digits than a `number` holds. In arithmetic it is the nearest `number`. */
export class ExactNumber extends Number {
  readonly text: string;

  constructor(text: string) {
    super(text);
    this.text = text;
  }

  override toString(): string {
    return this.text;
  }
}

/** The value is `digits` × 10^`exponent`. The digits have no zero at either end, and are empty for 0. */
interface Digits {
  readonly sign: string;
  readonly digits: string;
  readonly exponent: number;
}

function digitsOf(text: string): Digits | undefined {
  const [, sign, whole, fraction = '', power = '0'] = NUMBER.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const all = whole + fraction;
  let [start, end] = [0, all.length];
  while (all[start] === '0') start++;
  while (end > start && all[end - 1] === '0') end--;
  if (start === end) return { sign: '', digits: '', exponent: 0 };
  const exponent = Number(power) - fraction.length + all.length - end;
  return { sign: sign === '-' ? '-' : '', digits: all.slice(start, end), exponent };
}

export function isSameNumber(text: string, other: string): boolean {
  const [a, b] = [digitsOf(text), digitsOf(other)];
  return a !== undefined && a.digits === b?.digits && a.exponent === b.exponent;
}

/** Whether `held`, printed with as many digits as the text has, gives that text. */
function readsBack(held: number, text: string): boolean {
  const length = digitsOf(text)?.digits.length ?? 0;
  return length <= 100 && isSameNumber(text, held.toPrecision(Math.max(length, 1)));
}

function isLongNumber(value: unknown): value is bigint | ExactNumber {
  return typeof value === 'bigint' || value instanceof ExactNumber;
}

export function integerCheck(bits: 8 | 16 | 32): Check {
  const limit = 2 ** (bits - 1);
  const expected = `a whole number from ${-limit} to ${limit - 1}`;
  return (value) => {
    const number = typeof value === 'bigint' ? Number(value) : value;
    const fits = typeof number === 'number' && number === (number | 0) && number >= -limit && number < limit;
    return fits ? number | 0 : mustBe(expected, value);
  };
}

/** A whole number in the form of a `long` cell. */
export function longCell(value: bigint): number | bigint {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : value;
}

export const checkLong: Check = (value) => {
  // Adding 0 turns -0 into 0.
  if (Number.isSafeInteger(value)) return (value as number) + 0;
  if (typeof value === 'bigint' && value === BigInt.asIntN(64, value)) return longCell(value);
  return mustBe('a whole number that fits in 64 bits, and has all its digits', value);
};

export const checkDouble: Check = (value) => {
  if (typeof value === 'number') return value;
  if (NOT_FINITE.includes(value)) return Number(value);
  if (!isLongNumber(value)) return mustBe('a number', value);
  const [held, text] = [Number(value), String(value)];
  return readsBack(held, text) ? held : refuse('would be rounded in a double. Use a long or a decimal');
};

export const checkFloat: Check = (value) => {
  const given = checkDouble(value) as number;
  const held = Math.fround(given);
  if (Object.is(held, given) || readsBack(held, String(given))) return held;
  return refuse('would be rounded in a float. Use a double');
};

export function decimalCheck(precision: number | undefined, scale = 0): Check {
  const mostWhole = precision === undefined ? MOST_WHOLE_DIGITS : precision - scale;
  const mostFraction = precision === undefined ? MOST_FRACTION_DIGITS : scale;
  const column = precision === undefined ? 'a decimal' : `decimal(${precision},${scale})`;
  return (value) => {
    const text = typeof value === 'number' || isLongNumber(value) ? String(value) : value;
    const parts = typeof text === 'string' ? digitsOf(text) : undefined;
    if (!parts) return mustBe("a number, or digits such as '19.90'", value);
    const { sign, digits, exponent } = parts;
    if (digits !== '' && -exponent > mostFraction) return refuse(`would be rounded in ${column}`);
    if (digits !== '' && digits.length + exponent > mostWhole) return refuse(`is too large for ${column}`);
    const places = Math.max(precision === undefined ? -exponent : scale, 0);
    const unscaled = (digits + '0'.repeat(exponent + places)).padStart(places + 1, '0');
    return places === 0 ? sign + unscaled : `${sign}${unscaled.slice(0, -places)}.${unscaled.slice(-places)}`;
  };
}
