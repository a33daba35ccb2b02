import { defineApi } from '../api.js';
import { bytes, int16, int32, optionalString, string, structs } from '../schema.js';

export const SyncGroup = defineApi({
  name: 'SyncGroup',
  key: 14,
  versions: [0, 5],
  flexibleFrom: 4,
  clientThrottlesFrom: 2,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: optionalString.since(3),
    protocolType: optionalString.since(5),
    protocolName: optionalString.since(5),
    assignments: structs({ memberId: string, assignment: bytes }),
  },
  response: {
    throttleTimeMs: int32.since(1),
    errorCode: int16,
    protocolType: optionalString.since(5),
    protocolName: optionalString.since(5),
    assignment: bytes,
  },
});
