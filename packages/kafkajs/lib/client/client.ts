import type { KafkaCore } from '../../../../src/client/core.js';
import { Kafka, kafkaCoreOf } from '../../../../src/client/kafka.js';
import type { KafkaConfig, Logger, RetryOptions } from '../../types/index.js';
import { Instrumentation, type ClientKind, type commonEvents } from './instrumentation.js';
import { retrySettings, withRetries, type RetrySettings } from './retry.js';

type CommonName = keyof ReturnType<typeof commonEvents<ClientKind>>;

/** What a `Kafka` hands to each producer, consumer and admin that it makes. */
export interface Shared {
  readonly config: KafkaConfig;
  readonly logger: Logger;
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
  readonly #config: KafkaConfig;
  readonly #options: ClientOptions;
  #connecting: Promise<KafkaCore> | undefined;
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
    this.#config = shared.config;
    this.#options = options;
  }

  /** Undefined while it is not connected. */
  get core(): KafkaCore | undefined {
    return this.#core;
  }

  /** Resolves once a broker has answered, and at once if one has. It emits no event. */
  connect(): Promise<KafkaCore> {
    return (this.#connecting ??= withRetries(this.retry, () => this.#open()).catch((error: unknown) => {
      this.#connecting = undefined;
      throw error;
    }));
  }

  /** Closes all that the core has made. It emits no event, and `connect` may follow. */
  async disconnect(): Promise<void> {
    const core = await this.#connecting?.catch(() => undefined);
    this.#connecting = this.#core = undefined;
    await core?.close({});
  }

  async #open(): Promise<KafkaCore> {
    const { brokers, clientId = 'kafkajs', requestTimeout } = this.#config;
    const kafka = new Kafka({
      brokers: typeof brokers === 'function' ? await brokers() : brokers,
      clientId,
      requestTimeoutMs: requestTimeout,
      metadataMaxAgeMs: this.#options.metadataMaxAge,
      logger: { warn: (message) => this.logger.warn(message) },
    });
    await kafka.ping();
    return (this.#core = kafkaCoreOf(kafka));
  }
}
