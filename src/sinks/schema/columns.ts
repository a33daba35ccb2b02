/** The type of a column, or of a part of one. The kinds have the names that Delta Lake and Spark give them. */
export type ColumnType =
  | { readonly kind: 'boolean' | 'byte' | 'short' | 'integer' | 'long' | 'float' | 'double' }
  | { readonly kind: 'binary' | 'date' | 'uuid' | 'json' }
  /** `maxLength` counts code points. */
  | { readonly kind: 'string'; readonly maxLength?: number }
  /** Without a precision and a scale, it holds any number. */
  | { readonly kind: 'decimal'; readonly precision?: number; readonly scale?: number }
  /** `digits` are those of a second's fraction. Default: 6. */
  | { readonly kind: 'timestamp' | 'timestamp_ntz'; readonly digits?: number }
  | { readonly kind: 'array'; readonly element: ColumnType; readonly containsNull: boolean }
  /** Its keys are strings. */
  | { readonly kind: 'map'; readonly value: ColumnType; readonly containsNull: boolean }
  | { readonly kind: 'struct'; readonly fields: readonly Column[] };

/** A column of a table, or a field of a struct. */
export interface Column {
  readonly name: string;
  readonly type: ColumnType;
  readonly nullable: boolean;
  /** The table fills it in for a row that lacks the field, whose cell is then undefined. */
  readonly hasDefault?: boolean;
  /** For `json`, or a `string` of any length: a cell may also be that text as UTF-8 bytes, which is faster. */
  readonly takesBytes?: boolean;
}

/**
 * A value that has been checked against its type, or null.
 *
 * - `byte`, `short`, `integer`, `float`, `double`: a number. `long`: a number, or a bigint beyond ±(2^53 − 1).
 * - `decimal`: digits such as `'-19.90'`, with exactly the scale's digits after the point.
 * - `string`, `uuid`: a string. `json`: JSON text. `binary`: bytes, which may be a view that is not to be kept.
 * - `date`: days since 1970. `timestamp`, `timestamp_ntz`: microseconds since 1970, in the form of a `long`.
 * - `array`: its cells. `struct`: a cell for each field, in order. `map`: a `[key, cell]` for each entry.
 */
export type Cell = null | undefined | boolean | number | bigint | string | Uint8Array | readonly Cell[];

/** A cell for each of the table's columns, in their order. */
export type Row = readonly Cell[];

/** Where a row came from. A table that Drover creates has these after its own. */
export const SOURCE_COLUMNS: readonly Column[] = [
  { name: '_topic', type: { kind: 'string' }, nullable: true },
  { name: '_partition', type: { kind: 'integer' }, nullable: true },
  { name: '_offset', type: { kind: 'long' }, nullable: true },
  { name: '_timestamp', type: { kind: 'timestamp' }, nullable: true },
];

export const SOURCE_NAMES = SOURCE_COLUMNS.map(({ name }) => name);

/** The columns of `wanted` that `columns` lacks. */
export function missingFrom(columns: readonly Column[], wanted: readonly Column[]): Column[] {
  const names = new Set(columns.map(({ name }) => name));
  return wanted.filter(({ name }) => !names.has(name));
}
