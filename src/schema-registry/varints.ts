import { writeVarint } from '../records/varint.js';

/** Walks over bytes that hold zig-zag varints, as Avro's lengths and Protobuf's message indexes are. */
export class Cursor {
  position = 0;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** Exact up to 2^52, which no length reaches. */
  varint(): number {
    let value = 0;
    for (let weight = 1; weight <= 2 ** 63; weight *= 128) {
      const byte = this.#bytes[this.position++];
      if (byte === undefined) break;
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
    }
    throw new RangeError('A number is cut short, or too long.');
  }

  skip(count: number): void {
    this.position += count;
    if (count < 0 || this.position > this.#bytes.length) throw new RangeError('A length points outside the bytes.');
  }
}

/** Of numbers that fit in 32 bits. */
export function varints(numbers: readonly number[]): Buffer {
  const bytes = Buffer.alloc(5 * numbers.length);
  const end = numbers.reduce((at, number) => writeVarint(bytes, at, number), 0);
  return bytes.subarray(0, end);
}
