import { byTopic } from '../../base/partitions.js';
import type { Reply } from '../../protocol/api.js';
import { OffsetFetch } from '../../protocol/apis/offset-fetch.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import type { CommittedOffset } from '../groups/group-coordinator.js';
import { byEntry, checkCoordinator, type Call } from './handler.js';

interface WantedTopic {
  readonly name: string;
  readonly topicId?: string;
  readonly partitionIndexes: readonly number[];
}

interface WantedGroup {
  readonly groupId: string;
  readonly memberId?: string | null;
  readonly memberEpoch?: number;
  /** Null asks for all that the group has committed. */
  readonly topics: readonly WantedTopic[] | null;
}

type GroupReply = NonNullable<Reply<typeof OffsetFetch>['groups']>[number];
type TopicReply = GroupReply['topics'][number] & { readonly name: string };
type Answer = GroupReply & { readonly topics: readonly TopicReply[] };

/** Kafka reports these beside each partition, and all others for the group. */
const partitionErrors = new Set<number>([
  ErrorCode.UNSTABLE_OFFSET_COMMIT,
  ErrorCode.TOPIC_AUTHORIZATION_FAILED,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.UNKNOWN_TOPIC_ID,
]);

export const offsetFetch = byEntry(OffsetFetch, (request, call, outcome) => {
  const answer = (group: WantedGroup): Answer => {
    const found = outcome(() => lookUp(group, request.requireStable, call));
    return 'topics' in found ? found : failed(group, found.errorCode, call);
  };
  return call.version < 8 ? answer(request) : { groups: request.groups.map(answer) };
});

function lookUp(group: WantedGroup, requireStable: boolean, call: Call): Answer {
  const { groupId, memberId = null, memberEpoch = -1 } = group;
  const { cluster, version } = call;
  checkCoordinator(call, groupId);
  const asked = cluster.groups.find(groupId)?.group;
  const admission = asked?.type === 'consumer' ? asked.admitOffsetFetch(memberId, memberEpoch) : ErrorCode.NONE;
  if (admission !== ErrorCode.NONE) return failed(group, admission, call);
  const topics = topicsOf(group, call).map((wanted) => {
    const topic = cluster.topics.find(wanted)?.name;
    if (topic === undefined)
      return topicReply(wanted, () => (version >= 10 ? { errorCode: ErrorCode.UNKNOWN_TOPIC_ID } : undefined));
    const pending = requireStable ? cluster.transactions.pendingOffsetsOf(groupId) : undefined;
    return topicReply(wanted, (partition) =>
      pending?.has({ topic, partition })
        ? { errorCode: ErrorCode.UNSTABLE_OFFSET_COMMIT }
        : cluster.groups.offsetOf(groupId, { topic, partition }),
    );
  });
  return { groupId, topics, errorCode: ErrorCode.NONE };
}

function failed(group: WantedGroup, errorCode: number, call: Call): Answer {
  const { groupId } = group;
  // Version 1 has no error for the group.
  if (call.version >= 2 && !partitionErrors.has(errorCode)) return { groupId, topics: [], errorCode };
  const topics = topicsOf(group, call).map((wanted) => topicReply(wanted, () => ({ errorCode })));
  return { groupId, topics, errorCode: ErrorCode.NONE };
}

function topicsOf({ groupId, topics }: WantedGroup, { cluster }: Call): readonly WantedTopic[] {
  if (topics) return topics;
  return byTopic(cluster.groups.find(groupId)?.offsets.values() ?? [], (name, offsets) => ({
    name,
    topicId: cluster.topics.find({ name })?.id,
    partitionIndexes: offsets.map(({ partition }) => partition),
  }));
}

function topicReply(
  { name, topicId, partitionIndexes }: WantedTopic,
  offsetOf: (partition: number) => Partial<CommittedOffset & { errorCode: number }> | undefined,
): TopicReply {
  const partitions = partitionIndexes.map((partitionIndex) => {
    const {
      offset = -1n,
      leaderEpoch = -1,
      metadata = '',
      errorCode = ErrorCode.NONE,
    } = offsetOf(partitionIndex) ?? {};
    return { partitionIndex, committedOffset: offset, committedLeaderEpoch: leaderEpoch, metadata, errorCode };
  });
  return { name, topicId, partitions };
}
