import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  checkOptions,
  defaulting,
  integer,
  oneOf,
  settingsOf,
  text,
  withoutDefaults,
  type Rule,
  type Rules,
  type Settings,
} from '../base/options.js';
import { CONSUMER_OPTIONS, PRODUCER_OPTIONS } from '../base/streams-client-options.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { consumerRules } from '../consumer/settings.js';
import { policyRule } from '../processing/failure-policy.js';
import { producerRules, type ProducerOptions } from '../producer/options.js';
import type { FailurePolicy } from './processor/failures.js';
import { nameRule } from './topology/topology.js';

/**
 * These defaults differ from a plain consumer's and producer's, as in Java: `autoOffsetReset` is `'earliest'`,
 * `maxPollRecords` 1,000 and `transactionTimeoutMs` 10,000. `partitioner` applies to your topics, never to internal ones.
 */
export interface StreamsOptions
  extends
    Pick<
      ConsumerOptions,
      | 'autoOffsetReset'
      | 'checkCrcs'
      | 'clientRack'
      | 'fetchMaxBytes'
      | 'fetchMaxWaitMs'
      | 'fetchMinBytes'
      | 'groupInstanceId'
      | 'heartbeatIntervalMs'
      | 'isolationLevel'
      | 'maxInflatedBatchBytes'
      | 'maxPartitionFetchBytes'
      | 'maxPollIntervalMs'
      | 'maxPollRecords'
      | 'onDeserializationError'
      | 'prefetchMaxBytes'
      | 'sessionTimeoutMs'
    >,
    Pick<
      ProducerOptions,
      | 'batchSize'
      | 'bufferMemory'
      | 'compressionType'
      | 'deliveryTimeoutMs'
      | 'lingerMs'
      | 'maxBlockMs'
      | 'maxRequestSize'
      | 'partitioner'
      | 'transactionTimeoutMs'
    > {
  /** The group's id, and the start of every internal topic's name. */
  readonly applicationId: string;
  /** Default: `'exactly_once_v2'` for a program with state, on Kafka 2.5 or later; otherwise `'at_least_once'`. */
  readonly processingGuarantee?: 'at_least_once' | 'exactly_once_v2';
  /**
   * What becomes of a record that a step fails on. One that is passed over leaves no trace in state or output. It
   * also applies to records that cannot be deserialized, unless `onDeserializationError` is set. Default: `'stop'`.
   */
  readonly onFailure?: FailurePolicy;
  /**
   * Under `'consumer'` (KIP-848, Kafka 4.0) the broker gives out tasks by range, whoever has their state, so there are
   * no standbys, no warm-up and no `ownerOf`. Default: `'classic'`.
   */
  readonly groupProtocol?: ConsumerOptions['groupProtocol'];
  /** Each instance needs its own. Default: a free one under `drover-streams` in the system's temporary folder. */
  readonly stateDir?: string;
  /**
   * Default: 100 under exactly-once; otherwise 30,000, or 1,000 with `gather` or `closeAfterIdleMs`. On a backlog, the
   * default grows to as much as 10,000 where commits write much state.
   */
  readonly commitIntervalMs?: number;
  /** For all stores together. A full cache forces a commit. Default: 1/16 of the heap's limit, up to 128 MiB. */
  readonly statestoreCacheMaxBytes?: number;
  /** How long a task with several inputs waits for one that has no records. -1 does not even wait for a fetch. Default: 0. */
  readonly maxTaskIdleMs?: number;
  /** Where your own code serves this instance's state. Other instances learn it from `ownerOf`. */
  readonly applicationServer?: string;
  /** How many other instances keep a copy of each task's state, in another `clientRack` where there is one. Default: 0. */
  readonly numStandbyReplicas?: number;
  /** Starts although the source text of a table step's functions has changed. Stored results stay as they are. Default: false. */
  readonly acceptEditedFunctions?: boolean;
  /** Of internal topics. Default: the broker's. */
  readonly replicationFactor?: number;
  /** Default: 30,000. */
  readonly repartitionPurgeIntervalMs?: number;
  /** When the local state of a task that has moved away is deleted. Default: 600,000. */
  readonly stateCleanupDelayMs?: number;
  /** @deprecated It has no effect: Kafka deletes no state by age. */
  readonly windowstoreChangelogAdditionalRetentionMs?: number;
}

