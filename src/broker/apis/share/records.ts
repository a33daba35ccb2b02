/** The requests with which a share group's members take records from a leader, and answer for them. */
import { groupBy } from '../../../base/partitions.js';
import type { ReceivedRequest, Reply } from '../../../protocol/api.js';
import {
  CLOSE_SESSION_EPOCH,
  OPEN_SESSION_EPOCH,
  ShareAcknowledge,
} from '../../../protocol/apis/share/share-acknowledge.js';
import { ShareAcquireMode, ShareFetch } from '../../../protocol/apis/share/share-fetch.js';
import { ErrorCode } from '../../../protocol/error-codes.js';
import { flattened, keyOf, type TopicIdPartition } from '../../groups/topic-catalog.js';
import { attempt, failureOf, NO_FAILURE, outcomeOf, Refusal, type Failure } from '../../refusal.js';
import type { Acquisition } from '../../share/share-partition.js';
import type { SessionOwner, ShareSession } from '../../share/share-sessions.js';
import type { Call, Handler } from '../handler.js';
import { leaderHints } from '../leader-hints.js';

type AcknowledgeRequest = ReceivedRequest<typeof ShareAcknowledge>;
type FetchRequest = ReceivedRequest<typeof ShareFetch>;
type Result = TopicIdPartition & Failure;
type Fetched = Result & Partial<Acquisition>;

/** That of a UUID as text. */
const MAX_MEMBER_ID_LENGTH = 36;
const NO_HINT = { leaderId: 0, leaderEpoch: 0 };

/** Kafka reports these beside each partition, and all others for the request. */
const partitionErrors = new Set<number>([
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.FENCED_LEADER_EPOCH,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.TOPIC_AUTHORIZATION_FAILED,
  ErrorCode.KAFKA_STORAGE_ERROR,
  ErrorCode.CORRUPT_MESSAGE,
  ErrorCode.INVALID_RECORD_STATE,
]);

export const shareFetch: Handler<typeof ShareFetch> = {
  api: ShareFetch,
  answer: (request, call) => fetchRecords(request, call),
  refuse: (request, failure, call) =>
    refusal(failure, () => {
      const session = enterToFetch(request, call);
      // A record's state is the business of acknowledgements alone.
      const places = failure.errorCode === ErrorCode.INVALID_RECORD_STATE ? [] : [...session.partitions.values()];
      const fetched = places.map((place) => ({ ...place, ...failure }));
      return fetchReply(session, fetched, acknowledgeAll(request, session, call, failure), call);
    }),
};

export const shareAcknowledge: Handler<typeof ShareAcknowledge> = {
  api: ShareAcknowledge,
  answer: (request, call) => acknowledgeAlone(request, call),
  refuse: (request, failure, call) => refusal(failure, () => acknowledgeAlone(request, call, failure)),
};

function refusal<Answer extends object>(failure: Failure, byPartition: () => Answer) {
  const whole = (cause: Failure) => ({ ...cause, acquisitionLockTimeoutMs: 0, responses: [], nodeEndpoints: [] });
  return partitionErrors.has(failure.errorCode) ? attempt(byPartition, whole) : whole(failure);
}

async function fetchRecords(request: FetchRequest, call: Call): Promise<Reply<typeof ShareFetch>> {
  const { cluster, nodeId, signal } = call;
  const session = enterToFetch(request, call);
  const acknowledged = acknowledgeAll(request, session, call);
  let fetched: Fetched[] = [];
  const hasNews = (): boolean => {
    if (!cluster.shareLeaderOf(nodeId).sessions.isOpen(session)) return true;
    fetched = acquireAll(request, session, call);
    return fetched.some(({ errorCode, count }) => errorCode !== ErrorCode.NONE || count);
  };
  if (request.maxRecords > 0 && request.maxBytes > 0 && session.partitions.size > 0)
    await cluster.changed.until(hasNews, { signal, timeoutMs: request.maxWaitMs });
  return fetchReply(session, fetched, acknowledged, call);
}

function acknowledgeAlone(request: AcknowledgeRequest, call: Call, fault?: Failure): Reply<typeof ShareAcknowledge> {
  const owner = ownerOf(request);
  if (request.shareSessionEpoch === OPEN_SESSION_EPOCH) throw new Refusal('INVALID_SHARE_SESSION_EPOCH');
  const session = call.cluster.shareLeaderOf(call.nodeId).sessions.resume(owner, request.shareSessionEpoch);
  return reply(session, acknowledgeAll(request, session, call, fault), call, (result) => result);
}

function ownerOf({ groupId, memberId }: AcknowledgeRequest): SessionOwner {
  if (groupId && memberId && memberId.length <= MAX_MEMBER_ID_LENGTH) return { groupId, memberId };
  throw new Refusal(
    'INVALID_REQUEST',
    `It takes a group id, and a member id of 1 to ${MAX_MEMBER_ID_LENGTH} characters`,
  );
}

