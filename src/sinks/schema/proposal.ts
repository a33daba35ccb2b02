/** Guesses a schema from some values, for a person to look over. */
import { types } from 'node:util';
import { ifReadable } from '../../base/errors.js';
import { groupBy } from '../../base/partitions.js';
import { isPlainObject } from '../values/check.js';
import { checkOf } from '../values/checks.js';
import type { Column, ColumnType } from './columns.js';

const MAX_DEPTH = 16;
/** An object with more names than this is taken for a map. */
const MAX_NESTED_FIELDS = 100;
const MAX_COLUMNS = 500;

/** Each is tried on the values of its sort, the narrowest first. */
const CANDIDATES: readonly (readonly [(value: unknown) => boolean, ColumnType[]])[] = [
  [(value) => typeof value === 'boolean', [{ kind: 'boolean' }]],
  [
    (value) => typeof value === 'number' || typeof value === 'bigint' || value instanceof Number,
    [
      { kind: 'long' },
      { kind: 'double' },
      { kind: 'decimal', precision: 38, scale: 18 },
      { kind: 'decimal', precision: 38, scale: 0 },
    ],
  ],
  [(value) => typeof value === 'string', [{ kind: 'date' }, { kind: 'timestamp' }, { kind: 'string' }]],
  [types.isDate, [{ kind: 'timestamp' }]],
  [(value) => value instanceof Uint8Array, [{ kind: 'binary' }]],
];

/** Values that are no objects are passed over. */
export function proposedColumns(values: readonly unknown[]): Column[] {
  return columnsOf(values.filter(isPlainObject), 0).slice(0, MAX_COLUMNS);
}

function columnsOf(objects: readonly Record<string, unknown>[], depth: number): Column[] {
  const fields = groupBy(objects.flatMap(Object.entries<unknown>), ([name]) => name);
  return Array.from(fields, ([name, entries]) => ({
    name,
    type: typeOf(
      entries.map(([, value]) => value),
      depth + 1,
    ),
    nullable: true,
  }));
}

function typeOf(all: readonly unknown[], depth: number): ColumnType {
  const values = all.filter((value) => value !== null && value !== undefined);
  if (values.length === 0) return { kind: 'string' };
  if (depth > MAX_DEPTH) return { kind: 'json' };
  if (values.every(Array.isArray))
    return { kind: 'array', element: typeOf(values.flat(), depth + 1), containsNull: true };
  if (values.every(isPlainObject)) {
    const fields = columnsOf(values, depth);
    if (fields.length > 0 && fields.length <= MAX_NESTED_FIELDS) return { kind: 'struct', fields };
    return { kind: 'map', value: typeOf(values.flatMap(Object.values<unknown>), depth + 1), containsNull: true };
  }
  const holdsAll = (type: ColumnType): boolean =>
    ifReadable(() => values.map(checkOf(type, { ignoreUnknownFields: false }))) !== undefined;
  const candidates = CANDIDATES.find(([isOfSort]) => values.every(isOfSort))?.[1] ?? [];
  return (
    candidates.find(holdsAll) ??
    (typeof values[0] === 'string' && candidates.length > 0 ? { kind: 'string' } : { kind: 'json' })
  );
}
