/** A sum that figures can leave again. Nothing is rounded until it is read, so it depends only on the figures that it holds. */
import { decimalSum, rescaled, scaled, textOf } from './decimals.js';
import type { Figure } from './figures.js';

export type ExactTotal = [
  count: number,
  /** Of the numbers and bigints: a safe integer, or else a decimal. */
  numbers: number | string,
  /** How many of those are numbers other than safe integers, and how many are bigints. */
  floats: number,
  bigints: number,
  /** Of the decimals. */
  decimals: string,
  /** How many decimals have each number of digits after the point. */
  scales: Record<number, number>,
];

export function emptyTotal(): ExactTotal {
  return [0, 0, 0, 0, '0', {}];
}

/** Adds the figure, or with a `sign` of -1 takes it out. */
export function changeTotal(total: ExactTotal, figure: Figure, sign: 1 | -1): ExactTotal {
  total[0] += sign;
  if (typeof figure === 'string') {
    const { units, scale } = scaled(figure);
    const { [scale]: count = 0, ...others } = total[5];
    total[5] = count + sign === 0 ? others : { ...others, [scale]: count + sign };
    const sum = decimalSum(total[4], textOf({ units: units * BigInt(sign), scale }));
    total[4] = rescaled(sum, Math.max(0, ...Object.keys(total[5]).map(Number)));
  } else {
    if (typeof figure === 'bigint') total[3] += sign;
    else if (!Number.isSafeInteger(figure)) total[2] += sign;
    total[1] = plusExactly(total[1], sign === 1 ? figure : -figure);
  }
  return total;
}

/** Of the same type as the sum of a stream of these figures. */
export function totalOf([count, numbers, floats, bigints, decimals, scales]: ExactTotal): Figure {
  const isBigint = floats === 0 && (bigints > 0 || typeof numbers === 'string');
  const sum = isBigint ? BigInt(numbers) : Number(numbers);
  const ofDecimals = Object.values(scales).reduce((all, some) => all + some, 0);
  if (ofDecimals === 0 || sum === Infinity || sum === -Infinity) return sum;
  return ofDecimals === count ? decimals : decimalSum(decimals, sum);
}

function plusExactly(total: number | string, figure: number | bigint): number | string {
  if (typeof total === 'number' && typeof figure === 'number' && Number.isSafeInteger(figure))
    if (Number.isSafeInteger(total + figure)) return total + figure;
  const sum = rescaled(decimalSum(total, allDigitsOf(figure)), 0);
  return !sum.includes('.') && Number.isSafeInteger(Number(sum)) ? Number(sum) : sum;
}

/** A float is a whole number over 2^n, which is that number times 5^n over 10^n. */
function allDigitsOf(figure: number | bigint): string {
  if (typeof figure === 'bigint') return String(figure);
  let [whole, scale] = [figure, 0];
  for (; !Number.isInteger(whole); scale++) whole *= 2;
  return textOf({ units: BigInt(whole) * 5n ** BigInt(scale), scale });
}
