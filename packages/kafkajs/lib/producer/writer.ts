import { INT32_MAX } from '../../../../src/base/options.js';
import { Notifier } from '../../../../src/base/wait.js';
import type { KafkaCore } from '../../../../src/client/core.js';
import { Cluster, type ClusterSettings } from '../../../../src/cluster/cluster.js';
import { producerSettings, REMEMBERED_BATCHES, type ProducerSettings } from '../../../../src/producer/options.js';
import { Pipeline } from '../../../../src/producer/pipeline.js';
import { Transactions } from '../../../../src/producer/transactions/transactions.js';
import type { ProducerConfig, RecordMetadata } from '../../types/index.js';
import { pausesMs, type RetrySettings } from '../client/retry.js';
import { milliseconds } from '../client/settings.js';
import { afterRetries } from './errors.js';
import type { Call, Partitioner } from './messages.js';
import { Sends, type Submit } from './sends.js';
import { Topics } from './topics.js';

/** Calls share a batch up to this size, while an earlier one is under way. One call's share may be larger. */
const BATCH_BYTES = 64 * 1024;

/** A producer's connections and batches, from `connect` to `disconnect`. */
export class Writer {
  readonly transactions: Transactions | undefined;
  readonly #cluster: Cluster;
  readonly #retry: RetrySettings;
  readonly #pipeline: Pipeline;
  readonly #sends: Sends;
  readonly #settled = new Notifier();
  #unsettled = 0;

  constructor(core: KafkaCore, config: ProducerConfig, retry: RetrySettings, partitioner: Partitioner) {
    const backoff = { retryBackoffMs: retry.initialRetryTime, retryBackoffMaxMs: retry.maxRetryTime };
    const cluster = new Cluster({ ...core.settings, ...backoff }, core.logger);
    const settings = settingsOf(config, retry, cluster.settings);
    const { transactionalId } = config;
    this.#cluster = cluster;
    this.#retry = retry;
    this.#pipeline = new Pipeline(cluster, settings);
    this.#sends = new Sends(new Topics(cluster, retry, settings.allowAutoCreateTopics ?? true), partitioner);
    if (!transactionalId) return;
    const own = { transactionalId, enableIdempotence: true, leavesTimeoutToCoordinator: true };
    this.transactions = new Transactions(cluster, { ...settings, ...own }, transactionalId);
  }

  /** Without `submit`, the records are in no transaction. */
  send(
    call: Call,
    submit: Submit = (sets) => this.#pipeline.submitSets(sets, call.options),
  ): Promise<RecordMetadata[]> {
    return this.track(this.#sends.send(call, submit));
  }

  /** Has `close` wait for the work, and gives its error as KafkaJS would. */
  async track<T>(work: Promise<T>): Promise<T> {
    this.#unsettled++;
    try {
      return await work;
    } catch (error) {
      throw afterRetries(error, this.#retry);
    } finally {
      if (--this.#unsettled === 0) this.#settled.notify();
    }
  }

  /** Lets the calls that are under way end, and aborts a transaction that is still open. */
  async close(): Promise<void> {
    await this.#settled.until(() => this.#unsettled === 0, { timeoutMs: this.#cluster.settings.requestTimeoutMs });
    await this.transactions?.close({ timeoutMs: 0 });
    this.transactions?.pipeline.stop();
    this.#pipeline.stop();
    this.#cluster.close('producer');
  }
}

function settingsOf(config: ProducerConfig, retry: RetrySettings, cluster: ClusterSettings): ProducerSettings {
  const { requestTimeoutMs, socketConnectionSetupTimeoutMs } = cluster;
  const { retries, initialRetryTime, maxRetryTime } = retry;
  const longestPauseMs = Math.min(initialRetryTime * 2 ** retries, maxRetryTime);
  return {
    ...producerSettings({}, requestTimeoutMs),
    enableIdempotence: Boolean(config.idempotent),
    lingerMs: 0,
    batchSize: BATCH_BYTES,
    retries,
    // The count of retries is what ends a send. These two end one that cannot even be tried.
    blockedTimeoutMs: Math.ceil(pausesMs(retry)),
    deliveryTimeoutMs: Math.min(
      socketConnectionSetupTimeoutMs + (retries + 1) * (requestTimeoutMs + longestPauseMs),
      INT32_MAX,
    ),
    maxInFlightRequestsPerConnection: Math.max(1, Math.min(config.maxInFlightRequests || Infinity, REMEMBERED_BATCHES)),
    transactionTimeoutMs: milliseconds('transactionTimeout', config.transactionTimeout, 60_000),
    allowAutoCreateTopics: config.allowAutoTopicCreation ?? true,
  };
}
