/** Takes nested cells apart into leaves. leaf.ts explains the levels. */
import type { Cell, Column } from '../../schema/columns.js';
import type { Encoder } from './encoder.js';
import type { CellWriter, Leaf, Place } from './leaf.js';
import { leafFor } from './leaves.js';
import type { SchemaElement } from './library.js';

/** The writers of one file, with its schema as Parquet lists it: depth first. */
export class Layout {
  readonly schema: SchemaElement[];
  readonly leaves: Leaf[] = [];
  /** Takes a row. Cells beyond its columns are passed over. */
  readonly root: CellWriter;
  readonly #encoder: Encoder;

  constructor(encoder: Encoder, columns: readonly Column[]) {
    this.#encoder = encoder;
    this.schema = [{ name: 'schema', num_children: columns.length }];
    this.root = this.#struct(columns, { path: [], definition: 0, repetition: 0 });
  }

  #struct(fields: readonly Column[], place: Place): CellWriter {
    const writers = fields.map((field) => this.#field(field, place));
    return new StructWriter(writers, place.definition);
  }

  /** The writer takes no null: what holds it calls `skip` instead. */
  #field({ name, type, nullable }: Column, parent: Place): CellWriter {
    const place = { ...parent, path: [...parent.path, name], definition: parent.definition + Number(nullable) };
    const element = { name, repetition_type: nullable ? 'OPTIONAL' : 'REQUIRED' } as const;
    if (type.kind === 'struct') {
      this.schema.push({ ...element, num_children: type.fields.length });
      return this.#struct(type.fields, place);
    }
    if (type.kind === 'array') {
      const inner = this.#repeated(element, 'LIST', place);
      const item = this.#field({ name: 'element', type: type.element, nullable: type.containsNull }, inner);
      return new ListWriter(item, inner);
    }
    if (type.kind === 'map') {
      const inner = this.#repeated(element, 'MAP', place);
      const key: Column = { name: 'key', type: { kind: 'string' }, nullable: false };
      const entry = this.#struct([key, { name: 'value', type: type.value, nullable: type.containsNull }], inner);
      return new ListWriter(entry, inner);
    }
    const leaf = leafFor(type, this.#encoder, place);
    this.schema.push({ ...element, ...leaf.type });
    this.leaves.push(leaf);
    return leaf;
  }

  /** A list or a map is a group around a repeated group. Returns the place of the inner one. */
  #repeated(element: SchemaElement, type: 'LIST' | 'MAP', { path, definition, repetition }: Place): Place {
    const [name, children] = type === 'LIST' ? ['list', 1] : ['key_value', 2];
    this.schema.push(
      { ...element, num_children: 1, converted_type: type, logical_type: { type } },
      { name, repetition_type: 'REPEATED', num_children: children },
    );
    return { path: [...path, name], definition: definition + 1, repetition: repetition + 1 };
  }
}

class StructWriter implements CellWriter {
  readonly #fields: readonly CellWriter[];
  readonly #definition: number;

  constructor(fields: readonly CellWriter[], definition: number) {
    this.#fields = fields;
    this.#definition = definition;
  }

  add(cell: Cell, repetition: number): void {
    let index = 0;
    for (const field of this.#fields) {
      const inner = (cell as readonly Cell[])[index++];
      if (inner === null || inner === undefined) field.skip(this.#definition, repetition);
      else field.add(inner, repetition);
    }
  }

  skip(definition: number, repetition: number): void {
    for (const field of this.#fields) field.skip(definition, repetition);
  }
}

class ListWriter implements CellWriter {
  readonly #item: CellWriter;
  readonly #place: Place;

  constructor(item: CellWriter, place: Place) {
    this.#item = item;
    this.#place = place;
  }

  add(cell: Cell, repetition: number): void {
    const items = cell as readonly Cell[];
    const { definition } = this.#place;
    if (items.length === 0) this.#item.skip(definition - 1, repetition);
    for (const item of items) {
      if (item === null || item === undefined) this.#item.skip(definition, repetition);
      else this.#item.add(item, repetition);
      repetition = this.#place.repetition;
    }
  }

  skip(definition: number, repetition: number): void {
    this.#item.skip(definition, repetition);
  }
}
