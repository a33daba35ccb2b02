import { now } from '../base/clock.js';
import { codeOf } from '../base/errors.js';
import { byTopic, partitionName } from '../base/partitions.js';
import type { Sensor } from '../base/sensor.js';
import type { RouteOptions } from '../cluster/cluster.js';
import { ISOLATION_LEVELS } from '../cluster/list-offsets.js';
import { TopicIds } from '../cluster/topic-ids.js';
import type { ResponseOf } from '../protocol/api.js';
import { Fetch } from '../protocol/apis/fetch.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { scanBatches } from '../records/batch-header.js';
import { loadCodec } from '../records/compression/codecs.js';
import { BatchFault } from '../records/errors.js';
import { backOffOrFail, type FetchContext } from './context.js';
import { applyFetched, failAtBatch, type FetchedPartition } from './fetch-response.js';
import { FetchSession, type SessionEntry, type SessionRequest } from './fetch-session.js';
import type { PartitionState } from './partition-state.js';
import type { PrefetchBudget } from './prefetch-budget.js';

const LAST_VERSION_WITH_NAMES = 12;
const NO_BYTES = Buffer.alloc(0);

export interface FetchSensors {
  readonly latency: Sensor;
  readonly bytes: Sensor;
  readonly throttleTime: Sensor;
}

export interface FetchLimits {
  readonly maxBytes: number;
  readonly maxWaitMs: number;
}

type Response = ResponseOf<typeof Fetch>;
type Asked = ReadonlyMap<string, { readonly state: PartitionState; readonly epoch: number; readonly offset: bigint }>;

/** Fetches from one broker, one request at a time. */
export class BrokerFetcher {
  readonly #context: FetchContext;
  readonly #nodeId: number;
  readonly #budget: PrefetchBudget;
  readonly #sensors: FetchSensors;
  readonly #session = new FetchSession();
  isFetching = false;
  lastFetchedAt = 0;

  constructor(context: FetchContext, nodeId: number, budget: PrefetchBudget, sensors: FetchSensors) {
    this.#budget = budget;
    this.#context = context;
    this.#nodeId = nodeId;
    this.#sensors = sensors;
  }

  /** Never rejects: whatever happens ends up in the partitions' states. */
  async fetch(states: readonly PartitionState[], limits: FetchLimits): Promise<void> {
    const startedAt = (this.lastFetchedAt = now());
    const asked: Asked = new Map(
      states.map((state) => [partitionName(state), { state, epoch: state.epoch, offset: state.fetchOffset }]),
    );
    const isCurrent = (state: PartitionState): boolean => {
      const then = asked.get(partitionName(state));
      // Around a switch between replicas, two brokers may have been asked for the same offset.
      return then?.epoch === state.epoch && then.offset === state.fetchOffset;
    };
    const ids = new TopicIds(states);
    // Only a full fetch answers for every partition: it tells a new one its end, and a failing one that it is well.
    if (states.some((state) => state.backoff ?? state.endOffset === null)) this.#session.restart();
    const request = this.#session.next(states.map(sessionEntry));
    this.isFetching = true;
    const onAnswered = this.#context.settings.onFetch?.(this.#nodeId);
    try {
      const response = await this.#send(request, limits, { lane: 'fetch' });
      if (response.errorCode !== ErrorCode.NONE)
        throw new BrokerError(response.errorCode, `fetch from broker ${this.#nodeId}`);
      this.#session.answered(response.sessionId);
      const fetched = this.#scan(response, ids, asked);
      const codecs = new Set(fetched.flatMap(({ scan }) => scan.unloadedCodecs));
      if (codecs.size > 0) await Promise.all(Array.from(codecs, loadCodec));
      for (const state of states) state.noteResponseTooLarge(false);
      this.#apply(fetched, isCurrent);
      this.#followHints(fetched, ids, response);
      // A throttled fetch comes back empty, whatever was asked.
      if (response.throttleTimeMs === 0) this.#confirm(states.filter((state) => !state.isInLog && isCurrent(state)));
      this.#record(response, fetched, startedAt);
      onAnswered?.();
    } catch (error) {
      this.#session.restart();
      for (const state of states.filter(isCurrent)) this.#fail(state, error, states.length === 1);
    }
    this.isFetching = false;
  }

  /** Frees our slot in the broker's session cache. The fetch connection may be in a long poll, so this takes another. */
  async closeSession(signal: AbortSignal): Promise<void> {
    const { closing } = this.#session;
    if (closing) await this.#send(closing, { maxBytes: 0, maxWaitMs: 0 }, { signal });
  }

