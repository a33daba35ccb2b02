import { defineApi } from '../../api.js';
import { array, bool, int16, int32, int64, int8, optionalString, string, struct, structs, uuid } from '../../schema.js';
import { nodeEndpoints } from '../fetch.js';

export const OPEN_SESSION_EPOCH = 0;
export const CLOSE_SESSION_EPOCH = -1;

/** What a member says of an offset that it has acquired. `GAP` is for one that holds no record. */
export const AcknowledgeCode = { GAP: 0, ACCEPT: 1, RELEASE: 2, REJECT: 3, RENEW: 4 } as const;

/** Partitions with their acknowledgements. A batch has one type for all its offsets, or one for each. */
export const acknowledgedTopics = structs({
  topicId: uuid,
  partitions: structs({
    partitionIndex: int32,
    acknowledgementBatches: structs({ firstOffset: int64, lastOffset: int64, acknowledgeTypes: array(int8) }),
  }),
});

export const leaderIdAndEpoch = struct({ leaderId: int32, leaderEpoch: int32 });

export const ShareAcknowledge = defineApi({
  name: 'ShareAcknowledge',
  key: 79,
  versions: [1, 2],
  flexibleFrom: 0,
  request: {
    groupId: optionalString,
    memberId: string.nullable(),
    shareSessionEpoch: int32,
    isRenewAck: bool.since(2),
    topics: acknowledgedTopics,
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16,
    errorMessage: optionalString,
    acquisitionLockTimeoutMs: int32.since(2),
    responses: structs({
      topicId: uuid,
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        errorMessage: optionalString,
        currentLeader: leaderIdAndEpoch,
      }),
    }),
    nodeEndpoints,
  },
});
