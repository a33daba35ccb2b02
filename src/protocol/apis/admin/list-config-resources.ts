import { defineApi } from '../../api.js';
import { array, int16, int32, int8, string, structs } from '../../schema.js';

export const ListConfigResources = defineApi({
  name: 'ListConfigResources',
  key: 74,
  versions: [0, 1],
  flexibleFrom: 0,
  request: { resourceTypes: array(int8).since(1) },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    configResources: structs({ resourceName: string, resourceType: int8.default(16).since(1) }),
  },
});
