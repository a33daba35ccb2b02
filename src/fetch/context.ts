import { now } from '../base/clock.js';
import { codeOf, isRetriable, messageOf } from '../base/errors.js';
import { FAILURES_BEFORE_WARNING } from '../base/logger.js';
import { partitionName, topicPartition } from '../base/partitions.js';
import type { Cluster } from '../cluster/cluster.js';
import type { FetchedOffset } from '../cluster/committed-offsets.js';
import type { IsolationLevel } from '../cluster/list-offsets.js';
import type { AutoOffsetReset, NewPartitionReason, OffsetResetEvent } from './offset-reset.js';
import type { PartitionState } from './partition-state.js';

/** For a reader with rules of its own. No public option sets these. */
export interface FetchOverrides {
  /** In place of `autoOffsetReset`. */
  readonly autoOffsetResetOf?: (topic: string) => 'earliest' | 'latest' | undefined;
  /**
   * The reader takes a partition's share of a fetch at once, and holds the partition meanwhile. At the log's end nothing is
   * then fetched ahead: what arrives comes as one share, and no long poll is in the way if the reader goes back.
   */
  readonly readsWholeFetches?: boolean;
  /** Called as a fetch is sent. What it returns is called when that has been answered. */
  readonly onFetch?: (nodeId: number) => () => void;
}

export interface FetchSettings extends FetchOverrides {
  /** Unset, a reader without a position starts at the end, and one that had a position skips nothing. */
  readonly autoOffsetReset?: AutoOffsetReset;
  readonly isolationLevel: IsolationLevel;
  readonly fetchMinBytes: number;
  readonly fetchMaxBytes: number;
  readonly fetchMaxWaitMs: number;
  readonly maxPartitionFetchBytes: number;
  readonly prefetchMaxBytes: number;
  readonly maxInflatedBatchBytes: number;
  readonly checkCrcs: boolean;
  readonly clientRack?: string;
}

/** What fetching needs from the consumer around it. */
export interface FetchHost {
  /** One try. Absent without a group. */
  readonly committedOffsets?: (partitions: readonly PartitionState[]) => Promise<FetchedOffset[]>;
  /** Undefined unless the partition came into being after the consumer, or its group, had begun to read. */
  whyNew(state: PartitionState): NewPartitionReason | undefined;
  /** It has new records, a new position or a failure. */
  onChange(state: PartitionState): void;
  /** Its position no longer follows from what was read before. What lies below `keptBelow` is still in the log. */
  onJump(state: PartitionState, keptBelow?: bigint): void;
  onCommittedOffset(state: PartitionState, offset: bigint, metadata: string): void;
  onReset(event: OffsetResetEvent): void;
  onStaleMetadata(): void;
}

export interface FetchContext {
  readonly cluster: Cluster;
  readonly settings: FetchSettings;
  readonly host: FetchHost;
}

export function autoOffsetResetFor(settings: FetchSettings, topic: string): AutoOffsetReset | undefined {
  return settings.autoOffsetResetOf ? settings.autoOffsetResetOf(topic) : settings.autoOffsetReset;
}

/** Holds a partition back after a failure: for a while if that may pass, or else until the reader has been told. */
export function backOffOrFail({ cluster, host }: FetchContext, state: PartitionState, error: unknown): void {
  const failures = (state.backoff?.failures ?? 0) + 1;
  state.backOff({ failures, error, retryAt: now() + cluster.backoff(failures) });
  state.preferLeader();
  // Brokers say UNKNOWN_SERVER_ERROR for passing faults of their own; Java's consumer retries it too.
  const code = codeOf(error) ?? '';
  if (isRetriable(error) || code === 'UNKNOWN_SERVER_ERROR') {
    host.onStaleMetadata();
    const about = { ...topicPartition(state), error };
    if (isStalled(state)) cluster.warnings.warn(`${stallReason(state)} Still trying.`, about, `${state.topic} ${code}`);
  } else {
    state.fail(error);
    host.onChange(state);
  }
}

export function isStalled({ backoff }: PartitionState): boolean {
  return backoff !== undefined && backoff.failures >= FAILURES_BEFORE_WARNING;
}

export function stallReason(state: PartitionState): string {
  return `${partitionName(state)} is not being read. ${messageOf(state.backoff?.error)}`;
}
