import { cooperativeSticky } from '../../../../src/assignors/sticky.js';
import { callersOf, waitUnless } from '../../../../src/base/call-stack.js';
import { codeOf, isError } from '../../../../src/base/errors.js';
import { byTopic, partitionName, type PartitionOffset, type TopicPartition } from '../../../../src/base/partitions.js';
import { abortable, deferred, scoped } from '../../../../src/base/wait.js';
import type { KafkaCore } from '../../../../src/client/core.js';
import type { ConsumerCore } from '../../../../src/consumer/core.js';
import type { OffsetResetEvent } from '../../../../src/fetch/offset-reset.js';
import type { OffsetToCommit } from '../../../../src/offsets/commits.js';
import type { Failure } from '../../../../src/reading/record-source.js';
import type { Assigner, TopicPartitions } from '../../types/index.js';
import type { Shared } from '../client/client.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { toKafkaJSError } from '../errors/translate.js';
import { asAssignor } from './assigners.js';
import { BatchRun } from './batch-run.js';
import type { ConsumerClient } from './events.js';
import { GroupEvents } from './group-events.js';
import { runInKeyOrder } from './keyed-run.js';
import { Offsets, topicsOf } from './offsets.js';
import { Pauses } from './pauses.js';
import { coreOptions, type ConsumerSettings, type RunSettings } from './settings.js';

/** How long `GROUP_JOIN` waits for the positions of partitions that may start at the end. */
const POSITIONS_MS = 1_000;

export interface SessionPlan {
  readonly shared: Shared;
  readonly client: ConsumerClient;
  readonly settings: ConsumerSettings;
  readonly run: RunSettings;
  /** Each topic's `fromBeginning`. */
  readonly topics: ReadonlyMap<string, boolean | undefined>;
  readonly assigners: readonly Assigner[];
  readonly isCooperative: boolean;
}

/** One stay in the group, from `run` or a restart to a stop or a crash. It takes pauses and seeks before it has connected. */
export class Session {
  readonly pauses = new Pauses(() => this.core?.assignment.all ?? []);
  /** Resolves once it has left the group, with the error that it crashed with, if any. */
  readonly ended: Promise<Failure | undefined>;
  core: ConsumerCore | undefined;
  offsets: Offsets | undefined;
  readonly #plan: SessionPlan;
  readonly #events: GroupEvents;
  readonly #stopping = new AbortController();
  readonly #joined = deferred();
  /** Those that wait for their partitions, by name. */
  readonly #seeks = new Map<string, PartitionOffset>();
  #batchRun: BatchRun | undefined;
  #hasJoined = false;
  #failure: Failure | undefined;

  constructor(plan: SessionPlan) {
    this.#plan = plan;
    this.#events = new GroupEvents(plan.client, plan.settings, [...plan.topics.keys()]);
    this.ended = this.#run();
  }

  /** It never settles if the session ends first. */
  get joined(): Promise<void> {
    return this.#joined.promise;
  }

