import { ValueError } from '../errors.js';
import type { Column, Row } from '../schema/columns.js';
import type { CatalogColumn, CatalogTable } from './catalog.js';
import type { CopyBuffer } from './copy-buffer.js';
import { encodingOf, type Encoding } from './types.js';

/** The form of a tombstone's row. */
export const DELETION = 'delete';

export type Field = CatalogColumn & { readonly encoding: Encoding };

/**
 * How a table's rows are laid out for COPY: a field for each column, and then the row's *form*, if rows can differ in
 * that. It is `DELETION`, or has a digit for each column with a default: 0 where the row leaves that to the table.
 */
export class Layout {
  readonly table: CatalogTable;
  readonly key: readonly string[] | undefined;
  readonly fields: readonly Field[];
  readonly hasForms: boolean;
  readonly #writes: readonly Encoding['write'][];
  readonly #withDefaults: readonly Field[];
  readonly #withFlaws: readonly (readonly [number, Field])[];
  readonly #defaultIndexes: readonly number[];

  constructor(table: CatalogTable, key: readonly string[] | undefined) {
    const fields = table.columns.map((column) => ({
      ...column,
      hasDefault: column.hasDefault && !key?.includes(column.name),
      encoding: encodingOf(column.type),
    }));
    this.table = table;
    this.key = key;
    this.fields = fields;
    this.#writes = fields.map(({ encoding }) => encoding.write);
    this.#withDefaults = fields.filter(({ hasDefault }) => hasDefault);
    this.#defaultIndexes = this.#withDefaults.map((field) => this.fields.indexOf(field));
    this.#withFlaws = [...fields.entries()].filter(([, { encoding }]) => encoding.flawOf);
    this.hasForms = key !== undefined || this.#withDefaults.length > 0;
  }

  get columns(): Column[] {
    return this.fields.map(({ name, encoding, isRequired, hasDefault }) => ({
      name,
      type: encoding.type,
      takesBytes:
        !encoding.isCast &&
        (encoding.type.kind === 'json' || (encoding.type.kind === 'string' && encoding.type.maxLength === undefined)),
      nullable: !isRequired,
      hasDefault,
    }));
  }

  /** Whether COPY can write straight into the table. */
  get isDirect(): boolean {
    return this.table.isPlain && !this.hasForms && !this.fields.some(({ encoding }) => encoding.isCast);
  }

  /** In an upsert, what orders the rows of a key that is in several partitions, if the table has that. */
  get order(): { readonly source: readonly Field[]; readonly timestamp: Field } | undefined {
    const [topic, partition, timestamp] = ['_topic', '_partition', '_timestamp'].map((wanted) =>
      this.fields.find(({ name }) => name === wanted),
    );
    return this.key && partition && timestamp && { source: topic ? [topic, partition] : [partition], timestamp };
  }

  /** Those that a row of this form has values for. */
  fieldsOf(form: string): Field[] {
    return this.fields.filter((field) => form[this.#withDefaults.indexOf(field)] !== '0');
  }

  write(buffer: CopyBuffer, row: Row, isDeletion: boolean): void {
    for (const [index, { name, encoding }] of this.#withFlaws) {
      const flaw = row[index] === null || row[index] === undefined ? undefined : encoding.flawOf?.(row[index] as never);
      if (flaw) throw new ValueError(name, flaw);
    }
    const writes = this.#writes;
    buffer.int16(writes.length + Number(this.hasForms));
    for (let index = 0; index < writes.length; index++) {
      const cell = row[index];
      if (cell === null || cell === undefined) buffer.int32(-1);
      else writes[index]?.(buffer, cell as never);
    }
    if (!this.hasForms) return;
    buffer.fieldText(
      isDeletion ? DELETION : this.#defaultIndexes.map((at) => (row[at] === undefined ? 0 : 1)).join(''),
    );
  }
}
