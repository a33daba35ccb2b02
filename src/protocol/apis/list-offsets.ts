import { defineApi } from '../api.js';
import { int16, int32, int64, int8, string, structs } from '../schema.js';

export const ListOffsets = defineApi({
  name: 'ListOffsets',
  key: 2,
  versions: [1, 11],
  flexibleFrom: 6,
  clientThrottlesFrom: 3,
  request: {
    replicaId: int32,
    isolationLevel: int8.since(2),
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, currentLeaderEpoch: int32.default(-1).since(4), timestamp: int64 }),
    }),
    timeoutMs: int32.since(10),
  },
  response: {
    throttleTimeMs: int32.since(2),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        timestamp: int64.default(-1n),
        offset: int64.default(-1n),
        leaderEpoch: int32.default(-1).since(4),
      }),
    }),
  },
});
