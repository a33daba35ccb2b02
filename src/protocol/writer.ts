/** From this size, bytes are cheaper as a part of their own than as a copy. */
const BORROWED_FROM_BYTES = 4 * 1024;

/** Writes Kafka's primitive types into a buffer that grows as needed. */
export class Writer {
  /** What comes before the buffer's content. */
  readonly #parts: Buffer[] = [];
  #buffer = Buffer.allocUnsafe(256);
  #at = 0;

  int8(value: number): void {
    this.#reserve(1);
    this.#at = this.#buffer.writeInt8(value, this.#at);
  }

  int16(value: number): void {
    this.#reserve(2);
    this.#at = this.#buffer.writeInt16BE(value, this.#at);
  }

  int32(value: number): void {
    this.#reserve(4);
    this.#at = this.#buffer.writeInt32BE(value, this.#at);
  }

  int64(value: bigint): void {
    this.#reserve(8);
    this.#at = this.#buffer.writeBigInt64BE(value, this.#at);
  }

  unsignedVarint(value: number): void {
    this.#reserve(5);
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.#buffer[this.#at++] = (rest & 0x7f) | 0x80;
    this.#buffer[this.#at++] = rest;
  }

  bytes(value: Uint8Array): void {
    if (value.length >= BORROWED_FROM_BYTES) return this.#borrow(value);
    this.#reserve(value.length);
    this.#buffer.set(value, this.#at);
    this.#at += value.length;
  }

  text(value: string, byteLength: number): void {
    this.#reserve(byteLength);
    this.#at += this.#buffer.write(value, this.#at, byteLength);
  }

  finish(): Buffer {
    return this.#parts.length === 0 ? this.#buffer.subarray(0, this.#at) : Buffer.concat(this.finishInParts());
  }

  /** Some of the parts are what was given to `bytes`, and not a copy. */
  finishInParts(): Buffer[] {
    return [...this.#parts, this.#buffer.subarray(0, this.#at)];
  }

  #borrow({ buffer, byteOffset, length }: Uint8Array): void {
    this.#parts.push(this.#buffer.subarray(0, this.#at), Buffer.from(buffer, byteOffset, length));
    this.#buffer = this.#buffer.subarray(this.#at);
    this.#at = 0;
  }

  #reserve(length: number): void {
    if (this.#at + length <= this.#buffer.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.#buffer.length * 2, this.#at + length + 256));
    this.#buffer.copy(larger, 0, 0, this.#at);
    this.#buffer = larger;
  }
}
