import {
  avg,
  calendar,
  count,
  max,
  min,
  sum,
  type Aggregator,
  type CalendarOptions,
  type Window,
} from '../../streams.js';
import { required } from '../flags.js';
import type { TimeUnit } from '../times.js';
import type { AggregateFlags } from './flags.js';
import type { Path } from './path.js';

export type Group = string | number | boolean;

/** A string is a decimal, such as '19.90'. */
export type Amount = number | bigint | string;

/** All that the figures need of one record. */
export interface Sample {
  readonly group: Group;
  /** One for each of the query's `fields`. */
  readonly numbers: readonly Amount[];
}

export interface Figure {
  /** As in `avg_rating`. */
  readonly name: string;
  readonly aggregator: Aggregator<{ readonly value: Sample }, Amount | null>;
}

/** What to compute, whether in memory or as a job. */
export interface Query {
  readonly topic: string;
  /** Without it, the record's key. */
  readonly groupBy: Path | undefined;
  /** A length in milliseconds, or a period of the calendar. */
  readonly window: number | CalendarOptions | undefined;
  readonly timestampField: Path | undefined;
  /** Undefined unless the user has named it. */
  readonly timestampUnit: TimeUnit | undefined;
  /** Those that must hold numbers. */
  readonly fields: readonly Path[];
  readonly figures: readonly Figure[];
  /** Of a row's cells: the group, any window's start and end, and the figures. */
  readonly columns: readonly string[];
}

/** The result of one group, in one window. */
export interface Row {
  readonly group: Group;
  readonly window: Window | undefined;
  figures(): (Amount | null)[];
}

type AggregatorOf = (of: (record: { readonly value: Sample }) => Amount | undefined) => Figure['aggregator'];

const AGGREGATORS: Record<'avg' | 'sum' | 'min' | 'max', AggregatorOf> = { avg, sum, min, max };

export function queryOf(flags: AggregateFlags): Query {
  const { groupBy, timestampField, timestampUnit } = flags;
  const window = windowOf(flags);
  const fields: Path[] = [];
  const figures: Figure[] = [];
  const names = new Set(window === undefined ? [] : ['window_start', 'window_end']);
  const windowColumns = [...names];
  const claim = (wanted: string): string => {
    let name = wanted;
    for (let n = 2; names.has(name); n++) name = `${wanted}_${n}`;
    names.add(name);
    return name;
  };
  for (const kind of ['avg', 'sum', 'min', 'max'] as const) {
    for (const path of new Map(flags[kind]?.map((path) => [JSON.stringify(path.steps), path])).values()) {
      const index = fields.push(path) - 1;
      const aggregator = AGGREGATORS[kind](({ value }) => value.numbers[index]);
      figures.push({ name: claim([kind, ...path.steps].join('_')), aggregator });
    }
  }
  if (flags.count === true || figures.length === 0) figures.push({ name: claim('count'), aggregator: count() });
  const columns = [claim(groupBy?.steps.join('_') ?? 'key'), ...windowColumns, ...figures.map(({ name }) => name)];
  const topic = required(flags.topic, '--topic <topic>');
  return { topic, groupBy, window, timestampField, timestampUnit, fields, figures, columns };
}

function windowOf({ window: unit, timeZone = 'UTC', weekStart = 'monday' }: AggregateFlags): Query['window'] {
  if (typeof unit !== 'string') return unit;
  const options = { unit, timeZone, ...(unit === 'week' && { weekStartsOn: weekStart }) };
  // It refuses an unknown zone before anything connects.
  calendar(options);
  return options;
}

/** The number 7 and the string "7" are one group, as they would be one key. */
export function idOf(group: Group, window: Window | undefined): string {
  return window ? `${window.start} ${group}` : String(group);
}

/** Each as JSON, but for the group and the times. */
export function cellsOf(row: Row): string[] {
  return [...labelsOf(row).map(String), ...row.figures().map(figureText)];
}

/** Not through an object, since a figure may have more digits than a number holds. */
export function jsonOf({ columns }: Query, row: Row): string {
  const cells = [...labelsOf(row).map((label) => JSON.stringify(label)), ...row.figures().map(figureText)];
  return `{${columns.map((name, index) => `${JSON.stringify(name)}:${String(cells[index])}`).join()}}`;
}

function labelsOf({ group, window }: Row): Group[] {
  return [group, ...(window ? [window.start, window.end] : []).map((time) => new Date(time).toISOString())];
}

/** A decimal loses the zeros at its ends, so that it prints as the same number would. A sum may overflow to Infinity. */
function figureText(figure: Amount | null): string {
  if (typeof figure !== 'string') return typeof figure === 'bigint' ? String(figure) : JSON.stringify(figure);
  const text = figure.includes('.') ? figure.replace(/\.?0*$/, '') : figure;
  return text.replace(/^(-?)0+(?=\d)/, '$1').replace(/^-0$/, '0');
}
