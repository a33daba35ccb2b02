/** Turns records into the rows of one table. */
import { ifReadable, InvalidOptionError } from '../../base/errors.js';
import { isPromiseLike } from '../../base/wait.js';
import { textOf } from '../../records/text.js';
import { fieldOf } from '../../schema-registry/values.js';
import { unusable, ValueError } from '../errors.js';
import type { SinkSettings } from '../options.js';
import { SOURCE_COLUMNS, type Cell, type Column } from '../schema/columns.js';
import { typeText } from '../schema/text.js';
import type { SinkBatch, SinkTable } from '../sink.js';
import { isPlainObject } from '../values/check.js';
import { checkOf, rowCheck } from '../values/checks.js';
import { parseJson } from '../values/parse-json.js';
import { RowScanner } from '../values/scanned-row.js';
import { microsOf } from '../values/times.js';
import type { Records } from './records.js';

const SOURCE_NAMES = SOURCE_COLUMNS.map(({ name }) => name);
/** Types whose value in a record's key is that key's text as it stands. */
const TEXT_KINDS: readonly string[] = ['string', 'uuid', 'date', 'timestamp_ntz'];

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
  readonly #checkKey: (fields: unknown) => Cell[];
  readonly #fillers: readonly ((row: Cell[], records: Records, index: number) => void)[];
  /** The key's columns, but for those that Drover fills in. */
  readonly #key: readonly Column[];
  readonly #keyIndexes: readonly number[];
  /** A record's key has differed from that of its row, so a tombstone would delete the wrong row, or none. */
  #hasOtherKeys = false;

  constructor({ columns, key = [] }: SinkTable, settings: SinkSettings) {
    const isKey = ({ name }: Column): boolean => key.includes(name) && !SOURCE_NAMES.includes(name);
    const required = (column: Column): Column => ({ ...column, nullable: false, hasDefault: false });
    const own = columns.map((column) => (isKey(column) ? required(column) : column));
    const onlyKey = own.map((column) => (isKey(column) ? column : { ...column, nullable: true }));
    this.#settings = settings;
    this.#key = own.filter(isKey);
    this.#keyIndexes = this.#key.map((column) => own.indexOf(column));
    this.#check = rowCheck(own, settings, SOURCE_NAMES);
    const canScan =
      !settings.toRow &&
      this.#key.length === 0 &&
      own.some(({ name, takesBytes }) => takesBytes && !SOURCE_NAMES.includes(name));
    this.#scanner = canScan ? new RowScanner(own, settings, SOURCE_NAMES) : undefined;
    this.#checkKey = rowCheck(onlyKey, { ignoreUnknownFields: true }, SOURCE_NAMES);
    this.#fillers = columns.flatMap((column, at) => (SOURCE_NAMES.includes(column.name) ? fillerOf(column, at) : []));
  }

  /** False if the record is passed over. Throws if it does not fit. */
  add(batch: SinkBatch, records: Records, index: number): boolean {
    const isTombstone = records.isTombstone(index);
    const row = isTombstone ? this.#deletion(records, index) : this.#row(records, index);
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
    if (this.#key.length === 0 || !isPlainObject(fields)) return this.#check(fields ?? null);
    const lacking = this.#key.filter(({ name }) => fieldOf(fields, name) === undefined);
    if (lacking.length > 0) {
      const ofKey = this.#keyFields(records, index);
      const more = lacking.map(({ name }) => [name, isPlainObject(ofKey) ? fieldOf(ofKey, name) : undefined] as const);
      return this.#check({ ...fields, ...Object.fromEntries(more) });
    }
    const row = this.#check(fields);
    // One record of each slice is enough to learn how a topic is keyed.
    if (index === records.first && !this.#hasOtherKeys) {
      const key = ifReadable(() => this.#checkKey(this.#keyFields(records, index)));
      this.#hasOtherKeys = key !== undefined && this.#keyIndexes.some((at) => String(key[at]) !== String(row[at]));
    }
    return row;
  }

  #deletion(records: Records, index: number): Cell[] {
    if (this.#key.length === 0) throw new ValueError('', 'is a tombstone, and only an upsert by key can delete');
    if (this.#hasOtherKeys)
      throw new ValueError('', "is a tombstone, but the keys of this topic's records are not those of their rows");
    return this.#checkKey(this.#keyFields(records, index));
  }

  /** A key is an object with the key's columns among its fields, or else the value of the only one. */
  #keyFields(records: Records, index: number): unknown {
    const { toKey } = this.#settings;
    if (toKey) return toKey(records.record(index, null));
    const [only, ...others] = this.#key as [Column, ...Column[]];
    const given = records.key(index);
    const bytes = given instanceof Uint8Array || typeof given === 'string' ? Buffer.from(given) : undefined;
    const parsed = bytes ? ifReadable(() => parseJson(bytes)) : given;
    if (isPlainObject(parsed) && (others.length > 0 || Object.hasOwn(parsed, only.name))) {
      const fields = this.#key.map(({ name }) => [name, fieldOf(parsed, name)] as const);
      return Object.fromEntries(fields);
    }
    if (others.length > 0 || given === null) return {};
    if (!bytes || only.type.kind === 'binary') return { [only.name]: given };
    const text = textOf(bytes) ?? bytes;
    return { [only.name]: TEXT_KINDS.includes(only.type.kind) ? text : (parsed ?? text) };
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
