import type {
  Admin,
  AdminConfig,
  Consumer,
  ConsumerConfig,
  KafkaConfig,
  Logger,
  Producer,
  ProducerConfig,
} from '../types/index.js';
import { newAdmin } from './admin/admin.js';
import type { Shared } from './client/client.js';
import { newLogger } from './client/logger.js';
import { newConsumer } from './consumer/consumer.js';
import { newProducer } from './producer/producer.js';

/** A symbol and not a private field, so that the class can be proxied and mocked. */
const SHARED = Symbol('shared');

export class Kafka {
  readonly [SHARED]: Shared;

  constructor(config: KafkaConfig) {
    this[SHARED] = { config, logger: newLogger(config.logLevel, config.logCreator), transactionListeners: new Set() };
  }

  producer(config: ProducerConfig = {}): Producer {
    return newProducer(this[SHARED], config);
  }

  consumer(config?: ConsumerConfig): Consumer {
    return newConsumer(this[SHARED], config);
  }

  admin(config: AdminConfig = {}): Admin {
    return newAdmin(this[SHARED], config);
  }

  logger(): Logger {
    return this[SHARED].logger;
  }
}
