import { setImmediate as nextTurn } from 'node:timers/promises';
import { now } from '../../base/clock.js';
import { codeOf, isRetriable, messageOf, TimeoutError } from '../../base/errors.js';
import type { PartitionOffset, TopicPartition } from '../../base/partitions.js';
import { Semaphore } from '../../base/semaphore.js';
import { Sensor } from '../../base/sensor.js';
import { TIME_SLICE_MS } from '../../base/time-slice.js';
import { scoped, sleep } from '../../base/wait.js';
import { DeserializationError } from '../../reading/errors.js';
import type { Processor } from '../processor/processor.js';
import type { Cache } from '../store/cache.js';
import { commitTasks } from './commit.js';
import { Notices } from './notices.js';
import type { InstanceParts } from './parts.js';
import { isFenced, type StreamsProducer } from './streams-producer.js';
import type { TaskManager } from './task-manager.js';
import type { Task } from './task.js';

/** However many tasks wait for a slow `forEach`, polls, commits and a close get their turn this often. */
const ROUND_MS = 100;
/** On a backlog, the commits that are made by the clock write about this much state, unless that spaces them too far. */
const CHANGELOG_BYTES_PER_MS = 500;
const MAX_BACKLOG_INTERVAL_MS = 10_000;

export interface TaskExecutorParts extends InstanceParts {
  readonly tasks: TaskManager;
  readonly producer: StreamsProducer;
  readonly cache: Cache;
  readonly notices: Notices;
  /** From then on nothing is processed or committed, and the user's calls are not waited for. */
  readonly halted: AbortSignal;
  onCommit(offsets: readonly PartitionOffset[]): void;
  /** Must abort `halted`. */
  onFatal(error: unknown): void;
}

/** All that changes the tasks' state: processing, committing and handing over. One of them runs at a time. */
export class TaskExecutor {
  readonly commitLatency = new Sensor();
  committedAt = now();
  /** Set from when Kafka may have a commit until the state folder has it too. */
  committing: Promise<unknown> | undefined;
  /** Since when a `forEach` or a serde has been awaited. */
  waitingSince = Infinity;
  readonly #parts: TaskExecutorParts;
  readonly #oneAtATime = new Semaphore();
  #failures = 0;
  #turns = 0;

  constructor(parts: TaskExecutorParts) {
    this.#parts = parts;
  }

  /**
   * The least time between two commits by the clock. Each writes its changed rows whole, so ten a second would write
   * large rows over and over, for results that are not up to date anyway.
   */
  get backlogIntervalMs(): number {
    const { settings, tasks, producer } = this.#parts;
    if (settings.commitIntervalMs !== undefined || !tasks.all.some((task) => task.isBehind)) return 0;
    return Math.min(producer.changelogBytes / CHANGELOG_BYTES_PER_MS, MAX_BACKLOG_INTERVAL_MS);
  }

