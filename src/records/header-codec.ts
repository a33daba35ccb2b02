/** A record's headers on the wire: a count, then each name and value. */
import { corrupt } from './errors.js';
import {
  fieldLength,
  fieldSize,
  NULL_LENGTH,
  VarintReader,
  varintSize,
  writeField,
  writeVarint,
  type Field,
} from './varint.js';

export type HeaderPairs = readonly (readonly [name: string, value: Uint8Array | null])[];

/** Those of a record that is passed on may still be encoded. */
export type HeadersToWrite = readonly (readonly [name: string, value: Field])[] | Buffer;

export function headersSize(headers: HeadersToWrite): number {
  if (headers instanceof Uint8Array) return headers.length;
  if (headers.length === 0) return 1;
  let size = varintSize(headers.length);
  for (const [name, value] of headers) size += fieldSize(fieldLength(name)) + fieldSize(fieldLength(value));
  return size;
}

/** Returns where the headers end. */
export function writeHeaders(target: Buffer, start: number, headers: HeadersToWrite): number {
  if (headers instanceof Uint8Array) return (target.set(headers, start), start + headers.length);
  let at = writeVarint(target, start, headers.length);
  if (headers.length === 0) return at;
  for (const [name, value] of headers) at = writeField(target, writeField(target, at, name), value);
  return at;
}

/** Values are views of `encoded`. */
export function readHeaders(encoded: Buffer): [name: string, value: Buffer | null][] {
  const headers: [string, Buffer | null][] = [];
  forEachHeader(encoded, (nameAt, nameEnd, valueAt, length) => {
    headers.push([encoded.toString('utf8', nameAt, nameEnd), valueOf(encoded, valueAt, length)]);
  });
  return headers;
}

/** The last value of that name. It decodes no other name, and makes no other value. */
export function findHeader(encoded: Buffer, name: string): Buffer | null | undefined {
  const nameLength = fieldLength(name);
  let found: Buffer | null | undefined;
  forEachHeader(encoded, (nameAt, nameEnd, valueAt, length) => {
    if (nameEnd - nameAt === nameLength && encoded.toString('utf8', nameAt, nameEnd) === name)
      found = valueOf(encoded, valueAt, length);
  });
  return found;
}

/** The same headers and one more. The others are copied as they are encoded. */
export function appendHeader(encoded: Buffer, name: string, value: Field): Buffer {
  const varints = new VarintReader(encoded, 0);
  const count = varints.read() + 1;
  const added = fieldSize(fieldLength(name)) + fieldSize(fieldLength(value));
  const result = Buffer.allocUnsafe(varintSize(count) + encoded.length - varints.at + added);
  const start = writeVarint(result, 0, count);
  writeField(result, writeField(result, start + encoded.copy(result, start, varints.at), name), value);
  return result;
}

/** A copy without the last header of that name, or undefined if no other is left. */
export function removeHeader(encoded: Buffer, name: string): Buffer | undefined {
  const nameLength = fieldLength(name);
  const varints = new VarintReader(encoded, 0);
  const count = varints.read() - 1;
  let [from, to, previousEnd] = [0, 0, varints.at];
  forEachHeader(encoded, (nameAt, nameEnd, valueAt, length) => {
    const end = valueAt + Math.max(0, length);
    if (nameEnd - nameAt === nameLength && encoded.toString('utf8', nameAt, nameEnd) === name)
      [from, to] = [previousEnd, end];
    previousEnd = end;
  });
  if (to === 0) return count < 0 ? undefined : Buffer.from(encoded);
  if (count === 0) return undefined;
  const result = Buffer.allocUnsafe(varintSize(count) + encoded.length - varints.at - (to - from));
  const start = writeVarint(result, 0, count);
  encoded.copy(result, start + encoded.copy(result, start, varints.at, from), to);
  return result;
}

function forEachHeader(
  encoded: Buffer,
  visit: (nameAt: number, nameEnd: number, valueAt: number, length: number) => void,
): void {
  const varints = new VarintReader(encoded, 0);
  const count = varints.read();
  for (let index = 0; index < count; index++) {
    const nameAt = pass(varints, varints.read(), encoded);
    const nameEnd = varints.at;
    const length = varints.read();
    visit(nameAt, nameEnd, pass(varints, length === NULL_LENGTH ? 0 : length, encoded), length);
  }
  if (count < 0 || varints.at !== encoded.length) throw damaged();
}

/** Returns where the bytes start that it has passed. */
function pass(varints: VarintReader, length: number, encoded: Buffer): number {
  if (length < 0 || varints.at + length > encoded.length) throw damaged();
  varints.at += length;
  return varints.at - length;
}

function valueOf(encoded: Buffer, at: number, length: number): Buffer | null {
  return length === NULL_LENGTH ? null : encoded.subarray(at, at + length);
}

function damaged(): Error {
  return corrupt("a record's headers do not fill the space that it gives them");
}
