import { defineApi } from '../../api.js';
import { array, bool, int16, int32, string, structs } from '../../schema.js';

export const AlterPartitionReassignments = defineApi({
  name: 'AlterPartitionReassignments',
  key: 45,
  versions: [0, 1],
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60000),
    allowReplicationFactorChange: bool.default(true).since(1),
    topics: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, replicas: array(int32).nullable().default(null) }),
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    allowReplicationFactorChange: bool.default(true).since(1),
    errorCode: int16,
    errorMessage: string.nullable(),
    responses: structs({
      name: string,
      partitions: structs({ partitionIndex: int32, errorCode: int16, errorMessage: string.nullable() }),
    }),
  },
});
