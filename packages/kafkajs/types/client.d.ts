import type { logCreator, logLevel } from './logging.js';

export type BrokersFunction = () => string[] | Promise<string[]>;

export interface RetryOptions {
  retries?: number;
  initialRetryTime?: number;
  maxRetryTime?: number;
  /** What each pause is multiplied by for the next. */
  multiplier?: number;
  /** The share by which a pause is made longer or shorter at random. */
  factor?: number;
  /** Asked by a consumer whose retries are used up. */
  restartOnFailure?: (error: Error) => Promise<boolean>;
}

export interface KafkaConfig {
  brokers: string[] | BrokersFunction;
  clientId?: string;
  requestTimeout?: number;
  retry?: RetryOptions;
  logLevel?: logLevel;
  logCreator?: logCreator;
}
