import { after, type Timer } from '../base/clock.js';
import { InvalidOptionError, KafkaError, messageOf, TimeoutError } from '../base/errors.js';
import { Events } from '../base/events.js';
import { checkOptions, limitRules, waitRules } from '../base/options.js';
import { Notifier, onAbort, scoped, sharedAbortController, type WaitOptions } from '../base/wait.js';
import { Kafka, kafkaCoreOf } from '../client/kafka.js';
import { readRules, type ReadOptions } from '../reading/options.js';
import { rebuildChangelogs, type RebuildResult } from './changelogs/rebuild.js';
import { StreamsBuilder } from './dsl/builder.js';
import { streamsEventNames, type StreamsEvents } from './events.js';
import { healthOf, metricsOf, type StreamsHealth, type StreamsMetrics } from './metrics.js';
import { streamsSettings, type StreamsOptions } from './options.js';
import type { Instance } from './runtime/instance.js';
import { ownerOf, readGlobal, readLocal } from './runtime/local-state.js';
import type { Program } from './runtime/parts.js';
import { withInstance } from './runtime/start.js';
import { RestoreProgress } from './store/restore/restore-event.js';
import { Topology } from './topology/topology.js';

const DEFAULT_CLOSE_TIMEOUT_MS = 30_000;

/** A program over Kafka topics. Run as many instances of it as its inputs have partitions: they share the work. */
export class Streams extends StreamsBuilder implements AsyncDisposable {
  readonly #program: Program;
  readonly #stopping = sharedAbortController();
  readonly #changed = new Notifier();
  readonly #restores = new RestoreProgress();
  #instance: Instance | undefined;
  readonly #replaced = new WeakSet<Instance>();
  #running: Promise<void> | undefined;
  #ended: { readonly error?: unknown } | undefined;

  constructor(kafka: Kafka, options: StreamsOptions) {
    if (!(kafka instanceof Kafka)) throw new InvalidOptionError('Streams takes a Kafka client, and then its options.');
    const settings = streamsSettings(options);
    const topology = new Topology(settings.applicationId, {
      read: (spec, key, read, wait) => this.#ask(wait, (instance) => readLocal(instance, spec, key, read, wait)),
      readGlobal: (name, read, wait) => this.#ask(wait, (instance) => readGlobal(instance, name, read, wait)),
      ownerOf: (store, key, wait) => this.#ask(wait, (instance) => ownerOf(instance, store, key, wait)),
    });
    super(topology);
    const core = kafkaCoreOf(kafka);
    const events = new Events<StreamsEvents>(core.logger, streamsEventNames);
    events.add('restore', this.#restores.note);
    this.#program = { kafka: core, settings, topology, events };
  }

  /** The `applicationId`. */
  get groupId(): string {
    return this.#program.settings.applicationId;
  }

  /** True once the program has ended, or was closed before it ran. */
  get isClosed(): boolean {
    return this.#ended !== undefined;
  }

  /**
   * Runs the program, once. Resolves after an abort, a close or the end, with a last commit made and the state folder
   * released. Under `untilEnd` the end is when the whole group has processed what the inputs held at this call.
   */
  async run(options: ReadOptions = {}): Promise<void> {
    checkOptions('run', options, readRules);
    if (this.#running ?? this.#ended)
      throw new KafkaError('ILLEGAL_STATE', 'A Streams runs once. To run the program again, make a new one.');
    const stop = (): void => void this.close();
    const forget = this.#program.kafka.closeFirst(this);
    this.#running = this.#run(options.untilEnd ?? false).finally(forget);
    if (options.signal?.aborted) stop();
    await this.#running.finally(onAbort(options.signal, stop));
  }

  /**
   * Resolves once this instance has joined, has warmed up for its share of the tasks, and has restored them. Default
   * time-out: `defaultApiTimeoutMs`.
   */
  async ready(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('ready', options, limitRules);
    await this.#ask(options, (instance) => {
      const isReady = (): boolean => instance.isRunning && !instance.standbys.isWarmingUp;
      return instance.until('get ready', isReady, options.signal, options.timeoutMs);
    });
  }

