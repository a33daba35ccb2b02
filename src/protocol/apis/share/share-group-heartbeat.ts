import { defineApi } from '../../api.js';
import { array, int16, int32, optionalString, string, struct, structs, uuid } from '../../schema.js';

export const ShareGroupHeartbeat = defineApi({
  name: 'ShareGroupHeartbeat',
  key: 76,
  versions: [1, 1],
  flexibleFrom: 0,
  request: {
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    rackId: optionalString,
    subscribedTopicNames: array(string).nullable().default(null),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: optionalString,
    memberId: optionalString,
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    assignment: struct({ topicPartitions: structs({ topicId: uuid, partitions: array(int32) }) })
      .nullable()
      .default(null),
  },
});
