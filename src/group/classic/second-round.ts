import { now } from '../../base/clock.js';
import { isRetriable } from '../../base/errors.js';
import { withoutPartitions } from '../../base/partitions.js';
import { sleep } from '../../base/wait.js';
import type { Coordinator } from '../../cluster/coordinator.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { decodeAssignment, decodeSubscription } from '../../protocol/consumer-protocol.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { isMoreComing } from '../consumer-protocol/requests.js';
import type { GroupSettings } from '../settings.js';
import type { Generation } from './messages.js';

/**
 * Whether one generation is only the first half of a cooperative rebalance (KIP-429), in which a partition that moves
 * goes to nobody. A member's assignment does not say, so this asks the coordinator, and only once somebody wants to know.
 */
export function secondRoundOf(coordinator: Coordinator, settings: GroupSettings, generation: Generation) {
  const { memberId, members, skipAssignment } = generation;
  let state: 'unasked' | 'possible' | 'ruled-out' = members?.length === 1 && !skipAssignment ? 'ruled-out' : 'unasked';

  /** If not yet, it keeps asking for as long as the generation `isCurrent`, and calls `onRuledOut` when that changes. */
  function isRuledOut(isCurrent: () => boolean, onRuledOut: () => void): boolean {
    if (state === 'unasked') {
      state = 'possible';
      void watch(isCurrent).then(() => {
        state = 'ruled-out';
        onRuledOut();
      });
    }
    return state === 'ruled-out';
  }

  async function watch(isCurrent: () => boolean): Promise<void> {
    const { closed } = coordinator.cluster;
    // No member may take longer to give up its partitions.
    const deadline = now() + settings.rebalanceTimeoutMs;
    while (!closed.aborted && isCurrent() && now() < deadline && (await isDue().catch(isRetriable)))
      await sleep(settings.heartbeatIntervalMs, closed).catch(() => undefined);
  }

  async function isDue(): Promise<boolean> {
    const { groupId } = coordinator;
    const [group] = (await coordinator.send(DescribeGroups, { groups: [groupId] })).groups;
    // A group that is migrating to the consumer protocol is described only through that protocol.
    if (!group || group.groupState === 'Dead' || group.errorCode === ErrorCode.GROUP_ID_NOT_FOUND)
      return isMoreComing(coordinator, memberId);
    coordinator.check(group.errorCode, `describe group '${groupId}'`);
    if (group.groupState !== 'Stable') return true;
    const owned = group.members.flatMap(({ memberMetadata }) => decodeSubscription(memberMetadata).ownedPartitions);
    const assigned = group.members.flatMap(({ memberAssignment }) => decodeAssignment(memberAssignment).partitions);
    return withoutPartitions(owned, assigned).length > 0;
  }

  return { isRuledOut };
}
