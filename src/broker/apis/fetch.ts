import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { Fetch } from '../../protocol/apis/fetch.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import type { AbortedTransaction } from '../../records/aborted-transactions.js';
import type { FetchedPartition, FetchSession, WantedPartition } from '../log/fetch-sessions.js';
import { NO_EPOCH } from '../log/leader-epochs.js';
import type { Partition } from '../log/partition.js';
import type { TopicRef } from '../log/topics.js';
import { attempt, Refusal } from '../refusal.js';
import type { Call, Handler } from './handler.js';
import { leaderHints } from './leader-hints.js';

type Request = ReceivedRequest<typeof Fetch>;
type TopicReply = Reply<typeof Fetch>['responses'][number];

type Reading = Call & { readonly isCommittedOnly: boolean };

interface Fetched extends FetchedPartition {
  readonly slices: readonly Buffer[];
  readonly lastStableOffset: bigint;
  readonly aborted: readonly AbortedTransaction[];
  readonly divergingEpoch?: { readonly epoch: number; readonly endOffset: bigint };
}

/** Kafka's own `fetch.max.bytes`. */
const MAX_RESPONSE_BYTES = 55 * 1024 * 1024;
const READ_COMMITTED = 1;

/** Kafka reports these for the request, and all others beside each partition. */
const sessionErrors = new Set<number>([
  ErrorCode.FETCH_SESSION_ID_NOT_FOUND,
  ErrorCode.INVALID_FETCH_SESSION_EPOCH,
  ErrorCode.FETCH_SESSION_TOPIC_ID_ERROR,
]);

export const fetch: Handler<typeof Fetch> = {
  api: Fetch,
  async answer(request, call) {
    const { cluster, signal } = call;
    const session = enterSession(request, call);
    const { wanted } = session;
    const maxBytes = Math.min(request.maxBytes, MAX_RESPONSE_BYTES);
    const reading = { ...call, isCommittedOnly: request.isolationLevel === READ_COMMITTED };
    // As in Kafka, a partition that was unknown from the start does not cut short the wait for the others.
    const awaited = wanted.filter((entry) => cluster.topics.find(refOf(entry))?.partitions[entry.partition]);
    const hasEnough = (): boolean => {
      const results = readAll(awaited, maxBytes, reading);
      if (results.some(({ errorCode, divergingEpoch }) => errorCode !== ErrorCode.NONE || divergingEpoch)) return true;
      return results.reduce((bytes, { size }) => bytes + size, 0) >= Math.min(request.minBytes, maxBytes);
    };
    if (awaited.length > 0) await cluster.changed.until(hasEnough, { signal, timeoutMs: request.maxWaitMs });
    return reply(request, session, readAll(wanted, maxBytes, reading), call);
  },
  refuse(request, { errorCode }, call) {
    const sessionFailed = (code: number): Reply<typeof Fetch> => ({ errorCode: code, responses: [] });
    if (sessionErrors.has(errorCode)) return sessionFailed(errorCode);
    return attempt(
      () => {
        const session = enterSession(request, call);
        const results = session.wanted.map((wanted) => failed(wanted, errorCode));
        return reply(request, session, results, call);
      },
      (failure) => sessionFailed(failure.errorCode),
    );
  },
};

function enterSession(request: Request, { cluster, nodeId, version }: Call): FetchSession {
  return cluster.fetchSessionsOf(nodeId).enter(request, version >= 13);
}

function refOf({ topic, topicId }: WantedPartition): TopicRef {
  return { name: topic, topicId };
}

function readAll(partitions: readonly WantedPartition[], maxBytes: number, call: Reading): Fetched[] {
  let used = 0;
  return partitions.map((wanted) => {
    const limit = Math.min(wanted.partitionMaxBytes, maxBytes - used);
    const result = attempt(
      () => read(wanted, limit, used === 0, call),
      ({ errorCode }) => failed(wanted, errorCode),
    );
    used += result.size;
    return result;
  });
}

function read(wanted: WantedPartition, limit: number, atLeastOneBatch: boolean, call: Reading): Fetched {
  const { isCommittedOnly } = call;
  const partition = call.cluster.topics.partition(refOf(wanted), wanted.partition);
  partition.checkEpoch(wanted.currentLeaderEpoch);
  // From version 11 a follower serves consumers too (KIP-392).
  if (call.version < 11) partition.checkLeader(call.nodeId);
  const divergingEpoch = divergence(partition, wanted);
  const { lastStableOffset, endOffset } = partition;
  const end = isCommittedOnly ? lastStableOffset : endOffset;
  const slices = divergingEpoch ? [] : partition.read(wanted.fetchOffset, limit, atLeastOneBatch, end);
  return {
    wanted,
    errorCode: ErrorCode.NONE,
    highWatermark: endOffset,
    lastStableOffset,
    aborted: isCommittedOnly && slices.length > 0 ? partition.abortedFrom(wanted.fetchOffset) : [],
    logStartOffset: partition.startOffset,
    slices,
    size: slices.reduce((size, { length }) => size + length, 0),
    divergingEpoch,
  };
}

/** Where the log was cut, if the reader says that it has seen records which are no longer there. */
function divergence(
  partition: Partition,
  { lastFetchedEpoch, fetchOffset }: WantedPartition,
): Fetched['divergingEpoch'] {
  if (lastFetchedEpoch === NO_EPOCH) return undefined;
  const end = partition.endOfEpoch(lastFetchedEpoch);
  if (!end || fetchOffset < partition.startOffset) throw new Refusal('OFFSET_OUT_OF_RANGE');
  const diverged = end.leaderEpoch < lastFetchedEpoch || end.endOffset < fetchOffset;
  return diverged ? { epoch: end.leaderEpoch, endOffset: end.endOffset } : undefined;
}

function failed(wanted: WantedPartition, errorCode: number): Fetched {
  return {
    wanted,
    errorCode,
    highWatermark: -1n,
    lastStableOffset: -1n,
    logStartOffset: -1n,
    aborted: [],
    slices: [],
    size: 0,
  };
}

function reply(request: Request, session: FetchSession, results: readonly Fetched[], call: Call): Reply<typeof Fetch> {
  const hints = leaderHints(call.cluster);
  const responses: (TopicReply & { partitions: TopicReply['partitions'][number][] })[] = [];
  for (const { wanted, slices, aborted, ...result } of results.filter((each) => session.tell(each))) {
    const { topic, topicId, partition } = wanted;
    const last = responses.at(-1);
    const entry = {
      ...result,
      partitionIndex: partition,
      currentLeader: call.version >= 16 ? hints.currentLeader(refOf(wanted), partition, result.errorCode) : undefined,
      abortedTransactions: request.isolationLevel === READ_COMMITTED ? aborted : null,
      records: Buffer.concat(slices),
    };
    if (last?.topic === topic && last.topicId === topicId) last.partitions.push(entry);
    else responses.push({ topic, topicId, partitions: [entry] });
  }
  return { sessionId: session.id, responses, nodeEndpoints: hints.nodeEndpoints };
}
