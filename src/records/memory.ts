import { viewOf } from './view.js';

/** Bytes that records point into. */
export class Memory {
  readonly bytes: Buffer;
  // These two are slow to ask a Buffer for.
  readonly #buffer: ArrayBufferLike;
  readonly #byteOffset: number;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.#buffer = bytes.buffer;
    this.#byteOffset = bytes.byteOffset;
  }

  view(at: number, length: number): Buffer {
    return viewOf(this.#buffer, this.#byteOffset + at, length);
  }

  /** A key or value, whose length is negative if it is null. */
  field(at: number, length: number): Buffer | null {
    return length < 0 ? null : viewOf(this.#buffer, this.#byteOffset + at, length);
  }
}
