import { defineApi } from '../../api.js';
import { array, int16, int32, optionalString, string, structs } from '../../schema.js';

export const DeleteGroups = defineApi({
  name: 'DeleteGroups',
  key: 42,
  versions: [0, 3],
  flexibleFrom: 2,
  clientThrottlesFrom: 1,
  request: { groupsNames: array(string) },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ groupId: string, errorCode: int16, errorMessage: optionalString.since(3) }),
  },
});
