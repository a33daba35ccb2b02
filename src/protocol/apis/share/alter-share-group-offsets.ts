import { defineApi } from '../../api.js';
import { int16, int32, int64, optionalString, string, structs, uuid } from '../../schema.js';

export const AlterShareGroupOffsets = defineApi({
  name: 'AlterShareGroupOffsets',
  key: 91,
  versions: [0, 0],
  flexibleFrom: 0,
  request: {
    groupId: string,
    topics: structs({ topicName: string, partitions: structs({ partitionIndex: int32, startOffset: int64 }) }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: optionalString,
    responses: structs({
      topicName: string,
      topicId: uuid,
      partitions: structs({ partitionIndex: int32, errorCode: int16, errorMessage: optionalString }),
    }),
  },
});
