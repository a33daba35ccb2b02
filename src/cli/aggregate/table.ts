/** Results as a table for people. */
import measure from 'fast-string-truncated-width';
import { printable } from '../../base/formats/printable.js';
import { paint } from '../board.js';
import { fitted, widestOf } from '../text-width.js';
import type { Amount, Query, Row } from './query.js';

const GAP = '  ';
const NARROWEST_GROUP = 8;
const WIDEST_GROUP = 100;

const whole = new Intl.NumberFormat('en-US');
const twoDecimals = new Intl.NumberFormat('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** By window, then by group: numbers by their value, before text. */
export function inOrder(a: Row, b: Row): number {
  return startOf(a) - startOf(b) || byGroup(a, b);
}

/** The first groups of the latest windows. It is asked for each frame, so it does not sort them all. */
export function newest(rows: Iterable<Row>, count: number): Row[] {
  const precedes = (a: Row, b: Row): boolean => (startOf(b) - startOf(a) || byGroup(a, b)) < 0;
  const kept: Row[] = [];
  for (const row of rows) {
    const last = kept[count - 1];
    if (last && !precedes(row, last)) continue;
    const place = kept.findIndex((other) => precedes(row, other));
    kept.splice(place < 0 ? kept.length : place, 0, row);
    if (kept.length > count) kept.pop();
  }
  return kept;
}

/** A header and a line for each row. The groups' names are cut to leave the figures their room in `width`. */
export function table({ columns, window, figures }: Query, rows: readonly Row[], width: number): string[] {
  const values = rows.map((row) => row.figures());
  const others = figures.map(({ name }, index) => [printable(name), ...numbers(values.map((row) => row[index]))]);
  if (window !== undefined) others.unshift(windowCells(window, rows.map(startOf)));
  const aligned = others.map((cells) => {
    const widest = widestOf(cells);
    return cells.map((cell) => GAP + ' '.repeat(widest - measure(cell).width) + cell);
  });

  const groups = [columns[0], ...rows.map(({ group }) => group)].map((group) => printable(String(group)));
  const room = width - aligned.reduce((sum, [title = '']) => sum + measure(title).width, 0);
  const groupWidth = Math.min(widestOf(groups), Math.max(room, NARROWEST_GROUP), WIDEST_GROUP);
  return groups.map((group, line) => {
    const text = fitted(group, groupWidth) + aligned.map((cells) => cells[line]).join('');
    return line === 0 ? paint('bold', text) : text;
  });
}

/** A column has decimals in every row or in none, so that its digits line up. */
function numbers(values: readonly (Amount | null | undefined)[]): string[] {
  const isWhole = (value: (typeof values)[number]): boolean =>
    typeof value === 'number' ? Number.isInteger(value) : /^-?\d+(\.0*)?$/.test(String(value));
  const format = values.every(isWhole) ? whole : twoDecimals;
  return values.map((value) => {
    if (value === null || value === undefined) return '-';
    const size = Math.abs(Number(value));
    if (size !== 0 && (size < 0.01 || (size >= 1e18 && typeof value === 'number')))
      return Number(value).toExponential(2);
    // It takes decimal text with all its digits.
    return format.format(value as number);
  });
}

function windowCells(window: NonNullable<Query['window']>, starts: readonly number[]): string[] {
  if (typeof window === 'number') return ['window (UTC)', ...starts.map((start) => timeText(start, window))];
  const { unit, timeZone } = window;
  // Swedish dates have the form 2026-03-01.
  const dates = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short' });
  return [`${unit} (${timeZone})`, ...starts.map((start) => dates.format(start).slice(0, unit === 'month' ? 7 : 10))];
}

/** No finer than the windows are. */
function timeText(time: number, windowMs: number): string {
  const length = windowMs % 60_000 === 0 ? 16 : windowMs % 1_000 === 0 ? 19 : 23;
  return new Date(time).toISOString().slice(0, length).replace('T', ' ');
}

function startOf({ window }: Row): number {
  return window?.start ?? 0;
}

function byGroup({ group: a }: Row, { group: b }: Row): number {
  if (typeof a !== typeof b) return typeof a < typeof b ? -1 : 1;
  return a < b ? -1 : Number(a > b);
}
