import { ifReadable } from '../../base/errors.js';
import { partitionName } from '../../base/partitions.js';
import { DeleteGroups } from '../../protocol/apis/admin/delete-groups.js';
import { OffsetDelete } from '../../protocol/apis/admin/offset-delete.js';
import { CONSUMER_PROTOCOL_TYPE, decodeSubscription } from '../../protocol/consumer-protocol.js';
import type { ClassicGroup } from '../groups/classic-group.js';
import { ClassicMember, NO_BYTES } from '../groups/classic-member.js';
import type { HostedGroup } from '../groups/group-coordinator.js';
import { failureOf, NO_FAILURE, Refusal } from '../refusal.js';
import { checkCoordinator, type Call, type Handler } from './handler.js';

export const deleteGroups: Handler<typeof DeleteGroups> = {
  api: DeleteGroups,
  answer: ({ groupsNames }, call) => ({
    results: [...new Set(groupsNames)].map((groupId) => ({
      groupId,
      ...failureOf(() => {
        if (lookUp(groupId, call).group.state !== 'Empty') throw new Refusal('NON_EMPTY_GROUP');
        call.cluster.groups.delete(groupId);
      }),
    })),
  }),
  refuse: ({ groupsNames }, failure) => ({ results: groupsNames.map((groupId) => ({ groupId, ...failure })) }),
};

export const offsetDelete: Handler<typeof OffsetDelete> = {
  api: OffsetDelete,
  answer({ groupId, topics }, call) {
    const { group, offsets } = lookUp(groupId, call);
    if (group.type === 'share') throw new Refusal('GROUP_ID_NOT_FOUND');
    if (group.state !== 'Empty' && group.protocolType !== CONSUMER_PROTOCOL_TYPE) throw new Refusal('NON_EMPTY_GROUP');
    const forget = (topic: string, partition: number): void => {
      call.cluster.topics.partition({ name: topic }, partition);
      const isRead =
        group.type === 'classic'
          ? subscribes(group, topic)
          : group.members.some((member) => member.subscribesTo({ name: topic }));
      if (isRead) throw new Refusal('GROUP_SUBSCRIBED_TO_TOPIC');
      offsets.delete(partitionName({ topic, partition }));
    };
    return {
      ...NO_FAILURE,
      topics: topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ partitionIndex }) => ({
          partitionIndex,
          ...failureOf(() => forget(name, partitionIndex)),
        })),
      })),
    };
  },
  refuse: (_, { errorCode }) => ({ errorCode, topics: [] }),
};

function lookUp(groupId: string, call: Call): HostedGroup {
  checkCoordinator(call, groupId);
  const hosted = call.cluster.groups.find(groupId);
  if (!hosted) throw new Refusal('GROUP_ID_NOT_FOUND');
  return hosted;
}

function subscribes({ members, protocolName }: ClassicGroup, topic: string): boolean {
  const topicsOf = (member: ClassicMember) => decodeSubscription(member.metadataFor(protocolName) ?? NO_BYTES).topics;
  // As in Kafka, a subscription that cannot be read may be to any topic.
  return ifReadable(() => members.some((member) => topicsOf(member).includes(topic))) ?? true;
}
