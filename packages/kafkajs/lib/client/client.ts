import { messageOf } from '../../../../src/base/errors.js';
import { guarded } from '../../../../src/base/logger.js';
import type { PartitionOffset } from '../../../../src/base/partitions.js';
import { KafkaCore } from '../../../../src/client/core.js';
import { Cluster } from '../../../../src/cluster/cluster.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { seedsOf } from './brokers.js';
import { requestObserver } from './requests.js';
import { clientIdOf, clusterSettings } from './settings.js';
import type { KafkaConfig, Logger, RetryOptions } from '../../types/index.js';
import { Instrumentation, type ClientKind, type commonEvents } from './instrumentation.js';
import { retrySettings, withRetries, type RetrySettings } from './retry.js';

type CommonName = keyof ReturnType<typeof commonEvents<ClientKind>>;

/** What a `Kafka` hands to each producer, consumer and admin that it makes. */
export interface Shared {
  readonly config: KafkaConfig;
  readonly logger: Logger;
  /** Told of the offsets that a producer's transaction has committed, which a consumer then need not. */
  readonly transactionListeners: Set<(groupId: string, offsets: readonly PartitionOffset[]) => void>;
}

export interface ClientOptions {
  readonly retry?: RetryOptions;
  readonly metadataMaxAge?: number;
}

/** What a producer, a consumer and an admin have alike: a logger, events, retries, and a core from `connect` to `disconnect`. */
export class Client<Name extends string = never> {
  readonly logger: Logger;
  readonly events: Instrumentation<Name | CommonName>;
  readonly retry: RetrySettings;
  readonly #shared: Shared;
  readonly #options: ClientOptions;
  #connecting: { readonly core: Promise<KafkaCore>; readonly stop: AbortController } | undefined;
  #core: KafkaCore | undefined;

  constructor(
    shared: Shared,
    namespace: string,
    events: Readonly<Record<Name | CommonName, string>>,
    options: ClientOptions,
  ) {
    this.logger = shared.logger.namespace(namespace);
    this.events = new Instrumentation(events, this.logger);
    this.retry = retrySettings(shared.config.retry, options.retry);
    this.#shared = shared;
    this.#options = options;
  }

  /** Undefined while it is not connected. */
  get core(): KafkaCore | undefined {
    return this.#core;
  }

  /** Resolves once a broker has answered, and at once if one has. It emits no event. */
  connect(): Promise<KafkaCore> {
    if (this.#connecting) return this.#connecting.core;
    const stop = new AbortController();
    const core = this.#open(stop.signal).catch((error: unknown) => {
      if (this.#connecting?.core === core) this.#connecting = undefined;
      throw error;
    });
    this.#connecting = { core, stop };
    return core;
  }

  /** Closes all that the core has made. It emits no event, and `connect` may follow. */
  async disconnect(): Promise<void> {
    const connecting = this.#connecting;
    this.#connecting = undefined;
    connecting?.stop.abort(new KafkaJSNonRetriableError('It was disconnected before any broker had answered.'));
    const core = await connecting?.core.catch(() => undefined);
    if (this.#core === core) this.#core = undefined;
    await core?.close({});
  }

  /** `signal` ends the retries, but not a try that is under way. */
  async #open(signal: AbortSignal): Promise<KafkaCore> {
    const { config, logger } = this.#shared;
    const log = guarded({ warn: (message) => this.logger.warn(message) });
    const observer = requestObserver(this.events, clientIdOf(config));
    let seeds = await seedsOf(config);
    let retryCount = 0;
    const attempt = async (): Promise<KafkaCore> => {
      if (retryCount > 0) seeds = await seedsOf(config);
      const settings = clusterSettings(config, this.#options.metadataMaxAge, logger, log);
      const core = new KafkaCore({ ...settings, seeds, observer }, log, undefined);
      const probe = new Cluster({ ...core.settings, findSeeds: undefined }, log);
      try {
        await probe.refresh([]);
        return core;
      } catch (error) {
        this.logger.error(`Could not connect: ${messageOf(error)}`, { retryCount: retryCount++ });
        await core.close({});
        throw error;
      } finally {
        probe.close('client');
      }
    };
    // A producer's or a consumer's own `retry` is for its work, and not for this.
    return (this.#core = await withRetries(retrySettings(config.retry), attempt, signal));
  }
}