const long = integer(0, Number.MAX_SAFE_INTEGER);
export const streamsOptionRules = {
  ...withoutDefaults(pick<Record<(typeof CONSUMER_OPTIONS)[number], Rule>>(consumerRules, CONSUMER_OPTIONS)),
  ...withoutDefaults(pick<Record<(typeof PRODUCER_OPTIONS)[number], Rule>>(producerRules, PRODUCER_OPTIONS)),
  autoOffsetReset: defaulting(consumerRules.autoOffsetReset, 'earliest'),
  maxPollRecords: defaulting(consumerRules.maxPollRecords, 1_000),
  maxPollIntervalMs: consumerRules.maxPollIntervalMs,
  transactionTimeoutMs: defaulting(producerRules.transactionTimeoutMs, 10_000),
  applicationId: nameRule,
  processingGuarantee: oneOf('at_least_once', 'exactly_once_v2'),
  onFailure: policyRule,
  groupProtocol: consumerRules.groupProtocol,
  stateDir: text,
  commitIntervalMs: long,
  statestoreCacheMaxBytes: long,
  maxTaskIdleMs: defaulting(integer(-1), 0),
  applicationServer: text,
  numStandbyReplicas: defaulting(integer(0), 0),
  acceptEditedFunctions: defaulting(boolean, false),
  replicationFactor: integer(1, 32_767),
  repartitionPurgeIntervalMs: defaulting(long, 30_000),
  stateCleanupDelayMs: defaulting(long, 600_000),
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Programs that set it must still start.
  windowstoreChangelogAdditionalRetentionMs: long,
} satisfies Rules<StreamsOptions>;

export type StreamsSettings = Settings<StreamsOptions, typeof streamsOptionRules> & {
  readonly isExactlyOnce: boolean;
  readonly consumer: Pick<ConsumerOptions, (typeof CONSUMER_OPTIONS)[number]>;
  readonly producer: Pick<ProducerOptions, (typeof PRODUCER_OPTIONS)[number]>;
};

export function streamsSettings(given: StreamsOptions): StreamsSettings {
  checkOptions('Streams', given, streamsOptionRules);
  if (!nameRule.accepts(given.applicationId)) throw new InvalidOptionError("Streams needs the option 'applicationId'.");
  const isExactlyOnce = given.processingGuarantee === 'exactly_once_v2';
  if (isExactlyOnce && given.isolationLevel === 'read_uncommitted')
    throw new InvalidOptionError("'exactly_once_v2' needs isolationLevel: 'read_committed', which is the default.");
  if (given.groupProtocol === 'consumer' && given.applicationServer !== undefined)
    throw new InvalidOptionError("applicationServer needs groupProtocol: 'classic', whose assignments carry it.");
  if (given.groupProtocol === 'consumer' && given.numStandbyReplicas)
    throw new InvalidOptionError(
      "numStandbyReplicas needs groupProtocol: 'classic'. Under 'consumer' the broker gives out tasks, and would not " +
        'give one to its standby.',
    );
  const options = settingsOf(given, streamsOptionRules);
  return {
    ...options,
    isExactlyOnce,
    consumer: pick<StreamsOptions>(options, CONSUMER_OPTIONS),
    producer: pick<StreamsOptions>(options, PRODUCER_OPTIONS),
  };
}

/** Instances learn from one another's commits that a time-out has truly passed, so timers need frequent ones. */
export function commitIntervalOf({ commitIntervalMs, isExactlyOnce }: StreamsSettings, hasTimers: boolean): number {
  return commitIntervalMs ?? (isExactlyOnce ? 100 : hasTimers ? 1_000 : 30_000);
}

function pick<From>(from: From, names: readonly (keyof From)[]): From {
  return Object.fromEntries(names.map((name) => [name, from[name]])) as From;
}
