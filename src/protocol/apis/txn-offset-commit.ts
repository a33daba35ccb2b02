import { defineApi } from '../api.js';
import { int16, int32, int64, optionalString, string, structs, uuid } from '../schema.js';

export const TxnOffsetCommit = defineApi({
  name: 'TxnOffsetCommit',
  key: 28,
  versions: [0, 6],
  flexibleFrom: 3,
  clientThrottlesFrom: 1,
  request: {
    transactionalId: string,
    groupId: string,
    producerId: int64,
    producerEpoch: int16,
    generationIdOrMemberEpoch: int32.default(-1).since(3),
    memberId: string.since(3),
    groupInstanceId: optionalString.since(3),
    topics: structs({
      name: string.until(5),
      topicId: uuid.since(6),
      partitions: structs({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.default(-1).since(2),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      name: string.until(5),
      topicId: uuid.since(6),
      partitions: structs({ partitionIndex: int32, errorCode: int16 }),
    }),
  },
});
