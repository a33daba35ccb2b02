import { now } from '../base/clock.js';
import { closedError, codeOf, InvalidOptionError, isRetriable, KafkaError, messageOf } from '../base/errors.js';
import { Events } from '../base/events.js';
import { Warnings } from '../base/logger.js';
import { checkOptions, waitRules } from '../base/options.js';
import type { PartitionOffset } from '../base/partitions.js';
import { Semaphore } from '../base/semaphore.js';
import { scoped, sharedAbortController, sleep, type WaitOptions } from '../base/wait.js';
import type { KafkaCore } from '../client/core.js';
import { Kafka, kafkaCoreOf } from '../client/kafka.js';
import { Analysis } from './analysis/analysis.js';
import { lagSettings, type LagOptions, type LagSettings } from './options.js';
import type { GroupHistory, LagReport } from './report.js';
import { readRecord, type RawRecord } from './sampling/record.js';
import { samplerOf, type Sample } from './sampling/sampler.js';

/** What `monitor.on` can listen to. */
export interface LagEvents {
  sample: LagReport;
  /** The cluster did not answer. `report` is then the last one, marked with the error. */
  failure: { readonly error: unknown };
}

/** @internal */
export let monitorSettingsOf: (monitor: LagMonitor) => LagSettings;
/** @internal */
export let readRecordWith: (
  monitor: LagMonitor,
  at: PartitionOffset,
  signal: AbortSignal,
) => Promise<RawRecord | undefined>;

/** Tells how far behind consumer groups are, whichever client runs them. It only reads, and joins no group. */
export class LagMonitor implements AsyncDisposable {
  readonly #settings: LagSettings;
  readonly #kafka: KafkaCore;
  readonly #events: Events<LagEvents>;
  readonly #closing = sharedAbortController();
  readonly #turns = new Semaphore();
  #sampler: ReturnType<typeof samplerOf>;
  #analysis: Analysis;
  /** Of the cluster that the analysis is about. */
  #clusterId: string | null = null;
  #isRunning = false;

  static {
    monitorSettingsOf = (monitor) => monitor.#settings;
    readRecordWith = (monitor, at, signal) => readRecord(monitor.#sampler.cluster, monitor.#settings, at, signal);
  }

  constructor(kafka: Kafka, options: LagOptions = {}) {
    if (!(kafka instanceof Kafka))
      throw new InvalidOptionError('LagMonitor takes a Kafka client, and then its options.');
    this.#settings = lagSettings(options);
    this.#kafka = kafkaCoreOf(kafka);
    this.#sampler = this.#newSampler();
    this.#analysis = new Analysis(this.#settings);
    this.#events = new Events<LagEvents>(this.#kafka.logger, ['sample', 'failure']);
  }

  /** The latest, with no request. Undefined before the first sample. */
  get report(): LagReport | undefined {
    return this.#analysis.report;
  }

  /** Undefined for a group that is not in the report. */
  history(groupId: string): GroupHistory | undefined {
    return this.#analysis.historyOf(groupId);
  }

  /** Asks the cluster now. Rates, and statuses that go by a trend, need earlier samples. */
  async sample(options: WaitOptions = {}): Promise<LagReport> {
    checkOptions('sample', options, waitRules);
    return scoped({ signals: [options.signal, this.#closing.signal] }, (signal) =>
      this.#turns.take(() => this.#sample(signal)),
    );
  }

  /** Samples every `intervalMs`, through any outage, until an abort or a close. It rejects if no retry can help. */
  async run(options: WaitOptions = {}): Promise<void> {
    checkOptions('run', options, waitRules);
    const [closed, warnings] = [this.#closing.signal, new Warnings(this.#kafka.logger)];
    closed.throwIfAborted();
    if (this.#isRunning) throw new KafkaError('ILLEGAL_STATE', 'This monitor is already running.');
    this.#isRunning = true;
    try {
      await scoped({ signals: [options.signal, closed] }, async (signal) => {
        for (;;) {
          const dueAt = now() + this.#settings.intervalMs;
          await this.sample({ signal }).catch((error: unknown) => {
            if (signal.aborted || (!isRetriable(error) && !this.report)) throw error;
            warnings.warn(`Lag figures are getting old. ${messageOf(error)}`, { error }, 'sample');
          });
          await sleep(dueAt - now(), signal);
        }
      });
    } catch (error) {
      if (!options.signal?.aborted && !closed.aborted) throw error;
    } finally {
      this.#isRunning = false;
    }
  }

  on<Name extends keyof LagEvents>(name: Name, listener: (event: LagEvents[Name]) => unknown): this {
    this.#events.add(name, listener);
    return this;
  }

  off<Name extends keyof LagEvents>(name: Name, listener: (event: LagEvents[Name]) => unknown): this {
    this.#events.listeners(name).delete(listener);
    return this;
  }

  close(): Promise<void> {
    this.#closing.abort(closedError('lag monitor'));
    this.#sampler.cluster.close('lag monitor');
    return Promise.resolve();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #sample(signal: AbortSignal): Promise<LagReport> {
    const startedAt = now();
    const sample = await this.#ask(signal).catch((error: unknown) => {
      if (signal.aborted) throw error;
      this.#analysis.miss(messageOf(error), Date.now());
      this.#events.emit('failure', { error });
      throw error;
    });
    this.#noteCluster(sample.time);
    const report = this.#analysis.see(sample, now() - startedAt);
    this.#events.emit('sample', report);
    return report;
  }

  #newSampler(): ReturnType<typeof samplerOf> {
    const { timeoutMs } = this.#settings;
    const limits = {
      requestTimeoutMs: timeoutMs,
      defaultApiTimeoutMs: timeoutMs,
      socketConnectionSetupTimeoutMs: timeoutMs,
    };
    const { cluster } = this.#kafka.make(limits, (cluster) => ({ cluster, close: () => this.close() }));
    return samplerOf(cluster, this.#settings);
  }

  /** A client refuses another cluster, since its offsets would mean nothing there. A monitor can start afresh. */
  async #ask(signal: AbortSignal): Promise<Sample> {
    const sampler = this.#sampler;
    try {
      return await sampler.sample(this.#analysis.groupIds, signal);
    } catch (error) {
      if (signal.aborted || codeOf(error) !== 'CLUSTER_ID_CHANGED') throw error;
    }
    this.#sampler = this.#newSampler();
    sampler.cluster.close('lag monitor');
    return this.#sampler.sample([], signal);
  }

  /** The old cluster's figures stay, marked as stale, until the new one has given a whole sample. */
  #noteCluster(time: number): void {
    const [from, to] = [this.#clusterId, this.#sampler.cluster.metadata.clusterId];
    this.#clusterId = to ?? from;
    if (from === null || to === null || from === to) return;
    this.#analysis = new Analysis(this.#settings, { time, from, to });
    this.#kafka.logger.warn(`The cluster has changed from ${from} to ${to}, so the lag monitor starts afresh.`);
  }
}
