/** Turns Drover's errors into those that a KafkaJS program expects. Each keeps Drover's message. */
import { ErrorCode } from '../../../../src/base/error-codes.js';
import { KafkaError, systemCodeOf, TimeoutError } from '../../../../src/base/errors.js';
import { AuthenticationError, ConnectionError } from '../../../../src/network/errors.js';
import { BrokerError } from '../../../../src/protocol/error-codes.js';
import {
  KafkaJSConnectionError,
  KafkaJSError,
  KafkaJSNonRetriableError,
  KafkaJSProtocolError,
  KafkaJSRequestTimeoutError,
  KafkaJSSASLAuthenticationError,
  type ErrorType,
} from './classes.js';

/** KafkaJS has these under the names that Kafka once gave them. */
const OLD_NAMES = new Map<number, string>([
  [ErrorCode.UNKNOWN_SERVER_ERROR, 'UNKNOWN'],
  [ErrorCode.NOT_LEADER_OR_FOLLOWER, 'NOT_LEADER_FOR_PARTITION'],
  [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, 'GROUP_LOAD_IN_PROGRESS'],
  [ErrorCode.COORDINATOR_NOT_AVAILABLE, 'GROUP_COORDINATOR_NOT_AVAILABLE'],
  [ErrorCode.NOT_COORDINATOR, 'NOT_COORDINATOR_FOR_GROUP'],
]);

const CODES: Readonly<Record<string, number | undefined>> = ErrorCode;

/** What `KafkaJSProtocolError` and its subclasses are made from. */
export function errorTypeOf(error: KafkaError): ErrorType {
  const code = error instanceof BrokerError ? error.errorCode : CODES[error.code];
  const { message, retriable } = error;
  return { message, retriable, code, type: OLD_NAMES.get(code ?? 0) ?? error.code };
}

/** An error that is not Drover's, such as one of the user's own functions, stays as it is. */
export function toKafkaJSError(error: unknown): unknown {
  if (!(error instanceof KafkaError)) return error;
  if (error instanceof TimeoutError && error.cause instanceof KafkaError) return toKafkaJSError(error.cause);
  if (error instanceof AuthenticationError) return new KafkaJSSASLAuthenticationError(error);
  if (error instanceof ConnectionError) {
    const { broker } = error;
    if (error.code === 'REQUEST_TIMED_OUT') return new KafkaJSRequestTimeoutError(error, { broker });
    return new KafkaJSConnectionError(error, { broker, code: systemCodeOf(error.cause) || undefined });
  }
  if (error instanceof BrokerError || error.code in CODES) return new KafkaJSProtocolError(errorTypeOf(error));
  return error.retriable
    ? new KafkaJSError(error, { cause: error })
    : new KafkaJSNonRetriableError(error, { cause: error });
}
