import { defineApi } from '../api.js';
import { array, bool, int16, int32, int64, optionalString, string, structs, uuid } from '../schema.js';

const partitions = structs({
  partitionIndex: int32,
  committedOffset: int64,
  committedLeaderEpoch: int32.default(-1).since(5),
  metadata: string.nullable(),
  errorCode: int16,
});

export const OffsetFetch = defineApi({
  name: 'OffsetFetch',
  key: 9,
  versions: [1, 10],
  flexibleFrom: 6,
  clientThrottlesFrom: 4,
  request: {
    groupId: string.until(7),
    topics: structs({ name: string, partitionIndexes: array(int32) })
      .nullable(2)
      .until(7),
    groups: structs({
      groupId: string,
      memberId: optionalString.since(9),
      memberEpoch: int32.default(-1).since(9),
      topics: structs({ name: string.until(9), topicId: uuid.since(10), partitionIndexes: array(int32) }).nullable(),
    }).since(8),
    requireStable: bool.since(7),
  },
  response: {
    throttleTimeMs: int32.since(3),
    topics: structs({ name: string, partitions }).until(7),
    errorCode: int16.since(2).until(7),
    groups: structs({
      groupId: string,
      topics: structs({ name: string.until(9), topicId: uuid.since(10), partitions }),
      errorCode: int16,
    }).since(8),
  },
});
