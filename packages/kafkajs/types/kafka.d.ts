import type { Admin, AdminConfig } from './admin.js';
import type { KafkaConfig } from './client.js';
import type { Consumer, ConsumerConfig } from './consumer.js';
import type { Logger } from './logging.js';
import type { Producer, ProducerConfig } from './producer.js';

/** Makes clients. Each has connections of its own, from its `connect` to its `disconnect`. */
export class Kafka {
  constructor(config: KafkaConfig);
  admin(config?: AdminConfig): Admin;
  consumer(config: ConsumerConfig): Consumer;
  producer(config?: ProducerConfig): Producer;
  logger(): Logger;
}
