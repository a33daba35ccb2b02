import { defineApi } from '../../api.js';
import { int16, int32, optionalString, string, structs, uuid } from '../../schema.js';

export const DeleteShareGroupOffsets = defineApi({
  name: 'DeleteShareGroupOffsets',
  key: 92,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { groupId: string, topics: structs({ topicName: string }) },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: optionalString,
    responses: structs({ topicName: string, topicId: uuid, errorCode: int16, errorMessage: optionalString }),
  },
});
