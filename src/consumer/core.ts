/**
 * Wires the parts of one consumer together, and carries out the calls that touch several of them. The public `Consumer`
 * checks its arguments and calls this; Streams calls it directly. No part is given the core.
 *
 * Nothing touches the network before the first call that needs records or positions.
 */
import { illegalStateError, InvalidOptionError } from '../base/errors.js';
import { Events } from '../base/events.js';
import { callback, checkValue } from '../base/options.js';
import {
  partitionName,
  partitionNames,
  topicPartition,
  withoutPartitions,
  type PartitionOffset,
  type TopicPartition,
} from '../base/partitions.js';
import { abortable, type Limits, type WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { fetchCommittedOffsets, type CommittedOffset } from '../cluster/committed-offsets.js';
import { LATEST } from '../cluster/list-offsets.js';
import type { OffsetProvider } from '../cluster/transaction-participant.js';
import type { FetchHost, FetchOverrides } from '../fetch/context.js';
import { Fetcher } from '../fetch/fetcher.js';
import type { OffsetResetEvent } from '../fetch/offset-reset.js';
import { notOwnedError } from '../group/errors.js';
import type { GroupOverrides } from '../group/settings.js';
import type { OffsetToCommit } from '../offsets/commits.js';
import { DeadLetters } from '../processing/dead-letters.js';
import type { Handler, RunParts } from '../processing/driver.js';
import { FailureResolver } from '../processing/failure-policy.js';
import type { RunOptions, ThreadsOptions } from '../processing/options.js';
import { Run } from '../processing/run.js';
import { runSettings } from '../processing/settings.js';
import { runInThreads } from '../processing/threads/run-in-threads.js';
import { ActiveReader } from '../reading/active-reader.js';
import { Assignment, type AssignedPartition } from '../reading/assignment.js';
import { closeDrainMs } from '../reading/close-time.js';
import { placesIn, type ColumnBatch } from '../reading/column-batch.js';
import { ConsumerSource } from '../reading/consumer-source.js';
import { Delivery } from '../reading/delivery.js';
import { EndOffsets } from '../reading/end-offsets.js';
import type { ConsumerHealth } from '../reading/health.js';
import { Lifecycle } from '../reading/lifecycle.js';
import { Loop } from '../reading/loop.js';
import type { ColumnsOptions, PollOptions, ReadOptions } from '../reading/options.js';
import { untilClosed, untilUnsubscribed, type Closable } from '../reading/own-caller.js';
import { PollTimer } from '../reading/poll-timer.js';
import { PolledRecords } from '../reading/polled-records.js';
import { Poller, type Take } from '../reading/pull.js';
import { ReadLock } from '../reading/read-lock.js';
import type { BadRecordPolicy } from '../reading/record-source.js';
import { Subscription } from '../reading/subscription.js';
import type { ConsumerRecord, FetchedRecord } from '../records/record.js';
import type { Telemetry } from '../tracing/telemetry.js';
import { Tracer } from '../tracing/tracer.js';
import { closeConsumer, haltConsumer } from './closing.js';
import { consumerEventNames, type ConsumerEvents } from './events.js';
import { Group } from './group.js';
import { healthOf } from './health.js';
import { logEnds } from './lookups.js';
import { metricsOf, type ConsumerMetrics } from './metrics.js';
import type { AnyConsumerOptions, RebalanceListener } from './options.js';
import type { ConsumerParts } from './parts.js';
import { positionOf, untilReady } from './positions.js';
import { consumerSettings, needsGroupId, type ConsumerSettings } from './settings.js';

export interface ConsumerCoreOptions {
  /** Without it, nothing is traced. */
  readonly telemetry?: Telemetry;
  /** How long a partition keeps its turn while it has records. Default: for one slice. */
  readonly turnMs?: number;
  /** Every wait of the rebalance listener has a deadline already, so `maxPollIntervalMs` does not apply to it. */
  readonly isListenerBounded?: boolean;
  /** A slow handler never makes the member leave. Only a rebalance, or a blocked event loop, then has a deadline. */
  readonly staysWhileBusy?: boolean;
  readonly fetch?: FetchOverrides;
  readonly group?: GroupOverrides;
}

/** `R` is what the serdes make of a record. */
export class ConsumerCore<R = ConsumerRecord> implements Closable {
  readonly cluster: Cluster;
  readonly settings: ConsumerSettings;
  readonly lifecycle: Lifecycle;
  readonly events: Events<ConsumerEvents>;
  readonly active: ActiveReader;
  readonly assignment: Assignment;
  readonly deadLetters: DeadLetters;
  readonly tracer: Tracer | undefined;
  readonly #subscription: Subscription;
  readonly #group: Group | undefined;
  readonly #parts: ConsumerParts;
  readonly #resolver: FailureResolver;
  readonly #poller: Poller;
  #closing: Promise<void> | undefined;

  constructor(cluster: Cluster, options: AnyConsumerOptions, more: ConsumerCoreOptions) {
    const { telemetry, turnMs = 0, isListenerBounded = false } = more;
    const settings = (this.settings = consumerSettings(options));
    const { maxPollIntervalMs } = settings;
    this.cluster = cluster;
    this.tracer = telemetry && new Tracer(telemetry, cluster.settings.clientId, settings.groupId);
    const events = (this.events = new Events<ConsumerEvents>(cluster.logger, consumerEventNames));
    const lifecycle = (this.lifecycle = new Lifecycle(cluster.closed, () => haltConsumer(this.#parts)));
    const active = (this.active = new ActiveReader(lifecycle));
    const subscription = (this.#subscription = new Subscription({
      cluster,
      settings,
      lifecycle,
      otherTopics: () => [...assignment.all.map(({ topic }) => topic), ...(group?.member.watchedTopics ?? [])],
      onMetadata() {
        fetcher.metadataChanged();
        group?.follow();
        group?.member.metadataChanged();
        lifecycle.changed.notify();
      },
    }));
    const ends = new EndOffsets(lifecycle, async (signal) => {
      const listed = await logEnds(cluster, settings, await subscription.allPartitions(signal), LATEST, signal);
      return new Map(listed.map((end) => [partitionName(end), end.offset]));
    });
    const host = this.#fetchHost((partition) => delivery.offer(partition));
    const fetcher: Fetcher = new Fetcher({ cluster, settings: { ...settings, ...more.fetch }, host });
    const delivery: Delivery = new Delivery({ cluster, settings, lifecycle, fetcher, active, ends, turnMs });
    const assignment: Assignment = (this.assignment = new Assignment(fetcher, {
      maxMetadataLength: () => group?.commits.maxMetadataLength ?? Infinity,
      onChange: (partition) => delivery.offer(partition),
      onResume: (partition) => active.reader?.onResume?.(partition),
      onRemove(partitions) {
        for (const partition of partitions) delivery.withdraw(partition);
        active.reader?.cutOff?.(partitions, 'its partition is no longer assigned');
        lifecycle.changed.notify();
      },
    }));
    const pollTimer = new PollTimer(more.staysWhileBusy ? Infinity : maxPollIntervalMs, {
      onStuck: () => group?.quitAsStuck(),
      onBack: () => group?.follow(),
    });
    const shared = { cluster, settings, lifecycle, events, active, assignment, subscription, pollTimer };
    const group: Group | undefined = (this.#group =
      settings.group && new Group({ ...settings.group, ...more.group }, { ...shared, isListenerBounded }));

    const maxPollBytes = Math.max(settings.prefetchMaxBytes / 4, settings.maxPartitionFetchBytes);
    const polled = new PolledRecords(delivery, maxPollBytes, () => active.noteProgress());
    const reading = {
      ends,
      polled,
      activate: () => this.#activate(),
      hasFinalAssignment: () => this.hasFinalAssignment,
    };
    const source = new ConsumerSource({
      ...shared,
      ...reading,
      delivery,
      commits: group?.commits,
      catchUp: (time) => group?.member.catchUp(time) ?? 0,
      transactionalOffsets: () => this.#transactionalOffsets(),
    });
    const deadLetters = (this.deadLetters = new DeadLetters(cluster, settings.groupId, telemetry));
    this.#resolver = new FailureResolver({
      deadLetters,
      warnings: cluster.warnings,
      onSkip: (event) => events.emit('skip', event),
      onDeadLetter: (event) => events.emit('deadLetter', event),
      reads: (topic) => subscription.includes(topic),
    });
    const lock = new ReadLock(maxPollIntervalMs, () => lifecycle.changed.notify());
    const badRecords = this.#resolver.forBadRecords(settings.onDeserializationError ?? 'stop');
    this.#parts = { ...shared, ...reading, source, lock, badRecords, fetcher, deadLetters, group };
    this.#poller = new Poller(this.#parts, this.#takeBatch());
    if (settings.topics) this.subscribe(settings.topics, {});
  }

  /** The group is stable, and no second round of a cooperative rebalance is to come. */
  get hasFinalAssignment(): boolean {
    const { topics, isGroup } = this.#subscription;
    const member = this.#group?.member;
    return topics !== undefined && (!isGroup || (member?.state === 'stable' && member.hasFinalAssignment));
  }

  /** For a reader of the caller's own. */
  get source(): ConsumerSource {
    return this.#parts.source;
  }

  /** The subscribed topics; for a pattern, those that it has matched. */
  get topics(): string[] {
    const { wanted, topics = [] } = this.#subscription;
    if (wanted.kind === 'topics') return [...new Set(wanted.topics)];
    return wanted.kind === 'pattern' ? [...topics] : [];
  }

  /** The consumer's side of `producer.transaction(work, { consumer })`. */
  get offsetProvider(): OffsetProvider {
    return {
      participate: () => this.requireGroup('A transaction with offsets').participateWithPolled(),
      lockReads: (isInCallback) => this.#parts.lock.acquire(isInCallback),
    };
  }

  requireGroup(subject: string): Group {
    if (!this.#group) throw needsGroupId(subject);
    return this.#group;
  }

  async run(
    call: 'run' | 'runBatches',
    handler: (input: never, context: never) => unknown,
    options: RunOptions<never>,
  ): Promise<void> {
    checkValue(`The handler given to ${call}()`, handler, callback);
    await new Run(this.#runParts, runSettings(call, options, this.settings), handler as Handler).run();
  }

  async runInThreads(module: URL | string, options: RunOptions<never> & ThreadsOptions): Promise<void> {
    await runInThreads(this.#runParts, module, options, this.settings);
  }

  records(options: ReadOptions): AsyncGenerator<R, undefined, undefined> {
    return this.#loop('records()', this.#traced((polled) => polled.takeOne()) as Take<R>, options);
  }

  batches(options: ReadOptions): AsyncGenerator<R[], undefined, undefined> {
    return this.#loop('batches()', this.#takeBatch() as Take<R[]>, options);
  }

  columns(options: ColumnsOptions): AsyncGenerator<ColumnBatch<R & FetchedRecord>, undefined, undefined> {
    const take: Take<ColumnBatch<FetchedRecord>> = (polled) => {
      const batch = polled.takeColumns(this.settings.serdesOf);
      if (batch) this.tracer?.received(placesIn(batch));
      return batch;
    };
    return this.#loop('columns()', take as Take<ColumnBatch<R & FetchedRecord>>, { ...options, readsColumns: true });
  }

  poll(options: PollOptions): Promise<R[]> {
    return this.#poller.poll(options) as Promise<R[]>;
  }

  /** For a reader that takes records in its own way, and may have a policy of its own for bad ones. */
  newPoller(take: Take<FetchedRecord[]>, badRecords: BadRecordPolicy = this.#parts.badRecords): Poller {
    return new Poller({ ...this.#parts, badRecords }, take);
  }

  /** Delivers no record from these offsets on, by partition name. Call it again after raising one. */
  stopAt(ends: ReadonlyMap<string, bigint> | undefined): void {
    this.#parts.ends.use(ends);
    for (const partition of this.assignment.all) partition.release('end');
  }

  subscribe(topics: readonly string[] | RegExp, listener: RebalanceListener): void {
    const { rebalances } = this.requireGroup('subscribe()');
    if (this.#subscription.wanted.kind === 'partitions')
      throw illegalStateError('subscribe() cannot follow assign(). Call unsubscribe() first.');
    rebalances.listener = listener;
    this.#subscription.want(
      topics instanceof RegExp ? { kind: 'pattern', pattern: topics } : { kind: 'topics', topics: [...topics] },
    );
  }

  assign(given: readonly TopicPartition[]): void {
    const { assignment } = this;
    const subscription = this.#subscription;
    this.lifecycle.throwIfEnded();
    if (subscription.isGroup || this.#group?.member.state === 'leaving')
      throw illegalStateError('assign() cannot follow a subscription. Await unsubscribe() first.');
    const partitions = given.map(topicPartition);
    const going = assignment.findAll(withoutPartitions(assignment.partitions, partitions));
    if (!this.active.transactions) for (const { badRecord } of going) badRecord.passIfResolved();
    void this.#group?.commits.commitFinished(going);
    assignment.remove(going);
    subscription.want(partitions.length > 0 ? { kind: 'partitions', partitions } : { kind: 'nothing' });
    for (const partition of assignment.add(partitions)) if (subscription.isStarted) partition.release('rebalance');
  }

  unsubscribe(signal: AbortSignal | undefined): Promise<void> {
    return untilUnsubscribed(this.#leave(signal), this);
  }

  /** Without `offsets`: all that was handed out or, under `run`, all that is finished. */
  async commit(offsets: readonly OffsetToCommit[] | undefined): Promise<void> {
    this.lifecycle.throwIfUnusable();
    const { commits, member } = this.requireGroup('commit()');
    if (offsets) return commits.commit(offsets, { mustOwn: this.#subscription.isGroup && member.state !== 'outside' });

    const lost = this.#parts.polled.partitions.filter(({ isRevoked }) => isRevoked);
    await commits.commitCurrent(this.active.commitsOnlyFinished);
    // Whoever commits before working must learn that another member will get these records.
    if (lost.length > 0) throw notOwnedError(partitionNames(lost));
  }

  async commitFinished(): Promise<void> {
    if (!this.lifecycle.fatal) await this.#group?.commits.commitFinished(this.assignment.all);
  }

  async committed(partitions: readonly TopicPartition[], { signal }: WaitOptions): Promise<CommittedOffset[]> {
    this.lifecycle.throwIfUnusable();
    const { commits, coordinator } = this.requireGroup('committed()');
    await abortable(commits.settled(), signal);
    return fetchCommittedOffsets(coordinator, partitions, { requireStable: true, signal });
  }

  seek(to: PartitionOffset & { readonly leaderEpoch?: number | null }): void {
    this.lifecycle.throwIfUnusable();
    const partition = this.assignment.require(to);
    partition.state.seek({ offset: to.offset, leaderEpoch: to.leaderEpoch ?? -1 });
    partition.jumped();
  }

  /** `timestamp` is `EARLIEST` or `LATEST`. */
  seekToTime(partitions: readonly TopicPartition[] | undefined, timestamp: number): void {
    for (const partition of this.#require(partitions)) {
      partition.state.reset({ timestamp });
      partition.jumped();
    }
  }

  pause(partitions: readonly TopicPartition[] | undefined): void {
    for (const partition of this.#require(partitions)) partition.hold('paused');
  }

  resume(partitions: readonly TopicPartition[] | undefined): void {
    for (const partition of this.#require(partitions)) partition.release('paused');
  }

  position(partition: TopicPartition, options: WaitOptions): Promise<bigint> {
    return positionOf(this.#parts, partition, options);
  }

  ready(limits: Limits): Promise<void> {
    return untilReady(this.#parts, limits);
  }

  health(): ConsumerHealth {
    return healthOf(this.#parts);
  }

  metrics(): ConsumerMetrics {
    return metricsOf(this.#parts);
  }

  async close(limits: Limits = {}): Promise<void> {
    this.#closing ??= closeConsumer(this.#parts, limits);
    await untilClosed(this.#closing, [this], closeDrainMs(limits.timeoutMs));
  }

  get #runParts(): RunParts {
    const { cluster, lifecycle, tracer, events } = this;
    const parts = { cluster, lifecycle, tracer, source: this.#parts.source, resolver: this.#resolver };
    return { ...parts, onRetry: (event) => events.emit('retry', event) };
  }

  /** Default: all that are assigned. Throws before anything has changed if one is not. */
  #require(partitions: readonly TopicPartition[] | undefined): AssignedPartition[] {
    this.lifecycle.throwIfUnusable();
    return partitions?.map((partition) => this.assignment.require(partition)) ?? this.assignment.all;
  }

  #activate(): void {
    if (this.#subscription.wanted.kind === 'nothing') {
      throw illegalStateError(
        'This consumer has nothing to read. Give it the topics option, or call subscribe() or assign().',
      );
    }
    if (this.#subscription.isStarted) return;
    this.#subscription.start();
    this.#group?.commits.start();
    for (const partition of this.assignment.all) partition.release('rebalance');
  }

  #loop<T>(
    name: string,
    take: Take<T>,
    options: ColumnsOptions & { readsColumns?: boolean },
  ): AsyncGenerator<T, undefined, undefined> {
    return new Loop(this.#parts, { ...options, name, take, refusesStreams: this.settings.enableAutoCommit }).iterator();
  }

  #takeBatch(): Take<FetchedRecord[]> {
    return this.#traced((polled) => polled.takeMany(this.settings.maxPollRecords));
  }

  #traced<T extends FetchedRecord | FetchedRecord[]>(take: Take<T>): Take<T> {
    const { tracer } = this;
    if (!tracer) return take;
    return (polled) => {
      const taken = take(polled);
      if (taken) tracer.received(taken);
      return taken;
    };
  }

  #transactionalOffsets(): ReturnType<Group['transactionalOffsets']> {
    if (this.settings.insistsOnAutoCommit) {
      throw new InvalidOptionError(
        "run()'s transaction option commits only in transactions. Remove enableAutoCommit: true.",
      );
    }
    return this.requireGroup("run()'s transaction option").transactionalOffsets();
  }

  async #leave(signal: AbortSignal | undefined): Promise<void> {
    const { active, assignment, lifecycle } = this;
    const subscription = this.#subscription;
    const group = this.#group;
    // A handler has a time-out of its own. A loop's body has none, and gets as long as in a close.
    const limitMs = active.reader?.callsHandlers ? Infinity : closeDrainMs();
    const { wanted } = subscription;
    if (wanted.kind === 'partitions') {
      // These have no revocation to drain them. As in a group, an abort ends the wait, and the partitions still go.
      const going = assignment.all;
      if (active.isBusyWith(going)) {
        for (const partition of going) partition.hold('rebalance');
        await active.leave(limitMs, () => abortable(active.drain(going), signal).catch(() => undefined));
        // A close or another `assign` has taken over meanwhile.
        if (lifecycle.isClosing || subscription.wanted !== wanted) return;
      }
      this.assign([]);
    }
    subscription.want({ kind: 'nothing' });
    if (!group) return;
    await active.leave(limitMs, () => group.leave('the consumer unsubscribed', signal));
    await group.commits.settled();
  }

  #fetchHost(offer: (partition: AssignedPartition) => void): FetchHost {
    return {
      committedOffsets:
        this.settings.group &&
        ((partitions) => this.requireGroup('Reading committed offsets').startOffsets(partitions)),
      whyNew: (state) => this.#subscription.newPartitions.whyNew(state) ?? this.#group?.earlierOffsets?.whyNew(state),
      onChange: (state) => {
        const partition = this.assignment.find(state);
        if (partition) offer(partition);
        this.#parts.ends.noteFetched(state);
      },
      onJump: (state, keptBelow) => this.assignment.find(state)?.jumped(keptBelow),
      onCommittedOffset: (state, offset, metadata) => this.assignment.find(state)?.resumeFrom(offset, metadata),
      onReset: (event) => this.#wasReset(event),
      onStaleMetadata: () => this.#subscription.refreshSoon(),
    };
  }

  #wasReset(event: OffsetResetEvent): void {
    const { reason, previousOffset, offset } = event;
    const { logger } = this.cluster;
    if (previousOffset !== null)
      logger.warn(`${partitionName(event)} moves from offset ${previousOffset} to ${offset}: ${reason}.`, event);
    if (reason === 'topic-recreated' || offset < (previousOffset ?? 0n)) void this.#parts.ends.lower();
    if (reason === 'out-of-range' || reason === 'topic-recreated') this.assignment.find(event)?.noteGone();
    // A crash before the next commit would reset again, and skip what has arrived since.
    void this.#group?.commitStart(event);
    this.#group?.commits.commitSoon();
    this.events.emit('offsetReset', event);
  }
}
