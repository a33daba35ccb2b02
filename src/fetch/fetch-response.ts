import { now } from '../base/clock.js';
import { KafkaError } from '../base/errors.js';
import { partitionName } from '../base/partitions.js';
import type { ResponseOf } from '../protocol/api.js';
import type { Fetch } from '../protocol/apis/fetch.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { ZERO_UUID } from '../protocol/schema.js';
import type { scanBatches } from '../records/batch-header.js';
import { BatchReader } from '../records/batch-reader.js';
import { decompressOnThread } from '../records/decompression-thread/thread.js';
import { corrupt, CorruptBatchError, type BatchFault } from '../records/errors.js';
import { autoOffsetResetFor, backOffOrFail, type FetchContext } from './context.js';
import { OffsetOutOfRangeError } from './errors.js';
import { resetTimestamp } from './offset-reset.js';
import type { PartitionState } from './partition-state.js';

/** A reader of whole fetches still gets one in parts if it decompresses to more than this many times its limit. */
const MAX_INFLATION = 8;

export type PartitionData = ResponseOf<typeof Fetch>['responses'][number]['partitions'][number];

/** One partition's part of a response, with what its batch headers say. */
export interface FetchedPartition {
  readonly state: PartitionState;
  readonly nodeId: number;
  readonly data: PartitionData;
  readonly bytes: Buffer;
  readonly scan: ReturnType<typeof scanBatches>;
  /** A broker never cuts the first batch of a response, so this partition must make progress. */
  readonly isFirstWithBytes: boolean;
}

/** Applies the answer to a fetch that is still current. */
export function applyFetched(context: FetchContext, fetched: FetchedPartition): void {
  const { state, data, nodeId } = fetched;
  const { metadata, settings } = context.cluster;
  if (data.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE) return applyOutOfRange(context, state, nodeId);
  if (data.errorCode === ErrorCode.CORRUPT_MESSAGE)
    return failAtBatch(context, state, corrupt('the broker cannot read it'));
  if (data.errorCode !== ErrorCode.NONE) return backOffOrFail(context, state, fetchError(data.errorCode, state));
  const replica = data.preferredReadReplica;
  if (replica >= 0 && replica !== nodeId) {
    if (!metadata.node(replica))
      return backOffOrFail(context, state, fetchError(ErrorCode.REPLICA_NOT_AVAILABLE, state));
    return state.preferReplica(replica, now() + Math.max(settings.metadataMaxAgeMs, settings.requestTimeoutMs));
  }
  state.backOff();
  if (fetched.bytes.length > 0) applyBatches(context, fetched);
}

/** For a batch that cannot be read, of which we know only that it holds the offset we asked for. */
export function failAtBatch(context: FetchContext, state: PartitionState, fault: BatchFault): void {
  const { topic, partition, fetchOffset: offset } = state;
  failAfterBuffer(context, state, new CorruptBatchError(fault, { topic, partition, offset, nextOffset: null }));
}

/** The records before a fault are delivered first. Only when none is left does the fault lie at the position. */
function failAfterBuffer(context: FetchContext, state: PartitionState, error: Error): void {
  if (state.buffer?.isEmpty) backOffOrFail(context, state, error);
  else state.waitUntilEmpty();
}

function applyBatches(context: FetchContext, { state, data, bytes, scan, isFirstWithBytes }: FetchedPartition): void {
  const { checkCrcs, maxInflatedBatchBytes, isolationLevel, readsWholeFetches, maxPartitionFetchBytes } =
    context.settings;
  const { topic, partition, fetchOffset: offset } = state;
  const nextOffset = scan.nextOffset !== undefined && scan.nextOffset > offset ? scan.nextOffset : offset;
  if (nextOffset === offset && !scan.damaged) {
    if (isFirstWithBytes) failAtBatch(context, state, corrupt('its header does not fit what the broker sent'));
    return;
  }
  const abortedTransactions = isolationLevel === 'read_committed' ? (data.abortedTransactions ?? []) : null;
  const reader = new BatchReader(bytes, {
    topic,
    partition,
    offset,
    abortedTransactions,
    checkCrcs,
    maxInflatedBatchBytes,
    bytesPerRead: readsWholeFetches ? MAX_INFLATION * maxPartitionFetchBytes : undefined,
    decompressAhead: scan.isCompressed ? decompressOnThread : undefined,
  });
  state.accept({ bytes, reader }, nextOffset);
  if (scan.damaged) state.waitUntilEmpty();
  context.host.onChange(state);
}

function applyOutOfRange(context: FetchContext, state: PartitionState, nodeId: number): void {
  const { topic, partition, fetchOffset: offset } = state;
  // Past the end too: the log was then cut or made anew, and any of its records may be unread.
  const autoOffsetReset = autoOffsetResetFor(context.settings, topic) ?? 'earliest';
  const readUnder = state.position?.leaderEpoch ?? -1;
  if (nodeId !== state.leader) {
    // A follower may only be behind. The leader has the last word.
    backOffOrFail(context, state, fetchError(ErrorCode.OFFSET_NOT_AVAILABLE, state, ' from a follower'));
  } else if (state.leaderEpoch >= 0 && readUnder > state.leaderEpoch && state.topicId !== ZERO_UUID) {
    // A deposed leader may not know it yet. Without topic ids, a lower epoch may as well be a new topic's.
    const message =
      `Offset ${offset} was reached under leader epoch ${readUnder}, and broker ${nodeId}, which lacks it, ` +
      `is still at epoch ${state.leaderEpoch}. If the offset comes from another cluster or topic, seek.`;
    backOffOrFail(context, state, new KafkaError('FENCED_LEADER_EPOCH', message, { retriable: true }));
  } else if (autoOffsetReset === 'none' || !state.buffer?.isEmpty) {
    failAfterBuffer(context, state, new OffsetOutOfRangeError({ topic, partition, offset }));
  } else {
    state.reset({
      timestamp: resetTimestamp(autoOffsetReset, Date.now()),
      reason: 'out-of-range',
      previousOffset: offset,
    });
    context.host.onJump(state);
  }
}

function fetchError(errorCode: number, state: PartitionState, from = ''): BrokerError {
  return new BrokerError(errorCode, `fetch ${partitionName(state)}${from}`);
}
