import { codeOf, isRetriable, KafkaError, type KafkaErrorOptions } from '../../base/errors.js';

/** A transaction is not known to have been committed. `retriable` says whether a new one on this producer may succeed. */
export class TransactionError extends KafkaError {
  override readonly name = 'TransactionError';
  /** After `'aborted'` none of it will be seen. After `'unknown'` all of it will be, or none. */
  readonly outcome: 'aborted' | 'unknown';

  constructor(outcome: 'aborted' | 'unknown', message: string, options?: KafkaErrorOptions) {
    super(outcome === 'aborted' ? 'TRANSACTION_ABORTED' : 'TRANSACTION_OUTCOME_UNKNOWN', message, options);
    this.outcome = outcome;
  }
}

/** These end one transaction, and are mended by a new epoch or by the group's next generation. */
const ENDS_ONE_TRANSACTION = new Set([
  'COMMIT_FAILED',
  'FENCED_MEMBER_EPOCH',
  'ILLEGAL_GENERATION',
  'INVALID_PRODUCER_EPOCH',
  'INVALID_PRODUCER_ID_MAPPING',
  'INVALID_TXN_STATE',
  'OUT_OF_ORDER_SEQUENCE_NUMBER',
  'PRODUCER_FENCED',
  'REBALANCE_IN_PROGRESS',
  'STALE_MEMBER_EPOCH',
  'TRANSACTION_ABORTABLE',
  'UNKNOWN_MEMBER_ID',
  'UNKNOWN_PRODUCER_ID',
  'UNKNOWN_SERVER_ERROR',
]);

/** Whether a producer that is not fenced may do better in its next transaction. */
export function mayPass(cause: unknown): boolean {
  if (cause instanceof KafkaError && cause.code === 'OUTCOME_UNKNOWN') return mayPass(cause.cause);
  // The same work would send too much at once again.
  if (codeOf(cause) === 'BUFFER_FULL') return false;
  return isRetriable(cause) || ENDS_ONE_TRANSACTION.has(codeOf(cause) ?? '');
}

/** From a partition's leader these may also follow a time-out. Only from the coordinator are they final. */
export function meansFenced(error: unknown): boolean {
  return codeOf(error) === 'PRODUCER_FENCED' || codeOf(error) === 'INVALID_PRODUCER_EPOCH';
}

export function fencedError(transactionalId: string, cause: unknown): KafkaError {
  return new KafkaError(
    'PRODUCER_FENCED',
    `This producer is fenced: a newer one has taken transactionalId '${transactionalId}', or a broker ended a ` +
      'transaction that outlived transactionTimeoutMs. Close it, and give each producer an id of its own.',
    { cause },
  );
}

export function noNewEpochError(transactionalId: string): KafkaError {
  return new KafkaError(
    'UNSUPPORTED_VERSION',
    `After a failed write or an unanswered request, going on as '${transactionalId}' needs Kafka 2.5 or later ` +
      '(KIP-360), and the brokers are older. Close this producer, and make a new one.',
  );
}

export function noOffsetsError(): KafkaError {
  return new KafkaError(
    'UNSUPPORTED_VERSION',
    "Exactly-once processing, which commits a consumer's offsets in a transaction, needs Kafka 2.5 or later " +
      '(KIP-447), and the brokers are older. Upgrade them, or process at least once.',
  );
}

export function endedError(): KafkaError {
  return new KafkaError(
    'TRANSACTION_ENDED',
    "This transaction has ended, so the record was not sent. Make every send before the transaction's callback returns.",
  );
}

export function nestedError(): KafkaError {
  return new KafkaError(
    'TRANSACTION_NESTED',
    'transaction() was called inside a transaction of the same producer, and would wait for it for ever. Use the open one.',
  );
}
