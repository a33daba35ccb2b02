import { Alarm, now } from '../base/clock.js';
import { groupBy, partitionName, type TopicPartition } from '../base/partitions.js';
import { Sensor } from '../base/sensor.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { BrokerFetcher, type FetchSensors } from './broker-fetcher.js';
import { backOffOrFail, type FetchContext } from './context.js';
import { IDLE_AFTER_MS, PartitionState, type HoldReason } from './partition-state.js';
import { PositionLookup } from './position-lookup.js';
import { PrefetchBudget } from './prefetch-budget.js';

/** The shortest long poll, while a partition that was left out of it may soon want its turn. */
const MIN_WAIT_MS = 5;

/** Keeps every assigned partition positioned and prefetched, by comparing what each has with what it needs. */
export class Fetcher {
  readonly sensors: FetchSensors = { latency: new Sensor(), bytes: new Sensor(), throttleTime: new Sensor() };
  readonly budget: PrefetchBudget;
  readonly #context: FetchContext;
  readonly #lookup: PositionLookup;
  readonly #states = new Set<PartitionState>();
  readonly #brokers = new Map<number, BrokerFetcher>();
  readonly #alarm = new Alarm(() => this.#advance());
  #scheduled: NodeJS.Immediate | undefined;
  #isShortOfRoom = false;
  #isStopped = false;

  constructor(context: FetchContext) {
    this.#context = context;
    this.budget = new PrefetchBudget(context.settings.prefetchMaxBytes, () => this.wake());
    this.#lookup = new PositionLookup(context, () => this.wake());
  }

