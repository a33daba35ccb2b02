import { defineApi } from '../../api.js';
import { array, bool, int16, int32, optionalString, string, structs } from '../../schema.js';

export const CreatePartitions = defineApi({
  name: 'CreatePartitions',
  key: 37,
  versions: [0, 3],
  flexibleFrom: 2,
  clientThrottlesFrom: 1,
  request: {
    topics: structs({ name: string, count: int32, assignments: structs({ brokerIds: array(int32) }).nullable() }),
    timeoutMs: int32,
    validateOnly: bool,
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ name: string, errorCode: int16, errorMessage: optionalString }),
  },
});
