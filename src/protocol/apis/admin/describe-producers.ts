import { defineApi } from '../../api.js';
import { array, int16, int32, int64, optionalString, string, structs } from '../../schema.js';

export const DescribeProducers = defineApi({
  name: 'DescribeProducers',
  key: 61,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { topics: structs({ name: string, partitionIndexes: array(int32) }) },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      name: string,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: optionalString,
        activeProducers: structs({
          producerId: int64,
          producerEpoch: int32,
          lastSequence: int32.default(-1),
          lastTimestamp: int64.default(-1n),
          coordinatorEpoch: int32,
          currentTxnStartOffset: int64.default(-1n),
        }),
      }),
    }),
  },
});
