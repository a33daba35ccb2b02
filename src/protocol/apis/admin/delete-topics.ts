import { defineApi } from '../../api.js';
import { array, int16, int32, optionalString, string, structs, uuid } from '../../schema.js';

export const DeleteTopics = defineApi({
  name: 'DeleteTopics',
  key: 20,
  versions: [1, 6],
  flexibleFrom: 4,
  clientThrottlesFrom: 2,
  request: {
    topics: structs({ name: optionalString, topicId: uuid }).since(6),
    topicNames: array(string).until(5),
    timeoutMs: int32,
  },
  response: {
    throttleTimeMs: int32.default(0),
    responses: structs({
      name: string.nullable(6),
      topicId: uuid.since(6),
      errorCode: int16,
      errorMessage: optionalString.since(5),
    }),
  },
});
