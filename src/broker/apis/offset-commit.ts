import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { OffsetCommit } from '../../protocol/apis/offset-commit.js';
import { TxnOffsetCommit } from '../../protocol/apis/txn-offset-commit.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { FIRST_IMPLICIT_VERSION } from '../../protocol/transaction-versions.js';
import type { CommittedOffset } from '../groups/group-coordinator.js';
import type { TopicRef } from '../log/topics.js';
import { failureOf, Refusal } from '../refusal.js';
import { flowOf } from '../transactions/transaction-coordinator.js';
import { checkCoordinator, type Call, type Handler } from './handler.js';

type Request = Omit<ReceivedRequest<typeof OffsetCommit>, 'retentionTimeMs'>;
type Commit = Request['topics'][number]['partitions'][number];

/** Kafka's `offset.metadata.max.bytes`, which despite its name counts characters. */
const MAX_METADATA_LENGTH = 4096;

/** The first version of OffsetCommit that members of KIP-848 groups may use. */
const VERSION_WITH_MEMBER_EPOCH = 9;

export const offsetCommit: Handler<typeof OffsetCommit> = {
  api: OffsetCommit,
  answer(request, call) {
    checkCoordinator(call, request.groupId);
    const admission = admit(request, call);
    return store(request, admission, call, (offset) => call.cluster.groups.commit(request.groupId, offset));
  },
  refuse: (request, { errorCode }) => reply(request, () => errorCode),
};

export const txnOffsetCommit: Handler<typeof TxnOffsetCommit> = {
  api: TxnOffsetCommit,
  answer(request, call) {
    const { transactions } = call.cluster;
    checkCoordinator(call, request.groupId);
    const pending = transactions.pendingOffsetsOf(request.groupId);
    const flow = flowOf(call.version, FIRST_IMPLICIT_VERSION.TxnOffsetCommit);
    transactions.admit(request.transactionalId, request, pending, flow);
    const admission = admitInTransaction(request, call);
    return store(request, admission, call, (offset) => pending.set(request.producerId, offset));
  },
  refuse: (request, { errorCode }) => reply(request, () => errorCode),
};

function store(
  request: Request,
  admission: number,
  call: Call,
  keep: (offset: CommittedOffset) => void,
): Reply<typeof OffsetCommit> {
  const { topics } = call.cluster;
  return reply(request, (ref, commit) => {
    const { partitionIndex: partition, committedOffset: offset, committedLeaderEpoch: leaderEpoch } = commit;
    const refusal = failureOf(() => topics.partition(ref, partition)).errorCode || admission;
    if (refusal !== ErrorCode.NONE) return refusal;
    const metadata = commit.committedMetadata ?? '';
    if (metadata.length > MAX_METADATA_LENGTH) return ErrorCode.OFFSET_METADATA_TOO_LARGE;
    keep({ topic: topics.get(ref).name, partition, offset, leaderEpoch, metadata });
    return ErrorCode.NONE;
  });
}

function admitInTransaction(request: Request, call: Call): number {
  const { groupId, generationIdOrMemberEpoch, memberId, groupInstanceId } = request;
  if (call.cluster.groups.find(groupId)?.group.type === 'share') return ErrorCode.GROUP_ID_NOT_FOUND;
  // A producer from before KIP-447 names no member, and is let through.
  if (generationIdOrMemberEpoch < 0 && memberId === '' && groupInstanceId === null) return ErrorCode.NONE;
  const isNew = call.version >= 6;
  if (!isNew && !call.cluster.groups.find(groupId)) return ErrorCode.ILLEGAL_GENERATION;
  const errorCode = admit(request, { ...call, version: VERSION_WITH_MEMBER_EPOCH });
  // The member and its generation were right, and no more is asked of a transaction.
  if (errorCode === ErrorCode.REBALANCE_IN_PROGRESS) return ErrorCode.NONE;
  return errorCode === ErrorCode.STALE_MEMBER_EPOCH && !isNew ? ErrorCode.ILLEGAL_GENERATION : errorCode;
}

function admit(request: Request, call: Call): number {
  const { groupId, generationIdOrMemberEpoch: generationId } = request;
  const hosted = call.cluster.groups.find(groupId);
  const partitions = request.topics.flatMap((ref) => {
    const known = call.cluster.topics.find(ref)?.partitions ?? [];
    return ref.partitions.flatMap(({ partitionIndex }) => known[partitionIndex] ?? []);
  });
  const claim = { ...request, generationId, partitions, version: call.version };
  if (hosted)
    return hosted.step(({ group }, now) =>
      group.type === 'share' ? ErrorCode.GROUP_ID_NOT_FOUND : group.admitCommit(claim, now),
    );
  if (generationId < 0) return ErrorCode.NONE;
  throw new Refusal(call.version >= VERSION_WITH_MEMBER_EPOCH ? 'GROUP_ID_NOT_FOUND' : 'ILLEGAL_GENERATION');
}

function reply({ topics }: Request, commit: (ref: TopicRef, commit: Commit) => number): Reply<typeof OffsetCommit> {
  return {
    topics: topics.map(({ partitions, ...ref }) => ({
      ...ref,
      partitions: partitions.map((entry) => ({ partitionIndex: entry.partitionIndex, errorCode: commit(ref, entry) })),
    })),
  };
}
