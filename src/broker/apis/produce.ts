import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { Produce } from '../../protocol/apis/produce.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { FIRST_IMPLICIT_VERSION } from '../../protocol/transaction-versions.js';
import { admitBatch, loadCodecFor } from '../log/admission.js';
import type { TopicRef } from '../log/topics.js';
import { attempt, Refusal, type Failure } from '../refusal.js';
import { flowOf } from '../transactions/transaction-coordinator.js';
import type { Call, Handler } from './handler.js';
import { LeaderHints } from './leader-hints.js';

type Request = ReceivedRequest<typeof Produce>;
type PartitionData = Request['topicData'][number]['partitionData'][number];
type Outcome = Omit<Reply<typeof Produce>['responses'][number]['partitionResponses'][number], 'index'>;

export const produce: Handler<typeof Produce> = {
  api: Produce,
  async answer(request, call) {
    if (![-1, 0, 1].includes(request.acks)) throw new Refusal('INVALID_REQUIRED_ACKS');
    // Done first, so that nothing can change between checking a batch and appending it.
    for (const { records } of request.topicData.flatMap(({ partitionData }) => partitionData))
      await loadCodecFor(records);
    return reply(request, call, (ref, data) => attempt(() => append(request, ref, data, call), failed));
  },
  refuse: (request, failure, call) => reply(request, call, () => failed(failure)),
  unanswered({ acks }, { responses }) {
    if (acks !== 0) return undefined;
    const outcomes = responses.flatMap(({ partitionResponses }) => partitionResponses);
    return outcomes.every(({ errorCode }) => errorCode === ErrorCode.NONE) ? 'silence' : 'disconnect';
  },
};

function append(
  { transactionalId }: Request,
  ref: TopicRef,
  { index, records }: PartitionData,
  { cluster, nodeId, version }: Call,
): Outcome {
  const partition = cluster.topics.partition(ref, index);
  partition.checkLeader(nodeId);
  const batch = admitBatch(records, partition, version);
  if (batch.header.isTransactional) {
    if (transactionalId === null) throw new Refusal('TRANSACTIONAL_ID_AUTHORIZATION_FAILED');
    const flow = flowOf(version, FIRST_IMPLICIT_VERSION.Produce);
    cluster.transactions.admit(transactionalId, batch.header, partition, flow);
  }
  const { header } = partition.append(batch);
  return {
    errorCode: ErrorCode.NONE,
    baseOffset: header.baseOffset,
    logAppendTimeMs: partition.config.logAppendTime ? BigInt(header.maxTimestamp) : -1n,
    logStartOffset: partition.startOffset,
  };
}

function failed(failure: Failure): Outcome {
  return { ...failure, baseOffset: -1n };
}

function reply(
  { topicData }: Request,
  { cluster }: Call,
  outcomeOf: (ref: TopicRef, data: PartitionData) => Outcome,
): Reply<typeof Produce> {
  const hints = new LeaderHints(cluster);
  const responses = topicData.map(({ partitionData, ...ref }) => ({
    ...ref,
    partitionResponses: partitionData.map((data) => {
      const outcome = outcomeOf(ref, data);
      return { ...outcome, index: data.index, currentLeader: hints.currentLeader(ref, data.index, outcome.errorCode) };
    }),
  }));
  return { responses, nodeEndpoints: hints.nodeEndpoints };
}