  /**
   * After `CHANGELOG_LOST`, writes the lost changelogs anew from this instance's state folder. Call it in place of `run`
   * while all instances are stopped, on one after another, until nothing is `missing`.
   */
  async rebuildChangelogs(options: WaitOptions = {}): Promise<RebuildResult> {
    checkOptions('rebuildChangelogs', options, waitRules);
    if (this.#running && !this.#ended)
      throw new KafkaError('ILLEGAL_STATE', 'Changelogs cannot be rebuilt while the program runs.');
    return scoped({ signals: [options.signal] }, (signal) => rebuildChangelogs(this.#program, signal));
  }

  on<Name extends keyof StreamsEvents>(name: Name, listener: (event: StreamsEvents[Name]) => unknown): this {
    this.#program.events.add(name, listener);
    return this;
  }

  off<Name extends keyof StreamsEvents>(name: Name, listener: (event: StreamsEvents[Name]) => unknown): this {
    this.#program.events.listeners(name).delete(listener);
    return this;
  }

  health(): StreamsHealth {
    const ended = this.#ended;
    if (!ended && this.#instance && !this.#replaced.has(this.#instance)) return healthOf(this.#instance);
    const inactive = { live: !ended, ready: false, oldestUnfinishedMs: 0 };
    if (!ended) return { ...inactive, state: this.#running ? 'joining' : 'idle', reason: null };
    if ('error' in ended) return { ...inactive, state: 'failed', reason: messageOf(ended.error) };
    return { ...inactive, state: 'closed', reason: 'The program has ended.' };
  }

  metrics(): StreamsMetrics {
    const metrics = metricsOf(this.#instance, this.#restores);
    return this.#ended ? { ...metrics, consumer: null } : metrics;
  }

  /**
   * Commits, leaves the group and releases the state folder. If `timeoutMs` (30,000) cuts that short, it warns, and the
   * work since the last commit is done again by whoever runs next. `kafka.close()` calls it too.
   */
  async close(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('close', options, limitRules);
    const { signal, timeoutMs = DEFAULT_CLOSE_TIMEOUT_MS } = options;
    this.#stopping.abort();
    if (!this.#running) this.#ended ??= {};
    const giveUp = (): void => this.#instance?.giveUp();
    const timer = after(signal?.aborted ? 0 : timeoutMs, giveUp);
    const unwatch = onAbort(signal, giveUp);
    // Its failure is for the caller of `run`.
    await this.#running?.catch(() => undefined);
    timer.cancel();
    unwatch();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #run(untilEnd: boolean): Promise<void> {
    const { signal } = this.#stopping;
    try {
      while (await this.#runInstance(untilEnd)) this.#instance = undefined;
    } catch (error) {
      if (signal.aborted && !this.#instance) return;
      this.#ended = { error };
      throw error;
    } finally {
      this.#ended ??= {};
      this.#changed.notify();
    }
  }

  /** Resolves to whether another instance is to follow, as when a pattern has come to match other topics. */
  async #runInstance(untilEnd: boolean): Promise<boolean> {
    const stopping = sharedAbortController();
    const unwatch = onAbort(this.#stopping.signal, () => stopping.abort());
    let timer: Timer | undefined;
    const startAgain = (reason: string): void => {
      const instance = this.#instance;
      if (stopping.signal.aborted || !instance) return;
      this.#program.kafka.logger.warn(`${reason} This instance commits, and starts again.`);
      this.#replaced.add(instance);
      timer = after(DEFAULT_CLOSE_TIMEOUT_MS, () => instance.giveUp());
      stopping.abort();
    };
    if (this.#stopping.signal.aborted) stopping.abort();
    await withInstance(this.#program, { signal: stopping.signal, untilEnd, startAgain }, (instance) => {
      this.#instance = instance;
      this.#changed.notify();
      return instance.run();
    }).finally(() => {
      timer?.cancel();
      unwatch();
    });
    return timer !== undefined && !this.#stopping.signal.aborted;
  }

  /** If the instance is replaced before it answers, the next one is asked. */
  async #ask<T>(
    limits: WaitOptions & { readonly timeoutMs?: number },
    ask: (instance: Instance) => Promise<T>,
  ): Promise<T> {
    for (;;) {
      const instance = await this.#started(limits);
      try {
        return await ask(instance);
      } catch (error) {
        if (!this.#replaced.has(instance)) throw error;
      }
    }
  }

  async #started(limits: WaitOptions & { readonly timeoutMs?: number }): Promise<Instance> {
    const { signal, timeoutMs = this.#program.kafka.settings.defaultApiTimeoutMs } = limits;
    const current = () => (this.#instance && !this.#replaced.has(this.#instance) ? this.#instance : undefined);
    const isOver = (): boolean => (current() ?? this.#ended) !== undefined;
    if (this.#running) await this.#changed.until(isOver, { signal, timeoutMs });
    if (this.#ended && 'error' in this.#ended) throw this.#ended.error;
    const instance = current();
    if (instance && !this.#ended) return instance;
    if (this.#running && !this.#ended) throw new TimeoutError('The program is still making sure of its topics.');
    throw new KafkaError(
      'ILLEGAL_STATE',
      'The program is not running. State can be read from run() until it resolves.',
    );
  }
}
