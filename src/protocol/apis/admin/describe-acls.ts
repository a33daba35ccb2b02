import { defineApi } from '../../api.js';
import { int16, int32, int8, string, structs } from '../../schema.js';

export const DescribeAcls = defineApi({
  name: 'DescribeAcls',
  key: 29,
  versions: [1, 3],
  flexibleFrom: 2,
  request: {
    resourceTypeFilter: int8,
    resourceNameFilter: string.nullable(),
    patternTypeFilter: int8.default(3),
    principalFilter: string.nullable(),
    hostFilter: string.nullable(),
    operation: int8,
    permissionType: int8,
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: string.nullable(),
    resources: structs({
      resourceType: int8,
      resourceName: string,
      patternType: int8.default(3),
      acls: structs({ principal: string, host: string, operation: int8, permissionType: int8 }),
    }),
  },
});
