import { defineApi } from '../../api.js';
import { int16, int32, int8, string, structs } from '../../schema.js';

export const CreateAcls = defineApi({
  name: 'CreateAcls',
  key: 30,
  versions: [1, 3],
  flexibleFrom: 2,
  request: {
    creations: structs({
      resourceType: int8,
      resourceName: string,
      resourcePatternType: int8.default(3),
      principal: string,
      host: string,
      operation: int8,
      permissionType: int8,
    }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    results: structs({ errorCode: int16, errorMessage: string.nullable() }),
  },
});
