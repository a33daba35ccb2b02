import type { Admin, AdminConfig, KafkaConfig, Logger } from '../types/index.js';
import { newAdmin } from './admin/admin.js';
import type { Shared } from './client/client.js';
import { newLogger } from './client/logger.js';

/** A symbol and not a private field, so that the class can be proxied and mocked. */
const SHARED = Symbol('shared');

export class Kafka {
  readonly [SHARED]: Shared;

  constructor(config: KafkaConfig) {
    this[SHARED] = { config, logger: newLogger(config.logLevel, config.logCreator) };
  }

  admin(config: AdminConfig = {}): Admin {
    return newAdmin(this[SHARED], config);
  }

  logger(): Logger {
    return this[SHARED].logger;
  }
}
