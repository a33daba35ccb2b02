/** Rows in the binary format of COPY, which needs no escapes and spares the server all parsing. */
const HEADER = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const TRAILER = Buffer.from([0xff, 0xff]);
const FIRST_CHUNK_BYTES = 16 * 1024;
const MAX_CHUNK_BYTES = 256 * 1024;
/** Up to here, a loop is faster than a call into Node. */
const SHORT_TEXT = 24;
const LONG_TEXT = 4_096;
const TWO_TO_32 = 2 ** 32;

/** `field…` writes a length and a value. The others write only the value. */
export class CopyBuffer {
  readonly #full: Buffer[] = [];
  readonly #spare: Buffer[];
  readonly #reusable: Buffer[] = [];
  #fullBytes = 0;
  #chunk: Buffer = Buffer.alloc(0);
  #view = new DataView(this.#chunk.buffer);
  #at = 0;

  /** One batch hands its chunks on to the next, since the garbage collector would take several batches' time to free them. */
  constructor(spareChunks: Buffer[] = []) {
    this.#spare = spareChunks;
  }

  get bytes(): number {
    return this.#fullBytes + this.#at;
  }

  /** All that a COPY is sent. */
  get stream(): Buffer[] {
    return [HEADER, ...this.#full, this.#chunk.subarray(0, this.#at), TRAILER].filter(({ length }) => length > 0);
  }

  /** Only once nothing reads or writes it any more. */
  release(): void {
    this.#spare.push(...this.#reusable.splice(0));
  }

  /** Gives what has been written, and starts over. For a value whose length has to go before it. */
  drain(): Buffer {
    const bytes = Buffer.concat([...this.#full.splice(0), this.#chunk.subarray(0, this.#at)]);
    this.#fullBytes = this.#at = this.#reusable.length = 0;
    return bytes;
  }

  int16(value: number): void {
    const at = this.#claim(2);
    this.#view.setInt16(at, value);
  }

  int32(value: number): void {
    const at = this.#claim(4);
    this.#view.setInt32(at, value);
  }

  fieldInt32(value: number): void {
    const at = this.#field(4);
    this.#view.setInt32(at, value);
  }

  fieldInt64(value: number | bigint): void {
    const at = this.#field(8);
    if (typeof value === 'bigint') return this.#view.setBigInt64(at, value);
    this.#view.setInt32(at, Math.floor(value / TWO_TO_32));
    this.#view.setUint32(at + 4, value >>> 0);
  }

  fieldFloat(value: number, width: 4 | 8): void {
    const at = this.#field(width);
    if (width === 4) this.#view.setFloat32(at, value);
    else this.#view.setFloat64(at, value);
  }

  fieldByte(value: number): void {
    const at = this.#field(1);
    this.#chunk[at] = value;
  }

  /** `prefix` is a byte that goes before them. */
  fieldBytes(bytes: Uint8Array, prefix?: number): void {
    let at = this.#field(bytes.length + (prefix === undefined ? 0 : 1));
    if (prefix !== undefined) this.#chunk[at++] = prefix;
    this.#chunk.set(bytes, at);
  }

  fieldText(text: string | Uint8Array, prefix?: number): void {
    if (typeof text !== 'string') return this.fieldBytes(text, prefix);
    const { length } = text;
    const start = this.#field(1 + (length > LONG_TEXT ? Buffer.byteLength(text) : 3 * length));
    const chunk = this.#chunk;
    let at = start;
    if (prefix !== undefined) chunk[at++] = prefix;
    let all = length > SHORT_TEXT ? 0x80 : 0;
    for (let index = 0; index < length && all < 0x80; index++) all |= chunk[at + index] = text.charCodeAt(index);
    this.#at = at + (all < 0x80 ? length : chunk.write(text, at));
    this.#view.setInt32(start - 4, this.#at - start);
  }

  #field(length: number): number {
    const at = this.#claim(4 + length);
    this.#view.setInt32(at, length);
    return at + 4;
  }

  /** Gives the place for so many bytes, in what is then the current chunk. */
  #claim(length: number): number {
    if (this.#at + length > this.#chunk.length) this.#grow(length);
    const at = this.#at;
    this.#at += length;
    return at;
  }

  #grow(length: number): void {
    if (this.#at > 0) this.#full.push(this.#chunk.subarray(0, this.#at));
    this.#fullBytes += this.#chunk.length;
    const size = Math.max(length, Math.min(Math.max(this.#fullBytes, FIRST_CHUNK_BYTES), MAX_CHUNK_BYTES));
    this.#chunk = size === MAX_CHUNK_BYTES ? this.#reusableChunk() : Buffer.allocUnsafeSlow(size);
    this.#view = new DataView(this.#chunk.buffer);
    this.#at = 0;
  }

  #reusableChunk(): Buffer {
    const chunk = this.#spare.pop() ?? Buffer.allocUnsafeSlow(MAX_CHUNK_BYTES);
    this.#reusable.push(chunk);
    return chunk;
  }
}
