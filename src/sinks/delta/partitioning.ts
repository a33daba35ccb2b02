/** Splits a table's columns into those that its files hold, and those whose values the log gives for each file. */
import { printable } from '../../base/formats/printable.js';
import { suggest } from '../../base/options.js';
import { unusable, ValueError } from '../errors.js';
import type { Cell, Column, Row } from '../schema/columns.js';
import { DAY_MS } from '../values/times.js';
import { isoDate, isoTime, splitMicroseconds } from './times.js';

/** As a partition column, it is the day of the record's timestamp, in UTC. */
export const RECORD_DATE: Column = { name: '_date', type: { kind: 'date' }, nullable: true };

const NESTED_KINDS = ['array', 'map', 'struct'];
/** Their values have no text that all readers agree on. */
const UNFIT_KINDS = new Set(['float', 'double', 'binary', ...NESTED_KINDS]);
/** Readers take the values from the log, so a folder's name can be cut to what file systems and S3 allow. */
const FOLDER_NAME_LENGTH = 120;
const FOLDER_PATH_LENGTH = 600;

export type PartitionValues = Record<string, string | null>;

export class Partitioning {
  /** What a row has cells for. The partition columns come last, so that a file takes a row as it is. */
  readonly rowColumns: readonly Column[];
  readonly fileColumns: readonly Column[];
  /** `at` is the cell in a row, or -1 for the record's day. */
  readonly #parts: readonly { readonly column: Column; readonly at: number }[];

  constructor(columns: readonly Column[], names: readonly string[]) {
    const partitionColumns = names.map((name) => partitionColumn(columns, name));
    this.fileColumns = takingBytes(columns.filter((column) => !partitionColumns.includes(column)));
    if (this.fileColumns.length === 0) throw unusable('A Delta table cannot be partitioned by all of its columns.');
    const isRecordDate = ({ name, type }: Column): boolean => name === RECORD_DATE.name && type.kind === 'date';
    this.rowColumns = [...this.fileColumns, ...partitionColumns.filter((column) => !isRecordDate(column))];
    this.#parts = partitionColumns.map((column) => ({ column, at: this.rowColumns.indexOf(column) }));
  }

  /** The same for rows of one partition, and cheaper than their values. */
  keyOf(row: Row, timestamp: number): unknown {
    let key: unknown;
    for (const { at } of this.#parts) {
      const cell = cellAt(at, row, timestamp);
      if (this.#parts.length === 1) return cell;
      key = `${String(key)}${typeof cell === 'string' ? JSON.stringify(cell) : String(cell)},`;
    }
    return key;
  }

  /** Throws a `ValueError` for a value that the log cannot hold. */
  valuesOf(row: Row, timestamp: number): PartitionValues {
    return Object.fromEntries(
      this.#parts.map(({ column, at }) => [column.name, textOf(cellAt(at, row, timestamp), column)]),
    );
  }

  /** Named as Hive does. It is empty, or ends with a slash. */
  folderOf(values: PartitionValues): string {
    const path = this.#parts
      .map(({ column: { name } }) => `${escaped(name)}=${escaped(values[name] ?? '__HIVE_DEFAULT_PARTITION__')}/`)
      .join('');
    return path.length <= FOLDER_PATH_LENGTH ? path : '';
  }
}

/** A file holds text as UTF-8, so it need not be decoded. Beside nested values that is slower: they would be read twice. */
function takingBytes(columns: readonly Column[]): readonly Column[] {
  if (columns.some(({ type }) => NESTED_KINDS.includes(type.kind) || type.kind === 'json')) return columns;
  return columns.map((column) => {
    const { type } = column;
    return type.kind === 'string' && type.maxLength === undefined ? { ...column, takesBytes: true } : column;
  });
}

function partitionColumn(columns: readonly Column[], name: string): Column {
  const column = columns.find((each) => each.name === name);
  const subject = `A Delta table cannot be partitioned by '${printable(name)}'`;
  if (!column) {
    const hint = suggest(name, [...columns.map((each) => each.name), RECORD_DATE.name]);
    throw unusable(`${subject}, which is not one of its columns.${hint} For the day of the record, name _date.`);
  }
  if (UNFIT_KINDS.has(column.type.kind)) throw unusable(`${subject}, whose type is ${column.type.kind}.`);
  // The Parquet library reads a map into an object, where this key would be lost from the next checkpoint.
  if (name === '__proto__') throw unusable(`${subject}. Rename it with toRow.`);
  return column;
}

type PartitionCell = Exclude<Cell, object | undefined>;

function cellAt(at: number, row: Row, timestamp: number): PartitionCell {
  if (at >= 0) return (row[at] ?? null) as PartitionCell;
  return timestamp === -1 ? null : Math.floor(timestamp / DAY_MS);
}

function textOf(cell: PartitionCell, { name, type: { kind }, nullable }: Column): string | null {
  if (cell === null) {
    if (!nullable) throw new ValueError(name, 'is missing, since the record has no timestamp');
    return null;
  }
  if (cell === '') throw new ValueError(name, 'is empty, which Delta Lake would turn into null in a partition column');
  if (kind !== 'date' && kind !== 'timestamp' && kind !== 'timestamp_ntz') return String(cell);
  const text = kind === 'date' ? isoDate(cell as number) : timeText(cell as number | bigint, kind === 'timestamp');
  if (text === undefined) throw new ValueError(name, 'is outside the years 1 to 9999, which a partition column holds');
  return text;
}

function timeText(time: number | bigint, isUtc: boolean): string | undefined {
  const [milliseconds, left] = splitMicroseconds(time);
  const text = isoTime(milliseconds)?.replace('Z', String(left).padStart(3, '0'));
  return text && (isUtc ? `${text}Z` : text.replace('T', ' '));
}

function escaped(text: string): string {
  const encoded = encodeURIComponent(text.toWellFormed()).replace(
    /[!'()*~]|\.$/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  if (encoded.length <= FOLDER_NAME_LENGTH) return encoded;
  // Not within a character's escapes.
  return encoded.slice(0, FOLDER_NAME_LENGTH).replace(/(%[\dA-F]{0,2}|\.)+$/, '');
}
