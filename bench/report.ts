import type { Measurement } from './readers/harness.js';

type Measured = ReadonlyMap<{ readonly title: string }, readonly Measurement[]>;

export const recordsPerSecond = ({ records, seconds }: Measurement): number => records / seconds;

const columns: { title: string; decimals: number; of: (measurement: Measurement) => number }[] = [
  { title: 'Records/s', decimals: 0, of: recordsPerSecond },
  { title: 'CPU s per million', decimals: 2, of: ({ cpuSeconds, records }) => (cpuSeconds / records) * 1e6 },
  { title: 'Peak RSS, MB', decimals: 0, of: ({ peakBytes }) => peakBytes / 1e6 },
  { title: 'First record, ms', decimals: 0, of: ({ firstRecordMs }) => firstRecordMs },
];

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function formatNumber(value: number, decimals = 0): string {
  return value.toLocaleString('en-US', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** For a figure that is shown in thousands. A handler that computes does only one or two. */
export const decimalsOfThousands = (value: number): number => (value < 10_000 ? 2 : 0);

/** A Markdown table whose cells read "median (lowest to highest)". */
export function table(results: Measured): string {
  const header = ['Reader', ...columns.map(({ title }) => title)];
  const rows = [...results].map(([{ title }, measurements]) => [
    title,
    ...columns.map(({ of, decimals }) => summary(measurements.map(of), decimals)),
  ]);
  return markdownTable(header, rows);
}

export function markdownTable(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((_, index) => Math.max(...[header, ...rows].map((row) => row[index]?.length ?? 0)));
  return [header, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, index) => cell.padEnd(widths[index] ?? 0)).join(' | ')} |`)
    .join('\n');
}

export function summary(values: readonly number[], decimals: number): string {
  const format = (value: number): string => formatNumber(value, decimals);
  return `${format(median(values))} (${format(Math.min(...values))} to ${format(Math.max(...values))})`;
}
