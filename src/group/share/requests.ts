/** A share group's heartbeats, for the member and for its heartbeat thread. */
import type { Coordinator } from '../../cluster/coordinator.js';
import type { RequestOf, ResponseOf } from '../../protocol/api.js';
import { LEAVE_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import { ShareGroupHeartbeat } from '../../protocol/apis/share/share-group-heartbeat.js';
import { leaveQuietly } from '../requests.js';

export async function sendHeartbeat(
  coordinator: Coordinator,
  heartbeat: Omit<RequestOf<typeof ShareGroupHeartbeat>, 'groupId'>,
  timeoutMs: number,
): Promise<ResponseOf<typeof ShareGroupHeartbeat>> {
  const { groupId } = coordinator;
  const response = await coordinator.send(ShareGroupHeartbeat, { groupId, ...heartbeat }, { timeoutMs });
  coordinator.check(response.errorCode, `take part in share group '${groupId}'`, response.errorMessage);
  return response;
}

export function sendLeave(coordinator: Coordinator, memberId: string): Promise<void> {
  const request = { groupId: coordinator.groupId, memberId, memberEpoch: LEAVE_EPOCH };
  return leaveQuietly(coordinator, () => coordinator.send(ShareGroupHeartbeat, request));
}
