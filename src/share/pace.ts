/** How far ahead to acquire: for a few fetches' time, so that handlers never wait for one, but within bounds. */
const HORIZON = { fetches: 4, leastMs: 10, mostMs: 100 };
/** The weight of the latest handler in the average. */
const SMOOTHING = 1 / 8;
const MAX_BYTES_AHEAD = 32 * 2 ** 20;

export interface PaceLimits {
  readonly concurrency: number;
  readonly maxRecordsPerSecond: number;
  /** The most records to hold beyond the free handlers. */
  readonly maxAhead: number;
}

export interface Load {
  /** How many handlers could start now. */
  readonly free: number;
  readonly fetchLatencyMs: number;
  readonly bytesPerRecord: number;
}

/**
 * Tells how many records a run can start soon, from how long its handlers take. Slow handlers get a record only when one
 * of them is free. Quick ones get more, though never more than they have finished, so a run starts with care.
 */
export class Pace {
  readonly #limits: PaceLimits;
  #finished = 0;
  #handlerMs = 0;

  constructor(limits: PaceLimits) {
    this.#limits = limits;
  }

  noteFinished(durationMs: number): void {
    this.#handlerMs += (durationMs - this.#handlerMs) * Math.max(SMOOTHING, 1 / ++this.#finished);
  }

  /** Starts with care again. */
  reset(): void {
    this.#finished = 0;
  }

  startableSoon({ free, fetchLatencyMs, bytesPerRecord }: Load): number {
    const { concurrency, maxRecordsPerSecond, maxAhead } = this.#limits;
    const horizonMs = Math.min(HORIZON.mostMs, Math.max(HORIZON.leastMs, fetchLatencyMs * HORIZON.fetches));
    const byPace = (concurrency * horizonMs) / this.#handlerMs;
    const ahead = Math.floor(Math.min(byPace, this.#finished, maxAhead, MAX_BYTES_AHEAD / bytesPerRecord));
    return Math.min(free + ahead, Math.ceil((maxRecordsPerSecond * horizonMs) / 1000));
  }
}
