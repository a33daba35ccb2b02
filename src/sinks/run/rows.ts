/** Turns records into the rows of one table. */
import { ifReadable, InvalidOptionError } from '../../base/errors.js';
import { isPromiseLike } from '../../base/wait.js';
import { unusable, ValueError } from '../errors.js';
import type { SinkSettings } from '../options.js';
import { SOURCE_COLUMNS, SOURCE_NAMES, type Cell, type Column } from '../schema/columns.js';
import { typeText } from '../schema/text.js';
import type { SinkBatch, SinkTable } from '../sink.js';
import { isPlainObject } from '../values/check.js';
import { checkOf, rowCheck } from '../values/checks.js';
import { RowScanner } from '../values/scanned-row.js';
import { microsOf } from '../values/times.js';
import { Keys, type Keying } from './keys.js';
import type { Records } from './records.js';

/** A record's fields: its value, or what `toRow` makes of it. Null passes it over. */
export function fieldsOf(records: Records, index: number, { toRow }: SinkSettings): unknown {
  const value = records.value(index);
  if (!toRow) return value ?? undefined;
  const fields: unknown = toRow(records.record(index, value));
  if (!isPromiseLike(fields) && fields !== undefined) return fields;
  if (fields) Promise.resolve(fields).catch(() => undefined);
  const problem = `toRow must return an object, or null to pass a record over, but returned ${fields ? 'a promise' : 'nothing'}.`;
  throw Object.assign(new InvalidOptionError(problem), { fatal: true });
}

export class Rows {
  readonly #settings: SinkSettings;
  readonly #check: (fields: unknown) => Cell[];
  readonly #scanner: RowScanner | undefined;
  readonly #keys: Keys;
  readonly #fillers: readonly ((row: Cell[], records: Records, index: number) => void)[];

  constructor(table: SinkTable, settings: SinkSettings, keying: Keying) {
    const { columns, isEmpty } = (this.#keys = new Keys(table, settings, keying));
    const takesBytes = columns.some((column) => column.takesBytes && !SOURCE_NAMES.includes(column.name));
    this.#settings = settings;
    this.#check = rowCheck(columns, settings, SOURCE_NAMES);
    this.#scanner =
      takesBytes && isEmpty && !settings.toRow ? new RowScanner(columns, settings, SOURCE_NAMES) : undefined;
    this.#fillers = columns.flatMap((column, at) => (SOURCE_NAMES.includes(column.name) ? fillerOf(column, at) : []));
  }

  /** Learns from a record that is no tombstone how its topic is keyed, and writes nothing. */
  compareKeys(records: Records, index: number): void {
    const row = ifReadable(() => this.#row(records, index));
    if (row) this.#keys.compare(row, records, index);
  }

  /** False if the record is passed over. Throws if it does not fit. */
  add(batch: SinkBatch, records: Records, index: number): boolean {
    const isTombstone = records.isTombstone(index);
    const row = isTombstone ? this.#keys.deletion(records, index) : this.#row(records, index);
    if (!row) return false;
    for (const fill of this.#fillers) fill(row, records, index);
    const { topic, partition } = records.partition;
    const source = { topic, partition, timestamp: records.timestamp(index) };
    if (!isTombstone) batch.add(row, source);
    else if (batch.delete) batch.delete(row, source);
    else throw unusable("The sink's table has a key, but its batches have no delete().");
    return true;
  }

  #row(records: Records, index: number): Cell[] | undefined {
    const scanned = this.#scanner && records.scan(index, this.#scanner);
    if (scanned) return scanned;
    const fields = fieldsOf(records, index, this.#settings);
    if (fields === null) return undefined;
    if (this.#keys.isEmpty || !isPlainObject(fields)) return this.#check(fields ?? null);
    const row = this.#check(this.#keys.completed(fields, records, index));
    // One record of each slice is enough to see a topic's keys change.
    if (index === records.first) this.#keys.compare(row, records, index);
    return row;
  }
}

function fillerOf(
  { name, type, nullable }: Column,
  at: number,
): (row: Cell[], records: Records, index: number) => void {
  const check = checkOf(type, { ignoreUnknownFields: false });
  const checked = (value: unknown): Cell => {
    try {
      if (value === null && !nullable) throw new ValueError('', 'is null, and its column is not nullable');
      return value === null ? null : check(value);
    } catch (error) {
      throw error instanceof ValueError ? new ValueError(name, error.reason) : error;
    }
  };
  const isWhole = ['short', 'integer', 'long', 'decimal'].includes(type.kind);
  if (name === '_topic' && type.kind === 'string')
    return type.maxLength === undefined
      ? (row, { partition }) => (row[at] = partition.topic)
      : (row, { partition }) => (row[at] = checked(partition.topic));
  if (name === '_partition' && isWhole) return (row, { partition }) => (row[at] = checked(partition.partition));
  if (name === '_offset' && isWhole) return (row, records, index) => (row[at] = checked(records.offset(index)));
  if (
    name === '_timestamp' &&
    (type.kind === 'timestamp' || type.kind === 'timestamp_ntz') &&
    (type.digits ?? 6) >= 3
  ) {
    return (row, records, index) => {
      const ms = records.timestamp(index);
      row[at] = ms < 0 ? checked(null) : microsOf(ms);
    };
  }
  if (name === '_timestamp' && type.kind === 'long')
    return (row, records, index) => (row[at] = checked(records.timestamp(index)));
  const wanted = SOURCE_COLUMNS.find((column) => column.name === name) as Column;
  throw unusable(
    `Drover fills in the column '${name}', which must be a ${typeText(wanted.type)}, but is a ${typeText(type)}.`,
  );
}
