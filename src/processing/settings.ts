/** The rule and the default of each option of `run`. options.ts has their public types. */
import { InvalidOptionError } from '../base/errors.js';
import {
  callback,
  checkOptions,
  checkValue,
  defaulting,
  duration,
  integer,
  isObject,
  oneOf,
  settingsOf,
  type Rule,
  type Rules,
} from '../base/options.js';
import { isTransactionalProducer, producerCoreOf } from '../producer/producer.js';
import { readRules } from '../reading/options.js';
import { policyRule, type Policy } from './failure-policy.js';
import type { RetryOptions, RunBatchesOptions, RunOptions, TransactionalRunOptions } from './options.js';
import type { Order } from './scheduler.js';

export type AnyRunOptions = RunBatchesOptions<never> & Partial<TransactionalRunOptions<never, never, never>>;

/** Of the group's rebalance time-out, a tenth but no more than this is kept for the commit and for joining again. */
const REJOIN_RESERVE_MS = 10_000;
const FINISH_TIMEOUT_MS = 20_000;

const count: Rule = {
  expected: 'a whole number from 1, or Infinity',
  accepts: (value) => value === Infinity || integer(1).accepts(value),
};
const positive: Rule = { expected: 'a number above 0', accepts: (value) => typeof value === 'number' && value > 0 };

function orFunction({ expected, accepts }: Rule): Rule {
  return { expected: `${expected}, or a function`, accepts: (value) => accepts(value) || callback.accepts(value) };
}

export const retryRules = {
  attempts: count,
  backoffMs: defaulting(duration, 100),
  maxBackoffMs: defaulting(duration, 30_000),
  retryIf: callback,
  delayMs: orFunction(duration),
} satisfies Rules<RetryOptions>;

const sharedRules = {
  ...readRules,
  concurrency: defaulting(count, 1),
  orderBy: orFunction(oneOf('key', 'partition', 'none')),
  retry: defaulting({ expected: 'an object such as { attempts: 5 }', accepts: isObject }, { attempts: 1 }),
  onFailure: defaulting(policyRule, 'stop'),
  timeoutMs: positive,
  drainTimeoutMs: duration,
  maxPendingBytes: defaulting(integer(1, Number.MAX_SAFE_INTEGER), 64 * 2 ** 20),
  maxRecordsPerSecond: defaulting(positive, Infinity),
} satisfies Rules<RunOptions>;

export const runRules = {
  run: {
    ...sharedRules,
    transaction: { expected: 'a producer with a transactionalId', accepts: isTransactionalProducer },
    commitIntervalMs: defaulting(duration, 100),
  } satisfies Rules<TransactionalRunOptions>,
  runBatches: {
    ...sharedRules,
    maxRecords: integer(1),
    maxWaitMs: defaulting(duration, 50),
  } satisfies Rules<RunBatchesOptions>,
};

/** The consumer's options that a run's defaults follow from. */
export interface ConsumerDefaults {
  readonly maxPollRecords: number;
  readonly maxPollIntervalMs: number;
  readonly onDeserializationError?: Policy;
}

export type RunSettings = ReturnType<typeof runSettings>;

/** Checks a call's options, and fills in the defaults. */
export function runSettings(
  call: keyof typeof runRules,
  given: AnyRunOptions,
  consumer: ConsumerDefaults,
  { takesAhead = false } = {},
) {
  checkOptions(call, given, runRules[call]);
  const options = settingsOf(given, { ...runRules.run, ...runRules.runBatches });
  checkOptions('retry', options.retry, retryRules);
  checkValue("The retry option 'attempts'", options.retry.attempts, count);
  if (given.commitIntervalMs !== undefined && !given.transaction) {
    throw new InvalidOptionError(
      'commitIntervalMs needs the transaction option. Without one, set autoCommitIntervalMs on the consumer.',
    );
  }

  const isBatched = call === 'runBatches';
  const { maxPollIntervalMs } = consumer;
  const { concurrency, onFailure, maxWaitMs, drainTimeoutMs, transaction, retry } = options;
  const { maxRecords = consumer.maxPollRecords, timeoutMs = maxPollIntervalMs } = options;
  const { orderBy = isBatched ? 'partition' : 'key' } = options;
  // One at a time, with the first failure ending the run, keeps every order. A time-out would free the slot early.
  const isOneAtATime = !isBatched && !takesAhead && concurrency === 1 && given.timeoutMs === undefined;
  const keepsEveryOrder = isOneAtATime && retry.attempts === 1 && onFailure === 'stop' && typeof orderBy === 'string';
  return {
    ...options,
    isSequential: keepsEveryOrder && !transaction && options.maxRecordsPerSecond === Infinity,
    order: keepsEveryOrder ? 'none' : orderOf(orderBy),
    retry: settingsOf(retry, retryRules),
    transaction: transaction && producerCoreOf(transaction),
    batches: isBatched
      ? { maxRecords, maxWaitMs, concurrency, isInPartitionOrder: orderBy === 'partition' }
      : undefined,
    onDeserializationError: consumer.onDeserializationError ?? onFailure,
    timeoutMs,
    timeoutOption: given.timeoutMs === undefined ? 'maxPollIntervalMs' : 'timeoutMs',
    /** How long running handlers get when the run stops. Infinite where their own time-out ends the wait. */
    drainTimeoutMs: drainTimeoutMs ?? (timeoutMs === Infinity ? maxPollIntervalMs : Infinity),
    /** How long they get in a rebalance. */
    revocationTimeoutMs: drainTimeoutMs ?? maxPollIntervalMs - Math.min(maxPollIntervalMs / 10, REJOIN_RESERVE_MS),
    /** How long the records before a bad one may still be started and retried. */
    finishTimeoutMs: drainTimeoutMs ?? FINISH_TIMEOUT_MS,
  };
}

function orderOf(orderBy: NonNullable<AnyRunOptions['orderBy']>): Order {
  if (typeof orderBy === 'string') return orderBy;
  return (record) => {
    const lane: unknown = orderBy(record as never);
    if (lane === null || lane === undefined || typeof lane === 'string') return lane ?? undefined;
    if (typeof lane === 'number' || typeof lane === 'bigint') return String(lane);
    // Two equal Buffers, or promises, would count as different keys.
    throw new InvalidOptionError(`The orderBy function must return a string, not a value of type ${typeof lane}.`);
  };
}
