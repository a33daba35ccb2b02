/** Carries what was thrown to another thread. A structured clone would drop an error's name, code and class. */
import { deserialize, serialize } from 'node:v8';
import { classOf, InvalidOptionError, isError, KafkaError, messageOf, TimeoutError } from '../../base/errors.js';
import { SchemaMismatchError } from '../../records/standard-schema.js';
import { NonRetriableError } from '../errors.js';

export type PackedError =
  | { readonly value: Uint8Array }
  | { readonly items: readonly PackedError[] }
  | {
      readonly className: string;
      /** The nearest of `CLASSES` that it is an instance of. */
      readonly base: string;
      readonly properties: readonly (readonly [name: string, value: PackedError, isEnumerable: boolean])[];
    };

type ErrorClass = new (...parameters: never[]) => Error;

const DROVER_CLASSES = { NonRetriableError, InvalidOptionError, TimeoutError, SchemaMismatchError, KafkaError };
const BUILT_IN_CLASSES = { AggregateError, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };
const CLASSES: Readonly<Record<string, ErrorClass>> = { ...DROVER_CLASSES, ...BUILT_IN_CLASSES };

/** These may come from the error's class, where they would be lost. */
const ALWAYS = ['name', 'message', 'stack', 'code', 'retriable', 'fatal'];

/** It never throws. A property that cannot be copied, such as a socket, is left out. */
export function packError(thrown: unknown): PackedError {
  return pack(thrown, []) ?? { value: serialize(messageOf(thrown)) };
}

export function unpackError(packed: PackedError): unknown {
  if ('value' in packed) return deserialize(packed.value);
  if ('items' in packed) return packed.items.map(unpackError);
  const { className, base, properties } = packed;
  const Base = CLASSES[base] ?? Error;
  // A class of the module's own exists only on its thread. One with the same name stands in for it.
  const Class = className === base ? Base : Object.defineProperty(class extends Base {}, 'name', { value: className });
  const error = Reflect.construct<[], Error>(Error, [], Class);
  for (const [name, value, enumerable] of properties)
    Object.defineProperty(error, name, { value: unpackError(value), enumerable, writable: true, configurable: true });
  return error;
}

function pack(value: unknown, ancestors: readonly unknown[]): PackedError | undefined {
  if (ancestors.includes(value)) return undefined;
  const path = [...ancestors, value];
  try {
    if (Array.isArray(value) && value.some(isError)) return { items: value.flatMap((item) => pack(item, path) ?? []) };
    if (!isError(value)) return { value: serialize(value) };
    const names = new Set([...Object.getOwnPropertyNames(value), ...ALWAYS.filter((name) => name in value)]);
    const properties = [...names].flatMap((name) => {
      const packed = pack(propertyOf(value, name), path);
      return packed ? [[name, packed, Object.prototype.propertyIsEnumerable.call(value, name)] as const] : [];
    });
    return { className: value.constructor.name || classOf(value), base: baseOf(value), properties };
  } catch {
    return undefined;
  }
}

function propertyOf(error: Error, name: string): unknown {
  try {
    return Reflect.get(error, name);
  } catch {
    return undefined;
  }
}

/** By names, since the module may have a copy of Drover of its own. A bundler may have changed even those. */
function baseOf(error: Error): string {
  if ('code' in error && error.code === 'NON_RETRIABLE') return 'NonRetriableError';
  const names: string[] = [];
  for (let link: object | null = error; link; link = Reflect.getPrototypeOf(link)) names.push(link.constructor.name);
  const known = names.includes('KafkaError') ? DROVER_CLASSES : BUILT_IN_CLASSES;
  return names.find((name) => Object.hasOwn(known, name)) ?? 'Error';
}
