/** Wires the parts of one share consumer together. Nothing touches the network before the first call that needs the group. */
import { now } from '../base/clock.js';
import { messageOf, TimeoutError } from '../base/errors.js';
import { Events } from '../base/events.js';
import { callback, checkValue } from '../base/options.js';
import { groupBy, partitionName, topicPartition } from '../base/partitions.js';
import { scoped, type Limits, type WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { Coordinator } from '../cluster/coordinator.js';
import { CommitFailedError } from '../group/errors.js';
import { DeadLetters } from '../processing/dead-letters.js';
import type { Handler } from '../processing/driver.js';
import { FailureResolver } from '../processing/failure-policy.js';
import { Run } from '../processing/run.js';
import { AcknowledgeCode } from '../protocol/apis/share/share-acknowledge.js';
import { ActiveReader } from '../reading/active-reader.js';
import { CLOSE_TIMEOUT_MS, closeDrainMs } from '../reading/close-time.js';
import { healthIn, type ConsumerHealth, type ConsumerState } from '../reading/health.js';
import { Lifecycle } from '../reading/lifecycle.js';
import { untilClosed, type Closable } from '../reading/own-caller.js';
import { Subscription } from '../reading/subscription.js';
import type { FetchedRecord } from '../records/record.js';
import type { Telemetry } from '../tracing/telemetry.js';
import { Tracer } from '../tracing/tracer.js';
import type { Acquisition } from './acquisition.js';
import { givenUpError, lockLostError } from './errors.js';
import { shareEventNames, type ShareConsumerEvents } from './events.js';
import { ShareFetcher } from './fetcher.js';
import { GroupConfigs } from './group-configs.js';
import { LastDeliveries } from './last-deliveries.js';
import { placeOfLock, type Lock } from './locks.js';
import { ShareMember } from './member.js';
import { ShareSensors, type ShareConsumerMetrics } from './metrics.js';
import type { AnyShareConsumerOptions, SharePollOptions, ShareRunOptions } from './options.js';
import type { ShareParts, Taker } from './parts.js';
import { SharePoller } from './poller.js';
import { RecordQueue } from './queue.js';
import type { Loss } from './session.js';
import { shareRunSettings, shareSettings, type ShareSettings } from './settings.js';
import { ShareSource } from './share-source.js';

/** While records are being delivered again, the group's delivery limit is read this often. */
const LIMITS_MAX_AGE_MS = 10_000;
/** Leaving is a courtesy that is not worth a close's whole time-out. */
const LEAVE_MS = 5_000;

export class ShareConsumerCore implements Closable, ShareParts {
  readonly cluster: Cluster;
  readonly settings: ShareSettings;
  readonly lifecycle: Lifecycle;
  readonly active: ActiveReader;
  readonly events: Events<ShareConsumerEvents>;
  readonly fetcher: ShareFetcher;
  readonly queue: RecordQueue;
  readonly lastDeliveries: LastDeliveries;
  readonly poller: SharePoller;
  readonly #sensors = new ShareSensors();
  readonly #tracer: Tracer | undefined;
  readonly #subscription: Subscription;
  readonly #configs: GroupConfigs;
  readonly #member: ShareMember;
  readonly #deadLetters: DeadLetters;
  readonly #resolver: FailureResolver;
  #taker: Taker | undefined;
  #limitsReadAt = now();
  /** The first acknowledgement that has failed since the last `commit`. */
  #commitFailure: CommitFailedError | undefined;
  #closing: Promise<void> | undefined;

  constructor(cluster: Cluster, options: AnyShareConsumerOptions, telemetry: Telemetry | undefined) {
    const settings = (this.settings = shareSettings(options));
    const lifecycle = (this.lifecycle = new Lifecycle(cluster.closed, () => this.#halt()));
    const events = (this.events = new Events<ShareConsumerEvents>(cluster.logger, shareEventNames));
    const coordinator = new Coordinator(cluster, settings.groupId);
    const configs = (this.#configs = new GroupConfigs(coordinator, settings));
    const shared = { cluster, settings, lifecycle, configs, sensors: this.#sensors };
    this.cluster = cluster;
    this.active = new ActiveReader(lifecycle);
    this.#tracer = telemetry && new Tracer(telemetry, cluster.settings.clientId, settings.groupId);
    this.#subscription = new Subscription({
      ...shared,
      settings: { allowAutoCreateTopics: false, excludeInternalTopics: true },
      otherTopics: () => [],
      onMetadata: () => {
        this.#member.start();
        this.fetcher.follow();
      },
    });
    this.#subscription.want({ kind: 'topics', topics: settings.topics });
    this.#member = new ShareMember({
      ...shared,
      coordinator,
      locks: () => this.fetcher.locks,
      onAssigned: (assignment) => this.fetcher.follow(assignment),
      onRenewed: (partitions, time) => this.fetcher.renewed(partitions, time),
    });
    const queue = (this.queue = new RecordQueue({ ...shared, onAcknowledged: () => this.fetcher.stepSoon() }));
    this.fetcher = new ShareFetcher({
      ...shared,
      member: this.#member,
      demand: () => {
        // What made the reader fail has been released, and would use up its deliveries at once.
        const isStopped = lifecycle.isClosing || lifecycle.fatal !== undefined || queue.hasFailure;
        const { records = 0, waitMs } = isStopped || this.lastDeliveries.isSaving ? {} : (this.#taker?.demand ?? {});
        return { records: records - queue.size, waitMs, bytesPerRecord: queue.bytesPerRecord };
      },
      isOnHold: (partition) => queue.onHold.has(partition),
      onAcquired: (acquisition) => this.#acquired(acquisition),
      onLoss: (loss) => this.#lost(loss),
      onStaleMetadata: () => this.#subscription.refreshSoon(),
    });
    this.#deadLetters = new DeadLetters(cluster, settings.groupId, telemetry);
    this.#resolver = new FailureResolver({
      deadLetters: this.#deadLetters,
      warnings: cluster.warnings,
      reads: (topic) => settings.topics.includes(topic),
      onDeadLetter: (event) => events.emit('deadLetter', event),
      onSkip: (event) => events.emit('skip', event),
    });
    this.lastDeliveries = new LastDeliveries(this, this.#resolver);
    this.poller = new SharePoller(this, this.#resolver, (locks) => {
      const why = `the record was not acknowledged within maxPollIntervalMs (${settings.maxPollIntervalMs} ms)`;
      this.#announce(
        locks.filter(({ isLost }) => !isLost),
        lockLostError(why),
      );
    });
  }

  async run(handler: (record: never, context: never) => unknown, options: ShareRunOptions<never>): Promise<void> {
    checkValue('The handler given to run()', handler, callback);
    const { cluster, lifecycle, events } = this;
    const settings = shareRunSettings(options, this.settings);
    const resolver = this.#resolver;
    const parts = {
      cluster,
      lifecycle,
      resolver,
      tracer: this.#tracer,
      source: new ShareSource(this, settings, resolver),
    };
    await new Run({ ...parts, onRetry: (event) => events.emit('retry', event) }, settings, handler as Handler).run();
  }

  async poll(options: SharePollOptions): Promise<FetchedRecord[]> {
    const records = await this.poller.poll(options);
    if (records.length > 0) this.#tracer?.received(records);
    return records;
  }

  async commit({ signal }: WaitOptions): Promise<void> {
    this.lifecycle.throwIfUnusable();
    this.poller.acceptIfImplicit();
    const awaited = this.fetcher.acknowledging;
    this.fetcher.step();
    await this.#until(
      'have the acknowledgements stored',
      () => awaited.every(({ isLost, isStored }) => isLost || isStored),
      { signal },
    );
    const failure = this.#commitFailure;
    this.#commitFailure = undefined;
    if (failure) throw failure;
  }

  async commitFinished(): Promise<void> {
    const awaited = this.fetcher.acknowledging;
    await this.lifecycle.changed.until(() => awaited.every(({ isLost, isStored }) => isLost || isStored));
  }

  async ready(limits: Limits): Promise<void> {
    const { fetcher, lifecycle } = this;
    const isReady = (): boolean => {
      lifecycle.throwIfEnded();
      lifecycle.throwIfFailed();
      return fetcher.leaders.partitions.length > 0;
    };
    lifecycle.throwIfEnded();
    this.#start();
    await this.#until(`join share group '${this.settings.groupId}'`, isReady, limits);
  }

  serve(taker: Taker): void {
    this.poller.finish();
    this.#taker = taker;
    this.#start();
  }

  release(lock: Lock): void {
    if (lock.isLast && lock.code === undefined) {
      const error = givenUpError(lock);
      this.cluster.logger.warn(error.message, { ...placeOfLock(lock), error });
    }
    lock.acknowledge(AcknowledgeCode.RELEASE);
    this.fetcher.stepSoon();
  }

  health(): ConsumerHealth {
    const { lifecycle, active } = this;
    const { unfinishedSince = Infinity, stuckReason } = active.reader?.health() ?? {};
    const health = (state: ConsumerState, reason?: string): ConsumerHealth => healthIn(state, reason, unfinishedSince);
    const failure = lifecycle.fatal ?? (lifecycle.isClosing ? undefined : active.failure);
    if (failure) return health('failed', messageOf(failure.error));
    if (lifecycle.isClosing) return health('closed', 'The consumer is closed.');
    if (stuckReason) return health('stuck', stuckReason);
    if (!this.#subscription.isStarted) return health('idle');
    return health(this.#member.isStable ? 'stable' : 'joining', this.#stallReason);
  }

  metrics(): ShareConsumerMetrics {
    const { fetcher, cluster } = this;
    const present = { lockedRecords: fetcher.lockCount, assignedPartitions: fetcher.leaders.partitions.length };
    return { ...this.#sensors.read(now()), ...present, connectionCount: cluster.connectionCount };
  }

  async close(limits: Limits = {}): Promise<void> {
    this.#closing ??= this.#close(limits);
    await untilClosed(this.#closing, [this], closeDrainMs(limits.timeoutMs));
  }

  get #stallReason(): string | undefined {
    return (
      this.#subscription.stallReason ??
      this.#member.stallReason ??
      this.#subscription.missingReason ??
      this.fetcher.stallReason ??
      this.cluster.unanswered.reason ??
      this.queue.stallReason ??
      this.active.reader?.health().stallReason
    );
  }

  #start(): void {
    if (!this.#subscription.isStarted) this.#subscription.start();
  }

  /** `action` completes "Could not ...". */
  async #until(action: string, isDone: () => boolean, limits: Limits): Promise<void> {
    const { signal, timeoutMs = this.cluster.settings.defaultApiTimeoutMs } = limits;
    if (await this.lifecycle.changed.until(isDone, { signal, timeoutMs })) return;
    throw new TimeoutError(`Could not ${action} within ${timeoutMs} ms. ${this.#stallReason ?? ''}`.trimEnd());
  }

  #acquired(acquisition: Acquisition): void {
    const { locks } = acquisition;
    const redelivered = locks.reduce((sum, { deliveryCount }) => sum + Number(deliveryCount > 1), 0);
    this.#sensors.redelivered += redelivered;
    this.lastDeliveries.admit(acquisition, this.#taker?.onFailure);
    this.#taker?.onAcquired?.(locks);
    if (redelivered === 0 || now() - this.#limitsReadAt < LIMITS_MAX_AGE_MS) return;
    this.#limitsReadAt = now();
    // If they cannot be read now, the known ones stay.
    this.#configs.refreshLimits().catch(() => undefined);
  }

  #lost({ locks, error }: Loss): void {
    this.#taker?.onLost?.(locks);
    this.#announce(
      locks.filter(({ isTaken }) => isTaken),
      error,
    );
    this.lifecycle.changed.notify();
  }

  #announce(locks: readonly Lock[], error: unknown): void {
    for (const [partition, failed] of groupBy(locks, (lock) => lock.partition)) {
      const event = { ...topicPartition(partition), offsets: failed.map(({ offset }) => offset), error };
      const records = failed.length === 1 ? `Offset ${event.offsets.join()}` : `${failed.length} records`;
      const message = `${records} of ${partitionName(partition)} could not be acknowledged, and may come again. ${messageOf(error)}`;
      this.#sensors.acknowledgementErrors.record(failed.length, now());
      this.#commitFailure ??= new CommitFailedError(message, { cause: error });
      if (!this.events.emit('acknowledgementFailed', event))
        this.cluster.warnings.warn(
          `${message} Listen to 'acknowledgementFailed' to hear of every one.`,
          event,
          'acknowledgement',
        );
    }
  }

  /** After a fatal error. A run then releases its records as it ends. */
  #halt(): void {
    this.active.reader?.halt?.('the consumer has failed', this.lifecycle.fatal);
    this.#subscription.stop();
    this.poller.close();
    void this.#member.leave();
  }

  async #close({ timeoutMs = CLOSE_TIMEOUT_MS, signal }: Limits): Promise<void> {
    const { cluster, lifecycle, active, fetcher, queue } = this;
    const { changed } = lifecycle;
    const drainMs = closeDrainMs(timeoutMs);
    lifecycle.beginClosing();
    try {
      await scoped({ signals: [signal], timeoutMs }, async (signal) => {
        if (!(await changed.until(() => !active.isReading, { signal, timeoutMs: drainMs }))) {
          cluster.logger.warn(
            `close() gave up on work that was still running after ${Math.round(drainMs)} ms, so its records are released. Give close() a longer timeoutMs.`,
          );
          active.reader?.halt?.('the consumer was closed');
        }
        await changed.until(() => !active.isReading && !fetcher.isFetching && !queue.isResolving, { signal });
        this.poller.close();
        fetcher.close();
        await scoped({ signals: [signal], timeoutMs: LEAVE_MS }, () => this.#member.leave()).catch(() => undefined);
        await changed.until(() => fetcher.isClosed, { signal });
      });
    } catch {
      if (fetcher.lockCount > 0 || fetcher.isAcknowledging)
        cluster.logger.warn(
          'The consumer was closed before its acknowledgements were stored, so some records may come again.',
        );
    } finally {
      active.reader?.halt?.('the consumer was closed');
      this.#subscription.stop();
      this.poller.close();
      cluster.close('consumer');
      void this.#member.leave();
      changed.notify();
      await this.#deadLetters.close();
    }
  }
}
