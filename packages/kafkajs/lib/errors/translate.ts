/** Turns Drover's errors into those that a KafkaJS program expects. Each keeps Drover's message. */
import { ErrorCode } from '../../../../src/base/error-codes.js';
import { KafkaError, systemCodeOf, TimeoutError } from '../../../../src/base/errors.js';
import { AuthenticationError, ConnectionError } from '../../../../src/network/errors.js';
import { BrokerError } from '../../../../src/protocol/error-codes.js';
import {
  KafkaJSBrokerNotFound,
  KafkaJSConnectionClosedError,
  KafkaJSConnectionError,
  KafkaJSError,
  KafkaJSNonRetriableError,
  KafkaJSProtocolError,
  KafkaJSRequestTimeoutError,
  KafkaJSSASLAuthenticationError,
  type ErrorType,
} from './classes.js';

/** KafkaJS has these under the names that Kafka once gave them, or Drover has no name for them. */
const NAMES = new Map<number, string>([
  [ErrorCode.UNKNOWN_SERVER_ERROR, 'UNKNOWN'],
  [ErrorCode.NOT_LEADER_OR_FOLLOWER, 'NOT_LEADER_FOR_PARTITION'],
  [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, 'GROUP_LOAD_IN_PROGRESS'],
  [ErrorCode.COORDINATOR_NOT_AVAILABLE, 'GROUP_COORDINATOR_NOT_AVAILABLE'],
  [ErrorCode.NOT_COORDINATOR, 'NOT_COORDINATOR_FOR_GROUP'],
  [11, 'STALE_CONTROLLER_EPOCH'],
  [52, 'TRANSACTION_COORDINATOR_FENCED'],
  [54, 'SECURITY_DISABLED'],
  [57, 'LOG_DIR_NOT_FOUND'],
  [61, 'DELEGATION_TOKEN_AUTH_DISABLED'],
  [62, 'DELEGATION_TOKEN_NOT_FOUND'],
  [63, 'DELEGATION_TOKEN_OWNER_MISMATCH'],
  [64, 'DELEGATION_TOKEN_REQUEST_NOT_ALLOWED'],
  [65, 'DELEGATION_TOKEN_AUTHORIZATION_FAILED'],
  [66, 'DELEGATION_TOKEN_EXPIRED'],
  [67, 'INVALID_PRINCIPAL_TYPE'],
  [77, 'STALE_BROKER_EPOCH'],
  [80, 'PREFERRED_LEADER_NOT_AVAILABLE'],
  [83, 'ELIGIBLE_LEADERS_NOT_AVAILABLE'],
  [84, 'ELECTION_NOT_NEEDED'],
  [85, 'NO_REASSIGNMENT_IN_PROGRESS'],
]);

/** The outcomes of elections, which Drover does not retry. */
const ALSO_RETRIABLE = new Set([80, 83, 84]);

/** What a broker says instead to the older requests that KafkaJS sends. */
const OLDER_CODES = new Map<number | undefined, keyof typeof ErrorCode>([
  [ErrorCode.PRODUCER_FENCED, 'INVALID_PRODUCER_EPOCH'],
  [ErrorCode.UNKNOWN_TOPIC_ID, 'UNKNOWN_TOPIC_OR_PARTITION'],
  [ErrorCode.TRANSACTION_ABORTABLE, 'INVALID_TXN_STATE'],
]);

/** To KafkaJS these are a broker's errors like any other. */
const ABOUT_HANDSHAKE = new Set(['UNSUPPORTED_SASL_MECHANISM', 'ILLEGAL_SASL_STATE']);

const CODES: Readonly<Record<string, number | undefined>> = ErrorCode;

/** What `KafkaJSProtocolError` and its subclasses are made from. */
export function errorTypeOf(error: KafkaError): ErrorType {
  const given = error instanceof BrokerError ? error.errorCode : CODES[error.code];
  const older = OLDER_CODES.get(given);
  const code = older ? ErrorCode[older] : given;
  const retriable = error.retriable || ALSO_RETRIABLE.has(code ?? 0);
  return { message: error.message, retriable, code, type: older ?? NAMES.get(code ?? 0) ?? error.code };
}

/** An error that is not Drover's, such as one of the user's own functions, stays as it is. */
export function toKafkaJSError(error: unknown): unknown {
  if (!(error instanceof KafkaError)) return error;
  if (error instanceof TimeoutError && error.cause instanceof KafkaError) return toKafkaJSError(error.cause);
  // A token that could not be had this time is no refusal.
  if (error instanceof AuthenticationError && !error.retriable && !ABOUT_HANDSHAKE.has(error.code))
    return new KafkaJSSASLAuthenticationError(error);
  if (error instanceof ConnectionError) return connectionErrorOf(error);
  if (error.code === 'BROKER_NOT_AVAILABLE' && !(error instanceof BrokerError)) return new KafkaJSBrokerNotFound(error);
  if (error instanceof BrokerError || error.code in CODES) return new KafkaJSProtocolError(errorTypeOf(error));
  return error.retriable
    ? new KafkaJSError(error, { cause: error })
    : new KafkaJSNonRetriableError(error, { cause: error });
}

function connectionErrorOf(error: ConnectionError): KafkaJSError {
  const { broker, code, cause } = error;
  if (code === 'REQUEST_TIMED_OUT')
    return new KafkaJSRequestTimeoutError(error, cause instanceof KafkaJSRequestTimeoutError ? cause : { broker });
  if (code !== 'CONNECTION_LOST' || cause !== undefined)
    return new KafkaJSConnectionError(error, { broker, code: systemCodeOf(cause) || undefined });
  const colon = broker.lastIndexOf(':');
  return new KafkaJSConnectionClosedError(error, {
    host: broker.slice(0, colon),
    port: Number(broker.slice(colon + 1)),
  });
}
