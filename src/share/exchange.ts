/** Sends a session's request, and gives the answers of ShareFetch and ShareAcknowledge one shape. */
import { groupBy } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import type { BrokerNode } from '../cluster/metadata.js';
import { ShareAcknowledge } from '../protocol/apis/share/share-acknowledge.js';
import { ShareAcquireMode, ShareFetch } from '../protocol/apis/share/share-fetch.js';
import { throwIfError } from '../protocol/error-codes.js';
import { scanBatches } from '../records/batch-header.js';
import { loadCodec } from '../records/compression/codecs.js';
import type { FetchedPartition } from './acquisition.js';
import { SHARE_FETCH_VERSION } from './group-configs.js';
import { toWire } from './locks.js';
import type { SessionRequest } from './session.js';

export interface PartitionAnswer extends Pick<
  FetchedPartition,
  'partitionIndex' | 'acknowledgeErrorCode' | 'acknowledgeErrorMessage' | 'currentLeader'
> {
  readonly topicId: string;
  readonly fetched?: FetchedPartition;
}

export interface LeaderAnswer {
  readonly partitions: readonly PartitionAnswer[];
  readonly acquisitionLockTimeoutMs: number;
  readonly nodeEndpoints: readonly BrokerNode[];
}

export interface Sender {
  readonly groupId: string;
  readonly memberId: string;
  readonly maxBytes: number;
}

/** The session ends with the connection that opened it, so all its requests take one lane. */
const ROUTE = { lane: 'fetch', minVersion: SHARE_FETCH_VERSION } as const;

export async function exchange(
  cluster: Cluster,
  leaderId: number,
  { groupId, memberId, maxBytes }: Sender,
  { epoch, fetch, isRenewal, ranges }: SessionRequest,
): Promise<LeaderAnswer> {
  const request = { groupId, memberId, shareSessionEpoch: epoch, isRenewAck: isRenewal, topics: toWire(ranges) };
  if (!fetch) {
    const response = await cluster.send(leaderId, ShareAcknowledge, request, ROUTE);
    throwIfError(response.errorCode, `acknowledge records at broker ${leaderId}`, response.errorMessage);
    const partitions = response.responses.flatMap(({ topicId, partitions }) =>
      partitions.map((answer) => ({
        ...answer,
        topicId,
        acknowledgeErrorCode: answer.errorCode,
        acknowledgeErrorMessage: answer.errorMessage,
      })),
    );
    return { ...response, partitions };
  }

  const { maxRecords, maxWaitMs } = fetch;
  const forgottenTopicsData = Array.from(
    groupBy(fetch.forgotten, ({ topicId }) => topicId),
    ([topicId, ofTopic]) => ({
      topicId,
      partitions: ofTopic.map(({ partition }) => partition),
    }),
  );
  const limits = { maxWaitMs, minBytes: 1, maxBytes, maxRecords, batchSize: maxRecords };
  const response = await cluster.send(
    leaderId,
    ShareFetch,
    { ...request, ...limits, shareAcquireMode: ShareAcquireMode.RECORD_LIMIT, forgottenTopicsData },
    { ...ROUTE, timeoutMs: cluster.settings.requestTimeoutMs + maxWaitMs },
  );
  throwIfError(response.errorCode, `fetch for share group '${groupId}' from broker ${leaderId}`, response.errorMessage);
  const partitions = response.responses.flatMap(({ topicId, partitions }) =>
    partitions.map((fetched) => ({ ...fetched, topicId, fetched })),
  );
  const codecs = new Set(partitions.flatMap(({ records }) => scanBatches(records).unloadedCodecs));
  if (codecs.size > 0) await Promise.all(Array.from(codecs, loadCodec));
  return { ...response, partitions };
}
