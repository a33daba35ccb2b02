import { allocateFrame } from './frame-pool.js';
import { SIZE_BYTES } from './frames.js';

const SCRATCH_BYTES = 16 * 1024;

/**
 * Cuts a byte stream into frames, each in a buffer of its own. With `onread`, the socket fills `space`,
 * so all but the start of a large frame lands in place with no copy.
 */
export class FrameAssembler {
  readonly #checkSize: (size: number) => void;
  readonly #onFrame: (payload: Buffer) => void;
  readonly #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  readonly #size = Buffer.alloc(SIZE_BYTES);
  /** Either `#size` or a payload. */
  #target: Buffer = this.#size;
  #filled = 0;

  /** `checkSize` throws to refuse a frame, before anything is allocated for it. */
  constructor(checkSize: (size: number) => void, onFrame: (payload: Buffer) => void) {
    this.#checkSize = checkSize;
    this.#onFrame = onFrame;
  }

  /** Where the next read should go. */
  get space(): Buffer {
    return this.#readsInPlace ? this.#target.subarray(this.#filled) : this.#scratch;
  }

  /** Reports that `length` bytes were read into `space`. */
  filled(length: number): void {
    if (this.#readsInPlace) this.#advance(length);
    else this.push(this.#scratch.subarray(0, length));
  }

  /** Takes bytes that were read elsewhere. */
  push(chunk: Buffer): void {
    for (let at = 0; at < chunk.length;) {
      const copied = chunk.copy(this.#target, this.#filled, at);
      at += copied;
      this.#advance(copied);
    }
  }

  get #readsInPlace(): boolean {
    return this.#target !== this.#size;
  }

  #advance(length: number): void {
    this.#filled += length;
    if (this.#filled < this.#target.length) return;
    this.#filled = 0;
    if (this.#target === this.#size) {
      const size = this.#size.readUInt32BE();
      this.#checkSize(size);
      this.#target = allocateFrame(size);
      if (size > 0) return;
    }
    const payload = this.#target;
    this.#target = this.#size;
    this.#onFrame(payload);
  }
}
