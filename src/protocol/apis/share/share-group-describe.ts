import { defineApi } from '../../api.js';
import { array, bool, int16, int32, optionalString, string, structs } from '../../schema.js';
import { assignment } from '../admin/consumer-group-describe.js';

export const ShareGroupDescribe = defineApi({
  name: 'ShareGroupDescribe',
  key: 77,
  versions: [1, 1],
  flexibleFrom: 0,
  request: { groupIds: array(string), includeAuthorizedOperations: bool },
  response: {
    throttleTimeMs: int32.default(0),
    groups: structs({
      errorCode: int16,
      errorMessage: optionalString,
      groupId: string,
      groupState: string,
      groupEpoch: int32,
      assignmentEpoch: int32,
      assignorName: string,
      members: structs({
        memberId: string,
        rackId: optionalString,
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: array(string),
        assignment,
      }),
      authorizedOperations: int32.default(-2147483648),
    }),
  },
});
