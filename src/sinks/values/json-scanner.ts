/** Finds where JSON's values end, and makes sure on the way that they are JSON, without building them. */
export const [QUOTE, COMMA, COLON, OPEN_BRACE, CLOSE_BRACE] = [0x22, 0x2c, 0x3a, 0x7b, 0x7d];
const [BACKSLASH, MINUS, POINT, ZERO, NINE, OPEN_BRACKET, CLOSE_BRACKET] = [0x5c, 0x2d, 0x2e, 0x30, 0x39, 0x5b, 0x5d];
const SHORT_ESCAPES = Buffer.from('"\\/bfnrt');
const WORDS = ['true', 'false', 'null'].map((word) => Buffer.from(word));
const MAX_DEPTH = 64;
const MAX_NUMBER_BYTES = 100;

/** Stands for a place where the bytes are not JSON, or are of a rare kind that is left to `JSON.parse`. */
export const GAVE_UP = -1;

/** Each method takes the place where something starts, and gives the place after it, or `GAVE_UP`. */
export class JsonScanner {
  /** What was met since the caller last cleared them. */
  hasEscape = false;
  hasUnicodeEscape = false;
  hasNonAscii = false;
  #bytes: Uint8Array = new Uint8Array();
  #end = 0;

  use(bytes: Uint8Array, end: number): void {
    this.#bytes = bytes;
    this.#end = end;
  }

  /** 0 outside the value. */
  byteAt(at: number): number {
    return at >= 0 && at < this.#end ? (this.#bytes[at] as number) : 0;
  }

  space(from: number): number {
    let at = from;
    for (let byte; (byte = this.byteAt(at)) === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;) at++;
    return at;
  }

  value(at: number, depth: number): number {
    const byte = this.byteAt(at);
    if (byte === QUOTE) return this.string(at);
    if (byte === OPEN_BRACE) return this.#members(at, CLOSE_BRACE, depth);
    if (byte === OPEN_BRACKET) return this.#members(at, CLOSE_BRACKET, depth);
    if (byte <= NINE) return this.#number(at);
    for (const word of WORDS) if (this.has(at, word)) return at + word.length;
    return GAVE_UP;
  }

  has(at: number, expected: Uint8Array): boolean {
    const bytes = this.#bytes;
    if (at + expected.length > this.#end) return false;
    for (let index = 0; index < expected.length; index++) if (bytes[at + index] !== expected[index]) return false;
    return true;
  }

  string(from: number): number {
    if (this.byteAt(from) !== QUOTE) return GAVE_UP;
    const bytes = this.#bytes;
    const end = this.#end;
    let all = 0;
    for (let at = from + 1; at < end; at++) {
      const byte = bytes[at] as number;
      all |= byte;
      if (byte > QUOTE && byte !== BACKSLASH) continue;
      if (byte === QUOTE) {
        if (all >= 0x80) this.hasNonAscii = true;
        return at + 1;
      }
      if (byte < 0x20 || (byte === BACKSLASH && !this.#isEscape(++at))) break;
    }
    return GAVE_UP;
  }

  #isEscape(at: number): boolean {
    this.hasEscape = true;
    if (this.byteAt(at) !== 0x75) return SHORT_ESCAPES.includes(this.byteAt(at));
    this.hasUnicodeEscape = true;
    return /^[\da-f]{4}$/i.test(String.fromCharCode(...this.#bytes.subarray(at + 1, at + 5)));
  }

  #members(from: number, closer: number, depth: number): number {
    if (depth > MAX_DEPTH) return GAVE_UP;
    let at = this.space(from + 1);
    if (this.byteAt(at) === closer) return at + 1;
    for (;;) {
      if (closer === CLOSE_BRACE) {
        at = this.space(this.string(at));
        if (this.byteAt(at) !== COLON) return GAVE_UP;
        at = this.space(at + 1);
      }
      at = this.space(this.value(at, depth + 1));
      const byte = this.byteAt(at);
      if (byte !== COMMA) return byte === closer ? at + 1 : GAVE_UP;
      at = this.space(at + 1);
    }
  }

  /** It stops before an exponent, at which its caller then gives up. */
  #number(from: number): number {
    const first = this.byteAt(from) === MINUS ? from + 1 : from;
    let at = this.byteAt(first) === ZERO ? first + 1 : this.#digits(first);
    if (this.byteAt(at) === POINT) at = this.#digits(at + 1);
    return at - from > MAX_NUMBER_BYTES ? GAVE_UP : at;
  }

  #digits(from: number): number {
    let at = from;
    for (let byte; (byte = this.byteAt(at)) >= ZERO && byte <= NINE;) at++;
    return at > from ? at : GAVE_UP;
  }
}
