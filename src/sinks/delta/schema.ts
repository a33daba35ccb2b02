/** Between Drover's columns and the JSON schema in a table's metadata. */
import { ifReadable } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import { unusable } from '../errors.js';
import type { Column, ColumnType } from '../schema/columns.js';
import { parseSchema, typeText } from '../schema/text.js';
import { unsupported } from './features.js';
import { damaged, type Metadata } from './log/actions.js';

export interface Field {
  readonly name: string;
  readonly type: DeltaType;
  readonly nullable: boolean;
  readonly metadata?: Readonly<Record<string, unknown>>;
}

type DeltaType =
  | string
  | { readonly type: 'struct'; readonly fields: readonly Field[] }
  | { readonly type: 'array'; readonly elementType: DeltaType; readonly containsNull: boolean }
  | {
      readonly type: 'map';
      readonly keyType: DeltaType;
      readonly valueType: DeltaType;
      readonly valueContainsNull: boolean;
    };

const MAX_PRECISION = 38;
const PLAIN_KINDS = [
  ...(['boolean', 'byte', 'short', 'integer', 'long', 'float', 'double'] as const),
  ...(['binary', 'date', 'timestamp', 'timestamp_ntz'] as const),
];
/** Delta stores `json`, `uuid` and `varchar(n)` as strings. A field's metadata says which it is; the last as Spark does. */
const KIND = 'drover.kind';
const VARCHAR = '__CHAR_VARCHAR_TYPE_STRING';
/** What a field's metadata may ask of a writer, all of which takes SQL. */
const DEMANDS = {
  'delta.invariants': 'an invariant',
  'delta.generationExpression': 'a generated column',
  'delta.identity.start': 'an identity column',
  CURRENT_DEFAULT: 'a column default',
};

export function fieldsOf(table: string, { schemaString }: Metadata): readonly Field[] {
  const fields = ifReadable(() => (JSON.parse(schemaString) as { fields?: Field[] }).fields);
  if (!Array.isArray(fields)) throw damaged(table, 'its schema cannot be read');
  return fields;
}

export function schemaStringOf(fields: readonly Field[]): string {
  return JSON.stringify({ type: 'struct', fields });
}

/** `declared` has the same fields as Spark notes them, with the lengths of their strings. */
export function columnsOf(table: string, fields: readonly Field[], declared: readonly Column[] = []): Column[] {
  return fields.map(({ name, type, nullable, metadata = {} }, index) => {
    for (const [key, what] of Object.entries(DEMANDS))
      if (key in metadata) throw unsupported(table, `${what} ('${name}')`);
    const refuse = (what: unknown): never => {
      throw unsupported(table, `the type ${typeof what === 'string' ? what : JSON.stringify(what)} ('${name}')`);
    };
    const convert = (from: DeltaType, noted: ColumnType | undefined): ColumnType => {
      if (from === 'string') {
        const kind = metadata[KIND];
        if (kind === 'json' || kind === 'uuid') return { kind };
        return noted?.kind === 'string' ? noted : { kind: 'string' };
      }
      if (typeof from === 'string') return plainType(from) ?? refuse(from);
      if (from.type === 'struct') {
        const inner = noted?.kind === 'struct' ? noted.fields : [];
        return from.fields.length > 0 ? { kind: 'struct', fields: columnsOf(table, from.fields, inner) } : refuse(from);
      }
      if (from.type === 'array') {
        const element = convert(from.elementType, noted?.kind === 'array' ? noted.element : undefined);
        return { kind: 'array', element, containsNull: from.containsNull };
      }
      if (from.keyType !== 'string') refuse(from);
      const value = convert(from.valueType, noted?.kind === 'map' ? noted.value : undefined);
      return { kind: 'map', value, containsNull: from.valueContainsNull };
    };
    const note = metadata[VARCHAR];
    const noted = typeof note === 'string' ? (ifReadable(() => parseSchema(`x ${note}`)) ?? refuse(note)) : undefined;
    return { name, type: convert(type, (noted?.[0] ?? declared[index])?.type), nullable };
  });
}

function plainType(name: string): ColumnType | undefined {
  const [, precision, scale] = /^decimal\((\d+),\s*(\d+)\)$/.exec(name) ?? [];
  if (precision !== undefined) return { kind: 'decimal', precision: Number(precision), scale: Number(scale) };
  const kind = PLAIN_KINDS.find((each) => each === name);
  return kind && { kind };
}

/**
 * Adds the columns that `fields` lacks, within structs too. What is there stays as it is, with its metadata. Only a new
 * table keeps NOT NULL, and not within the elements of a list or a map, where Spark forbids it.
 */
export function withColumns(fields: readonly Field[], columns: readonly Column[], keepsNotNull = false): Field[] {
  const byName = new Map(fields.map((field) => [field.name.toLowerCase(), field]));
  for (const column of columns) {
    const key = column.name.toLowerCase();
    const field = byName.get(key);
    if (field && field.name !== column.name) {
      const names = printable(`'${field.name}' and '${column.name}'`);
      throw unusable(`Delta Lake cannot have both ${names}, which differ only by case. Rename one with toRow.`);
    }
    byName.set(key, field ? { ...field, type: withFields(field.type, column.type) } : fieldOf(column, keepsNotNull));
  }
  return [...byName.values()];
}

function withFields(type: DeltaType, wanted: ColumnType): DeltaType {
  if (typeof type === 'string') return type;
  if (type.type === 'struct' && wanted.kind === 'struct')
    return { ...type, fields: withColumns(type.fields, wanted.fields) };
  if (type.type === 'array' && wanted.kind === 'array')
    return { ...type, elementType: withFields(type.elementType, wanted.element) };
  if (type.type === 'map' && wanted.kind === 'map')
    return { ...type, valueType: withFields(type.valueType, wanted.value) };
  return type;
}

function fieldOf({ name, type, nullable }: Column, keepsNotNull: boolean): Field {
  const metadata: Record<string, string> = {};
  const refuse = (reason: string): never => {
    throw unusable(`Delta Lake cannot have the column '${printable(name)}': ${reason}.`);
  };
  const convert = (from: ColumnType, isStrict: boolean): DeltaType => {
    switch (from.kind) {
      case 'struct':
        if (from.fields.length === 0) refuse('a struct needs a field');
        return { type: 'struct', fields: withColumns([], from.fields, isStrict) };
      case 'array':
        return {
          type: 'array',
          elementType: convert(from.element, false),
          containsNull: from.containsNull || !isStrict,
        };
      case 'map':
        return {
          type: 'map',
          keyType: 'string',
          valueType: convert(from.value, false),
          valueContainsNull: from.containsNull || !isStrict,
        };
      case 'decimal':
        if (from.precision === undefined || from.precision > MAX_PRECISION)
          refuse(`a decimal needs a precision of at most ${MAX_PRECISION}, as in decimal(18,2)`);
        return typeText(from);
      case 'json':
      case 'uuid':
        metadata[KIND] = from.kind;
        return 'string';
      case 'string':
        if (from.maxLength !== undefined) metadata[VARCHAR] = typeText(type);
        return 'string';
      default:
        return from.kind;
    }
  };
  return { name, type: convert(type, keepsNotNull), nullable: nullable || !keepsNotNull, metadata };
}

export function hasLocalTimestamps(fields: readonly Field[]): boolean {
  const has = (type: DeltaType): boolean => {
    if (typeof type === 'string') return type === 'timestamp_ntz';
    if (type.type === 'struct') return hasLocalTimestamps(type.fields);
    return has(type.type === 'array' ? type.elementType : type.valueType);
  };
  return fields.some(({ type }) => has(type));
}
