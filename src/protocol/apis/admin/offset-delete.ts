import { defineApi } from '../../api.js';
import { int16, int32, string, structs } from '../../schema.js';

export const OffsetDelete = defineApi({
  name: 'OffsetDelete',
  key: 47,
  versions: [0, 0],
  flexibleFrom: Infinity,
  request: { groupId: string, topics: structs({ name: string, partitions: structs({ partitionIndex: int32 }) }) },
  response: {
    errorCode: int16,
    throttleTimeMs: int32.default(0),
    topics: structs({ name: string, partitions: structs({ partitionIndex: int32, errorCode: int16 }) }),
  },
});
