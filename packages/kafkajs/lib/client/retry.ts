/** KafkaJS gives up after a number of retries, where Drover gives up after a time. */
import { isError, messageOf } from '../../../../src/base/errors.js';
import { isObject } from '../../../../src/base/options.js';
import { sleep } from '../../../../src/base/wait.js';
import type { RetryOptions } from '../../types/index.js';
import { KafkaJSNonRetriableError, KafkaJSNumberOfRetriesExceeded } from '../errors/classes.js';
import { toKafkaJSError } from '../errors/translate.js';

export type RetrySettings = Required<Omit<RetryOptions, 'restartOnFailure'>> & RetryOptions;

const DEFAULTS = { retries: 5, initialRetryTime: 300, maxRetryTime: 30_000, multiplier: 2, factor: 0.2 };
const DEFAULTS_IN_TESTS = { retries: 15, initialRetryTime: 50, maxRetryTime: 1_000, multiplier: 1.5, factor: 0.02 };
/** These show a mistake in the program, which no retry mends. */
const MISTAKES = ['TypeError', 'RangeError', 'ReferenceError', 'SyntaxError'];

/** Later options win. */
export function retrySettings(...given: readonly (RetryOptions | null | undefined)[]): RetrySettings {
  const entries = given.flatMap((options) => Object.entries(options ?? {})).filter(([, value]) => value !== undefined);
  return { ...(process.env.NODE_ENV === 'test' ? DEFAULTS_IN_TESTS : DEFAULTS), ...Object.fromEntries(entries) };
}

/** All the pauses between retries together. */
export function pausesMs({ retries, initialRetryTime, multiplier, maxRetryTime }: RetrySettings): number {
  const growing = Math.min(retries, 100);
  const pauses = Array.from({ length: growing }, (_, count) =>
    Math.min(initialRetryTime * multiplier ** count, maxRetryTime),
  );
  return pauses.reduce((sum, pause) => sum + pause, (retries - growing) * maxRetryTime);
}

/** Counts the failures of one piece of work. */
export class RetryCount {
  retryCount = 0;
  /** The pause before the next retry. */
  retryTime: number;
  readonly #settings: RetrySettings;

  constructor(settings: RetrySettings) {
    this.#settings = settings;
    this.retryTime = this.#varied(settings.initialRetryTime);
  }

  /** Returns how long to pause before the retry, or throws the error that ends the work. */
  failed(thrown: unknown): number {
    const { retries, multiplier, maxRetryTime } = this.#settings;
    const { retryCount, retryTime } = this;
    const error = isError(thrown) ? thrown : new Error(messageOf(thrown), { cause: thrown });
    if (MISTAKES.includes(error.name) || (isObject(thrown) && thrown.retriable === false))
      throw new KafkaJSNonRetriableError(error, { cause: error.cause ?? error });
    if (retryCount >= retries) throw new KafkaJSNumberOfRetriesExceeded(error, { retryCount, retryTime });
    this.retryCount++;
    this.retryTime = Math.min(this.#varied(retryTime) * multiplier, maxRetryTime);
    return retryTime;
  }

  #varied(ms: number): number {
    return Math.ceil(ms * (1 + this.#settings.factor * (2 * Math.random() - 1)));
  }
}

/** Repeats `attempt` while its error is retriable. Any other error is thrown as KafkaJS would have it. */
export async function withRetries<T>(
  settings: RetrySettings,
  attempt: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  for (const count = new RetryCount(settings); ;) {
    try {
      return await attempt();
    } catch (thrown) {
      const error = toKafkaJSError(thrown);
      if (!isObject(error) || error.retriable !== true) throw error;
      await sleep(count.failed(error), signal);
    }
  }
}