  /** Gives each task a turn, as far as time allows. Resolves to whether one could go on without more records. */
  async process(): Promise<boolean> {
    let hasWork = false;
    await this.#exclusively(async () => {
      const { tasks, producer } = this.#parts;
      const { all } = tasks;
      for (let left = all.length, until = now() + ROUND_MS; left > 0 && now() < until; left--) {
        const task = all[this.#turns++ % all.length];
        if (task?.hasWork) await this.#giveTurn(task);
      }
      for (const task of tasks.all) task.tidy();
      producer.release();
      hasWork = tasks.all.some((task) => task.hasWork);
    });
    return hasWork;
  }

  tick(time: number): Promise<void> {
    return this.#exclusively(async () => {
      for (const { processor } of this.#parts.tasks.all) {
        processor?.tick(time);
        if (processor?.pending) await this.#settle(processor);
      }
    });
  }

  commit(): Promise<void> {
    return this.#exclusively(() => this.#commit());
  }

  async assign(partitions: readonly TopicPartition[]): Promise<void> {
    const { tasks } = this.#parts;
    // A task gains a partition only when a topic grows, or the program has been edited.
    if (tasks.of(partitions).length > 0) await this.#release(partitions);
    tasks.openMissing();
  }

  revoke(partitions: readonly TopicPartition[]): Promise<void> {
    this.#parts.tasks.noteLeaving(partitions);
    return this.#release(partitions);
  }

  /** Waits for what is under way, and throws away what is not committed. All partitions are lost together. */
  lose(): Promise<void> {
    return this.#oneAtATime.take(() => this.#discard(undefined));
  }

  async #giveTurn(task: Task): Promise<void> {
    const { producer, cache, notices, settings } = this.#parts;
    const startedAt = now();
    for (const until = startedAt + TIME_SLICE_MS; task.processor && !task.isLost && task.hasWork && now() < until;) {
      task.process();
      if (task.processor.pending) await this.#settleRecord(task, task.processor);
      if (producer.hasBatchWorth) producer.forward();
      if (cache.isFull || notices.isFull || (producer.isFull && settings.isExactlyOnce)) await this.#commit();
      else if (producer.isFull) await producer.drain();
    }
    if (task.processor) task.sensors.endTurn(task.processor, startedAt);
  }

  async #settleRecord(task: Task, processor: Processor): Promise<void> {
    try {
      await this.#settle(processor);
    } catch (error) {
      // No step has seen that record, so it spoils nothing of what came before it.
      if (error instanceof DeserializationError) await this.#commit();
      throw error;
    }
    task.settled();
  }

  async #release(partitions: readonly TopicPartition[]): Promise<void> {
    const { tasks } = this.#parts;
    await this.#oneAtATime.take(async () => {
      await this.#guarded(() => this.#commit());
      await tasks.close(tasks.of(partitions));
      tasks.openMissing();
    });
  }

  async #commit(): Promise<void> {
    const { tasks, producer, cache } = this.#parts;
    const running = tasks.all.filter((task): task is Task & { processor: Processor } => task.processor !== undefined);
    await this.#releaseHeldResults(running.map(({ processor }) => processor));
    const startedAt = now();
    const committing = commitTasks(running, producer, this.#parts);
    this.committing = committing.catch(() => undefined);
    const offsets = await committing.finally(() => (this.committing = undefined));
    cache.trim(running.flatMap(({ processor }) => processor.stores));
    this.committedAt = now();
    this.#parts.notices.commit();
    if (offsets.length === 0) return;
    this.#failures = 0;
    this.commitLatency.record(now() - startedAt, now());
    for (const offset of offsets) tasks.inputOf(offset)?.noteCommitted(offset);
    this.#parts.onCommit(offsets);
  }

  async #releaseHeldResults(processors: readonly Processor[]): Promise<void> {
    let until = now() + TIME_SLICE_MS;
    for (const processor of processors) {
      for (let isDone = false; !isDone;) {
        isDone = processor.beforeCommit();
        if (processor.pending) await this.#settle(processor);
        if (now() < until) continue;
        await nextTurn();
        this.#parts.halted.throwIfAborted();
        until = now() + TIME_SLICE_MS;
      }
    }
  }

  async #settle(processor: Processor): Promise<void> {
    const timeoutMs = this.#parts.settings.maxPollIntervalMs;
    const onTimeout = (): Error =>
      new TimeoutError(`A forEach() or onFailure did not finish within maxPollIntervalMs (${timeoutMs} ms).`, {
        retriable: false,
      });
    this.waitingSince = now();
    try {
      await scoped({ signals: [this.#parts.halted], timeoutMs, onTimeout }, () => processor.settle());
    } finally {
      this.waitingSince = Infinity;
    }
  }

  #exclusively(work: () => Promise<void>): Promise<void> {
    return this.#oneAtATime.take(() => this.#guarded(work));
  }

  /** After any error the tasks' state is in doubt. If the error may pass, they start again from the last commit. */
  async #guarded(work: () => Promise<void>): Promise<void> {
    const { consumer, tasks, halted } = this.#parts;
    const { cluster } = consumer;
    try {
      halted.throwIfAborted();
      await work();
    } catch (error) {
      const mayPass = isRetriable(error) || isFenced(error) || codeOf(error) === 'COMMIT_FAILED';
      if (!mayPass) this.#parts.onFatal(error);
      await this.#discard(error);
      if (halted.aborted) return;
      cluster.warnings.warn(
        `Work since the last commit will be done again. ${messageOf(error)}`,
        { error },
        `redo ${codeOf(error) ?? ''}`,
      );
      await sleep(cluster.backoff(++this.#failures), halted).catch(() => undefined);
      tasks.openMissing();
    }
  }

  async #discard(cause: unknown): Promise<void> {
    const { tasks, producer, notices } = this.#parts;
    notices.discard();
    await tasks.close(tasks.all);
    await producer.discard(cause);
  }
}
