import type { Admin } from '../../admin/admin.js';
import type { MemberDescription } from '../../admin/groups/descriptions.js';
import { KafkaError } from '../../base/errors.js';
import { sleep } from '../../base/wait.js';
import type { KafkaCore } from '../../client/core.js';
import { Coordinator } from '../../cluster/coordinator.js';
import { LeaveGroup } from '../../protocol/apis/leave-group.js';

/** Longer than the default heartbeat interval of either group protocol, after which a live instance joins again. */
const REJOIN_WITHIN_MS = 6_000;

export async function membersOf(
  admin: Admin,
  groupId: string,
  signal: AbortSignal,
): Promise<readonly MemberDescription[]> {
  const [group] = await admin.describeGroups([groupId], { signal });
  if (group?.error && group.error.code !== 'GROUP_ID_NOT_FOUND') throw group.error;
  return !group || group.error ? [] : group.members;
}

export async function requireStopped(admin: Admin, applicationId: string, signal: AbortSignal): Promise<void> {
  const members = await membersOf(admin, applicationId, signal);
  if (members.length === 0) return;
  const names = members.slice(0, 8).map(({ memberId, host }) => `${memberId} at ${host}`);
  throw new KafkaError(
    'APPLICATION_RUNNING',
    `Application '${applicationId}' is still active: its group has the members ${names.join(', ')}. Stop all its ` +
      'instances first. One that was killed, or has a groupInstanceId, stays a member until its session ends, or until ' +
      'a reset with --force removes it. Nothing was changed.',
  );
}

/** Removes the members, and then gives those that are still alive the time to come back. */
export async function removeMembers(
  kafka: KafkaCore,
  groupId: string,
  described: readonly MemberDescription[],
  signal: AbortSignal,
): Promise<void> {
  const members = described.map(({ memberId, groupInstanceId }) => ({
    memberId,
    groupInstanceId,
    reason: 'streams reset',
  }));
  const action = `remove the members of group '${groupId}'`;
  const { cluster } = kafka.make({}, (cluster) => ({
    cluster,
    close: () => cluster.close('reset'),
  }));
  const coordinator = new Coordinator(cluster, groupId);
  try {
    await cluster.retry(action, { signal }, async (signal) => {
      const { errorCode } = await coordinator.send(LeaveGroup, { groupId, members }, { signal, minVersion: 3 });
      coordinator.check(errorCode, action);
    });
  } finally {
    cluster.close('reset');
  }
  await sleep(REJOIN_WITHIN_MS, signal);
}