  /** `onChange` hears of the partition's seeks, and of its holds with their reasons. */
  add(partition: TopicPartition, onChange: (reason?: HoldReason) => void): PartitionState {
    const state: PartitionState = new PartitionState(partition, this.budget, (reason) => {
      // Back-pressure may come and go with every record, and changes nothing here while records are buffered.
      if (reason !== 'back-pressure' || state.buffer?.isEmpty) this.wake();
      onChange(reason);
    });
    this.#states.add(state);
    if (!this.#locate(state)) this.#context.host.onStaleMetadata();
    return state;
  }

  remove(state: PartitionState): void {
    state.close();
    this.#states.delete(state);
  }

  /** Reports a batch that cannot be read. It is fetched afresh, since the damage may have happened on the way. */
  failed(state: PartitionState, error: unknown): void {
    state.dropBuffer();
    backOffOrFail(this.#context, state, error);
  }

  /** Many calls in one turn of the event loop cost one pass. */
  wake(): void {
    if (this.#isStopped) return;
    this.#scheduled ??= setImmediate(() => {
      this.#scheduled = undefined;
      this.#advance();
    });
  }

  metadataChanged(): void {
    const { metadata } = this.#context.cluster;
    for (const state of this.#states) {
      if (this.#locate(state)) continue;
      const absent = metadata.partition(state) ? ErrorCode.LEADER_NOT_AVAILABLE : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
      const errorCode = metadata.topic(state.topic)?.errorCode ?? ErrorCode.NONE;
      const error = new BrokerError(errorCode || absent, `find the leader of ${partitionName(state)}`);
      backOffOrFail(this.#context, state, error);
    }
    this.wake();
  }

  stop(): void {
    this.#isStopped = true;
    this.#alarm.cancel();
    clearImmediate(this.#scheduled);
  }

  /** A courtesy to the brokers, so failures do not matter. */
  async closeSessions(signal: AbortSignal): Promise<void> {
    await Promise.allSettled(Array.from(this.#brokers.values(), (broker) => broker.closeSession(signal)));
  }

  /** Whether the partition has a leader. */
  #locate(state: PartitionState): boolean {
    const { cluster, settings, host } = this.#context;
    const info = cluster.metadata.partition(state);
    if (info && state.updateTopicId(cluster.metadata.topicId(state.topic))) {
      if (settings.autoOffsetReset === 'none') state.initialize();
      host.onJump(state);
    }
    state.updateLeader(info?.leader ?? null, info?.leaderEpoch ?? state.leaderEpoch);
    return state.leader !== null;
  }

  #advance(): void {
    if (this.#isStopped) return;
    const time = now();
    const states = [...this.#states];
    this.#isShortOfRoom = false;
    this.#lookup.start(states.filter((state) => state.mayLookUp(time)));

    const sources = Array.from(groupBy(states, (state) => state.source(time))).flatMap(([nodeId, served]) =>
      nodeId === null ? [] : [{ broker: this.#broker(nodeId), served }],
    );
    // When the budget is short, the broker that has waited longest goes first.
    sources.sort((a, b) => a.broker.lastFetchedAt - b.broker.lastFetchedAt);
    for (const { broker, served } of sources)
      if (!broker.isFetching) this.#fetchFrom(broker, served, sources.length, time);

    this.#alarm.set(states.reduce((soonest, state) => Math.min(soonest, this.#nextChange(state, time)), Infinity));
  }

  /** When time alone changes something: a back-off ends, or records that are in the way may be dropped. */
  #nextChange({ backoff, backPressureSince }: PartitionState, time: number): number {
    // A reader that runs out of room does not say so, and may do it right after this pass.
    const idleAt = this.#isShortOfRoom ? Math.min(backPressureSince, time) + IDLE_AFTER_MS : 0;
    const retryAt = backoff?.retryAt ?? 0;
    return Math.min(idleAt > time ? idleAt : Infinity, retryAt > time ? retryAt : Infinity);
  }

  #fetchFrom(broker: BrokerFetcher, served: readonly PartitionState[], brokerCount: number, time: number): void {
    const { cluster, settings } = this.#context;
    // Two fetches' worth keeps the reader busy; more only costs memory.
    const share = Math.min(2 * settings.maxPartitionFetchBytes, this.budget.limit / this.#states.size);
    const isRoomy = this.budget.room >= this.budget.limit / 2;
    const fetchable = served.filter(
      (state) =>
        state.isFetchable(time) &&
        !(settings.readsWholeFetches && isReadAtEnd(state)) &&
        (state.buffer?.bytes ?? 0) < share &&
        (isRoomy || !state.isHeldFor('other-input')),
    );
    const suspect = fetchable.find((state) => state.mustFetchAlone);
    const states = suspect ? [suspect] : fetchable.sort((a, b) => a.lastFilledAt - b.lastFilledAt);
    if (states.length === 0) return;
    // Shorter waits for the sake of a partition that is left out would undo `fetchMinBytes`, so all are asked for together.
    const isCollecting = settings.readsWholeFetches && settings.fetchMinBytes > 1 && !states.some(isBehind);
    if (isCollecting && served.some((state) => isReadAtEnd(state) && !state.isHeldFor('paused'))) return;

    const maxBytes = this.#reserve(
      Math.min(
        states.length * settings.maxPartitionFetchBytes,
        settings.fetchMaxBytes,
        // Requests in flight, idle long polls among them, never take more than half of the budget. One takes at
        // most a quarter: a response is freed only when all its partitions are read, so larger ones cost memory.
        Math.ceil(this.budget.limit / (2 * Math.max(2, brokerCount))),
        Math.floor(cluster.settings.maxResponseBytes / 2),
      ),
    );
    this.#isShortOfRoom ||= maxBytes === undefined;
    if (maxBytes === undefined) return;
    for (const state of states) state.noteFetchSent(time);
    const maxWaitMs = suspect ? 0 : waitFor(isCollecting ? states : served, time, settings.fetchMaxWaitMs);
    void broker.fetch(states, { maxBytes, maxWaitMs }).then(() => {
      this.budget.charge(-maxBytes);
      // In a backlog, the next request leaves before this response is decoded. At the log's end it would only delay that.
      if (states.some(isBehind)) this.#advance();
      else this.wake();
    });
  }

  /** How many of the wanted bytes the budget grants, if enough for a useful fetch. */
  #reserve(wanted: number): number | undefined {
    const least = Math.min(wanted, this.#context.settings.maxPartitionFetchBytes);
    // A partition that nobody is reading keeps its records only while no other needs the room.
    for (const state of this.budget.room < wanted ? this.#states : []) {
      const mustGiveWay = state.isIdle(now()) || (state.isHeldFor('other-input') && this.budget.room < least);
      if (!mustGiveWay || state.buffer?.isEmpty !== false) continue;
      state.dropBuffer();
      this.#context.host.onChange(state);
    }
    const granted = Math.min(wanted, this.budget.room);
    if (granted < least) return undefined;
    this.budget.charge(granted);
    return granted;
  }

  #broker(nodeId: number): BrokerFetcher {
    let broker = this.#brokers.get(nodeId);
    if (!broker)
      this.#brokers.set(nodeId, (broker = new BrokerFetcher(this.#context, nodeId, this.budget, this.sensors)));
    return broker;
  }
}

function isBehind({ buffer, fetchOffset, endOffset }: PartitionState): boolean {
  return buffer !== undefined && fetchOffset < (endOffset ?? 0n);
}

/** All that the log had is fetched, and its reader is not through with that. */
function isReadAtEnd(state: PartitionState): boolean {
  return !isBehind(state) && (!state.buffer?.isEmpty || state.isHeldFor('back-pressure'));
}

/**
 * A long poll on idle partitions must not keep a busy one waiting that was left out because it was full.
 * The longer one has been left out, the less likely it is to be back soon.
 */
function waitFor(served: readonly PartitionState[], time: number, fetchMaxWaitMs: number): number {
  let waitMs = fetchMaxWaitMs;
  for (const { lastFetchedAt } of served) {
    if (lastFetchedAt !== time)
      waitMs = Math.min(waitMs, Math.max(MIN_WAIT_MS, Math.floor((time - lastFetchedAt) / 2)));
  }
  return waitMs;
}
