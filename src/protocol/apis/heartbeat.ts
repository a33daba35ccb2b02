import { defineApi } from '../api.js';
import { int16, int32, optionalString, string } from '../schema.js';

export const Heartbeat = defineApi({
  name: 'Heartbeat',
  key: 12,
  versions: [0, 4],
  flexibleFrom: 4,
  clientThrottlesFrom: 2,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: optionalString.since(3),
  },
  response: { throttleTimeMs: int32.since(1), errorCode: int16 },
});
