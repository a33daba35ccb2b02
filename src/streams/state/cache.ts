const LENDING_UP_TO_SHARE = 3 / 4;

/** Holds memory that only makes something faster. */
export interface Borrower {
  giveBack(): void;
}

/** The one budget that all of an instance's stores share. */
export class Cache {
  /** They give way before a commit is forced. */
  readonly borrowers = new Set<Borrower>();
  readonly #maxBytes: number;
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** An estimate of the heap that cached rows take. */
  get bytes(): number {
    return this.#bytes;
  }

  get canLend(): boolean {
    return this.#bytes < this.#maxBytes * LENDING_UP_TO_SHARE;
  }

  /** Changed rows can leave only through a commit, so this forces one. */
  get isFull(): boolean {
    return this.#bytes > this.#maxBytes;
  }

  charge(bytes: number): void {
    this.#bytes += bytes;
    if (bytes > 0 && this.isFull) for (const borrower of this.borrowers) borrower.giveBack();
  }

  /** After a commit: if it is full, each store gives up the same share, which leaves it half full. */
  trim(stores: readonly { evict(shareToKeep: number): void }[]): void {
    if (!this.isFull) return;
    const share = this.#maxBytes / 2 / this.#bytes;
    for (const store of stores) store.evict(share);
  }
}
