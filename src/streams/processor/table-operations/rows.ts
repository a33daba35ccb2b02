import { InvalidOptionError } from '../../../base/errors.js';
import { decodeValue, encodeValue, type Encoded } from '../../store/encoding.js';
import type { Store } from '../../store/store.js';
import { inStep } from '../processing-error.js';

/** Null deletes a row. A function that forgets to return must not. */
export function rowValue(call: string, value: unknown): unknown {
  if (value !== undefined) return value;
  throw new InvalidOptionError(`The function given to ${call}() gave undefined. To leave a row out, give null.`);
}

export function encodedIn(step: string, value: unknown): Encoded {
  try {
    return encodeValue(value);
  } catch (error) {
    throw inStep(step, error);
  }
}

export function readRow(store: Store<Encoded>, id: string): unknown {
  const encoded = store.get(id);
  return encoded === undefined ? undefined : decodeValue(encoded);
}

/** Puts the row, or deletes it if it is undefined. Returns whether that changed it. */
export function writeRow(store: Store<Encoded>, id: string, row: Encoded | undefined): boolean {
  if (isSameRow(store.get(id), row)) return false;
  if (row === undefined) store.delete(id);
  else store.put(id, row);
  return true;
}

export function isSameRow(a: Encoded | undefined, b: Encoded | undefined): boolean {
  return typeof a === 'object' && typeof b === 'object' ? a.equals(b) : a === b;
}
