import { defineApi } from '../api.js';
import { bool, int16, int32, int64, string } from '../schema.js';

export const EndTxn = defineApi({
  name: 'EndTxn',
  key: 26,
  versions: [0, 5],
  flexibleFrom: 3,
  clientThrottlesFrom: 1,
  request: { transactionalId: string, producerId: int64, producerEpoch: int16, committed: bool },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    producerId: int64.default(-1n).since(5),
    producerEpoch: int16.default(-1).since(5),
  },
});
