import { defineApi } from '../../api.js';
import { array, int16, int32, int64, optionalString, string, structs, uuid } from '../../schema.js';

export const DescribeShareGroupOffsets = defineApi({
  name: 'DescribeShareGroupOffsets',
  key: 90,
  versions: [0, 1],
  flexibleFrom: 0,
  request: {
    groups: structs({ groupId: string, topics: structs({ topicName: string, partitions: array(int32) }).nullable() }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    groups: structs({
      groupId: string,
      topics: structs({
        topicName: string,
        topicId: uuid,
        partitions: structs({
          partitionIndex: int32,
          startOffset: int64,
          leaderEpoch: int32,
          lag: int64.default(-1n).since(1), // KIP-1226
          errorCode: int16,
          errorMessage: optionalString,
        }),
      }),
      errorCode: int16,
      errorMessage: optionalString,
    }),
  },
});