  #send(
    { changed, forgotten, ...session }: SessionRequest,
    limits: FetchLimits,
    route: RouteOptions,
  ): Promise<Response> {
    const { cluster, settings } = this.#context;
    const ids = new TopicIds([...changed, ...forgotten]);
    const partitionMaxBytes = settings.maxPartitionFetchBytes;
    const request = {
      ...session,
      ...limits,
      minBytes: Math.min(settings.fetchMinBytes, limits.maxBytes),
      isolationLevel: ISOLATION_LEVELS[settings.isolationLevel],
      rackId: settings.clientRack,
      topics: byTopic(changed, (topic, entries) => ({
        topic,
        topicId: ids.idOf(topic),
        partitions: entries.map((entry) => ({ ...entry, partitionMaxBytes })),
      })),
      forgottenTopicsData: byTopic(forgotten, (topic, entries) => ({
        topic,
        topicId: ids.idOf(topic),
        partitions: entries.map(({ partition }) => partition),
      })),
    };
    const timeoutMs = limits.maxWaitMs + cluster.settings.requestTimeoutMs;
    const maxVersion = this.#session.usesTopicIds ? Infinity : LAST_VERSION_WITH_NAMES;
    return cluster.send(this.#nodeId, Fetch, request, { ...route, timeoutMs, maxVersion });
  }

  #scan(response: Response, ids: TopicIds, asked: Asked): FetchedPartition[] {
    const isCommitted = this.#context.settings.isolationLevel === 'read_committed';
    const fetched: FetchedPartition[] = [];
    let hasBytes = false;
    for (const { topic, topicId, partitions } of response.responses) {
      for (const data of partitions) {
        const bytes = data.records ?? NO_BYTES;
        const isFirstWithBytes: boolean = !hasBytes && bytes.length > 0;
        hasBytes ||= isFirstWithBytes;
        const state = asked.get(
          partitionName({ topic: ids.nameOf(topic, topicId), partition: data.partitionIndex }),
        )?.state;
        if (!state) continue;
        const hasStableOffset = data.lastStableOffset >= 0n || data.errorCode !== ErrorCode.NONE;
        // A service without transactions may leave the last stable offset out.
        const endOffset = isCommitted && hasStableOffset ? data.lastStableOffset : data.highWatermark;
        // True even after a seek, and a session does not say it twice.
        state.noteLogRange(data.logStartOffset, endOffset, data.highWatermark);
        fetched.push({ state, nodeId: this.#nodeId, data, bytes, scan: scanBatches(bytes), isFirstWithBytes });
      }
    }
    return fetched;
  }

  #apply(fetched: readonly FetchedPartition[], isCurrent: (state: PartitionState) => boolean): void {
    const bytes = fetched.find(({ isFirstWithBytes }) => isFirstWithBytes)?.bytes;
    // A partition that dropped its part at once must not give the memory away under those that follow.
    if (bytes) this.#budget.hold(bytes);
    try {
      for (const part of fetched) if (isCurrent(part.state)) applyFetched(this.#context, part);
    } finally {
      if (bytes) this.#budget.release(bytes);
    }
  }

  /** Goes to a new leader without a back-off, and without waiting for metadata, which may lag. */
  #followHints(fetched: readonly FetchedPartition[], ids: TopicIds, { nodeEndpoints }: Response): void {
    const hints = fetched
      .filter(({ data }) => data.errorCode !== ErrorCode.NONE)
      .map(({ state, data }) => {
        const { topic, partition } = state;
        return { state, topic, partition, topicId: ids.idOf(topic), ...data.currentLeader };
      });
    for (const { state, leaderId, leaderEpoch } of this.#context.cluster.metadata.followHints(hints, nodeEndpoints))
      state.updateLeader(leaderId, leaderEpoch);
  }

  /** A session says nothing of a partition with no news, so no complaint is all the proof there is. */
  #confirm(states: readonly PartitionState[]): void {
    for (const state of states) {
      if (state.backoff) continue;
      state.noteInLog();
      this.#context.host.onChange(state);
    }
  }

  #fail(state: PartitionState, error: unknown, wasAlone: boolean): void {
    if (codeOf(error) !== 'RESPONSE_TOO_LARGE') return backOffOrFail(this.#context, state, error);
    state.noteResponseTooLarge(true);
    const problem = `does not fit in a response of ${this.#context.cluster.settings.maxResponseBytes} bytes`;
    if (wasAlone) failAtBatch(this.#context, state, new BatchFault('RESPONSE_TOO_LARGE', problem, error));
  }

  #record({ throttleTimeMs }: Response, fetched: readonly FetchedPartition[], startedAt: number): void {
    const time = now();
    const size = fetched.reduce((sum, { bytes }) => sum + bytes.length, 0);
    this.#sensors.latency.record(time - startedAt, time);
    this.#sensors.throttleTime.record(throttleTimeMs, time);
    this.#sensors.bytes.record(size, time);
  }
}

function sessionEntry({ topic, partition, topicId, fetchOffset, leaderEpoch }: PartitionState): SessionEntry {
  return { topic, partition, topicId, fetchOffset, currentLeaderEpoch: leaderEpoch };
}
