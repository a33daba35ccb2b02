import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  defaulting,
  INT32_MAX,
  integer,
  oneOf,
  settingsOf,
  text,
  type Rule,
  type Rules,
} from '../base/options.js';
import { connectionRules, type ConnectionOptions } from '../cluster/options.js';
import { COMPRESSION_TYPES, type CompressionType } from '../records/compression/codecs.js';
import { serdeRule, type Serde } from '../records/serde.js';
import {
  DEFAULT_PARTITIONER,
  partitionerRule,
  type Partitioner,
  type PartitionerName,
} from './partitioning/partitioner-option.js';

/** Options of `kafka.producer()`. Names, units and defaults are those of Java's producer. */
export interface ProducerOptions<Key = string | Uint8Array, Value = string | Uint8Array> extends ConnectionOptions {
  /** Writes keys. Default: a key is a string or bytes. */
  readonly key?: Serde<Key>;
  /** Writes values. Default: a value is a string or bytes. */
  readonly value?: Serde<Value>;
  /** Places records that name no partition. librdkafka's default is `'consistent_random'`. Default: `'murmur2_random'`, as in Java. */
  readonly partitioner?: PartitionerName | Partitioner;
  /** Who must have a record before it counts as sent: all in-sync replicas (`-1` too), the leader, or nobody. Default: `'all'`. */
  readonly acks?: 'all' | -1 | 1 | 0;
  /** Has brokers drop what a retry repeats. Needs `acks: 'all'`. Default: true, unless `acks` is 0 or 1. */
  readonly enableIdempotence?: boolean;
  /** Applied to each batch. Default: `'none'`. */
  readonly compressionType?: CompressionType;
  /** How long a batch that is not full waits for more records. Default: 5. */
  readonly lingerMs?: number;
  /** The size of a batch in bytes, before compression. A larger record gets a batch of its own. Default: 16,384. */
  readonly batchSize?: number;
  /** The bytes that all batches may take up together. Beyond that sends wait, and beyond 8 times that they are refused. Default: 32 MiB. */
  readonly bufferMemory?: number;
  /** How long a record may wait for its serdes, its topic's metadata and room in `bufferMemory`. Default: 60,000. */
  readonly maxBlockMs?: number;
  /** The most bytes of records in one request, and so the largest record. Default: 1 MiB. */
  readonly maxRequestSize?: number;
  /** How long a batch is tried for. At least `lingerMs + requestTimeoutMs`. Default: 120,000. */
  readonly deliveryTimeoutMs?: number;
  /** How often a batch is sent again, within `deliveryTimeoutMs`. 0 turns idempotence off. Default: no limit. */
  readonly retries?: number;
  /** How many requests one broker may have unanswered. At most 5 with idempotence. Default: 5. */
  readonly maxInFlightRequestsPerConnection?: number;
  /** Makes it write in transactions only. It fences any earlier producer with this id, so give each its own. */
  readonly transactionalId?: string;
  /** How long a transaction may stay open, from its first record, before it is aborted. Default: 60,000. */
  readonly transactionTimeoutMs?: number;
}

/** A broker knows a repeated batch only while it is among a producer's last five in the partition. */
export const REMEMBERED_BATCHES = 5;

const acks: Rule = {
  expected: "'all', -1, 1 or 0",
  accepts: (value) => value === 'all' || value === -1 || value === 1 || value === 0,
  parse: (given) => (/^(-1|0|1)$/.test(given) ? Number(given) : given.toLowerCase()),
};

