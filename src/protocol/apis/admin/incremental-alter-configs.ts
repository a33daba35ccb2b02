import { defineApi } from '../../api.js';
import { bool, int16, int32, int8, string, structs } from '../../schema.js';

export const ConfigOperation = { set: 0, delete: 1, append: 2, subtract: 3 } as const;

export const IncrementalAlterConfigs = defineApi({
  name: 'IncrementalAlterConfigs',
  key: 44,
  versions: [0, 1],
  flexibleFrom: 1,
  request: {
    resources: structs({
      resourceType: int8,
      resourceName: string,
      configs: structs({ name: string, configOperation: int8, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response: {
    throttleTimeMs: int32.default(0),
    responses: structs({ errorCode: int16, errorMessage: string.nullable(), resourceType: int8, resourceName: string }),
  },
});
