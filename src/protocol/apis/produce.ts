import { defineApi } from '../api.js';
import { bytes, int16, int32, int64, optionalString, string, structs, uuid } from '../schema.js';
import { currentLeader, nodeEndpoints } from './fetch.js';

export const Produce = defineApi({
  name: 'Produce',
  key: 0,
  versions: [3, 13],
  flexibleFrom: 9,
  clientThrottlesFrom: 6,
  request: {
    transactionalId: optionalString,
    acks: int16,
    timeoutMs: int32,
    topicData: structs({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionData: structs({ index: int32, records: bytes.nullable() }),
    }),
  },
  response: {
    responses: structs({
      name: string.until(12),
      topicId: uuid.since(13),
      partitionResponses: structs({
        index: int32,
        errorCode: int16,
        baseOffset: int64,
        logAppendTimeMs: int64.default(-1n),
        logStartOffset: int64.default(-1n).since(5),
        recordErrors: structs({ batchIndex: int32, batchIndexErrorMessage: optionalString }).since(8),
        errorMessage: optionalString.since(8),
        currentLeader: currentLeader.since(10).tagged(0),
      }),
    }),
    throttleTimeMs: int32.default(0),
    nodeEndpoints: nodeEndpoints.since(10).tagged(0),
  },
});
