/** Figures as people read them. One that is not exact carries a mark, which the legend explains. */
import type { GroupLag, LagFigures, LagPoint } from '../../lag.js';
import { formatCount } from '../board.js';

const UNKNOWN = '?';
const BARS = '▁▂▃▄▅▆▇█';
const UNITS = [
  ['d', 86_400, 'h', 3_600],
  ['h', 3_600, 'm', 60],
  ['m', 60, 's', 1],
] as const;

const MARKS: readonly (readonly [meaning: string, isUsed: (figures: LagFigures) => boolean])[] = [
  ['≤ at most: markers and gaps may be counted.', ({ lagBasis }) => lagBasis === 'offsets'],
  ['raw: a difference of offsets, since the topic cannot be read.', ({ lagBasis }) => lagBasis === 'raw'],
  ['~ estimated, for lack of a usable timestamp, or in a share group.', ({ isEstimate }) => isEstimate],
  ['? unknown.', ({ lag, lagSeconds }) => lag === null || lagSeconds === null],
];

export function legendOf(shown: readonly LagFigures[]): string {
  return MARKS.flatMap(([meaning, isUsed]) => (shown.some(isUsed) ? meaning : [])).join('  ');
}

export function lagText({ lag, lagBasis }: LagFigures): string {
  if (lag === null) return UNKNOWN;
  return `${lagBasis === 'raw' ? 'raw ' : lagBasis === 'offsets' ? '≤' : ''}${formatCount(lag)}`;
}

/** A sum that leaves out partitions says so. */
export function totalLagText(group: GroupLag): string {
  return group.lag !== null && group.unknownPartitions > 0 ? `${lagText(group)}+?` : lagText(group);
}

export function behindText({ lagSeconds, isEstimate }: LagFigures): string {
  return lagSeconds === null ? UNKNOWN : `${isEstimate ? '~' : ''}${timeText(lagSeconds)}`;
}

export function rateText(rate: number | null): string {
  if (rate === null) return UNKNOWN;
  return rate !== 0 && Math.abs(rate) < 9.95 ? rate.toFixed(1) : formatCount(Math.round(rate));
}

export function catchUpText({ lag, status, catchUpSeconds, outRate }: LagFigures): string {
  if (lag === 0) return '-';
  if (catchUpSeconds !== null) return timeText(catchUpSeconds);
  return outRate === null || status === 'UNKNOWN' ? UNKNOWN : status === 'OK' ? '-' : 'never';
}

export function offsetText(offset: bigint | null): string {
  return offset === null ? '-' : String(offset);
}

/** In its two largest units, as in `1h 05m`. */
export function timeText(seconds: number): string {
  if (!Number.isInteger(seconds) && seconds < 9.95) return `${Math.max(0.1, seconds).toFixed(1)}s`;
  const whole = Math.round(seconds);
  const unit = UNITS.find(([, size]) => whole >= size);
  if (!unit) return `${whole}s`;
  const [name, size, lesserName, lesserSize] = unit;
  const rest = String(Math.floor((whole % size) / lesserSize)).padStart(2, '0');
  return `${formatCount(Math.floor(whole / size))}${name} ${rest}${lesserName}`;
}

/** From 0 to the greatest lag shown, the latest on the right. A dot is a sample without an answer. */
export function sparkline(points: readonly LagPoint[], width: number): string {
  const lags = points.slice(-width).map(({ lag }) => lag);
  const most = Math.max(1, ...lags.map((lag) => lag ?? 0));
  return lags
    .map((lag) => (lag === null ? '·' : BARS[Math.ceil((lag / most) * (BARS.length - 1))]))
    .join('')
    .padStart(width);
}
