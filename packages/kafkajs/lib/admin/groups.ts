import { deleteGroups as deleteThem, GroupChangeError } from '../../../../src/admin/groups/changes.js';
import { describeClassicGroups } from '../../../../src/admin/groups/descriptions.js';
import { listGroups as listThem } from '../../../../src/admin/groups/listing.js';
import { anyText } from '../../../../src/base/options.js';
import type { KafkaCore } from '../../../../src/client/core.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import type { ConsumerGroupState, DeleteGroupsResult, GroupDescriptions, GroupOverview } from '../../types/index.js';
import { KafkaJSDeleteGroupsError } from '../errors/classes.js';
import { toKafkaJSError } from '../errors/translate.js';
import { checkNames } from './arguments.js';
import { adminCluster, protocolError, type Session } from './session.js';

/** For a client that has a core of its own. A group that does not exist is 'Dead'. */
export function describeGroups(core: KafkaCore, groupIds: readonly string[]): Promise<GroupDescriptions> {
  return groupsAt(adminCluster(core), groupIds).catch((error: unknown) => {
    throw toKafkaJSError(error);
  });
}

export async function groupsAt(cluster: Cluster, groupIds: readonly string[]): Promise<GroupDescriptions> {
  const groups = (await describeClassicGroups(cluster, groupIds, {})).map((group) => {
    if (group.error) throw group.error;
    const { errorCode, groupId, groupState, protocolType, protocolData: protocol } = group;
    const members = group.members.map(({ memberId, clientId, clientHost, memberMetadata, memberAssignment }) => ({
      memberId,
      clientId,
      clientHost,
      memberMetadata: Buffer.from(memberMetadata),
      memberAssignment: Buffer.from(memberAssignment),
    }));
    return { errorCode, groupId, state: groupState as ConsumerGroupState, protocolType, protocol, members };
  });
  return { groups };
}

export async function listGroups(session: Session): Promise<{ groups: GroupOverview[] }> {
  const groups = await listThem(await session.cluster(), {});
  return { groups: groups.map(({ groupId, protocolType }) => ({ groupId, protocolType })) };
}

export async function deleteGroups(session: Session, groupIds: string[]): Promise<DeleteGroupsResult[]> {
  checkNames('deleteGroups', 'group id', groupIds, anyText);
  try {
    await deleteThem(await session.cluster(), groupIds, {});
  } catch (thrown) {
    if (!(thrown instanceof GroupChangeError)) throw thrown;
    const left = thrown.failures.map(({ groupId, error: refusal }) => {
      const error = protocolError(refusal);
      return { groupId, errorCode: error.code, error };
    });
    throw new KafkaJSDeleteGroupsError(thrown, left);
  }
  return groupIds.map((groupId) => ({ groupId, errorCode: 0 }));
}
