/** The rule and the default of each option of a share consumer. options.ts has their public types. */
import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  checkOptions,
  checkValue,
  defaulting,
  integer,
  isObject,
  oneOf,
  settingsOf,
  text,
  type Rules,
} from '../base/options.js';
import { connectionRules } from '../cluster/options.js';
import { autoOffsetResetRule } from '../fetch/offset-reset.js';
import { policyRule } from '../processing/failure-policy.js';
import { runSettings, type RunSettings } from '../processing/settings.js';
import { topicSettings } from '../reading/topic-settings.js';
import { DEFAULT_MAX_INFLATED_BATCH_BYTES } from '../records/compression/codecs.js';
import { serdeRule } from '../records/serde.js';
import type { AnyShareConsumerOptions, ShareRunOptions } from './options.js';

export const shareConsumerRules = {
  ...connectionRules,
  groupId: text,
  topics: {
    expected:
      'an array of topic names that is not empty, or an object of serdes by topic (a share group takes no pattern)',
    accepts: (value) =>
      Array.isArray(value)
        ? value.length > 0 && value.every(text.accepts)
        : isObject(value) && Object.keys(value).length > 0,
  },
  key: serdeRule,
  value: serdeRule,
  onDeserializationError: policyRule,
  autoOffsetReset: {
    ...autoOffsetResetRule,
    expected: autoOffsetResetRule.expected.replace(" 'none',", ''),
    accepts: (value) => value !== 'none' && autoOffsetResetRule.accepts(value),
  },
  isolationLevel: defaulting(oneOf('read_committed', 'read_uncommitted'), 'read_committed'),
  shareAcknowledgementMode: defaulting(oneOf('explicit', 'implicit'), 'explicit'),
  maxPollRecords: defaulting(integer(1), 500),
  maxPollIntervalMs: defaulting(integer(1), 300_000),
  clientRack: text,
  fetchMaxWaitMs: defaulting(integer(1), 500),
  fetchMaxBytes: defaulting(integer(1), 50 * 2 ** 20),
  maxInflatedBatchBytes: defaulting(integer(1), DEFAULT_MAX_INFLATED_BATCH_BYTES),
  checkCrcs: defaulting(boolean, true),
} satisfies Rules<AnyShareConsumerOptions>;

/** A leader stores each request's acknowledgements before it answers, so small fetches would hold quick handlers up. */
const MAX_FETCH_RECORDS = 2_000;

const NO_OFFSETS = 'a share group commits no offsets, since each record is acknowledged by itself';
const NO_ASSIGNOR = 'the broker assigns the partitions of a share group';
const NO_TRANSACTIONS =
  'Kafka cannot acknowledge a record inside a transaction. For exactly once, use kafka.consumer()';

/** What a consumer and its `run` take, and why a share consumer does not. */
const WITHOUT_MEANING: Readonly<Record<string, string>> = {
  enableAutoCommit: NO_OFFSETS,
  autoCommitIntervalMs: NO_OFFSETS,
  offsetMetadataMaxBytes: NO_OFFSETS,
  groupProtocol: 'a share group has a protocol of its own',
  groupRemoteAssignor: NO_ASSIGNOR,
  partitionAssignmentStrategy: NO_ASSIGNOR,
  scheduledRebalanceMaxDelayMs: NO_ASSIGNOR,
  groupInstanceId: 'a share group has no static members',
  sessionTimeoutMs: "it is the group's config share.session.timeout.ms",
  heartbeatIntervalMs: "it is the group's config share.heartbeat.interval.ms",
  orderBy: 'a share group delivers records in no order. To keep one, use kafka.consumer() with concurrency',
  untilEnd: 'other members may release records at any time, so a share group has no end. Stop with a signal',
  transaction: NO_TRANSACTIONS,
  commitIntervalMs: NO_TRANSACTIONS,
};

export type ShareSettings = ReturnType<typeof shareSettings>;

export function checkShareOptions(options: AnyShareConsumerOptions): void {
  refuseWithoutMeaning(options);
  checkOptions('shareConsumer', options, shareConsumerRules);
  for (const name of ['groupId', 'topics'] as const)
    checkValue(`The shareConsumer option '${name}'`, options[name], shareConsumerRules[name]);
}

export function shareSettings(given: AnyShareConsumerOptions) {
  const { topics, serdesOf } = topicSettings(given);
  return {
    ...settingsOf(given, shareConsumerRules),
    topics: [...new Set(topics as readonly string[])],
    serdesOf,
    maxFetchRecords: given.maxPollRecords ?? MAX_FETCH_RECORDS,
  };
}

export function shareRunSettings(given: ShareRunOptions<never>, consumer: ShareSettings): RunSettings {
  refuseWithoutMeaning(given);
  return { ...runSettings('run', given, consumer), order: 'none' };
}

function refuseWithoutMeaning(options: unknown): void {
  if (!isObject(options)) return;
  for (const [name, why] of Object.entries(WITHOUT_MEANING))
    if (options[name] !== undefined) throw new InvalidOptionError(`A share consumer has no option '${name}': ${why}.`);
}
