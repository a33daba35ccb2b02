import { after, now, steadyTime, type Timer } from '../../base/clock.js';
import { TimeoutError } from '../../base/errors.js';
import { partitionName, placeOf, type PartitionOffset } from '../../base/partitions.js';
import { sharedAbortController } from '../../base/wait.js';
import { retryForever } from '../../cluster/retry-forever.js';
import type { ConsumerCore } from '../../consumer/core.js';
import type { PolledRecords } from '../../reading/polled-records.js';
import type { BadRecordPolicy } from '../../reading/record-source.js';
import type { FetchedRecord } from '../../records/record.js';
import { commitIntervalOf } from '../options.js';
import { Failures } from '../processor/failures.js';
import { Cache } from '../store/cache.js';
import { rowLimits } from '../store/row-limit.js';
import { Barrier, endsOfInputs } from './barrier.js';
import { outputPreparer } from './chosen-outputs.js';
import { GlobalTables } from './global-tables.js';
import { Notices } from './notices.js';
import type { InstanceParts } from './parts.js';
import { PatternWatcher } from './patterns.js';
import { ProgressWatcher, type GroupSnapshot } from './progress-watcher.js';
import { StandbyTasks } from './standbys/standby-tasks.js';
import { StreamsProducer } from './streams-producer.js';
import { TaskExecutor } from './task-executor.js';
import { TaskManager } from './task-manager.js';

/** Positions pass markers, and restores end, without a record to say so. */
const LOOK_EVERY_MS = 100;
/** Each tick costs requests and up to a commit a repartition topic. */
const TICK_AT_MOST_EVERY_MS = 500;
/** Later tasks wait for the progress that a commit publishes, so an instance with nothing to do commits it this soon. */
const PUBLISH_AFTER_MS = 100;
/** The same when a backlog is waiting for it. */
const PUBLISH_HELD_AFTER_MS = 10;
/** After a halt, leaving only spares the group the wait for a session to end. */
const LEAVE_WITHIN_MS = 2_000;

/** One running copy of a program: it polls, and tells the executor when to process, commit and tick. */
export class Instance {
  readonly parts: InstanceParts;
  readonly consumer: ConsumerCore;
  readonly cache: Cache;
  readonly tasks: TaskManager;
  readonly standbys: StandbyTasks;
  readonly executor: TaskExecutor;
  readonly globals: GlobalTables;
  readonly #producer: StreamsProducer;
  readonly #progress: ProgressWatcher;
  readonly #barrier: Barrier;
  readonly #patterns: PatternWatcher | undefined;
  readonly #notices: Notices;
  readonly #failures: Failures;
  /** Aborts on a fatal error, when stopping takes too long, and at the end. */
  readonly #halted = sharedAbortController();
  readonly #tooLateToLeave = new AbortController();
  #leaveTimer: Timer | undefined;
  #failure: { error: unknown } | undefined;
  #isAtEnd = false;
  /** Under `untilEnd`, by the names of partitions. */
  readonly #ends: ReadonlyMap<string, bigint> | undefined;
  #areEndsLifted = false;
  /** Ends the wait for records: a snapshot may have let waiting ones go, or one that cannot be deserialized has come. */
  #hasNews = false;
  #nextTickAt = 0;

