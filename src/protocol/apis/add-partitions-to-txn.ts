import { defineApi } from '../api.js';
import { array, bool, int16, int32, int64, string, structs } from '../schema.js';

const topics = structs({ name: string, partitions: array(int32) });
const topicResults = structs({
  name: string,
  resultsByPartition: structs({ partitionIndex: int32, partitionErrorCode: int16 }),
});

/** Later versions are for brokers alone. */
export const LAST_VERSION_FOR_CLIENTS = 3;

export const AddPartitionsToTxn = defineApi({
  name: 'AddPartitionsToTxn',
  key: 24,
  versions: [0, 5],
  flexibleFrom: 3,
  clientThrottlesFrom: 1,
  request: {
    transactions: structs({
      transactionalId: string,
      producerId: int64,
      producerEpoch: int16,
      verifyOnly: bool,
      topics,
    }).since(4),
    v3AndBelowTransactionalId: string.until(3),
    v3AndBelowProducerId: int64.until(3),
    v3AndBelowProducerEpoch: int16.until(3),
    v3AndBelowTopics: topics.until(3),
  },
  response: {
    throttleTimeMs: int32.default(0),
    errorCode: int16.since(4),
    resultsByTransaction: structs({ transactionalId: string, topicResults }).since(4),
    resultsByTopicV3AndBelow: topicResults.until(3),
  },
});
