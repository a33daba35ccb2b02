/** Exact arithmetic on decimals that are text, such as '19.90', which is how Avro's are read. */

/** Converting takes more than linear time, so the digits are limited. */
const DECIMAL = /^-?\d{1,1000}(\.\d{1,1000})?$/;
/** How many more digits than its sum an average may have after the point. */
const QUOTIENT_DIGITS = 20;

type Operand = number | bigint | string;

/** `units` divided by ten to the power of `scale`. */
interface Scaled {
  readonly units: bigint;
  readonly scale: number;
}

export function isDecimal(value: unknown): value is string {
  return typeof value === 'string' && DECIMAL.test(value);
}

/** It has as many digits after the point as the longer of the two. */
export function decimalSum(a: Operand, b: Operand): string {
  const [x, y, scale] = aligned(a, b);
  return textOf({ units: x + y, scale });
}

export function isDecimalLess(a: Operand, b: Operand): boolean {
  const [x, y] = aligned(a, b);
  return x < y;
}

/** Rounded, with a half away from zero, only if it does not end within the further digits. */
export function decimalQuotient(total: string, count: number): string {
  const { units, scale } = scaled(total);
  const doubled = (2n * units * 10n ** BigInt(QUOTIENT_DIGITS)) / BigInt(count);
  const text = textOf({ units: (doubled + (doubled < 0n ? -1n : 1n)) / 2n, scale: scale + QUOTIENT_DIGITS });
  const further = text.slice(-QUOTIENT_DIGITS).replace(/0+$/, '');
  return (text.slice(0, -QUOTIENT_DIGITS) + further).replace(/\.$/, '');
}

/** Drops zeros at the end, as long as more than `scale` digits follow the point. */
export function rescaled(decimal: string, scale: number): string {
  const point = decimal.indexOf('.');
  if (point < 0) return decimal;
  let end = decimal.length;
  while (end > point + 1 + scale && decimal[end - 1] === '0') end--;
  return decimal.slice(0, end === point + 1 ? point : end);
}

function aligned(a: Operand, b: Operand): [a: bigint, b: bigint, scale: number] {
  const [x, y] = [scaled(a), scaled(b)];
  const scale = Math.max(0, x.scale, y.scale);
  return [x.units * 10n ** BigInt(scale - x.scale), y.units * 10n ** BigInt(scale - y.scale), scale];
}

/** A number counts as the digits that it prints as, which may have an exponent. */
export function scaled(operand: Operand): Scaled {
  const [digits = '', exponent = 0] = String(operand).split('e');
  const [whole = '', fraction = ''] = digits.split('.');
  return { units: BigInt(whole + fraction), scale: fraction.length - Number(exponent) };
}

export function textOf({ units, scale }: Scaled): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  return (units < 0n ? '-' : '') + (scale === 0 ? digits : `${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}
