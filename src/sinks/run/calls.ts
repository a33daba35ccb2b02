import { now } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { scoped } from '../../base/wait.js';
import { unavailable } from '../errors.js';

/** A call that has taken this long shows in `health()`. */
const SLOW_MS = 10_000;

/** Puts a deadline on each call to the destination, and knows what is wrong with it. */
export class Calls {
  /** In a row, since the table was last known to be up to date. */
  failures = 0;
  readonly #timeoutMs: number;
  #outage: string | undefined;
  #busySince = Infinity;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  get trouble(): string | undefined {
    const busyMs = now() - this.#busySince;
    return (
      this.#outage ??
      (busyMs > SLOW_MS ? `The destination has not answered for ${Math.round(busyMs / 1000)} s.` : undefined)
    );
  }

  async make<T>(signal: AbortSignal, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const timeoutMs = this.#timeoutMs;
    const onTimeout = (): Error =>
      unavailable(`The destination did not answer within commitTimeoutMs (${timeoutMs} ms).`);
    this.#busySince = now();
    try {
      return await scoped({ signals: [signal], timeoutMs, onTimeout }, call);
    } finally {
      this.#busySince = Infinity;
    }
  }

  noteOutage(error: unknown): void {
    this.failures++;
    this.#outage = messageOf(error);
  }

  noteUpToDate(): void {
    this.failures = 0;
    this.#outage = undefined;
  }
}
