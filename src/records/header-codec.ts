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

function forEachHeader(
  encoded: Buffer,
  visit: (nameAt: number, nameEnd: number, valueAt: number, length: number) => void,
): void {
  const varints = new VarintReader(encoded, 0);
  const pass = (length: number): number => {
    if (length < 0 || varints.at + length > encoded.length) throw damaged();
    varints.at += length;
    return varints.at - length;
  };
  const count = varints.read();
  for (let index = 0; index < count; index++) {
    const nameAt = pass(varints.read());
    const nameEnd = varints.at;
    const length = varints.read();
    visit(nameAt, nameEnd, pass(length === NULL_LENGTH ? 0 : length), length);
  }
  if (count < 0 || varints.at !== encoded.length) throw damaged();
}

function valueOf(encoded: Buffer, at: number, length: number): Buffer | null {
  return length === NULL_LENGTH ? null : encoded.subarray(at, at + length);
}

function damaged(): Error {
  return corrupt("a record's headers do not fill the space that it gives them");
}