  constructor(parts: InstanceParts) {
    const { settings, topology, consumer, sizes, ends } = parts;
    this.parts = parts;
    this.consumer = consumer;
    this.#ends = ends && new Map(ends.map((end) => [partitionName(end), end.offset]));
    this.#patterns = topology.patterns.size > 0 && !ends ? new PatternWatcher(parts) : undefined;
    this.#progress = new ProgressWatcher(parts, this.#patterns);
    this.#barrier = new Barrier(parts, this.#progress);
    const warn = (message: string): void => consumer.cluster.warnings.warn(message);
    const cache = (this.cache = new Cache(settings.statestoreCacheMaxBytes, warn));
    const notices = (this.#notices = new Notices(parts));
    const globals = (this.globals = new GlobalTables(parts, notices));
    const producer = (this.#producer = new StreamsProducer(parts));
    const prepareTopic = async (topic: string): Promise<void> => {
      await consumer.deadLetters.requireTopic(topic);
      await parts.readLimits([topic], this.#halted.signal);
    };
    const failures = (this.#failures = new Failures({ ...settings, topology, sizes, now: Date.now, prepareTopic }));
    const tasks = (this.tasks = new TaskManager(parts, {
      stops: this.#ends && new Map(this.#ends),
      cache,
      rowLimitOf: rowLimits({ sizes, topology, warn, isStrict: failures.passesSteps }),
      failures,
      sizes,
      onPassed: (passing) => {
        if (passing.letter) producer.add(passing.letter);
        notices.passed(passing);
      },
      globalRows: (name) => globals.rowsOf(name),
      prepareOutput: outputPreparer(parts, this.#halted.signal),
      tracer: consumer.tracer,
      isFull: () => cache.isFull || producer.isFull,
      now: steadyTime,
      send: (record) => producer.add(record),
      onDrop: (event) => notices.dropped(event),
      isEnding: () => this.#isEnding,
      onRunning: () => {
        this.#progress.refreshSoon();
        consumer.lifecycle.changed.notify();
      },
      onFatal: this.halt,
    }));
    this.standbys = parts.assignor.standbyKeeper = new StandbyTasks(parts, tasks, this.halt);
    const outcomes = { halted: this.#halted.signal, onCommit: this.#onCommit, onFatal: this.halt };
    this.executor = new TaskExecutor({ ...parts, ...outcomes, tasks, producer, cache, notices });
  }

  /** It has joined, and all its tasks are restored. */
  get isRunning(): boolean {
    return this.consumer.hasFinalAssignment && this.tasks.waiting.length === 0;
  }

  async run(): Promise<void> {
    const { consumer, executor } = this;
    const { topology, ends, signal } = this.parts;
    try {
      await retryForever(consumer.cluster, signal, () => this.#producer.start(signal));
      await retryForever(consumer.cluster, signal, () => this.#failures.check());
      await this.globals.load((work) => this.#inBackground(work), signal, this.#halted.signal);
      if (this.#patterns) this.#inBackground(this.#patterns.watch(this.#halted.signal));
      consumer.subscribe([...topology.sources.keys()], {
        onAssigned: (partitions) => executor.assign(partitions),
        onRevoked: (partitions) => executor.revoke(partitions),
        onLost: () => executor.lose(),
      });
      this.#inBackground(this.#progress.watch(() => this.#sharedEnds, this.#onSnapshot, this.#halted.signal));
      this.#inBackground(this.parts.guard.watch(this.#halted.signal));
      if (ends) this.#inBackground(this.#barrier.pass(ends, this.#halted.signal).then(() => (this.#isAtEnd = true)));
      await this.#loop(signal);
    } catch (error) {
      // A bad record, say, spoils nothing of what came before it.
      if (!signal.aborted && !this.#halted.signal.aborted) this.#failure ??= { error };
    }
    this.standbys.close();
    try {
      await executor.commit();
      // The consumer hands its partitions over, so the executor must still be there.
      await consumer.close({ signal: this.#tooLateToLeave.signal });
    } finally {
      this.#halted.abort();
      this.#leaveTimer?.cancel();
      this.#notices.report();
      await Promise.all([this.#producer.close(), executor.lose(), this.globals.close()]);
    }
    if (this.#failure) throw await this.parts.guard.explain(this.#failure.error);
  }

  /** Ends the run with this error, and without waiting for a commit. */
  readonly halt = (error: unknown): void => {
    if (this.#halted.signal.aborted) return;
    this.#failure ??= { error };
    this.#cutShort();
  };

  /** Stopping has taken too long. */
  giveUp(): void {
    if (this.#halted.signal.aborted) return;
    this.parts.kafka.logger.warn('Closing ran out of time, so any work since the last commit will be done again.');
    this.#cutShort();
  }

  async until(
    action: string,
    condition: () => boolean,
    signal: AbortSignal | undefined,
    timeoutMs?: number,
  ): Promise<void> {
    const { lifecycle, cluster } = this.consumer;
    const limitMs = timeoutMs ?? cluster.settings.defaultApiTimeoutMs;
    const isMet = (): boolean => {
      if (this.#failure) throw this.#failure.error;
      lifecycle.throwIfEnded();
      return condition();
    };
    if (await lifecycle.changed.until(isMet, { signal, timeoutMs: limitMs })) return;
    const reason = this.consumer.health().reason ?? 'The group is rebalancing, or state is being restored.';
    throw new TimeoutError(`Could not ${action} within ${limitMs} ms. ${reason}`);
  }

  get #isEnding(): boolean {
    const { lifecycle } = this.consumer;
    return this.parts.signal.aborted || lifecycle.isClosing || lifecycle.fatal !== undefined;
  }

  /** The consumer passes over such a record, and its task deals with it in its turn, within the transaction. */
  readonly #queueUndecodable: BadRecordPolicy = {
    skipsAll: false,
    resolve: (error, record) => {
      const input = this.tasks.inputOf(record);
      input?.faults.set(record.offset, error);
      input?.push([record]);
      this.#hasNews = true;
      return input ? () => undefined : 'stop';
    },
  };

  #cutShort(): void {
    this.#halted.abort();
    this.#leaveTimer = after(LEAVE_WITHIN_MS, () => this.#tooLateToLeave.abort());
    void this.#producer.close();
    void this.consumer.close({ signal: this.#tooLateToLeave.signal });
  }

  /** Positions move as records are taken, so no commit may come between that and their place in a task's queue. */
  readonly #take = (polled: PolledRecords): FetchedRecord[] | undefined => {
    const records = polled.takeMany(this.parts.settings.maxPollRecords);
    if (!records) return this.#hasNews ? [] : undefined;
    this.parts.partitioning.note(records);
    this.globals.note(records);
    this.#patterns?.note(records);
    this.tasks.distribute(records);
    polled.finish();
    return records;
  };

  async #loop(signal: AbortSignal): Promise<void> {
    const { tasks, executor } = this;
    const { topology, settings } = this.parts;
    const badRecords = this.#failures.passesUndecodable ? this.#queueUndecodable : undefined;
    const poller = this.consumer.newPoller(this.#take, badRecords);
    const hasTimers = topology.steps.some((step) => step.hasTimers);
    const intervalMs = commitIntervalOf(settings, hasTimers || topology.timePlan.ordered.size > 0);
    for (let hasWork = false; hasWork || !this.#isAtEnd;) {
      const untilCommit = executor.committedAt + Math.max(intervalMs, executor.backlogIntervalMs) - now();
      const timeoutMs = hasWork ? 0 : Math.min(LOOK_EVERY_MS, untilCommit > 0 ? untilCommit : LOOK_EVERY_MS);
      await poller.poll({ timeoutMs, signal });
      this.#hasNews = false;
      await this.#patterns?.catchUp(signal, this.#halted.signal);
      await this.globals.catchUp(signal, this.#halted.signal);
      hasWork = await executor.process();
      const isAwaited = !hasWork && this.#barrier.wantsCommit((partition) => tasks.inputOf(partition));
      const isDue = now() >= executor.committedAt + Math.max(intervalMs, executor.backlogIntervalMs);
      if (isAwaited || isDue || (!hasWork && this.#mustPublish)) await executor.commit();
      if (hasTimers && now() >= this.#nextTickAt) this.#tickIfDue();
    }
  }

  get #mustPublish(): boolean {
    if (this.parts.topology.timePlan.ordered.size === 0) return false;
    const { all } = this.tasks;
    const afterMs = all.some((task) => task.isTooFarAhead)
      ? PUBLISH_HELD_AFTER_MS
      : Math.max(PUBLISH_AFTER_MS, this.executor.backlogIntervalMs);
    return now() >= this.executor.committedAt + afterMs && all.some((task) => task.offsetsToCommit.length > 0);
  }

  /** The ends of `untilEnd` stand for those of the logs only if no other instance reads on beyond them. */
  get #sharedEnds(): ReadonlyMap<string, bigint> | undefined {
    const isAlone = this.consumer.assignment.size === this.#progress.partitions.length;
    return isAlone && !this.#areEndsLifted ? this.#ends : undefined;
  }

  readonly #onSnapshot = (snapshot: GroupSnapshot): void => {
    const { tasks } = this;
    for (const task of tasks.all) task.noteSnapshot(snapshot);
    // Each instance has ends of its own. One that stopped at its earlier ends would hold up the others' time for good.
    const stopsShort = tasks.all.some((task) => task.inputs.some((input) => input.stopsShort));
    if (stopsShort && !this.#areEndsLifted && !this.#sharedEnds) {
      this.#areEndsLifted = true;
      tasks.liftEnds();
    }
    this.#hasNews = true;
    this.consumer.lifecycle.changed.notify();
  };

  /** A time-out counts only once all that was written before it has been seen, however far behind the group is. */
  #tickIfDue(): void {
    const { signal } = this.#halted;
    const time = steadyTime();
    if (!this.tasks.all.some(({ processor }) => processor && processor.wakeAt <= time)) return;
    this.#nextTickAt = Infinity;
    const tick = async (): Promise<void> => {
      await this.#barrier.pass(await endsOfInputs(this.parts, signal), signal);
      await this.executor.tick(time);
      this.#nextTickAt = now() + TICK_AT_MOST_EVERY_MS;
    };
    this.#inBackground(tick());
  }

  #inBackground(work: Promise<unknown>): void {
    work.catch((error: unknown) => {
      if (!this.#isEnding) this.halt(error);
    });
  }

  readonly #onCommit = (offsets: readonly PartitionOffset[]): void => {
    this.#progress.refreshSoon();
    this.parts.purger.committed(offsets);
    this.#barrier.committed.notify();
    this.parts.events.emit('commit', { offsets: offsets.map(placeOf) });
  };
}
