import { defineApi } from '../../api.js';
import { array, bool, bytes, int16, int32, int64, int8, optionalString, string, structs, uuid } from '../../schema.js';
import { nodeEndpoints } from '../fetch.js';
import { acknowledgedTopics, leaderIdAndEpoch } from './share-acknowledge.js';

/** Whether a leader may exceed `maxRecords` to hand out whole batches (KIP-1206). */
export const ShareAcquireMode = { BATCH_OPTIMIZED: 0, RECORD_LIMIT: 1 } as const;

export const ShareFetch = defineApi({
  name: 'ShareFetch',
  key: 78,
  versions: [1, 2],
  flexibleFrom: 0,
  request: {
    groupId: optionalString,
    memberId: string.nullable(),
    shareSessionEpoch: int32,
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.default(2147483647),
    maxRecords: int32,
    batchSize: int32,
    shareAcquireMode: int8.since(2),
    isRenewAck: bool.since(2),
    topics: acknowledgedTopics,
    forgottenTopicsData: structs({ topicId: uuid, partitions: array(int32) }),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: optionalString,
    acquisitionLockTimeoutMs: int32,
    responses: structs({
      topicId: uuid,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: optionalString,
        acknowledgeErrorCode: int16,
        acknowledgeErrorMessage: optionalString,
        currentLeader: leaderIdAndEpoch,
        records: bytes,
        acquiredRecords: structs({ firstOffset: int64, lastOffset: int64, deliveryCount: int16 }),
      }),
    }),
    nodeEndpoints,
  },
});
