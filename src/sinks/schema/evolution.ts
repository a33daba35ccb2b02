/** How a table's columns follow a schema that gains fields. A column is never changed or removed. */
import { missingFrom, type Column, type ColumnType } from './columns.js';

/** Older and later versions of a schema may lack any field. */
export function allNullable(columns: readonly Column[]): Column[] {
  return columns.map(({ name, type }) => ({ name, type: withFields(type, allNullable), nullable: true }));
}

/** The nullable columns of `wanted` that the table lacks, and each column of the table whose structs gain such fields. */
export function additions(columns: readonly Column[], wanted: readonly Column[]): Column[] {
  return extended(columns, wanted).filter((column, index) => column !== columns[index]);
}

/** The columns with those additions. One that gains nothing stays the same object. */
export function extended(columns: readonly Column[], wanted: readonly Column[]): Column[] {
  const byName = new Map(wanted.map((column) => [column.name, column.type]));
  const kept = columns.map((column) => {
    const theirs = fieldsOf(byName.get(column.name), column.type);
    const ours = fieldsOf(column.type, column.type);
    if (theirs.length === 0) return column;
    const fields = extended(ours, theirs);
    const isSame = fields.every((field, index) => field === ours[index]);
    return isSame ? column : { ...column, type: withFields(column.type, () => fields) };
  });
  return [...kept, ...allNullable(missingFrom(columns, wanted).filter(({ nullable }) => nullable))];
}

/** Those of the struct within any arrays and maps, if the type is built like `model`. */
function fieldsOf(type: ColumnType | undefined, model: ColumnType): readonly Column[] {
  if (type?.kind === 'array' && model.kind === 'array') return fieldsOf(type.element, model.element);
  if (type?.kind === 'map' && model.kind === 'map') return fieldsOf(type.value, model.value);
  return type?.kind === 'struct' && model.kind === 'struct' ? type.fields : [];
}

function withFields(type: ColumnType, change: (fields: readonly Column[]) => Column[]): ColumnType {
  if (type.kind === 'array') return { ...type, element: withFields(type.element, change) };
  if (type.kind === 'map') return { ...type, value: withFields(type.value, change) };
  return type.kind === 'struct' ? { ...type, fields: change(type.fields) } : type;
}
