/** The requests that a transaction's coordinator answers. */
import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { AddOffsetsToTxn } from '../../protocol/apis/add-offsets-to-txn.js';
import { AddPartitionsToTxn, LAST_VERSION_FOR_CLIENTS } from '../../protocol/apis/add-partitions-to-txn.js';
import { EndTxn } from '../../protocol/apis/end-txn.js';
import { InitProducerId } from '../../protocol/apis/init-producer-id.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { FIRST_IMPLICIT_VERSION } from '../../protocol/transaction-versions.js';
import { failureOf, NO_FAILURE, Refusal } from '../refusal.js';
import type { HostedTransaction } from '../transactions/hosted-transaction.js';
import type { Call, Handler } from './handler.js';

/** Kafka's `transaction.max.timeout.ms`. */
const MAX_TIMEOUT_MS = 900_000;

export const initProducerId: Handler<typeof InitProducerId> = {
  api: InitProducerId,
  answer({ transactionalId, transactionTimeoutMs, producerId, producerEpoch }, call) {
    if ((producerId === -1n) !== (producerEpoch === -1)) throw new Refusal('INVALID_REQUEST');
    // Without a transactional id Kafka never bumps an epoch: the producer gets a new id.
    if (transactionalId === null) return { ...NO_FAILURE, producerId: call.cluster.newProducerId(), producerEpoch: 0 };
    if (transactionTimeoutMs <= 0 || transactionTimeoutMs > MAX_TIMEOUT_MS)
      throw new Refusal('INVALID_TRANSACTION_TIMEOUT');
    const held = producerId === -1n ? undefined : { producerId, producerEpoch };
    return { ...NO_FAILURE, ...hosted(transactionalId, call).init(held, transactionTimeoutMs) };
  },
  refuse: (_, { errorCode }, { version }) => ({ ...refusal(errorCode, version >= 4), producerEpoch: -1 }),
};

export const addPartitionsToTxn: Handler<typeof AddPartitionsToTxn> = {
  api: AddPartitionsToTxn,
  answer(request, call) {
    if (call.version > LAST_VERSION_FOR_CLIENTS) throw new Refusal('CLUSTER_AUTHORIZATION_FAILED');
    const { topics } = call.cluster;
    const asked = request.v3AndBelowTopics.flatMap(({ name, partitions }) =>
      partitions.map((index) => ({ name, index })),
    );
    const errorOf = (name: string, index: number): number =>
      failureOf(() => topics.partition({ name }, index)).errorCode;
    if (asked.some(({ name, index }) => errorOf(name, index) !== ErrorCode.NONE))
      return partitionResults(request, (name, index) => errorOf(name, index) || ErrorCode.OPERATION_NOT_ATTEMPTED);
    const transaction = hosted(request.v3AndBelowTransactionalId, call);
    const claim = { producerId: request.v3AndBelowProducerId, producerEpoch: request.v3AndBelowProducerEpoch };
    for (const { name, index } of asked) transaction.add(claim, topics.partition({ name }, index), false);
    return partitionResults(request, () => ErrorCode.NONE);
  },
  refuse: (request, { errorCode }, { version }) =>
    version > LAST_VERSION_FOR_CLIENTS
      ? { errorCode }
      : partitionResults(request, () => refusal(errorCode, version >= 2).errorCode),
};

export const addOffsetsToTxn: Handler<typeof AddOffsetsToTxn> = {
  api: AddOffsetsToTxn,
  answer(request, call) {
    const pending = call.cluster.transactions.pendingOffsetsOf(request.groupId);
    hosted(request.transactionalId, call).add(request, pending, false);
    return NO_FAILURE;
  },
  refuse: (_, { errorCode }, { version }) => refusal(errorCode, version >= 2),
};

export const endTxn: Handler<typeof EndTxn> = {
  api: EndTxn,
  answer(request, call) {
    const isImplicit = call.version >= FIRST_IMPLICIT_VERSION.EndTxn;
    return { ...NO_FAILURE, ...hosted(request.transactionalId, call).end(request, request.committed, isImplicit) };
  },
  refuse: (_, { errorCode }, { version }) => refusal(errorCode, version >= 2),
};

function hosted(transactionalId: string, { cluster: { transactions }, nodeId }: Call): HostedTransaction {
  if (transactionalId === '') throw new Refusal('INVALID_REQUEST');
  if (transactions.nodeIdOf(transactionalId) !== nodeId) throw new Refusal('NOT_COORDINATOR');
  return transactions.get(transactionalId);
}

function refusal(errorCode: number, knowsFenced: boolean): { errorCode: number } {
  const isTooNew = errorCode === ErrorCode.PRODUCER_FENCED && !knowsFenced;
  return { errorCode: isTooNew ? ErrorCode.INVALID_PRODUCER_EPOCH : errorCode };
}

function partitionResults(
  { v3AndBelowTopics }: ReceivedRequest<typeof AddPartitionsToTxn>,
  errorOf: (topic: string, partition: number) => number,
): Reply<typeof AddPartitionsToTxn> {
  const resultsByTopicV3AndBelow = v3AndBelowTopics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: partitions.map((index) => ({
      partitionIndex: index,
      partitionErrorCode: errorOf(name, index),
    })),
  }));
  return { resultsByTopicV3AndBelow };
}
