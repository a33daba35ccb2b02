import { messageOf } from '../src/base/errors.js';
import { contenders, obstacleTo, type ContenderName } from './contenders.js';
import type { Written } from './readers/writing.js';
import { formatNumber } from './report.js';
import type { Figures, Row } from './results.js';
import type { Settings } from './scenario.js';

export interface Entry {
  readonly reader: ContenderName;
  /** In place of the reader's own. */
  readonly title?: string;
  readonly variant?: string;
  /** Why it cannot do this work, if it cannot. */
  readonly obstacle?: string;
  /** One checked run, in a fresh process. */
  run(): Promise<Figures>;
}

/**
 * The entries take turns, so that whatever else the machine does falls on all alike.
 * A run that fails is listed and makes the benchmark end with an error, but only after the others have run.
 */
export async function interleave(entries: readonly Entry[], { runs, readers }: Settings): Promise<Row[]> {
  const turns = entries.map((entry) => ({ entry, row: rowOf(entry, readers?.includes(entry.reader) ?? true) }));
  for (let round = 1; round <= runs; round++) {
    for (const { entry, row } of turns) {
      if (row.notRun !== undefined) continue;
      const label = `Run ${round} of ${runs}: ${[row.title, row.variant].filter(Boolean).join(', ')}`;
      try {
        const figures = await entry.run();
        row.runs.push(figures);
        const { recordsPerSecond: speed, p99Ms = NaN } = figures;
        console.error(`${label}: ${speed ? `${formatNumber(speed)} records/s` : `p99 ${formatNumber(p99Ms, 2)} ms`}`);
      } catch (error) {
        console.error(`${label} FAILED: ${messageOf(error)}`);
        row.failures.push(error instanceof CheckError ? error.message : 'its process failed or did not end');
        process.exitCode = 1;
      }
    }
  }
  return turns.map(({ row }) => row);
}

/** A run that ended, but with the wrong result. */
export class CheckError extends Error {}

export function throughputOf({ records, seconds, cpuSeconds, startUpCpuSeconds, peakBytes }: Written): Figures {
  return {
    records,
    recordsPerSecond: records / seconds,
    cpuSecondsPerMillion: ((cpuSeconds - startUpCpuSeconds) / records) * 1e6,
    peakMb: peakBytes / 1e6,
  };
}

function rowOf({ reader, title = contenders[reader].title, variant, obstacle }: Entry, isChosen: boolean): Row {
  return {
    reader,
    title,
    side: contenders[reader].side,
    variant,
    notRun: isChosen ? (obstacle ?? obstacleTo(reader)) : '`--readers` leaves it out',
    runs: [],
    failures: [],
  };
}
