import { recycleFrame } from '../protocol/frame-pool.js';

/** What the objects around a response cost, so that a flood of tiny ones is bounded too. */
const RESPONSE_OVERHEAD_BYTES = 1024;

/** Counts the memory that prefetching keeps alive. One partition's bytes hold their whole response, so that is what counts. */
export class PrefetchBudget {
  readonly limit: number;
  readonly #onRelease: () => void;
  readonly #holders = new Map<ArrayBufferLike, number>();
  #used = 0;

  constructor(limit: number, onRelease: () => void) {
    this.limit = limit;
    this.#onRelease = onRelease;
  }

  get used(): number {
    return this.#used;
  }

  get room(): number {
    return this.limit - this.#used;
  }

  /** For memory with one owner: a response on its way, or an inflated batch. Negative to give it back. */
  charge(bytes: number): void {
    this.#used += bytes;
  }

  hold({ buffer }: Buffer): void {
    const holders = this.#holders.get(buffer) ?? 0;
    if (holders === 0) this.#used += buffer.byteLength + RESPONSE_OVERHEAD_BYTES;
    this.#holders.set(buffer, holders + 1);
  }

  /** After the last holder's, the memory takes another response. */
  release({ buffer }: Buffer): void {
    const holders = (this.#holders.get(buffer) ?? 0) - 1;
    if (holders > 0) {
      this.#holders.set(buffer, holders);
    } else {
      this.#holders.delete(buffer);
      this.#used -= buffer.byteLength + RESPONSE_OVERHEAD_BYTES;
      recycleFrame(buffer);
    }
    this.#onRelease();
  }
}
