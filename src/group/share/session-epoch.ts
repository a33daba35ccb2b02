import { INT32_MAX } from '../../base/options.js';

/** Stands in the epoch's place while the heartbeat thread has a request under way. */
const LENT = -1;

/** The epoch of a share session's next request. It is in shared memory, since the heartbeat thread sends requests too. */
export class SessionEpoch {
  readonly cell: Int32Array;

  constructor(cell: Int32Array = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT))) {
    this.cell = cell;
  }

  /** Uses up an epoch. Undefined while it is lent: two connections keep no order, so only one may be asking. */
  take(): number | undefined {
    return this.#replace(following);
  }

  /** `giveBack` must follow. */
  borrow(): number | undefined {
    return this.#replace(() => LENT);
  }

  giveBack(epoch: number, wasUsed: boolean): void {
    Atomics.store(this.cell, 0, wasUsed ? following(epoch) : epoch);
  }

  #replace(next: (epoch: number) => number): number | undefined {
    const epoch = Atomics.load(this.cell, 0);
    return epoch !== LENT && Atomics.compareExchange(this.cell, 0, epoch, next(epoch)) === epoch ? epoch : undefined;
  }
}

/** Zero opens a session, so the count wraps to 1. */
function following(epoch: number): number {
  return epoch === INT32_MAX ? 1 : epoch + 1;
}
