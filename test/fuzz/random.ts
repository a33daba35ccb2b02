import { createHash } from 'node:crypto';

/** A xorshift generator. Each case has its own, so that it can be run again alone. */
export class Random {
  #state: number;

  constructor(seed: string) {
    this.#state = createHash('md5').update(seed).digest().readInt32LE() || 1;
  }

  /** From 0, up to but without `limit`. */
  below(limit: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor(((Math.imul(this.#state, 0x9e3779bb) >>> 0) / 2 ** 32) * limit);
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  list<T>(least: number, most: number, item: (index: number) => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => item(index));
  }

  bytes(least: number, most = least): Buffer {
    return Buffer.from(this.list(least, most, () => this.below(256)));
  }
}
