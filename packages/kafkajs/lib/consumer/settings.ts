/** KafkaJS's options of a consumer and of its `run`, and what they come to in Drover's. */
import type { AnyConsumerOptions } from '../../../../src/consumer/options.js';
import type { ConsumerConfig, ConsumerRunConfig } from '../../types/index.js';
import { KafkaJSNonRetriableError } from '../errors/classes.js';
import { invalid } from './arguments.js';

const MIB = 1024 * 1024;
/** KafkaJS takes 0 to mean "at every chance", which a timer must not. */
const MIN_HEARTBEAT_INTERVAL_MS = 10;
/** A seek or a resume has to wait for the long poll that is under way. With `minBytes: 1`, its length changes nothing else. */
const MAX_IDLE_WAIT_MS = 500;
/** A handler that takes one message at a time needs less fetched ahead to keep it busy. */
const MIN_PREFETCH_BYTES = { eachBatch: 16 * MIB, eachMessage: 8 * MIB };
/** Under `messagesConsumedConcurrently` there is no end of a batch to commit at. */
const COMMIT_INTERVAL_MS = 1_000;

export type ConsumerSettings = ReturnType<typeof consumerSettings>;
export type RunSettings = ReturnType<typeof runSettings>;

export function consumerSettings(config: Partial<ConsumerConfig>) {
  const { groupId, rackId } = config;
  if (!groupId || typeof groupId !== 'string') throw invalid('groupId', 'a string that is not empty', groupId);
  const number = (name: keyof ConsumerConfig, otherwise: number): number =>
    wholeNumber(name, config[name] ?? otherwise);
  const sessionTimeoutMs = number('sessionTimeout', 30_000);
  const heartbeatInterval = number('heartbeatInterval', 3_000);
  if (heartbeatInterval >= sessionTimeoutMs) {
    throw new KafkaJSNonRetriableError(
      `heartbeatInterval (${heartbeatInterval}) must be below sessionTimeout (${sessionTimeoutMs}). A third of it is usual.`,
    );
  }
  const fetchMinBytes = number('minBytes', 1);
  const fetchMaxBytes = number('maxBytes', 10 * MIB);
  const maxPartitionFetchBytes = number('maxBytesPerPartition', MIB);
  return {
    groupId,
    sessionTimeoutMs,
    heartbeatIntervalMs: Math.max(heartbeatInterval, MIN_HEARTBEAT_INTERVAL_MS),
    // It also limits a blocked event loop, which KafkaJS survives for a whole session.
    maxPollIntervalMs: Math.max(number('rebalanceTimeout', 60_000), sessionTimeoutMs),
    fetchMinBytes,
    fetchMaxBytes,
    maxPartitionFetchBytes,
    fetchMaxWaitMs: number('maxWaitTimeInMs', 5_000),
    isolationLevel: config.readUncommitted ? 'read_uncommitted' : 'read_committed',
    clientRack: rackId === '' ? undefined : (rackId ?? undefined),
    allowAutoCreateTopics: config.allowAutoTopicCreation ?? true,
  } satisfies AnyConsumerOptions;
}

export function runSettings(config: ConsumerRunConfig) {
  const { eachMessage, eachBatch, autoCommit = true, eachBatchAutoResolve = true } = config;
  const optional = (name: keyof ConsumerRunConfig, least: number): number | undefined => {
    const given = config[name] ?? undefined;
    return given === undefined || given === Infinity ? undefined : wholeNumber(name, given, least);
  };
  const messageConcurrency = optional('messagesConsumedConcurrently', 1);
  if (config.messagesConsumedConcurrently === Infinity)
    throw invalid('messagesConsumedConcurrently', 'finite', Infinity);
  if (messageConcurrency !== undefined && !eachMessage)
    throw new KafkaJSNonRetriableError('messagesConsumedConcurrently needs eachMessage.');
  return {
    eachMessage,
    eachBatch,
    eachBatchAutoResolve,
    autoCommit,
    autoCommitInterval: optional('autoCommitInterval', 0),
    autoCommitThreshold: optional('autoCommitThreshold', 0),
    partitionConcurrency: wholeNumber('partitionsConsumedConcurrently', config.partitionsConsumedConcurrently ?? 1, 1),
    messageConcurrency,
  };
}

export function coreOptions(settings: ConsumerSettings, run: RunSettings): AnyConsumerOptions {
  const { fetchMinBytes, fetchMaxBytes, maxPartitionFetchBytes } = settings;
  const fetchMaxWaitMs = Math.min(settings.fetchMaxWaitMs, fetchMinBytes > 1 ? Infinity : MAX_IDLE_WAIT_MS);
  // One request gets at most a quarter of it.
  const prefetchMaxBytes = Math.max(
    MIN_PREFETCH_BYTES[run.eachMessage ? 'eachMessage' : 'eachBatch'],
    4 * Math.min(maxPartitionFetchBytes, fetchMaxBytes),
    4 * fetchMinBytes,
  );
  // Any policy here keeps the core from choosing, and storing, a start by its own rules. Each topic then gets its own.
  const common = { ...settings, fetchMaxWaitMs, prefetchMaxBytes, autoOffsetReset: 'latest' } as const;
  if (run.messageConcurrency === undefined) return { ...common, enableAutoCommit: false, maxPollRecords: 2 ** 31 - 1 };
  return {
    ...common,
    enableAutoCommit: run.autoCommit,
    autoCommitIntervalMs: run.autoCommitInterval ?? COMMIT_INTERVAL_MS,
  };
}

/** Programs pass on environment variables as they are, and KafkaJS mostly takes them. */
function wholeNumber(name: string, given: unknown, least = 0): number {
  const value = Math.ceil(Number(given));
  if (!(value >= least && value < Infinity)) throw invalid(name, `a number from ${least}`, given);
  return Math.min(value, 2 ** 31 - 1);
}
