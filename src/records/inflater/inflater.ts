import { now } from '../../base/clock.js';
import type { CompressionType } from '../compression/codecs.js';
import type { Tray } from './tray.js';

/** A reader that has not come back for its tray by then may have been paused or dropped. */
const ABANDONED_AFTER_MS = 1_000;

export interface Order {
  readonly tray: number;
  readonly compression: CompressionType;
}

/** A reader's hold on a tray. */
export interface Loan {
  /** As `Tray.take`. It gives nothing once the tray has gone to another reader. */
  take(index: number): Buffer | undefined;
  end(): void;
}

/** Lends trays to readers, and passes them to whoever inflates. */
export class Inflater {
  readonly #places: { readonly tray: Tray; loan: Loan | undefined; since: number }[];
  readonly #post: (order: Order) => void;

  constructor(trays: readonly Tray[], post: (order: Order) => void) {
    this.#places = trays.map((tray) => ({ tray, loan: undefined, since: 0 }));
    this.#post = post;
  }

  /** Gives nothing if every tray is in use. */
  submit(compression: CompressionType, compressed: readonly Buffer[], time = now()): Loan | undefined {
    const place = this.#places.find(
      ({ tray, loan, since }) => !tray.isLent && (!loan || time - since >= ABANDONED_AFTER_MS),
    );
    if (!place) return undefined;
    const loan: Loan = {
      take: (index) => (place.loan === loan ? place.tray.take(index) : undefined),
      end() {
        if (place.loan === loan) place.loan = undefined;
      },
    };
    place.loan = loan;
    place.since = time;
    place.tray.fill(compressed);
    this.#post({ tray: this.#places.indexOf(place), compression });
    return loan;
  }
}
