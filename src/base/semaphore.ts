import { Notifier } from './wait.js';

/** Lets a limited number of jobs run at once, in the order of the calls. */
export class Semaphore {
  readonly #count: number;
  /** The jobs that run, and then those that wait. */
  readonly #turns: symbol[] = [];
  readonly #moved = new Notifier();

  constructor(count = 1) {
    this.#count = count;
  }

  /** The signal ends the wait for a turn. The job must watch it for itself. */
  async take<T>(job: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const turn = Symbol();
    this.#turns.push(turn);
    try {
      await this.#moved.until(() => this.#turns.slice(0, this.#count).includes(turn), { signal });
      return await job();
    } finally {
      this.#turns.splice(this.#turns.indexOf(turn), 1);
      this.#moved.notify();
    }
  }
}
