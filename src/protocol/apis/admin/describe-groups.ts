import { defineApi } from '../../api.js';
import { array, bool, bytes, int16, int32, optionalString, string, structs } from '../../schema.js';

export const DescribeGroups = defineApi({
  name: 'DescribeGroups',
  key: 15,
  versions: [0, 6],
  flexibleFrom: 5,
  clientThrottlesFrom: 2,
  request: { groups: array(string), includeAuthorizedOperations: bool.since(3) },
  response: {
    throttleTimeMs: int32.since(1),
    groups: structs({
      errorCode: int16,
      errorMessage: optionalString.since(6),
      groupId: string,
      groupState: string,
      protocolType: string,
      protocolData: string,
      members: structs({
        memberId: string,
        groupInstanceId: optionalString.since(4),
        clientId: string,
        clientHost: string,
        memberMetadata: bytes,
        memberAssignment: bytes,
      }),
      authorizedOperations: int32.default(-2147483648).since(3),
    }),
  },
});
