import { codeOf, KafkaError, messageOf, type KafkaErrorOptions } from '../base/errors.js';
import type { SessionTiming } from './session.js';
import type { GroupSettings } from './settings.js';

/** The group would not take a commit, because this member does not own the partitions or is no longer in it. */
export class CommitFailedError extends KafkaError {
  override readonly name = 'CommitFailedError';

  constructor(message: string, options?: KafkaErrorOptions) {
    super('COMMIT_FAILED', message, options);
  }
}

export function notOwnedError(partitions: string): CommitFailedError {
  return new CommitFailedError(
    `Could not commit ${partitions}, which this consumer does not own now. The owner reads on from the last commit.`,
  );
}

export function recreatedError(partition: string): CommitFailedError {
  return new CommitFailedError(
    `Could not commit ${partition}: its topic was deleted and made anew, and the offset means nothing in the new one.`,
  );
}

export function evictedWarning(
  groupId: string,
  { sessionTimeoutMs }: SessionTiming,
  errorCode: string | undefined,
): string {
  return (
    `Group '${groupId}' has dropped this member (${errorCode ?? 'no reason given'}), so its partitions are lost. ` +
    `It joins again. If this recurs, check the network and the session time-out (${sessionTimeoutMs} ms).`
  );
}

export function sessionTimeoutWarning(groupId: string, { sessionTimeoutMs }: SessionTiming): string {
  return (
    `The coordinator of group '${groupId}' has not answered for a whole session (${sessionTimeoutMs} ms). ` +
    'This member gives up its partitions, and joins again when it can.'
  );
}

/** Restates the refusals that a setting of this member brought about, so that they name it. */
export function explainRefusal(
  { groupId, groupInstanceId, protocol, remoteAssignor }: GroupSettings,
  cause: unknown,
): unknown {
  const instance = `groupInstanceId '${groupInstanceId ?? ''}' in group '${groupId}'`;
  const code = codeOf(cause);
  if (!code) return cause;
  const restated = (message: string): KafkaError => new KafkaError(code, message, { cause });
  switch (code) {
    case 'FENCED_INSTANCE_ID':
      return restated(
        `A newer consumer has taken over ${instance}, so this one stops. Give each process an id of its own.`,
      );
    case 'UNRELEASED_INSTANCE_ID':
      return restated(
        `Another consumer holds ${instance}, and is still there after a whole session. Give each process an id of its own.`,
      );
    case 'UNSUPPORTED_ASSIGNOR':
      return restated(
        `The broker has no assignor for groupRemoteAssignor '${remoteAssignor ?? ''}'. ${messageOf(cause)}`,
      );
    case 'UNSUPPORTED_VERSION':
      return protocol === 'consumer'
        ? restated(
            `groupProtocol 'consumer' needs Kafka 4.0 or later, with that protocol enabled. Use 'classic'. ${messageOf(cause)}`,
          )
        : cause;
    default:
      return cause;
  }
}