  stop(failure?: Failure): void {
    if (this.#stopping.signal.aborted) return;
    this.#failure = failure && { error: this.#crashError(failure.error) };
    this.#stopping.abort();
  }

  /** Waits for a stop. A handler that awaits it would wait for itself, so it goes on once what is finished is committed. */
  async waitUnlessInHandler(stopping: Promise<void>): Promise<void> {
    const isInHandler = (): boolean => {
      const callers = this.core?.active.callers ?? [];
      for (const caller of callers) caller.mark?.();
      const stack = callersOf(isInHandler);
      return [this.#batchRun, ...callers].some((caller) => caller?.isIn(stack));
    };
    if (await waitUnless(stopping, isInHandler)) return;
    if (this.#plan.run.autoCommit)
      await Promise.allSettled([this.offsets?.commitResolved(), this.core?.commitFinished()]);
  }

  paused(): TopicPartitions[] {
    const paused = Object.entries(this.#events.assignment)
      .flatMap(([topic, partitions]) => partitions.map((partition) => ({ topic, partition })))
      .filter((partition) => this.pauses.includes(partition));
    return byTopic(paused, (topic, ofTopic) => ({
      topic,
      partitions: ofTopic.map(({ partition }) => partition).sort((a, b) => a - b),
    }));
  }

  seek(target: PartitionOffset): void {
    const { core, offsets } = this;
    const partition = core?.assignment.find(target);
    // A partition that is changing hands starts afresh, so the seek is repeated after that.
    if (!partition || partition.state.isHeldFor('rebalance')) this.#seeks.set(partitionName(target), target);
    else this.#seeks.delete(partitionName(target));
    if (!core || !offsets || !partition || core.lifecycle.fatal) return;
    if (target.offset < 0n) core.seekToTime([target], Number(target.offset));
    else core.seek(target);
    const progress = offsets.of(partition);
    progress.voided();
    const { epoch } = progress;
    const arrive = (offset: bigint): void => {
      if (progress.epoch !== epoch || progress.resolved !== undefined || !partition.isOwned) return;
      if (this.#batchRun) progress.resolved = offset;
      void offsets.store({ ...target, offset });
    };
    if (target.offset >= 0n) arrive(target.offset);
    // The reader hears of a failure to find the position.
    else if (this.#batchRun) core.position(target, {}).then(arrive, () => undefined);
  }

  async commit(offsets: readonly OffsetToCommit[]): Promise<void> {
    if (!this.#hasJoined) await Promise.race([this.joined, this.ended]);
    if (!this.offsets || !this.#hasJoined)
      throw new KafkaJSNonRetriableError('Nothing was committed: the consumer stopped before it had joined its group.');
    const topics = byTopic(offsets, (topic, ofTopic) => ({
      topic,
      partitions: ofTopic.map(({ partition, offset, metadata = null }) => ({
        partition,
        offset: String(offset),
        metadata,
      })),
    }));
    await this.offsets.commit(offsets, topics).catch((error: unknown) => {
      // A commit from a timer may cross a stop, and nobody is there to catch its error.
      if (!this.core?.lifecycle.isClosing) throw error;
      this.#plan.client.logger.warn('A commit came too late: the consumer has left its group', { topics });
    });
  }

  async #run(): Promise<Failure | undefined> {
    const { shared, client, settings } = this.#plan;
    const { signal } = this.#stopping;
    const onTransaction = (groupId: string, offsets: readonly PartitionOffset[]): void => {
      if (groupId === settings.groupId) this.offsets?.noteCommitted(offsets);
    };
    shared.transactionListeners.add(onTransaction);
    try {
      const kafka = await abortable(client.connect(), signal);
      client.events.emit('CONNECT');
      if (!signal.aborted) await this.#read(kafka);
    } catch (error) {
      this.stop({ error });
    }
    this.stop();
    this.#events.stop();
    shared.transactionListeners.delete(onTransaction);
    await this.core?.close();
    return this.#failure;
  }

  #read(kafka: KafkaCore): Promise<void> {
    const { client, settings, run, topics, assigners, isCooperative } = this.#plan;
    const names = [...topics.keys()];
    const isKeyed = run.messageConcurrency !== undefined;
    const eager = assigners.map((assigner) => asAssignor(assigner, names));
    const core = (this.core = kafka.consumer(coreOptions(settings, run), {
      staysWhileBusy: true,
      isListenerBounded: true,
      group: {
        observer: this.#events,
        assignors: isCooperative ? [cooperativeSticky, ...eager] : eager,
        followsChosenAssignor: isCooperative,
      },
      fetch: {
        onFetch: this.#events.onFetch,
        readsWholeFetches: !isKeyed,
        autoOffsetResetOf(topic) {
          const fromBeginning = topics.get(topic);
          if (fromBeginning === undefined) return undefined;
          return fromBeginning ? 'earliest' : 'latest';
        },
      },
    }));
    const offsets = (this.offsets = new Offsets(core, client, run));
    core.subscribe(names, { onAssigned: (partitions) => this.#assigned(core, partitions) });
    core.events.add('rebalance', () => [...this.#seeks.values()].forEach((target) => this.seek(target)));
    const hasSilentHandler = (): boolean => (this.#batchRun?.silentHandlers().length ?? 0) > 0;
    this.#events.emitSignsOfLife({ core, maxWaitMs: settings.fetchMaxWaitMs, hasSilentHandler });

    const { heartbeats } = this.#events;
    const parts = { core, client, run, offsets, heartbeats, pauses: this.pauses, signal: this.#stopping.signal };
    if (isKeyed && run.eachMessage) {
      core.events.add('commit', (event) => offsets.announce(topicsOf(event.offsets)));
      // Each failure is logged already, and without a listener the core would warn of it too.
      core.events.add('retry', () => undefined);
      return runInKeyOrder(parts, run.eachMessage);
    }
    core.events.add('offsetReset', (event) => this.#wasReset(event));
    return (this.#batchRun = new BatchRun(parts, (failure) => this.stop(failure))).run();
  }

  async #assigned(core: ConsumerCore, partitions: readonly TopicPartition[]): Promise<void> {
    this.pauses.apply();
    // What is sent once the consumer is known to have joined must not fall before its start.
    const atEnd = partitions.filter(
      (each) => !this.#plan.topics.get(each.topic) && !this.#seeks.has(partitionName(each)),
    );
    await scoped({ timeoutMs: POSITIONS_MS }, (signal) =>
      Promise.all(atEnd.map((partition) => core.position(partition, { signal }))),
    ).catch(() => undefined);
    if (core.lifecycle.isClosing || core.lifecycle.fatal) return;
    this.#hasJoined = true;
    this.#events.joined();
    this.#joined.resolve();
  }

  #wasReset({ topic, partition, offset, previousOffset }: OffsetResetEvent): void {
    const assigned = this.core?.assignment.find({ topic, partition });
    if (!assigned || !this.offsets) return;
    this.offsets.of(assigned).voided();
    // Otherwise the next owner would start at a later end, and skip what has arrived since.
    if (previousOffset !== null || !this.#plan.topics.get(topic)) void this.offsets.store({ topic, partition, offset });
  }

  /** As in KafkaJS, what ends a consumer that is reading comes wrapped, and what keeps it from joining does not. */
  #crashError(thrown: unknown): unknown {
    if (codeOf(thrown) === 'ASSIGNOR_FAILED' && isError(thrown)) return thrown.cause;
    const error = toKafkaJSError(thrown);
    if (!this.#hasJoined || !isError(error) || error instanceof KafkaJSNonRetriableError) return error;
    return new KafkaJSNonRetriableError(error, { cause: error });
  }
}
