import { defineApi } from '../api.js';
import { int16, int32, optionalString, string, structs } from '../schema.js';

export const LeaveGroup = defineApi({
  name: 'LeaveGroup',
  key: 13,
  versions: [0, 5],
  flexibleFrom: 4,
  clientThrottlesFrom: 2,
  request: {
    groupId: string,
    memberId: string.until(2),
    members: structs({ memberId: string, groupInstanceId: optionalString, reason: optionalString.since(5) }).since(3),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    members: structs({ memberId: string, groupInstanceId: string.nullable(), errorCode: int16 }).since(3),
  },
});
