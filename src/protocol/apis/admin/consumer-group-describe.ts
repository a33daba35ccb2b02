import { defineApi } from '../../api.js';
import { array, bool, int16, int32, int8, optionalString, string, struct, structs, uuid } from '../../schema.js';

export const assignment = struct({
  topicPartitions: structs({ topicId: uuid, topicName: string, partitions: array(int32) }),
});

export const ConsumerGroupDescribe = defineApi({
  name: 'ConsumerGroupDescribe',
  key: 69,
  versions: [0, 1],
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
        instanceId: optionalString,
        rackId: optionalString,
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: array(string),
        subscribedTopicRegex: optionalString,
        assignment,
        targetAssignment: assignment,
        memberType: int8.default(-1).since(1),
      }),
      authorizedOperations: int32.default(-2147483648),
    }),
  },
});
