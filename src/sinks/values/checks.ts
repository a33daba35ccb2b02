/** Compiles a schema into functions that check values against it, and give their cells. */
import { suggest } from '../../base/options.js';
import { ValueError } from '../errors.js';
import type { Cell, Column, ColumnType } from '../schema/columns.js';
import { isPlainObject, mustBe, refuse, within, type Check } from './check.js';
import { checkJson } from './json.js';
import { checkDouble, checkFloat, checkLong, decimalCheck, integerCheck } from './numbers.js';
import { checkBinary, checkText, checkUuid, textCheck } from './strings.js';
import { checkDate, timestampCheck } from './times.js';

export interface CheckOptions {
  readonly ignoreUnknownFields: boolean;
}

/**
 * Gives a cell for each column, from the object's field of that name. The columns named in `filled` are the caller's to
 * fill in: their cells are null, and a field of that name has no column.
 */
export function rowCheck(
  columns: readonly Column[],
  options: CheckOptions,
  filled: readonly string[] = [],
): (value: unknown) => Cell[] {
  const own = columns.map((column, index) => ({ ...column, index })).filter(({ name }) => !filled.includes(name));
  const fields = new Map(
    own.map(({ name, index, type, nullable }) => [
      name,
      { name, index, check: orNull(checkOf(type, options), nullable) },
    ]),
  );
  const required = own.filter(({ nullable, hasDefault }) => !nullable && !hasDefault);
  const absent: Cell[] = columns.map(({ hasDefault }) => (hasDefault ? undefined : null));
  // Most objects have their fields in the order of the one before, and then need no look-up.
  const lastOrder = [...fields.values()];

  return (value) => {
    if (!isPlainObject(value)) return mustBe('an object', value);
    const cells = absent.slice();
    let name = '';
    let place = 0;
    try {
      for (name in value) {
        const inner = value[name];
        if (inner === undefined) continue;
        const field = lastOrder[place]?.name === name ? lastOrder[place] : fields.get(name);
        if (field) cells[field.index] = (lastOrder[place++] = field).check(inner);
        else if (!options.ignoreUnknownFields) refuse(unknownReason(name, [...fields.keys()], filled));
      }
    } catch (error) {
      throw within(name || '""', error);
    }
    for (const column of required)
      if (cells[column.index] === null) throw new ValueError(column.name, 'is missing, and its column is not nullable');
    return cells;
  };
}

function unknownReason(name: string, known: readonly string[], filled: readonly string[]): string {
  const hint = name.length > 200 ? '' : suggest(name, known);
  const problem = filled.includes(name) ? 'has the name of a column that Drover fills in' : 'has no column';
  return `${problem}.${hint} To leave such fields out, set ignoreUnknownFields (--ignore-unknown-fields)`;
}

function orNull(check: Check, isNullable: boolean): Check {
  return (value) => {
    if (value !== null && value !== undefined) return check(value);
    return isNullable ? null : refuse('is null, and its column is not nullable');
  };
}

export function checkOf(type: ColumnType, options: CheckOptions): Check {
  switch (type.kind) {
    case 'boolean':
      return (value) => (typeof value === 'boolean' ? value : mustBe('true or false', value));
    case 'byte':
      return integerCheck(8);
    case 'short':
      return integerCheck(16);
    case 'integer':
      return integerCheck(32);
    case 'long':
      return checkLong;
    case 'float':
      return checkFloat;
    case 'double':
      return checkDouble;
    case 'decimal':
      return decimalCheck(type.precision, type.scale);
    case 'string':
      return textCheck(type.maxLength);
    case 'uuid':
      return checkUuid;
    case 'binary':
      return checkBinary;
    case 'json':
      return checkJson;
    case 'date':
      return checkDate;
    case 'timestamp':
    case 'timestamp_ntz':
      return timestampCheck(type.kind === 'timestamp', type.digits);
    case 'array':
      return arrayCheck(orNull(checkOf(type.element, options), type.containsNull));
    case 'map':
      return mapCheck(orNull(checkOf(type.value, options), type.containsNull));
    case 'struct':
      return rowCheck(type.fields, options);
  }
}

function arrayCheck(check: Check): Check {
  return (value) => {
    if (!Array.isArray(value)) return mustBe('an array', value);
    const cells: Cell[] = [];
    try {
      for (const item of value) cells.push(check(item));
    } catch (error) {
      throw within(`[${cells.length}]`, error);
    }
    return cells;
  };
}

function mapCheck(check: Check): Check {
  return (value) => {
    if (!isPlainObject(value)) return mustBe('an object', value);
    try {
      return Object.keys(value).map((key) => [checkText(key), check(value[key])]);
    } catch (error) {
      // A key is content, which no error quotes.
      throw within('[*]', error);
    }
  };
}
