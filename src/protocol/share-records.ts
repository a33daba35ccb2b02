/** What the coordinators store of share groups. Each list has a key and a value for one type of record, in their order. */
import { array, int16, int32, int64, int8, string, structs, uuid, type Shape } from './schema.js';

export type Layouts = readonly (readonly [key: Shape, value: Shape])[];

const group = { groupId: string };
const member = { ...group, memberId: string };
const assignment = structs({ topicId: uuid, partitions: array(int32) });
const topics = structs({ topicId: uuid, topicName: string, partitions: array(int32) });

/** In `__consumer_offsets`, from this type on. */
export const FIRST_SHARE_GROUP_TYPE = 10;

export const SHARE_GROUP_LAYOUTS: Layouts = [
  [member, { rackId: string.nullable(), clientId: string, clientHost: string, subscribedTopicNames: array(string) }],
  [group, { epoch: int32, metadataHash: int64 }],
  [group, { assignmentEpoch: int32, assignmentTimestamp: int64.tagged(0) }],
  [member, { topicPartitions: assignment }],
  [member, { memberEpoch: int32, previousMemberEpoch: int32, state: int8, assignedPartitions: assignment }],
  [
    group,
    {
      initializingTopics: topics,
      initializedTopics: topics,
      deletingTopics: structs({ topicId: uuid, topicName: string }),
    },
  ],
];

const partition = { ...group, topicId: uuid, partition: int32 };
const place = { leaderEpoch: int32, startOffset: int64, deliveryCompleteCount: int32.default(-1).tagged(0) };
const stateBatches = structs({ firstOffset: int64, lastOffset: int64, deliveryState: int8, deliveryCount: int16 });

/** In `__share_group_state`: a snapshot, and an update. */
export const SHARE_STATE_LAYOUTS: Layouts = [
  [
    partition,
    { snapshotEpoch: int32, stateEpoch: int32, ...place, createTimestamp: int64, writeTimestamp: int64, stateBatches },
  ],
  [partition, { snapshotEpoch: int32, ...place, stateBatches }],
];
