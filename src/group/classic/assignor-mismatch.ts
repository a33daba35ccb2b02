import { KafkaError } from '../../base/errors.js';
import type { Coordinator } from '../../cluster/coordinator.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../protocol/consumer-protocol.js';

/** A group names its assignor only between rebalances, so the answer is worth a short wait. */
const TIMEOUT_MS = 10_000;

/** Explains `INCONSISTENT_GROUP_PROTOCOL`, which by itself does not say what the group wants. */
export async function assignorMismatch(coordinator: Coordinator, offered: readonly string[]): Promise<KafkaError> {
  const { groupId } = coordinator;
  const group = await describe(coordinator).catch(() => undefined);
  const ours = `this member offers ${offered.map((name) => `'${name}'`).join(', ')}`;
  let message = `Group '${groupId}' shares no assignor with this member: ${ours}. Add the group's to partitionAssignmentStrategy.`;
  if (group && group.protocolType !== CONSUMER_PROTOCOL_TYPE) {
    message = `Group '${groupId}' is a '${group.protocolType}' group, not one of consumers. Choose another groupId.`;
  } else if (group) {
    message = `Group '${groupId}' uses the assignor '${group.protocolData}', and ${ours}. Add '${group.protocolData}' to partitionAssignmentStrategy.`;
  }
  return new KafkaError('INCONSISTENT_GROUP_PROTOCOL', message);
}

function describe(coordinator: Coordinator): Promise<{ protocolType: string; protocolData: string }> {
  const action = `describe group '${coordinator.groupId}'`;
  return coordinator.cluster.retry(action, { timeoutMs: TIMEOUT_MS }, async (signal) => {
    const [group] = (await coordinator.send(DescribeGroups, { groups: [coordinator.groupId] }, { signal })).groups;
    if (group) coordinator.check(group.errorCode, action);
    if (group?.protocolData) return group;
    throw new KafkaError('REBALANCE_IN_PROGRESS', 'The group names no assignor.', {
      retriable: group?.groupState.endsWith('Rebalance'),
    });
  });
}
