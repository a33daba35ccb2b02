import { defineApi } from '../api.js';
import { int16, int32, int64, string, structs } from '../schema.js';

export const OffsetForLeaderEpoch = defineApi({
  name: 'OffsetForLeaderEpoch',
  key: 23,
  versions: [2, 4],
  flexibleFrom: 4,
  request: {
    replicaId: int32.default(-2).since(3),
    topics: structs({
      topic: string,
      partitions: structs({ partition: int32, currentLeaderEpoch: int32.default(-1), leaderEpoch: int32 }),
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      topic: string,
      partitions: structs({
        errorCode: int16,
        partition: int32,
        leaderEpoch: int32.default(-1),
        endOffset: int64.default(-1n),
      }),
    }),
  },
});
