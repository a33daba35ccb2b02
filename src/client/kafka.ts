import type { Admin, AdminOptions } from '../admin/admin.js';
import { consoleLogger, guarded } from '../base/logger.js';
import { checkOptions, checkValue, limitRules, waitRules, withDefaults } from '../base/options.js';
import type { WaitOptions } from '../base/wait.js';
import { connectionDefaults, connectionRules } from '../cluster/options.js';
import { newConsumer, type Consumer } from '../consumer/consumer.js';
import type { AnyConsumerOptions, ConsumerOptions, RecordOfTopics } from '../consumer/options.js';
import { consumerRules } from '../consumer/settings.js';
import { parseAddresses } from '../network/address.js';
import { loginFor } from '../network/sasl/logins.js';
import { Tunnel } from '../network/tunnel.js';
import { producerRules, type ProducerOptions } from '../producer/options.js';
import { newProducer, type Producer } from '../producer/producer.js';
import type { TopicSerdes } from '../reading/options.js';
import type { ConsumerRecord } from '../records/record.js';
import type { AnyShareConsumerOptions, ShareConsumerOptions, ShareRecord } from '../share/options.js';
import { checkShareOptions } from '../share/settings.js';
import { newShareConsumer, type ShareConsumer } from '../share/share-consumer.js';
import { Telemetry } from '../tracing/telemetry.js';
import { connectionOptionsOf, KafkaCore } from './core.js';
import { kafkaRules, type KafkaOptions } from './options.js';
import { checkedSasl } from './sasl-options.js';
import { checkedTls } from './tls-options.js';

/** @internal */
export let kafkaCoreOf: (kafka: Kafka) => KafkaCore;

/** The way to one cluster. It makes consumers, producers and admins, which connect on first use. */
export class Kafka implements AsyncDisposable {
  readonly #core: KafkaCore;

  static {
    kafkaCoreOf = (kafka) => kafka.#core;
  }

  constructor(options: KafkaOptions) {
    checkOptions('Kafka', options, kafkaRules);
    const { brokers, tls = false, sasl, socketFactory } = options;
    checkValue("The Kafka option 'brokers'", brokers, kafkaRules.brokers);
    const logger = guarded(options.logger ?? consoleLogger);
    const telemetry = options.openTelemetry && new Telemetry(options.openTelemetry, logger);
    const settings = {
      ...withDefaults(connectionOptionsOf(options), connectionDefaults),
      seeds: parseAddresses(brokers),
      tls: tls === false ? undefined : checkedTls(tls === true ? {} : tls, 'tls', logger),
      login: sasl && loginFor(checkedSasl(sasl), logger),
      tunnel: socketFactory && new Tunnel(socketFactory, logger),
    };
    this.#core = new KafkaCore(settings, logger, telemetry);
  }

  /** A consumer of topics that have serdes of their own. Its records narrow on `topic`. */
  consumer<Topics extends Readonly<Record<string, TopicSerdes>>, Key = Buffer, Value = Buffer | null>(
    options: ConsumerOptions<Key, Value, Topics> & { readonly topics: Topics },
  ): Consumer<RecordOfTopics<Topics, Key, Value>>;
  /** A consumer. It joins its group when it is first read, or asked whether it is `ready`. */
  consumer<Key = Buffer, Value = Buffer | null>(
    options?: ConsumerOptions<Key, Value>,
  ): Consumer<ConsumerRecord<Key | null, Value>>;
  consumer(options: AnyConsumerOptions = {}): Consumer<ConsumerRecord<unknown, unknown>> {
    checkOptions('consumer', options, consumerRules);
    return newConsumer<ConsumerRecord<unknown, unknown>>(this.#core.consumer(options));
  }

  /** A member of a share group, for topics that have serdes of their own. Its records narrow on `topic`. */
  shareConsumer<Topics extends Readonly<Record<string, TopicSerdes>>, Key = Buffer, Value = Buffer | null>(
    options: ShareConsumerOptions<Key, Value, Topics>,
  ): ShareConsumer<RecordOfTopics<Topics, Key, Value> & Pick<ShareRecord, 'deliveryCount'>>;
  /** A member of a share group, whose members read the same partitions and acknowledge each record. Needs Kafka 4.2. */
  shareConsumer<Key = Buffer, Value = Buffer | null>(
    options: ShareConsumerOptions<Key, Value>,
  ): ShareConsumer<ShareRecord<Key | null, Value>>;
  shareConsumer(options: AnyShareConsumerOptions): ShareConsumer<ShareRecord<unknown, unknown>> {
    checkShareOptions(options);
    return newShareConsumer(this.#core.shareConsumer(options));
  }

  producer<Key = string | Uint8Array, Value = string | Uint8Array>(
    options: ProducerOptions<Key, Value> = {},
  ): Producer<Key, Value> {
    checkOptions('producer', options, producerRules);
    return newProducer(this.#core.producer(options));
  }

  admin(options: AdminOptions = {}): Admin {
    checkOptions('admin', options, connectionRules);
    return this.#core.admin(options);
  }

  /** Checks the address and credentials. It tries each broker once, and rejects with what went wrong. */
  async ping(options: WaitOptions = {}): Promise<void> {
    checkOptions('ping', options, waitRules);
    const probe = this.#core.make({}, (cluster) => ({ cluster, close: () => cluster.close('Kafka client') }));
    try {
      await probe.cluster.refresh([], options);
    } finally {
      probe.close();
    }
  }

  /** Closes all that it made: first the consumers, whose handlers may still produce, then the rest, all within `timeoutMs`. */
  async close(options: WaitOptions & { readonly timeoutMs?: number } = {}): Promise<void> {
    checkOptions('close', options, limitRules);
    await this.#core.close(options);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
