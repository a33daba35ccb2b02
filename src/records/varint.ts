/** Zigzag varints, in which records hold their numbers, and the fields whose length they give. */
import { corrupt } from './errors.js';

export const NULL_LENGTH = -1;
/** Up to this, a loop copies faster than a call does. */
const MAX_LOOPED_BYTES = 16;

/** Reads on from `at`. Past the end of the bytes it reads zeros: callers compare `at` with their own end. */
export class VarintReader {
  readonly #bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.at = at;
  }

  /** Exact for every safe integer. */
  read(): number {
    const bytes = this.#bytes;
    let at = this.at;
    let low = bytes[at++] ?? 0;
    if (low >= 0x80) low += ((bytes[at++] ?? 0) << 7) - 0x80;
    this.at = at;
    return low < 0x4000 ? (low >> 1) ^ -(low & 1) : this.#readRest(low & 0x3fff);
  }

  #readRest(low: number): number {
    let magnitude = low >> 1;
    for (let scale = 2 ** 13; scale < 2 ** 63; scale *= 128) {
      const byte = this.#bytes[this.at++] ?? 0;
      magnitude += (byte & 0x7f) * scale;
      if (byte >= 0x80) continue;
      const value = low & 1 ? -magnitude - 1 : magnitude;
      // One length held as a float would make `at` a float for good, and slow every read.
      return value === (value | 0) ? value | 0 : value;
    }
    throw corrupt('a varint is longer than 10 bytes');
  }
}

export function varintSize(value: number): number {
  if (value >= -64 && value < 64) return 1;
  return value >= -8192 && value < 8192 ? 2 : longVarintSize(value);
}

function longVarintSize(value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let size = 1;
  for (let limit = 64; magnitude >= limit; limit *= 128) size++;
  return size;
}

/** Returns where the varint ends. Takes every safe integer. */
export function writeVarint(target: Buffer, start: number, value: number): number {
  if (value < -8192 || value >= 8192) return writeLongVarint(target, start, value);
  const zigzag = (value << 1) ^ (value >> 31);
  target[start] = zigzag < 0x80 ? zigzag : zigzag | 0x80;
  if (zigzag < 0x80) return start + 1;
  target[start + 1] = zigzag >> 7;
  return start + 2;
}

/** Divides, since shifts work on 32 bits only. */
function writeLongVarint(target: Buffer, start: number, value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let at = start;
  let bits = ((magnitude & 0x3f) << 1) | (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    target[at++] = bits | 0x80;
    bits = rest & 0x7f;
  }
  target[at] = bits;
  return at + 1;
}

/** A key, a value, or a header's name or value. Strings are written as UTF-8. */
export type Field = Uint8Array | string | null;

export function fieldLength(field: Field): number {
  if (field === null) return NULL_LENGTH;
  return typeof field !== 'string' || isShortAscii(field) ? field.length : Buffer.byteLength(field);
}

function isShortAscii(text: string): boolean {
  if (text.length > MAX_LOOPED_BYTES) return false;
  for (let index = 0; index < text.length; index++) if (text.charCodeAt(index) >= 0x80) return false;
  return true;
}

/** `length` is the field's `fieldLength`. */
export function copyField(target: Buffer, at: number, field: Uint8Array | string, length: number): void {
  if (typeof field !== 'string') {
    if (length > MAX_LOOPED_BYTES) target.set(field, at);
    else for (let index = 0; index < length; index++) target[at + index] = field[index] ?? 0;
  } else if (length > MAX_LOOPED_BYTES || length !== field.length) target.write(field, at, length);
  else for (let index = 0; index < length; index++) target[at + index] = field.charCodeAt(index);
}

export function fieldSize(length: number): number {
  return varintSize(length) + Math.max(length, 0);
}

/** Returns where the field ends. */
export function writeField(target: Buffer, start: number, field: Field, length = fieldLength(field)): number {
  const at = writeVarint(target, start, length);
  if (field === null) return at;
  copyField(target, at, field, length);
  return at + length;
}
