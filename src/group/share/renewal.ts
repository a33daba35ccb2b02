/** How the heartbeat thread renews a member's locks. A session takes acknowledgements from any connection. */
import type { Coordinator } from '../../cluster/coordinator.js';
import type { Address } from '../../network/address.js';
import type { RequestOf } from '../../protocol/api.js';
import { ShareAcknowledge } from '../../protocol/apis/share/share-acknowledge.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { SessionEpoch } from './session-epoch.js';

export type AcknowledgedTopics = RequestOf<typeof ShareAcknowledge>['topics'];

/** A share session with locks, and the renewal of them all. */
export interface LockedSession {
  readonly leader: Address & { readonly nodeId: number };
  readonly epochCell: Int32Array;
  readonly topics: AcknowledgedTopics;
}

export interface RenewedPartition {
  readonly leaderId: number;
  readonly topicId: string;
  readonly partition: number;
}

/** Never rejects. A lock that is not renewed runs out, which the member sees by itself. */
export async function renewLocks(
  { cluster, groupId }: Coordinator,
  memberId: string,
  sessions: readonly LockedSession[],
  timeoutMs: number,
): Promise<RenewedPartition[]> {
  const renew = async ({ leader, epochCell, topics }: LockedSession): Promise<RenewedPartition[]> => {
    const epoch = new SessionEpoch(epochCell);
    const shareSessionEpoch = epoch.borrow();
    if (shareSessionEpoch === undefined) return [];
    const request = { groupId, memberId, shareSessionEpoch, isRenewAck: true, topics };
    const response = await cluster.send(leader, ShareAcknowledge, request, { timeoutMs }).catch(() => undefined);
    epoch.giveBack(shareSessionEpoch, response?.errorCode === ErrorCode.NONE);
    return (response?.responses ?? []).flatMap(({ topicId, partitions }) =>
      partitions
        .filter(({ errorCode }) => errorCode === ErrorCode.NONE)
        .map(({ partitionIndex: partition }) => ({ leaderId: leader.nodeId, topicId, partition })),
    );
  };
  return (await Promise.all(sessions.map(renew))).flat();
}
