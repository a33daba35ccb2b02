import { ValueError } from '../errors.js';
import type { Cell } from '../schema/columns.js';

/** Turns a value that is not null into its cell, or throws a `ValueError`. */
export type Check = (value: unknown) => Cell;

export function refuse(reason: string): never {
  throw new ValueError('', reason);
}

export function mustBe(expected: string, value: unknown): never {
  return refuse(`is ${sortOf(value)}, but must be ${expected}`);
}

/** The error of a part of a value, as an error of the whole. `step` is a field's name, or an index in brackets. */
export function within(step: string, error: unknown): unknown {
  if (!(error instanceof ValueError)) return error;
  const { field, reason } = error;
  return new ValueError(field === '' || field.startsWith('[') ? step + field : `${step}.${field}`, reason);
}

/** Not a `Map`, a `Date` or the like, whose content is not in its fields. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  return value.constructor === Object || Object.prototype.toString.call(value) === '[object Object]';
}

function sortOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'bigint' || typeof value === 'number' || value instanceof Number) return 'a number';
  if (typeof value !== 'object') return `a ${typeof value}`;
  if (Array.isArray(value)) return 'an array';
  return isPlainObject(value) ? 'an object' : `of the class ${Object.prototype.toString.call(value).slice(8, -1)}`;
}
