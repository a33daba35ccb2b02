import { isObject } from '../base/options.js';
import { JsonLayout } from './json-layout.js';
import { MAX_COPIED_SLICE, type TextWindow } from './text.js';

/** Past this, the cost of calling `JSON.parse` is small beside its work, which it does well. */
const MAX_LAYOUT_BYTES = 256;
/** Each string that is long or not ASCII takes a call into Node. With more, `JSON.parse` is faster. */
const MAX_COSTLY_STRINGS = 2;
/** A miss is read twice. A layout earns 1 for each record that fits it, pays for each miss, and is dropped once in debt. */
const CREDIT = { initial: 8, max: 64, perMiss: 4 };
/** Between two layouts, so that a topic without one loses next to nothing by the tries. */
const RECORDS_OF_REST = 500;

/**
 * Reads one serde's JSON. A topic's records mostly have the same names in the same order, and a small one is read faster
 * by comparing them with an earlier record's. `parse` gets the rest, and so finds every error.
 */
export class JsonReader {
  readonly #parse: (text: string, size: number) => unknown;
  #layout: JsonLayout | undefined;
  #credit = 0;
  #restLeft = 0;

  constructor(parse: (text: string, size: number) => unknown) {
    this.#parse = parse;
  }

  read(texts: TextWindow, bytes: Buffer, start: number, length: number): unknown {
    if (length > MAX_LAYOUT_BYTES) return this.#parse(texts.borrow(bytes, start, length), length);
    const object = this.#layout?.read(texts, bytes, start, start + length);
    if (object === undefined) return this.#missed(texts.borrow(bytes, start, length), length);
    if (this.#credit < CREDIT.max) this.#credit++;
    return object;
  }

  #missed(text: string, size: number): unknown {
    const value = this.#parse(text, size);
    if (this.#layout) {
      if ((this.#credit -= CREDIT.perMiss) < 0) this.#layout = undefined;
    } else if (this.#restLeft-- === 0) {
      if (costlyStringsIn(value) <= MAX_COSTLY_STRINGS)
        this.#layout = JsonLayout.of(value, text.includes('": ') ? ' ' : '');
      this.#credit = CREDIT.initial;
      this.#restLeft = RECORDS_OF_REST;
    }
    return value;
  }
}

function costlyStringsIn(value: unknown): number {
  if (typeof value === 'string')
    return Number(value.length > MAX_COPIED_SLICE || Buffer.byteLength(value) > value.length);
  return isObject(value) ? Object.values(value).reduce<number>((sum, inner) => sum + costlyStringsIn(inner), 0) : 0;
}
