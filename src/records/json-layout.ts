import { isObject } from '../base/options.js';
import type { TextWindow } from './text.js';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;
const TRUE = wordOf('true');
const NULL = wordOf('null');
const FALS = wordOf('fals');
const LETTER_E = 0x65;
/** With no more digits than this, a number and its power of ten are exact, so dividing them rounds as parsing does. */
const MAX_DIGITS = 15;

interface Property {
  readonly name: string;
  /** What stands before its value, as in `,"name":`, in words of four bytes. The last overlaps the one before it. */
  readonly lead: readonly number[];
  readonly leadLength: number;
  readonly inner: JsonLayout | undefined;
}

/**
 * The names of a JSON object, in their order. Reading text that has the same ones gives what `JSON.parse` would.
 * For all else, valid or not, it gives undefined: other names, arrays, escapes, exponents and long numbers.
 */
export class JsonLayout {
  readonly #properties: readonly Property[];
  readonly #blank: Record<string, unknown>;
  /** Where the last value that was read ends. */
  #at = 0;

  /** `gap` follows each colon and comma. */
  private constructor(entries: readonly [string, unknown][], gap: string) {
    this.#properties = entries.map(([name, value], index) => {
      const lead = Buffer.from(`${index === 0 ? '{' : `,${gap}`}${JSON.stringify(name)}:${gap}`);
      return { name, lead: wordsOf(lead), leadLength: lead.length, inner: JsonLayout.of(value, gap) };
    });
    // Parsed, since V8 then gives it, and its copies, room for just these properties inside the object.
    const blank = JSON.stringify(Object.fromEntries(entries.map(([name]) => [name, null])));
    this.#blank = JSON.parse(blank) as Record<string, unknown>;
  }

  /** Undefined unless the sample is an object with properties. */
  static of(sample: unknown, gap: string): JsonLayout | undefined {
    const entries = isObject(sample) ? Object.entries(sample) : [];
    return entries.length > 0 ? new JsonLayout(entries, gap) : undefined;
  }

  read(texts: TextWindow, bytes: Buffer, start: number, end: number): object | undefined {
    const object = this.#object(texts, bytes, start, end);
    return this.#at === end ? object : undefined;
  }

  /** A value may be read past `end`, but then neither a name nor the brace is found behind it. */
  #object(texts: TextWindow, bytes: Buffer, start: number, end: number): object | undefined {
    const words = texts.wordsOf(bytes);
    const object = { ...this.#blank };
    let at = start;
    for (const property of this.#properties) {
      if (at + property.leadLength >= end || !hasLead(words, at, property)) return undefined;
      at += property.leadLength;
      const value = this.#value(texts, bytes, at, end, property.inner);
      if (value === undefined) return undefined;
      object[property.name] = value;
      at = this.#at;
    }
    this.#at = at + 1;
    return at < end && bytes[at] === CLOSING_BRACE ? object : undefined;
  }

  #value(texts: TextWindow, bytes: Buffer, at: number, end: number, inner: JsonLayout | undefined): unknown {
    const first = bytes[at] ?? 0;
    if (isDigit(first)) return this.#number(bytes, at);
    if (first === QUOTE) return this.#string(texts, bytes, at + 1, end);
    if (first === MINUS) {
      const magnitude = this.#number(bytes, at + 1);
      return magnitude === undefined ? undefined : -magnitude;
    }
    if (first !== OPENING_BRACE || !inner) return this.#constant(texts.wordsOf(bytes), at, end);
    const object = inner.#object(texts, bytes, at, end);
    this.#at = inner.#at;
    return object;
  }

  #number(bytes: Buffer, start: number): number | undefined {
    let digits = 0;
    let at = start;
    let byte;
    for (; isDigit((byte = bytes[at] ?? 0)); at++) digits = digits * 10 + (byte - ZERO);
    if (at === start || (bytes[start] === ZERO && at > start + 1)) return undefined;
    this.#at = at;
    if (byte !== POINT) return at - start <= MAX_DIGITS ? digits : undefined;

    let scale = 1;
    for (at++; isDigit((byte = bytes[at] ?? 0)); at++, scale *= 10) digits = digits * 10 + (byte - ZERO);
    this.#at = at;
    return scale > 1 && at - start - 1 <= MAX_DIGITS ? digits / scale : undefined;
  }

  #string(texts: TextWindow, bytes: Buffer, start: number, end: number): string | undefined {
    const words = texts.wordsOf(bytes);
    let at = start;
    while (at + 4 <= end && isPlainText(words.getInt32(at, true))) at += 4;
    for (let byte; (byte = bytes[at] ?? 0) !== QUOTE; at++)
      if (at >= end || byte < SPACE || byte === BACKSLASH) return undefined;
    this.#at = at + 1;
    return texts.keep(bytes, start, at - start);
  }

  #constant(words: DataView, at: number, end: number): boolean | null | undefined {
    if (at + 4 >= end) return undefined;
    const word = words.getInt32(at, true);
    this.#at = at + (word === FALS ? 5 : 4);
    if (word === TRUE) return true;
    if (word === NULL) return null;
    return word === FALS && words.getUint8(at + 4) === LETTER_E ? false : undefined;
  }
}

function hasLead(words: DataView, at: number, { lead, leadLength }: Property): boolean {
  const last = lead.length - 1;
  for (let index = 0; index < last; index++) if (words.getInt32(at + 4 * index, true) !== lead[index]) return false;
  return words.getInt32(at + leadLength - 4, true) === lead[last];
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

/** False if one of four bytes is a quote, a backslash or a control character: only those borrow when subtracted from. */
function isPlainText(word: number): boolean {
  const borrows = ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101) | (word - 0x20202020);
  return (borrows & ~word & 0x80808080) === 0;
}

function wordOf(text: string): number {
  return Buffer.from(text).readInt32LE();
}

function wordsOf(bytes: Buffer): number[] {
  const length = Math.ceil(bytes.length / 4);
  return Array.from({ length }, (_, index) => bytes.readInt32LE(Math.min(4 * index, bytes.length - 4)));
}
