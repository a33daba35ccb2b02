import type { Side } from './contenders.js';
import { decimalsOfThousands, formatNumber, markdownTable, summary } from './report.js';
import { medianOf, valuesOf, type Figure, type Results, type Row, type Section } from './results.js';
import { verdicts } from './targets.js';

interface Column {
  readonly title: string;
  readonly figure: Figure;
  readonly decimals: number;
  readonly unit?: number;
  readonly hidesSpread?: boolean;
  /** A brief table keeps the spread only of what its scenario is about. */
  readonly isMain?: boolean;
}

const columns: readonly Column[] = [
  { title: 'Thousand records/s', figure: 'recordsPerSecond', decimals: 0, unit: 1_000, isMain: true },
  { title: 'CPU s per million', figure: 'cpuSecondsPerMillion', decimals: 2 },
  { title: 'Peak MB', figure: 'peakMb', decimals: 0 },
  { title: 'First record, ms', figure: 'firstRecordMs', decimals: 0 },
  { title: 'p50, ms', figure: 'p50Ms', decimals: 2, isMain: true },
  { title: 'p99, ms', figure: 'p99Ms', decimals: 2, isMain: true },
  { title: 'Thousand records a run', figure: 'records', decimals: 0, unit: 1_000, hidesSpread: true },
];

const RIVALS: Readonly<Record<Side, string>> = {
  java: 'Java',
  node: 'Node clients',
  drover: 'Drover',
  limit: 'The limit',
};

export function methodText({ environment, runs, seconds, startedAt }: Results): string {
  const { cores, cpu, memoryGb, system, versions } = environment;
  const software = Object.entries(versions).map(([name, version]) => `${name} ${version}`);
  return (
    `${startedAt.slice(0, 10)}, on ${cores} cores (${cpu}) shared with the broker, ${memoryGb} GB, ${system}. ` +
    `${software.join(', ')}.\n\n` +
    `Medians of ${runs} interleaved ${runs === 1 ? 'run' : 'runs'}, with the lowest and highest in brackets. A run may ` +
    `stop after ${seconds} s, short of its workload's end. Speed and CPU count from the first record to the last.`
  );
}

export function sectionText({ name, description, rows }: Section, { isBrief = false } = {}): string {
  const measured = rows.filter(({ runs }) => runs.length > 0);
  const shown = columns
    .filter(({ figure }) => measured.some((row) => valuesOf(row, figure).length > 0))
    .filter(({ figure }) => !isBrief || figure !== 'records')
    .map((column) => (isBrief && !column.isMain ? { ...column, hidesSpread: true } : column));
  const first = measured.find(({ variant }) => variant !== undefined)?.variant;
  const share = (row: Row): string => {
    const base = measured.find(({ reader, variant }) => reader === row.reader && variant === first);
    return base ? formatNumber(medianOf(row, 'recordsPerSecond') / medianOf(base, 'recordsPerSecond'), 2) : '';
  };
  const table = markdownTable(
    ['Client', ...shown.map(({ title }) => title), ...(first ? [`Speed, against ${first}`] : [])],
    measured.map((row) => [labelOf(row), ...shown.map((column) => cell(row, column)), ...(first ? [share(row)] : [])]),
  );
  const notes = rows.flatMap((row) => [
    ...(row.notRun === undefined ? [] : [`- ${labelOf(row)} was not run: ${row.notRun}.`]),
    ...row.failures.map((failure) => `- A run of ${labelOf(row)} is left out: ${failure}.`),
  ]);
  const body = measured.length > 0 ? table : 'Nothing was measured.';
  return [`### \`${name}\``, description, body, notes.join('\n')].filter(Boolean).join('\n\n');
}

export function targetsText({ sections }: Results): string {
  const rows = verdicts(sections).map(({ work, side, target, isFloor, outcome, absent }) => [
    work,
    outcome?.rival ?? RIVALS[side],
    outcome ? formatNumber(outcome.ratio, 2) : '',
    `${isFloor ? 'at least' : 'at most'} ${Number(target.toFixed(2))}`,
    (outcome ? (outcome.isMet ? 'met' : '**missed**') : 'not measured') +
      (absent.length > 0 ? `, without ${absent.join(' or ')}` : ''),
  ]);
  if (rows.length === 0) return '';
  return (
    "### Targets\n\nDrover's median over that of Java, and of the other Node client that did best on that figure. Threads are set against its own `run`.\n\n" +
    markdownTable(['Work', 'Against', 'Ratio', 'Target', 'Verdict'], rows)
  );
}

function labelOf({ title, variant }: Row): string {
  return variant === undefined ? title : `${title}, ${variant}`;
}

function cell(row: Row, column: Column): string {
  const { figure, unit = 1, hidesSpread } = column;
  const values = valuesOf(row, figure).map((value) => value / unit);
  const decimals = unit > 1 ? decimalsOfThousands(medianOf(row, figure)) : column.decimals;
  return !hidesSpread && values.length > 1
    ? summary(values, decimals)
    : formatNumber(medianOf(row, figure) / unit, decimals);
}
