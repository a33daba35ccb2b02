import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CACHE } from '../scripts/kafka/cache.js';
import type { ContenderName, Side } from './contenders.js';
import { median } from './report.js';

export const FORMAT = 1;
export const RESULTS_FILE = join(CACHE, 'bench.json');

/** What one run gave. */
export interface Figures {
  readonly records: number;
  readonly recordsPerSecond?: number;
  /** From the first record to the last, so that start-up does not weigh more on a run of fewer records. */
  readonly cpuSecondsPerMillion?: number;
  readonly startUpCpuSeconds?: number;
  readonly peakMb?: number;
  readonly firstRecordMs?: number;
  readonly p50Ms?: number;
  readonly p99Ms?: number;
}

export type Figure = keyof Figures;

export interface Row {
  readonly reader: ContenderName;
  readonly title: string;
  readonly side: Side;
  /** What sets it apart from the reader's other rows. */
  readonly variant?: string;
  readonly runs: Figures[];
  /** Why it was not run, or why each run that failed did. */
  readonly notRun?: string;
  readonly failures: string[];
}

export interface Section {
  readonly name: string;
  readonly description: string;
  readonly rows: readonly Row[];
}

export interface Environment {
  readonly cpu: string;
  readonly cores: number;
  readonly memoryGb: number;
  readonly system: string;
  readonly versions: Readonly<Record<string, string>>;
}

export interface Results {
  readonly format: typeof FORMAT;
  readonly startedAt: string;
  readonly environment: Environment;
  readonly runs: number;
  readonly seconds: number;
  readonly sections: Section[];
}

export function valuesOf(row: Row, figure: Figure): number[] {
  return row.runs.flatMap((run) => run[figure] ?? []);
}

/** NaN for a row without runs. */
export function medianOf(row: Row, figure: Figure): number {
  return median(valuesOf(row, figure));
}

export function saveResults(file: string, results: Results): void {
  mkdirSync(dirname(file), { recursive: true });
  const rounded = (_: string, value: unknown): unknown =>
    typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  writeFileSync(file, `${JSON.stringify(results, rounded, 2)}\n`);
}

export function loadResults(file: string): Results {
  const results = JSON.parse(readFileSync(file, 'utf8')) as { format?: unknown } | null;
  if (results?.format !== FORMAT) throw new Error(`${file} does not hold results in format ${FORMAT}.`);
  return results as Results;
}
