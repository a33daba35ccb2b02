import { defineApi } from '../../api.js';
import { bool, int16, int32, int8, string, structs } from '../../schema.js';

export const AlterConfigs = defineApi({
  name: 'AlterConfigs',
  key: 33,
  versions: [0, 2],
  flexibleFrom: 2,
  clientThrottlesFrom: 1,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response: {
    throttleTimeMs: int32.default(0),
    responses: structs({ errorCode: int16, errorMessage: string.nullable(), resourceType: int8, resourceName: string }),
  },
});
