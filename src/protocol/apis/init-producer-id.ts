import { defineApi } from '../api.js';
import { int16, int32, int64, string } from '../schema.js';

export const InitProducerId = defineApi({
  name: 'InitProducerId',
  key: 22,
  versions: [0, 5],
  flexibleFrom: 2,
  clientThrottlesFrom: 1,
  request: {
    transactionalId: string.nullable(),
    transactionTimeoutMs: int32,
    producerId: int64.default(-1n).since(3),
    producerEpoch: int16.default(-1).since(3),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    producerId: int64.default(-1n),
    producerEpoch: int16,
  },
});
