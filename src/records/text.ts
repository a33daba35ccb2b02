/** V8 copies a slice this short. A longer one points into the string that it came from. */
export const MAX_COPIED_SLICE = 12;
/** Past this, looking for bytes that are not ASCII costs more than a call into Node does. */
const MAX_WINDOWED_BYTES = 192;
const WINDOW_BYTES = 8 * 1024;
const NO_BYTES = Buffer.alloc(0);

/**
 * Decodes fields that lie one behind another in bytes that do not change, as `toString` would. Each `toString` is a
 * call into Node's C++, which costs more than decoding a short field does, so one call serves many.
 */
export class TextWindow {
  #bytes: Buffer = NO_BYTES;
  #words: DataView = new DataView(NO_BYTES.buffer);
  #start = 0;
  #text = '';

  /** For text that may live long. */
  keep(bytes: Buffer, start: number, length: number): string {
    return length <= MAX_COPIED_SLICE
      ? this.borrow(bytes, start, length)
      : bytes.toString(undefined, start, start + length);
  }

  /** The result keeps the whole window alive: parse it, and let it go. */
  borrow(bytes: Buffer, start: number, length: number): string {
    const end = start + length;
    if (length > MAX_WINDOWED_BYTES) return bytes.toString(undefined, start, end);
    if (!isAscii(this.wordsOf(bytes), start, end)) return bytes.toString(undefined, start, end);
    if (start < this.#start || end > this.#start + this.#text.length) this.#move(start);
    return this.#text.slice(start - this.#start, end - this.#start);
  }

  /** For reading four bytes at a time. */
  wordsOf(bytes: Buffer): DataView {
    if (bytes !== this.#bytes) {
      this.#bytes = bytes;
      this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      this.#text = '';
    }
    return this.#words;
  }

  #move(start: number): void {
    this.#start = start;
    // One character a byte, whatever lies between the fields.
    this.#text = this.#bytes.toString('latin1', start, start + WINDOW_BYTES);
  }
}

function isAscii(words: DataView, start: number, end: number): boolean {
  let bits = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) bits |= words.getInt32(at, true);
  for (; at < end; at++) bits |= words.getUint8(at);
  return (bits & 0x80808080) === 0;
}
