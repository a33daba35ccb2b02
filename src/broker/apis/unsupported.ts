/** Administration of what the embedded broker does not have. Each request is refused, with the reason. */
import type { BrokerErrorName } from '../../base/error-codes.js';
import type { Api } from '../../protocol/api.js';
import { AlterPartitionReassignments } from '../../protocol/apis/admin/alter-partition-reassignments.js';
import { CreateAcls } from '../../protocol/apis/admin/create-acls.js';
import { DeleteAcls } from '../../protocol/apis/admin/delete-acls.js';
import { DescribeAcls } from '../../protocol/apis/admin/describe-acls.js';
import { DescribeProducers } from '../../protocol/apis/admin/describe-producers.js';
import { DescribeTransactions } from '../../protocol/apis/admin/describe-transactions.js';
import { ElectLeaders } from '../../protocol/apis/admin/elect-leaders.js';
import { ListTransactions } from '../../protocol/apis/admin/list-transactions.js';
import { Refusal } from '../refusal.js';
import type { Handler } from './handler.js';

type Reason = readonly [error: BrokerErrorName, message: string];

/** As from a Kafka without an authorizer. */
const NO_ACLS: Reason = ['SECURITY_DISABLED', 'The embedded broker has no ACLs'];
const NO_REPLICAS: Reason = ['UNSUPPORTED_VERSION', 'The embedded broker has no replicas to move or elect'];
const NO_INSIGHT: Reason = ['UNSUPPORTED_VERSION', 'The embedded broker does not describe transactions or producers'];

function refusing<A extends Api>(api: A, reason: Reason, refuse: Handler<A>['refuse']): Handler<A> {
  return { api, refuse, answer: (request, call) => refuse(request, new Refusal(...reason).failure, call) };
}

export const createAcls = refusing(CreateAcls, NO_ACLS, ({ creations }, failure) => ({
  results: creations.map(() => failure),
}));

export const describeAcls = refusing(DescribeAcls, NO_ACLS, (_, failure) => ({ ...failure, resources: [] }));

export const deleteAcls = refusing(DeleteAcls, NO_ACLS, ({ filters }, failure) => ({
  filterResults: filters.map(() => ({ ...failure, matchingAcls: [] })),
}));

export const alterPartitionReassignments = refusing(AlterPartitionReassignments, NO_REPLICAS, (_, failure) => ({
  ...failure,
  responses: [],
}));

export const electLeaders = refusing(ElectLeaders, NO_REPLICAS, ({ topicPartitions }, failure, { version }) => {
  // The first version has no error for the whole request, and no later one has a message for it.
  if (version > 0 && !topicPartitions) return { errorCode: failure.errorCode, replicaElectionResults: [] };
  return {
    replicaElectionResults: (topicPartitions ?? []).map(({ topic, partitions }) => ({
      topic,
      partitionResult: partitions.map((partitionId) => ({ partitionId, ...failure })),
    })),
  };
});

export const listTransactions = refusing(ListTransactions, NO_INSIGHT, (_, { errorCode }) => ({
  errorCode,
  unknownStateFilters: [],
  transactionStates: [],
}));

export const describeTransactions = refusing(
  DescribeTransactions,
  NO_INSIGHT,
  ({ transactionalIds }, { errorCode }) => ({
    transactionStates: transactionalIds.map((transactionalId) => ({
      errorCode,
      transactionalId,
      transactionState: '',
      transactionTimeoutMs: 0,
      transactionStartTimeMs: -1n,
      producerId: -1n,
      producerEpoch: -1,
      topics: [],
    })),
  }),
);

export const describeProducers = refusing(DescribeProducers, NO_INSIGHT, ({ topics }, failure) => ({
  topics: topics.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex, ...failure, activeProducers: [] })),
  })),
}));
