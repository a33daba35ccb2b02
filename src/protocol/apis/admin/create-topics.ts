import { defineApi } from '../../api.js';
import { array, bool, int16, int32, int8, string, structs, uuid } from '../../schema.js';

export const CreateTopics = defineApi({
  name: 'CreateTopics',
  key: 19,
  versions: [2, 7],
  flexibleFrom: 5,
  clientThrottlesFrom: 3,
  request: {
    topics: structs({
      name: string,
      numPartitions: int32,
      replicationFactor: int16,
      assignments: structs({ partitionIndex: int32, brokerIds: array(int32) }),
      configs: structs({ name: string, value: string.nullable() }),
    }),
    timeoutMs: int32.default(60000),
    validateOnly: bool,
  },
  response: {
    throttleTimeMs: int32.default(0),
    topics: structs({
      name: string,
      topicId: uuid.since(7),
      errorCode: int16,
      errorMessage: string.nullable(),
      topicConfigErrorCode: int16.since(5).tagged(0),
      numPartitions: int32.default(-1).since(5),
      replicationFactor: int16.default(-1).since(5),
      configs: structs({
        name: string,
        value: string.nullable(),
        readOnly: bool,
        configSource: int8.default(-1),
        isSensitive: bool,
      })
        .nullable()
        .since(5),
    }),
  },
});
