/** Finds the part of a value that would be lost or changed if the value were written. */
import { types } from 'node:util';
import { pathText } from './value-path.js';

/** Node's own encoders and decoders recurse, and the first of them runs out of stack at about twice this. */
export const MAX_DEPTH = 1_000;

/** Those that V8's structured clone gives back whole, besides arrays, plain objects, sets and maps. */
const WHOLE_CLASSES = /^(Date|RegExp|Buffer|ArrayBuffer|DataView|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/;

export interface Flaw {
  /** As in "a Set". It holds nothing of the value's content. */
  readonly what: string;
  readonly path: PropertyKey[];
}

/** As in "a Set at $.tags". */
export function flawText({ what, path }: Flaw): string {
  return `${what} at ${pathText(path)}`;
}

/** What `JSON.stringify` would leave out, empty, turn into null or fail on. A bigint is no flaw, but is noted in `found`. */
export function jsonFlawOf(given: unknown, found: { hasBigint: boolean }, depth = 0, key = ''): Flaw | undefined {
  if (typeof given !== 'object' || given === null) return primitiveFlawOf(given, found);
  const isLiteral = Object.getPrototypeOf(given) === Object.prototype;
  if (!isLiteral && types.isDate(given) && Number.isNaN(given.getTime())) return flaw('an invalid Date');
  const { toJSON } = given as { toJSON?: unknown };
  const value: unknown = typeof toJSON === 'function' ? toJSON.call(given, key) : given;
  if (typeof value !== 'object' || value === null) return primitiveFlawOf(value, found);
  if (depth === MAX_DEPTH) return flaw(`a circular reference, or more than ${MAX_DEPTH} levels of nesting,`);
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const inner = jsonFlawOf(value[index], found, depth + 1);
      if (inner) return within(index, inner);
    }
    return undefined;
  }
  const names = Object.keys(value);
  if (!isPlain(value) && (names.length === 0 || hasHiddenContent(value))) return flaw(instanceText(value));
  for (const name of names) {
    const inner = jsonFlawOf((value as Record<string, unknown>)[name], found, depth + 1, name);
    if (inner) return within(name, inner);
  }
  return undefined;
}

/** What V8's structured clone would refuse, or give back as something else. It keeps circular references. */
export function cloneFlawOf(value: unknown, depth = 0, seen = new Set<object>()): Flaw | undefined {
  if (typeof value === 'function' || typeof value === 'symbol') return flaw(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null || seen.has(value)) return undefined;
  const name = isPlain(value) ? 'Object' : classNameOf(value);
  if (WHOLE_CLASSES.test(name) && isBuiltIn(value)) return undefined;
  if (depth === MAX_DEPTH) return flaw(`more than ${MAX_DEPTH} levels of nesting`);
  seen.add(value);
  const isList = (name === 'Array' && Array.isArray(value)) || (name === 'Set' && types.isSet(value));
  const isMap = name === 'Map' && types.isMap(value);
  if (isList || isMap) {
    let index = 0;
    for (const member of value as Iterable<unknown>) {
      const inner = isMap
        ? (cloneFlawOf((member as unknown[])[0], depth + 1, seen) ??
          cloneFlawOf((member as unknown[])[1], depth + 1, seen))
        : cloneFlawOf(member, depth + 1, seen);
      if (inner) return within(index, inner);
      index++;
    }
    return undefined;
  }
  if (name !== 'Object') return flaw(instanceText(value));
  for (const [key, member] of Object.entries(value)) {
    const inner = cloneFlawOf(member, depth + 1, seen);
    if (inner) return within(key, inner);
  }
  return undefined;
}

/** Classes are told by name, since under Jest the built-in ones exist twice. */
export function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) return true;
  return Object.getPrototypeOf(prototype) === null && classNameOf(value) === 'Object';
}

function primitiveFlawOf(value: unknown, found: { hasBigint: boolean }): Flaw | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : flaw(String(value));
  if (typeof value === 'bigint') found.hasBigint = true;
  return typeof value === 'function' || typeof value === 'symbol' ? flaw(`a ${typeof value}`) : undefined;
}

/** Its properties are not what it holds. */
function hasHiddenContent(value: object): boolean {
  return types.isSet(value) || types.isMap(value) || types.isNativeError(value) || isBuiltIn(value);
}

function isBuiltIn(value: object): boolean {
  return types.isDate(value) || types.isRegExp(value) || types.isArrayBuffer(value) || ArrayBuffer.isView(value);
}

function classNameOf(value: object): string {
  const { constructor } = Object.getPrototypeOf(value) as { constructor?: unknown };
  return typeof constructor === 'function' ? constructor.name : '';
}

function instanceText(value: object): string {
  const name = classNameOf(value);
  if (name === 'Set' || name === 'Map') return `a ${name}`;
  return name === '' || name === 'Object' ? 'an instance of a class' : `an instance of ${name}`;
}

function flaw(what: string): Flaw {
  return { what, path: [] };
}

function within(step: PropertyKey, inner: Flaw): Flaw {
  inner.path.unshift(step);
  return inner;
}
