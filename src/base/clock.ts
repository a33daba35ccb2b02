import { performance } from 'node:perf_hooks';

/** Node fires a longer timer at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

export interface Timer {
  cancel(): void;
}

/** Milliseconds on a clock that never goes back. */
export function now(): number {
  return performance.now();
}

/** Milliseconds since 1970, counted on from the start of the process, so that setting the system's clock does not move it. */
export function steadyTime(): number {
  return Math.floor(performance.timeOrigin + performance.now());
}

/**
 * Calls back after `ms`, and only once sockets have been read: after the event loop stalls, Node runs
 * timers first, and a deadline would beat an answer that arrived long ago.
 */
export function after(ms: number, callback: () => void): Timer {
  let immediate: NodeJS.Immediate | undefined;
  const timeout = setTimeout(
    () => (immediate = setImmediate(callback)),
    Math.min(Math.max(Math.ceil(ms), 0), MAX_DELAY_MS),
  );
  return {
    cancel() {
      clearTimeout(timeout);
      clearImmediate(immediate);
    },
  };
}

/** One timer that can be moved. */
export class Alarm {
  readonly #ring: () => void;
  #timer: Timer | undefined;
  #at = Infinity;

  constructor(ring: () => void) {
    this.#ring = ring;
  }

  get isSet(): boolean {
    return this.#at !== Infinity;
  }

  /** Rings when `now()` reaches `at`, in place of any earlier setting. `Infinity` turns it off. */
  set(at: number): void {
    if (at === this.#at) return;
    this.#timer?.cancel();
    this.#at = at;
    if (at !== Infinity) this.#start();
  }

  cancel(): void {
    this.set(Infinity);
  }

  #start(): void {
    this.#timer = after(this.#at - now(), () => {
      // Node's timers round to milliseconds, and may be a little early.
      if (now() < this.#at) return this.#start();
      this.#at = Infinity;
      this.#ring();
    });
  }
}
