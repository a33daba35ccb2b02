import { ErrorCode, type BrokerErrorName } from '../base/error-codes.js';
import { KafkaError } from '../base/errors.js';

export { ErrorCode, type BrokerErrorName };

const names = new Map(Object.entries(ErrorCode).map(([name, code]) => [code as number, name as BrokerErrorName]));

/** These say that our picture of the cluster is out of date. */
const staleMetadata = new Set<number>([
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.LEADER_NOT_AVAILABLE,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.REPLICA_NOT_AVAILABLE,
  ErrorCode.NETWORK_EXCEPTION,
  ErrorCode.KAFKA_STORAGE_ERROR,
  ErrorCode.LISTENER_NOT_FOUND,
  ErrorCode.FENCED_LEADER_EPOCH,
  ErrorCode.PREFERRED_LEADER_NOT_AVAILABLE,
  ErrorCode.ELIGIBLE_LEADERS_NOT_AVAILABLE,
  ErrorCode.ELECTION_NOT_NEEDED,
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.INCONSISTENT_TOPIC_ID,
]);

const retriable = new Set<number>([
  ...staleMetadata,
  ErrorCode.CORRUPT_MESSAGE,
  ErrorCode.REQUEST_TIMED_OUT,
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.NOT_COORDINATOR,
  ErrorCode.NOT_ENOUGH_REPLICAS,
  ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ErrorCode.NOT_CONTROLLER,
  ErrorCode.CONCURRENT_TRANSACTIONS,
  ErrorCode.FETCH_SESSION_ID_NOT_FOUND,
  ErrorCode.INVALID_FETCH_SESSION_EPOCH,
  ErrorCode.UNKNOWN_LEADER_EPOCH,
  ErrorCode.OFFSET_NOT_AVAILABLE,
  ErrorCode.UNSTABLE_OFFSET_COMMIT,
  ErrorCode.THROTTLING_QUOTA_EXCEEDED,
  ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR,
  ErrorCode.SHARE_SESSION_NOT_FOUND,
  ErrorCode.INVALID_SHARE_SESSION_EPOCH,
  ErrorCode.REBOOTSTRAP_REQUIRED,
  ErrorCode.SHARE_SESSION_LIMIT_REACHED,
]);

/** For the errors that a user can do something about. */
const remedies: Partial<Record<BrokerErrorName, string>> = {
  UNKNOWN_TOPIC_OR_PARTITION: 'Check that the topic exists and has that partition.',
  MESSAGE_TOO_LARGE: "Send less at once, or raise the topic's max.message.bytes.",
  OFFSET_METADATA_TOO_LARGE: "Commit less metadata, or raise the broker's offset.metadata.max.bytes.",
  INVALID_TOPIC_EXCEPTION: "A topic's name has 1 to 249 letters, digits, '.', '_' or '-'.",
  INVALID_SESSION_TIMEOUT:
    "Set sessionTimeoutMs between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms.",
  TOPIC_AUTHORIZATION_FAILED: 'Give this principal an ACL for the topic.',
  GROUP_AUTHORIZATION_FAILED: 'Give this principal an ACL for the group.',
  CLUSTER_AUTHORIZATION_FAILED: 'Give this principal an ACL for the cluster.',
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: 'Give this principal an ACL for the transactional id.',
  INVALID_TRANSACTION_TIMEOUT: "Set transactionTimeoutMs no higher than the broker's transaction.max.timeout.ms.",
  GROUP_MAX_SIZE_REACHED: "Stop a member, or raise the broker's limit on the size of a group.",
  SECURITY_DISABLED: 'ACLs need a cluster whose authorizer.class.name is set.',
  NON_EMPTY_GROUP: "Stop the group's members first.",
};

/** A broker answered with an error. `code` is Kafka's name for it, such as `TOPIC_ALREADY_EXISTS`. */
export class BrokerError extends KafkaError {
  override readonly name = 'BrokerError';
  /** The number on the wire. */
  readonly errorCode: number;

  /** `action` completes "Could not ..."; `detail` is the broker's own message. */
  constructor(errorCode: number, action: string, detail?: string | null) {
    const name = names.get(errorCode);
    const code = name ?? (`ERROR_${errorCode}` as const);
    const remedy = name && remedies[name];
    super(code, `Could not ${action}: ${code}${detail ? ` (${detail})` : ''}.${remedy ? ` ${remedy}` : ''}`, {
      retriable: retriable.has(errorCode),
    });
    this.errorCode = errorCode;
  }
}

export function throwIfError(errorCode: number, action: string, detail?: string | null): void {
  if (errorCode !== ErrorCode.NONE) throw new BrokerError(errorCode, action, detail);
}

export function meansStaleMetadata(errorCode: number): boolean {
  return staleMetadata.has(errorCode);
}
