/** Carries what a handler sends to the main thread, where the transaction's producer has its serdes. */
import { types } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { KafkaError } from '../../base/errors.js';
import { isObject } from '../../base/options.js';
import { headerPairs, type HeadersInit } from '../../records/headers.js';

/** Copies the record as it is now. Unlike a structured clone, this keeps Buffers, and copies only their own bytes. */
export function packOutput(record: unknown): Uint8Array {
  // The producer says what is wrong with it.
  if (!isObject(record)) return serialize(record);
  const headers = record.headers === undefined ? undefined : headerPairs(record.headers as HeadersInit);
  checkCopyable([record.key, record.value], new Set());
  return serialize({ ...record, headers });
}

export function unpackOutput(packed: Uint8Array): unknown {
  return deserialize(packed);
}

/** A copy of a class's instance has neither `toJSON` nor getters, so a serde would write something else without a word. */
function checkCopyable(value: unknown, seen: Set<object>): void {
  if (typeof value === 'function' || typeof value === 'symbol') throw cannotCopy(`a ${typeof value}`);
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  if (ArrayBuffer.isView(value) || types.isDate(value)) return;
  seen.add(value);
  const isCollection = Array.isArray(value) || types.isMap(value) || types.isSet(value);
  const prototype = Reflect.getPrototypeOf(value);
  if (!isCollection && prototype !== null && prototype !== Object.prototype && hasBehaviour(prototype))
    throw cannotCopy(`an instance of ${value.constructor.name}`);
  for (const inner of isCollection ? value : Object.values(value)) checkCopyable(inner, seen);
}

/** Whether a class, or one that it extends, has more than a constructor. */
function hasBehaviour(prototype: object | null): boolean {
  if (prototype === null || prototype === Object.prototype) return false;
  return (
    Reflect.ownKeys(prototype).some((name) => name !== 'constructor') || hasBehaviour(Reflect.getPrototypeOf(prototype))
  );
}

function cannotCopy(what: string): KafkaError {
  return new KafkaError(
    'SERIALIZATION_FAILED',
    `send() was given ${what}, which cannot be copied to the producer's thread. Send plain data, text or bytes.`,
  );
}
