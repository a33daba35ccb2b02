import { DescribeTopicPartitions } from '../../protocol/apis/describe-topic-partitions.js';
import { ListPartitionReassignments } from '../../protocol/apis/list-partition-reassignments.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { ZERO_UUID } from '../../protocol/schema.js';
import type { Handler } from './handler.js';
import { describePartitions } from './metadata.js';

/** Every node holds every partition, so none has eligible leaders outside its in-sync replicas. One page holds all. */
export const describeTopicPartitions: Handler<typeof DescribeTopicPartitions> = {
  api: DescribeTopicPartitions,
  answer({ topics }, { cluster }) {
    const names = (topics.length > 0 ? topics : cluster.topics.all).map(({ name }) => name);
    const described = [...new Set(names)].sort().map((name) => {
      const topic = cluster.topics.find({ name });
      if (!topic) return failed(name, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
      const partitions = describePartitions(topic, cluster).map((entry) => ({
        ...entry,
        eligibleLeaderReplicas: [],
        lastKnownElr: [],
      }));
      return { errorCode: ErrorCode.NONE, name, topicId: topic.id, isInternal: false, partitions };
    });
    return { topics: described };
  },
  refuse: ({ topics }, { errorCode }) => ({ topics: topics.map(({ name }) => failed(name, errorCode)) }),
};

/** A leader moves at once, so no reassignment is ever in progress. */
export const listPartitionReassignments: Handler<typeof ListPartitionReassignments> = {
  api: ListPartitionReassignments,
  answer: () => ({ errorCode: ErrorCode.NONE, errorMessage: null, topics: [] }),
  refuse: (_request, { errorCode }) => ({ errorCode, errorMessage: null, topics: [] }),
};

function failed(name: string, errorCode: number) {
  return { errorCode, name, topicId: ZERO_UUID, isInternal: false, partitions: [] };
}
