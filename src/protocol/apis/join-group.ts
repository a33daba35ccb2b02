import { defineApi } from '../api.js';
import { bool, bytes, int16, int32, optionalString, string, structs } from '../schema.js';

export const JoinGroup = defineApi({
  name: 'JoinGroup',
  key: 11,
  versions: [0, 9],
  flexibleFrom: 6,
  clientThrottlesFrom: 3,
  request: {
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32.default(-1).since(1),
    memberId: string,
    groupInstanceId: optionalString.since(5),
    protocolType: string,
    protocols: structs({ name: string, metadata: bytes }),
    reason: optionalString.since(8),
  },
  response: {
    throttleTimeMs: int32.since(2),
    errorCode: int16,
    generationId: int32.default(-1),
    protocolType: optionalString.since(7),
    protocolName: string.nullable(7),
    leader: string,
    skipAssignment: bool.since(9),
    memberId: string,
    members: structs({ memberId: string, groupInstanceId: optionalString.since(5), metadata: bytes }),
  },
});
