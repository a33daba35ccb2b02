import { defineApi } from '../api.js';
import { array, int16, int32, optionalString, string, struct, structs, uuid } from '../schema.js';

export const JOIN_EPOCH = 0;
export const LEAVE_EPOCH = -1;
/** A static member leaves with this, and its partitions wait for it until its session ends. */
export const STATIC_LEAVE_EPOCH = -2;

/** Partitions of one topic, as this API lists them. */
export interface TopicIdPartitions {
  readonly topicId: string;
  readonly partitions: readonly number[];
}

const topicPartitions = structs({ topicId: uuid, partitions: array(int32) });

export const ConsumerGroupHeartbeat = defineApi({
  name: 'ConsumerGroupHeartbeat',
  key: 68,
  versions: [0, 1],
  flexibleFrom: 0,
  request: {
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    instanceId: optionalString,
    rackId: optionalString,
    rebalanceTimeoutMs: int32.default(-1),
    subscribedTopicNames: array(string).nullable().default(null),
    subscribedTopicRegex: optionalString.since(1),
    serverAssignor: optionalString,
    topicPartitions: topicPartitions.nullable().default(null),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: optionalString,
    memberId: optionalString,
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    assignment: struct({ topicPartitions }).nullable().default(null),
  },
});
