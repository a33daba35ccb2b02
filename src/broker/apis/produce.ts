import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { Produce } from '../../protocol/apis/produce.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { FIRST_IMPLICIT_VERSION } from '../../protocol/transaction-versions.js';
import { admitBatch, loadCodecFor } from '../log/admission.js';
import type { TopicRef } from '../log/topics.js';
import { outcomeOf, Refusal } from '../refusal.js';
import { flowOf } from '../transactions/transaction-coordinator.js';
import type { Call, Handler } from './handler.js';
import { leaderHints } from './leader-hints.js';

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
    return reply(request, call, (ref, data) => ({
      baseOffset: -1n,
      ...outcomeOf(() => append(request, ref, data, call)),
    }));
  },
  refuse: (request, failure, call) => reply(request, call, () => ({ ...failure, baseOffset: -1n })),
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

function reply(
  { topicData }: Request,
  { cluster }: Call,
  perform: (ref: TopicRef, data: PartitionData) => Outcome,
): Reply<typeof Produce> {
  const hints = leaderHints(cluster);
  const responses = topicData.map(({ partitionData, ...ref }) => ({
    ...ref,
    partitionResponses: partitionData.map((data) => {
      const outcome = perform(ref, data);
      return { ...outcome, index: data.index, currentLeader: hints.currentLeader(ref, data.index, outcome.errorCode) };
    }),
  }));
  return { responses, nodeEndpoints: hints.nodeEndpoints };
}