function namedIn({ topics }: AcknowledgeRequest) {
  return topics.flatMap(({ topicId, partitions }) =>
    partitions.map(({ partitionIndex: partition, acknowledgementBatches: batches }) => ({
      place: { topicId, partition },
      batches,
    })),
  );
}

function enterToFetch(request: FetchRequest, { cluster, nodeId, signal }: Call): ShareSession {
  const { shareSessionEpoch: epoch, maxWaitMs, minBytes, maxBytes, maxRecords } = request;
  const [owner, named] = [ownerOf(request), namedIn(request)];
  if (request.isRenewAck && (maxWaitMs || minBytes || maxBytes || maxRecords))
    throw new Refusal('INVALID_REQUEST', 'A fetch that renews has 0 for its wait, and for its bytes and records');
  if (epoch === OPEN_SESSION_EPOCH && named.some(({ batches }) => batches.length > 0))
    throw new Refusal('INVALID_REQUEST', 'The fetch that opens a session acknowledges nothing');
  const { sessions } = cluster.shareLeaderOf(nodeId);
  const session = epoch === OPEN_SESSION_EPOCH ? sessions.open(owner, signal) : sessions.resume(owner, epoch);
  // Even a partition that is named only to carry acknowledgements joins the session.
  for (const { place } of named) session.partitions.set(keyOf(place), place);
  for (const place of flattened(request.forgottenTopicsData)) session.partitions.delete(keyOf(place));
  return session;
}

/** With a `fault`, each partition's are refused with it. Then closes the session, if the request asks for that. */
function acknowledgeAll(request: AcknowledgeRequest, session: ShareSession, call: Call, fault?: Failure): Result[] {
  const leader = call.cluster.shareLeaderOf(call.nodeId);
  const results = namedIn(request)
    .filter(({ batches }) => batches.length > 0)
    .map(({ place, batches }) => ({
      ...place,
      ...(fault ?? failureOf(() => leader.acknowledge(session, place, batches, request.isRenewAck))),
    }));
  if (request.shareSessionEpoch === CLOSE_SESSION_EPOCH) leader.sessions.close(session);
  return results;
}

/** The partitions take turns at being first, from one request to the next. */
function acquireAll(request: FetchRequest, session: ShareSession, { cluster, nodeId }: Call): Fetched[] {
  const { groupId, memberId, epoch } = session;
  const places = [...session.partitions.values()];
  places.push(...places.splice(0, epoch % places.length));
  const wantsWholeBatches = request.shareAcquireMode === ShareAcquireMode.BATCH_OPTIMIZED;
  let { maxRecords, maxBytes } = request;
  return places.map((place) => {
    const demand = { memberId, maxRecords: maxBytes > 0 ? maxRecords : 0, maxBytes, wantsWholeBatches };
    const fetched: Fetched = {
      ...place,
      ...outcomeOf(() => cluster.shareLeaderOf(nodeId).acquire(groupId, place, demand)),
    };
    maxRecords -= fetched.count ?? 0;
    maxBytes -= fetched.bytes ?? 0;
    return fetched;
  });
}

function fetchReply(
  session: ShareSession,
  fetched: readonly Fetched[],
  acknowledged: readonly Result[],
  call: Call,
): Reply<typeof ShareFetch> {
  const acknowledgements = new Map(acknowledged.map((result) => [keyOf(result), result]));
  const results = new Map<string, Fetched>(acknowledged.map((each) => [keyOf(each), { ...each, ...NO_FAILURE }]));
  for (const result of fetched)
    if (result.count || result.errorCode !== ErrorCode.NONE) results.set(keyOf(result), result);
  return reply(session, [...results.values()], call, (result) => {
    const { errorCode, errorMessage } = acknowledgements.get(keyOf(result)) ?? NO_FAILURE;
    return {
      ...result,
      acknowledgeErrorCode: errorCode,
      acknowledgeErrorMessage: errorMessage,
      records: Buffer.concat(result.batches?.map(({ bytes }) => bytes) ?? []),
      acquiredRecords: result.ranges ?? [],
    };
  });
}

function reply<Given extends Result, Entry>(
  { groupId }: SessionOwner,
  results: readonly Given[],
  { cluster }: Call,
  entryOf: (result: Given) => Entry,
) {
  const hints = leaderHints(cluster);
  const responses = Array.from(
    groupBy(results, ({ topicId }) => topicId),
    ([topicId, ofTopic]) => ({
      topicId,
      partitions: ofTopic.map((result) => ({
        ...entryOf(result),
        partitionIndex: result.partition,
        currentLeader: hints.currentLeader({ name: null, topicId }, result.partition, result.errorCode) ?? NO_HINT,
      })),
    }),
  );
  const { lockDurationMs } = cluster.groupConfigs.shareSettingsOf(groupId);
  return {
    ...NO_FAILURE,
    acquisitionLockTimeoutMs: lockDurationMs,
    responses,
    nodeEndpoints: hints.nodeEndpoints ?? [],
  };
}
