/** How the keys of records give the key of a table that upserts. */
import { ifReadable } from '../../base/errors.js';
import { textOf } from '../../records/text.js';
import { fieldOf } from '../../schema-registry/values.js';
import { ValueError } from '../errors.js';
import type { SinkSettings } from '../options.js';
import { SOURCE_NAMES, type Cell, type Column, type Row } from '../schema/columns.js';
import type { SinkTable } from '../sink.js';
import { isPlainObject } from '../values/check.js';
import { rowCheck } from '../values/checks.js';
import { parseJson } from '../values/parse-json.js';
import type { Records } from './records.js';

/** Types whose value in a record's key is that key's text as it stands. */
const TEXT_KINDS: readonly string[] = ['string', 'uuid', 'date', 'timestamp_ntz'];

/** What is known of the topics' keys. It outlasts a reopened table. */
export interface Keying {
  /** A record's key has differed from that of its row, so a tombstone would delete the wrong row, or none. */
  hasOtherKeys: boolean;
}

export class Keys {
  /** The table's columns, with those of its key as required ones. */
  readonly columns: readonly Column[];
  /** The key's columns, but for those that Drover fills in. */
  readonly #key: readonly Column[];
  readonly #indexes: readonly number[];
  readonly #check: (fields: unknown) => Cell[];
  readonly #toKey: SinkSettings['toKey'];
  readonly #keying: Keying;

  constructor({ columns, key = [] }: SinkTable, { toKey }: SinkSettings, keying: Keying) {
    const isKey = ({ name }: Column): boolean => key.includes(name) && !SOURCE_NAMES.includes(name);
    const required = (column: Column): Column => ({ ...column, nullable: false, hasDefault: false });
    this.columns = columns.map((column) => (isKey(column) ? required(column) : column));
    this.#key = this.columns.filter(isKey);
    this.#indexes = this.#key.map((column) => this.columns.indexOf(column));
    const onlyKey = this.columns.map((column) => (isKey(column) ? column : { ...column, nullable: true }));
    this.#check = rowCheck(onlyKey, { ignoreUnknownFields: true }, SOURCE_NAMES);
    this.#toKey = toKey;
    this.#keying = keying;
  }

  get isEmpty(): boolean {
    return this.#key.length === 0;
  }

  /** A value's fields, and from the record's key those key columns that it lacks. */
  completed(fields: Record<string, unknown>, records: Records, index: number): Record<string, unknown> {
    const lacking = this.#key.filter(({ name }) => fieldOf(fields, name) === undefined);
    if (lacking.length === 0) return fields;
    const ofKey = this.#fieldsOf(records, index);
    const more = lacking.map(({ name }) => [name, isPlainObject(ofKey) ? fieldOf(ofKey, name) : undefined] as const);
    return { ...fields, ...Object.fromEntries(more) };
  }

  /** Notes whether a tombstone with this record's key would miss its row. */
  compare(row: Row, records: Records, index: number): void {
    if (this.#keying.hasOtherKeys) return;
    const key = ifReadable(() => this.#check(this.#fieldsOf(records, index)));
    this.#keying.hasOtherKeys = key !== undefined && this.#indexes.some((at) => String(key[at]) !== String(row[at]));
  }

  /** The row for a tombstone. Throws if it does not fit. */
  deletion(records: Records, index: number): Cell[] {
    if (this.isEmpty) throw new ValueError('', 'is a tombstone, and only an upsert by key can delete');
    if (this.#keying.hasOtherKeys)
      throw new ValueError('', "is a tombstone, but the keys of this topic's records are not those of their rows");
    return this.#check(this.#fieldsOf(records, index));
  }

  /** A key is an object with the key's columns among its fields, or else the value of the only one. */
  #fieldsOf(records: Records, index: number): unknown {
    if (this.#toKey) return this.#toKey(records.record(index, null));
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
