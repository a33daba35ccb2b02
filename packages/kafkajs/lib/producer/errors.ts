import { KafkaError } from '../../../../src/base/errors.js';
import type { RetrySettings } from '../client/retry.js';
import { KafkaJSError, KafkaJSNumberOfRetriesExceeded } from '../errors/classes.js';
import { toKafkaJSError } from '../errors/translate.js';

/** These only say what became of the records. KafkaJS reports their cause. */
const OUTCOMES = new Set(['OUTCOME_UNKNOWN', 'TRANSACTION_ABORTED', 'TRANSACTION_OUTCOME_UNKNOWN']);

/** For an error of the core's producer, which has done all the retrying that there will be. */
export function afterRetries(thrown: unknown, { retries, initialRetryTime, maxRetryTime }: RetrySettings): unknown {
  if (!(thrown instanceof KafkaError)) return thrown;
  let cause = thrown;
  while (OUTCOMES.has(cause.code) && cause.cause instanceof KafkaError) cause = cause.cause;
  const error = toKafkaJSError(cause);
  if (!(error instanceof KafkaJSError)) return error;
  // It says whether the records may have been written.
  error.message = thrown.message;
  if (!error.retriable) return error;
  const retryTime = Math.min(initialRetryTime * 2 ** retries, maxRetryTime);
  return new KafkaJSNumberOfRetriesExceeded(error, { retryCount: retries, retryTime });
}
