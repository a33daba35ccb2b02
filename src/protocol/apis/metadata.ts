import { defineApi } from '../api.js';
import { array, bool, int16, int32, optionalString, string, structs, uuid } from '../schema.js';

export const Metadata = defineApi({
  name: 'Metadata',
  key: 3,
  versions: [0, 13],
  flexibleFrom: 9,
  clientThrottlesFrom: 6,
  request: {
    topics: structs({ topicId: uuid.since(10), name: string.nullable(10) }).nullable(1),
    allowAutoTopicCreation: bool.default(true).since(4),
    includeClusterAuthorizedOperations: bool.since(8).until(10),
    includeTopicAuthorizedOperations: bool.since(8),
  },
  response: {
    throttleTimeMs: int32.since(3),
    brokers: structs({ nodeId: int32, host: string, port: int32, rack: optionalString.since(1) }),
    clusterId: optionalString.since(2),
    controllerId: int32.default(-1).since(1),
    topics: structs({
      errorCode: int16,
      name: string.nullable(12),
      topicId: uuid.since(10),
      isInternal: bool.since(1),
      partitions: structs({
        errorCode: int16,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.default(-1).since(7),
        replicaNodes: array(int32),
        isrNodes: array(int32),
        offlineReplicas: array(int32).since(5),
      }),
      topicAuthorizedOperations: int32.default(-2147483648).since(8),
    }),
    clusterAuthorizedOperations: int32.default(-2147483648).since(8).until(10),
    errorCode: int16.since(13),
  },
});
