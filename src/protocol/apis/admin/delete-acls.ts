import { defineApi } from '../../api.js';
import { int16, int32, int8, string, structs } from '../../schema.js';
import { DescribeAcls } from './describe-acls.js';

export const DeleteAcls = defineApi({
  name: 'DeleteAcls',
  key: 31,
  versions: [1, 3],
  flexibleFrom: 2,
  request: { filters: structs(DescribeAcls.request) },
  response: {
    throttleTimeMs: int32.default(0),
    filterResults: structs({
      errorCode: int16,
      errorMessage: string.nullable(),
      matchingAcls: structs({
        errorCode: int16,
        errorMessage: string.nullable(),
        resourceType: int8,
        resourceName: string,
        patternType: int8.default(3),
        principal: string,
        host: string,
        operation: int8,
        permissionType: int8,
      }),
    }),
  },
});
