import { defineApi } from '../api.js';
import { array, bytes, int16, int32, int64, int8, optionalString, string, struct, structs, uuid } from '../schema.js';

/** With these two, a broker that does not lead a partition says who does (KIP-951). */
export const currentLeader = struct({ leaderId: int32.default(-1), leaderEpoch: int32.default(-1) });
export const nodeEndpoints = structs({ nodeId: int32, host: string, port: int32, rack: optionalString });
const forgottenTopics = structs({ topic: string.until(12), topicId: uuid.since(13), partitions: array(int32) });

export const Fetch = defineApi({
  name: 'Fetch',
  key: 1,
  versions: [4, 18],
  flexibleFrom: 12,
  clientThrottlesFrom: 8,
  request: {
    clusterId: optionalString.since(12).tagged(0),
    replicaId: int32.default(-1).until(14),
    replicaState: struct({ replicaId: int32.default(-1), replicaEpoch: int64.default(-1n) })
      .since(15)
      .tagged(1),
    maxWaitMs: int32,
    minBytes: int32,
    maxBytes: int32.default(2147483647),
    isolationLevel: int8,
    sessionId: int32.since(7),
    sessionEpoch: int32.default(-1).since(7),
    topics: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partition: int32,
        currentLeaderEpoch: int32.default(-1).since(9),
        fetchOffset: int64,
        lastFetchedEpoch: int32.default(-1).since(12),
        logStartOffset: int64.default(-1n).since(5),
        partitionMaxBytes: int32,
        replicaDirectoryId: uuid.since(17).tagged(0),
        highWatermark: int64.default(9223372036854775807n).since(18).tagged(1),
      }),
    }),
    forgottenTopicsData: forgottenTopics.since(7),
    rackId: string.since(11),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16.since(7),
    sessionId: int32.since(7),
    responses: structs({
      topic: string.until(12),
      topicId: uuid.since(13),
      partitions: structs({
        partitionIndex: int32,
        errorCode: int16,
        highWatermark: int64,
        lastStableOffset: int64.default(-1n),
        logStartOffset: int64.default(-1n).since(5),
        divergingEpoch: struct({ epoch: int32.default(-1), endOffset: int64.default(-1n) })
          .since(12)
          .tagged(0),
        currentLeader: currentLeader.since(12).tagged(1),
        snapshotId: struct({ endOffset: int64.default(-1n), epoch: int32.default(-1) })
          .since(12)
          .tagged(2),
        abortedTransactions: structs({ producerId: int64, firstOffset: int64 }).nullable(),
        preferredReadReplica: int32.default(-1).since(11),
        records: bytes.nullable(),
      }),
    }),
    nodeEndpoints: nodeEndpoints.since(16).tagged(0),
  },
});
