import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { InvalidOptionError } from '../../base/errors.js';
import { checkOptions, integer, isObject, type Rules } from '../../base/options.js';
import type { ThreadLimits, ThreadsOptions } from '../options.js';
import { runRules, runSettings, type AnyRunOptions, type ConsumerDefaults, type RunSettings } from '../settings.js';
import { cpuCount } from './cpu-count.js';

export interface ThreadOptions {
  readonly moduleUrl: string;
  readonly threads: number;
  readonly resourceLimits: ThreadLimits | undefined;
}

export const threadRules = {
  threads: integer(1, 1_024),
  resourceLimits: { expected: 'an object such as { maxOldGenerationSizeMb: 512 }', accepts: isObject },
} satisfies Rules<ThreadsOptions>;

const limitRules = {
  maxOldGenerationSizeMb: integer(1),
  maxYoungGenerationSizeMb: integer(1),
  codeRangeSizeMb: integer(1),
  stackSizeMb: integer(1),
} satisfies Rules<ThreadLimits>;

/** Checks the arguments of `runInThreads`, and fills in the defaults. */
export function threadSettings(
  module: unknown,
  given: AnyRunOptions & ThreadsOptions,
  consumer: ConsumerDefaults & { readonly hasSerdes: boolean },
): [ThreadOptions, RunSettings] {
  const moduleUrl = urlOf(module);
  checkOptions('runInThreads', given, { ...runRules.run, ...threadRules });
  const { threads: asked, resourceLimits, ...options } = given;
  if (resourceLimits) checkOptions('resourceLimits', resourceLimits, limitRules);
  if (consumer.hasSerdes) {
    throw new InvalidOptionError(
      "A consumer's serdes cannot be passed to threads. Remove them, and export them from the module, as in: export const value = serde.json();",
    );
  }
  const threads = asked ?? Math.min(cpuCount(), options.concurrency ?? Infinity);
  const { concurrency = threads } = options;
  if (concurrency < threads) {
    throw new InvalidOptionError(
      `concurrency (${concurrency}) counts the handlers of all threads, so it cannot be below threads (${threads}).`,
    );
  }
  // With tasks queued ahead, even one thread has several records at a time.
  const settings = runSettings('run', { ...options, concurrency, orderBy: onBytes(options.orderBy) }, consumer, {
    takesAhead: true,
  });
  return [{ moduleUrl, threads, resourceLimits }, settings];
}

/** A function that reads a field of the value finds none in bytes, which would pass for a record without an order. */
function onBytes(orderBy: AnyRunOptions['orderBy']): AnyRunOptions['orderBy'] {
  if (typeof orderBy !== 'function') return orderBy;
  return (record) => {
    const lane = orderBy(record);
    if (lane !== undefined) return lane;
    throw new InvalidOptionError(
      'The orderBy function returned undefined. Under runInThreads() it sees keys and values as bytes. For no order, return null.',
    );
  };
}

function urlOf(module: unknown): string {
  const name = isObject(module) ? module.href : module;
  if (typeof name === 'string' && isAbsolute(name)) return pathToFileURL(name).href;
  if (typeof name === 'string' && /^(file|data):/.test(name)) return name;
  throw new InvalidOptionError(
    "runInThreads() takes the URL or the absolute path of the handler's module, such as new URL('./handler.js', import.meta.url).",
  );
}