export const producerRules = {
  ...connectionRules,
  key: serdeRule,
  value: serdeRule,
  partitioner: defaulting(partitionerRule, DEFAULT_PARTITIONER),
  acks: defaulting(acks, 'all'),
  enableIdempotence: boolean,
  compressionType: defaulting(oneOf(...COMPRESSION_TYPES), 'none'),
  lingerMs: defaulting(integer(), 5),
  batchSize: defaulting(integer(), 16_384),
  bufferMemory: defaulting(integer(1, Number.MAX_SAFE_INTEGER), 32 * 1024 * 1024),
  // Java's files say "for ever" with the largest long.
  maxBlockMs: defaulting(integer(0, 2 ** 63), 60_000),
  maxRequestSize: defaulting(integer(1), 1024 * 1024),
  deliveryTimeoutMs: defaulting(integer(1), 120_000),
  retries: defaulting(integer(), INT32_MAX),
  maxInFlightRequestsPerConnection: defaulting(integer(1), REMEMBERED_BATCHES),
  transactionalId: text,
  transactionTimeoutMs: defaulting(integer(1), 60_000),
} satisfies Rules<ProducerOptions>;

export interface ProducerSettings extends Required<
  Omit<ProducerOptions, keyof ConnectionOptions | 'key' | 'value' | 'transactionalId'>
> {
  readonly acks: -1 | 1 | 0;
  readonly transactionalId: string | undefined;
  /** Default: true. */
  readonly allowAutoCreateTopics?: boolean;
  /** How long a batch waits while it cannot be tried, for lack of a leader or a producer id. Default: `deliveryTimeoutMs`. */
  readonly blockedTimeoutMs?: number;
  /** Only the coordinator ends a transaction that is open for too long. */
  readonly leavesTimeoutToCoordinator?: boolean;
}

/** Fills in the defaults, which give way to what was set. Throws where two options that were set disagree. */
export function producerSettings(
  options: Omit<ProducerOptions, 'key' | 'value'>,
  requestTimeoutMs: number,
): ProducerSettings {
  const settings = settingsOf(options, producerRules);
  const { retries, lingerMs, bufferMemory, maxRequestSize, maxInFlightRequestsPerConnection, transactionalId } =
    settings;
  const acks = settings.acks === 'all' ? -1 : settings.acks;
  const {
    enableIdempotence = acks === -1 && retries > 0,
    batchSize = Math.min(settings.batchSize, bufferMemory),
    deliveryTimeoutMs = Math.max(settings.deliveryTimeoutMs, lingerMs + requestTimeoutMs),
  } = options;

  if (retries === 0 && (enableIdempotence || transactionalId !== undefined)) {
    throw new InvalidOptionError('enableIdempotence and transactionalId need retries above 0. Leave retries out.');
  }
  if (transactionalId !== undefined && !enableIdempotence) {
    throw new InvalidOptionError("transactionalId needs enableIdempotence and acks: 'all'. Leave those two out.");
  }
  if (enableIdempotence && acks !== -1) {
    throw new InvalidOptionError(`enableIdempotence needs acks: 'all', and acks is ${acks}. Leave one of the two out.`);
  }
  if (enableIdempotence && maxInFlightRequestsPerConnection > REMEMBERED_BATCHES) {
    throw new InvalidOptionError(
      `maxInFlightRequestsPerConnection is ${maxInFlightRequestsPerConnection}, and an idempotent producer allows ` +
        `${REMEMBERED_BATCHES}. Lower it, or set enableIdempotence: false.`,
    );
  }
  if (deliveryTimeoutMs < lingerMs + requestTimeoutMs) {
    throw new InvalidOptionError(
      `deliveryTimeoutMs (${deliveryTimeoutMs}) leaves no time for one try, which may take lingerMs (${lingerMs}) plus ` +
        `requestTimeoutMs (${requestTimeoutMs}). Raise it, or lower those.`,
    );
  }
  if (batchSize > bufferMemory) {
    throw new InvalidOptionError(`A batch of batchSize (${batchSize}) does not fit in bufferMemory (${bufferMemory}).`);
  }
  return {
    ...settings,
    acks,
    enableIdempotence,
    batchSize: Math.min(batchSize, maxRequestSize),
    deliveryTimeoutMs,
    transactionalId,
  };
}
