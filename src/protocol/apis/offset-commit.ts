import { defineApi } from '../api.js';
import { int16, int32, int64, optionalString, string, structs, uuid } from '../schema.js';

export const OffsetCommit = defineApi({
  name: 'OffsetCommit',
  key: 8,
  versions: [2, 10],
  flexibleFrom: 8,
  clientThrottlesFrom: 4,
  request: {
    groupId: string,
    generationIdOrMemberEpoch: int32.default(-1),
    memberId: string,
    groupInstanceId: optionalString.since(7),
    retentionTimeMs: int64.default(-1n).until(4),
    topics: structs({
      name: string.until(9),
      topicId: uuid.since(10),
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.default(-1).since(6),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: structs({
      name: string.until(9),
      topicId: uuid.since(10),
      partitions: structs({ partitionIndex: int32, errorCode: int16 }),
    }),
  },
});
