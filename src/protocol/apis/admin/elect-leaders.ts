import { defineApi } from '../../api.js';
import { array, int16, int32, int8, string, structs } from '../../schema.js';

export const ElectionType = { preferred: 0, unclean: 1 } as const;

export const ElectLeaders = defineApi({
  name: 'ElectLeaders',
  key: 43,
  versions: [0, 2],
  flexibleFrom: 2,
  request: {
    electionType: int8.since(1),
    topicPartitions: structs({ topic: string, partitions: array(int32) }).nullable(),
    timeoutMs: int32.default(60000),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16.since(1),
    replicaElectionResults: structs({
      topic: string,
      partitionResult: structs({ partitionId: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});
