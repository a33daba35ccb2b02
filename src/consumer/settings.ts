/** The rule and the default of each option of a consumer. options.ts has their public types. */
import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  defaulting,
  integer,
  isObject,
  oneOf,
  settingsOf,
  text,
  type Rule,
  type Rules,
  type Settings,
} from '../base/options.js';
import { connectionRules } from '../cluster/options.js';
import { autoOffsetResetRule } from '../fetch/offset-reset.js';
import type { GroupSettings } from '../group/settings.js';
import { policyRule } from '../processing/failure-policy.js';
import type { TopicSerdes } from '../reading/options.js';
import { topicSettings } from '../reading/topic-settings.js';
import { DEFAULT_MAX_INFLATED_BATCH_BYTES } from '../records/compression/codecs.js';
import { serdeRule } from '../records/serde.js';
import type { AnyConsumerOptions } from './options.js';
import { resolveAssignors, strategyRule } from './strategy.js';

const MIB = 1024 * 1024;

export const subscriptionRule: Rule = {
  expected: 'an array of topic names that is not empty, or a RegExp',
  accepts: (value) =>
    value instanceof RegExp || (Array.isArray(value) && value.length > 0 && value.every(text.accepts)),
};

export const consumerRules = {
  ...connectionRules,
  groupId: text,
  topics: {
    expected: 'an array of topic names that is not empty, a RegExp, or an object of serdes by topic',
    accepts: (value) => subscriptionRule.accepts(value) || (isObject(value) && Object.keys(value).length > 0),
  },
  key: serdeRule,
  value: serdeRule,
  onDeserializationError: policyRule,
  autoOffsetReset: autoOffsetResetRule,
  enableAutoCommit: boolean,
  autoCommitIntervalMs: defaulting(integer(), 5_000),
  offsetMetadataMaxBytes: defaulting(integer(0, 32_767), 4_096),
  isolationLevel: defaulting(oneOf('read_committed', 'read_uncommitted'), 'read_committed'),
  maxPollRecords: defaulting(integer(1), 500),
  maxPollIntervalMs: defaulting(integer(1), 300_000),
  groupProtocol: defaulting(oneOf('classic', 'consumer'), 'classic'),
  groupRemoteAssignor: text,
  groupInstanceId: {
    ...text,
    expected: "1 to 249 letters, digits, '.', '_' or '-'",
    accepts: (value) => typeof value === 'string' && /^[\w.-]{1,249}$/.test(value),
  },
  scheduledRebalanceMaxDelayMs: defaulting(integer(), 0),
  sessionTimeoutMs: defaulting(integer(1), 45_000),
  heartbeatIntervalMs: integer(1),
  partitionAssignmentStrategy: defaulting(strategyRule, ['cooperative-sticky']),
  clientRack: text,
  fetchMinBytes: defaulting(integer(), 1),
  fetchMaxWaitMs: defaulting(integer(), 500),
  fetchMaxBytes: defaulting(integer(1), 50 * MIB),
  maxPartitionFetchBytes: defaulting(integer(1), MIB),
  prefetchMaxBytes: defaulting(integer(1, Number.MAX_SAFE_INTEGER), 32 * MIB),
  maxInflatedBatchBytes: defaulting(integer(1), DEFAULT_MAX_INFLATED_BATCH_BYTES),
  checkCrcs: defaulting(boolean, true),
  allowAutoCreateTopics: defaulting(boolean, false),
  excludeInternalTopics: defaulting(boolean, true),
} satisfies Rules<AnyConsumerOptions>;

const DEFAULT_HEARTBEAT_INTERVAL_MS = 3_000;

const classicOnly = [
  ['sessionTimeoutMs', "Set the group's consumer.session.timeout.ms on the broker."],
  ['heartbeatIntervalMs', "Set the group's consumer.heartbeat.interval.ms on the broker."],
  ['partitionAssignmentStrategy', 'The broker assigns; choose how with groupRemoteAssignor.'],
  ['scheduledRebalanceMaxDelayMs', 'Use groupInstanceId to keep partitions through a restart.'],
] as const;

type WithDefaults = Settings<AnyConsumerOptions, typeof consumerRules>;

/** A consumer's options, complete and free of contradictions. */
export interface ConsumerSettings extends WithDefaults {
  readonly group: GroupSettings | undefined;
  readonly topics: readonly string[] | RegExp | undefined;
  /** Undefined when the topic's records are delivered as bytes. */
  readonly serdesOf: (topic: string) => TopicSerdes | undefined;
  readonly hasSerdes: boolean;
  readonly enableAutoCommit: boolean;
  /** `enableAutoCommit` was set to true, and is not merely the default. */
  readonly insistsOnAutoCommit: boolean;
}

export function consumerSettings(given: AnyConsumerOptions): ConsumerSettings {
  const options = settingsOf(given, consumerRules);
  const group = groupSettings(given, options);
  if (!group && options.enableAutoCommit) throw needsGroupId('enableAutoCommit');
  if (!group && options.topics) throw needsGroupId('The topics option');
  return {
    ...options,
    ...topicSettings(given),
    group,
    insistsOnAutoCommit: options.enableAutoCommit === true,
    enableAutoCommit: options.enableAutoCommit ?? group !== undefined,
  };
}

export function needsGroupId(subject: string): InvalidOptionError {
  return new InvalidOptionError(
    `${subject} needs a groupId. To read without a group, call assign() and commit nothing.`,
  );
}

function groupSettings(given: AnyConsumerOptions, options: WithDefaults): GroupSettings | undefined {
  const { groupId, sessionTimeoutMs, groupProtocol: protocol, groupInstanceId = null } = options;
  if (groupId === undefined) {
    if (groupInstanceId !== null) throw needsGroupId('groupInstanceId');
    return undefined;
  }
  checkProtocolOptions(given, protocol);
  const { heartbeatIntervalMs = Math.min(DEFAULT_HEARTBEAT_INTERVAL_MS, sessionTimeoutMs / 3) } = options;
  if (heartbeatIntervalMs >= sessionTimeoutMs) {
    throw new InvalidOptionError(
      `heartbeatIntervalMs (${heartbeatIntervalMs}) must be below sessionTimeoutMs (${sessionTimeoutMs}). A third of it is usual.`,
    );
  }
  return {
    groupId,
    protocol,
    groupInstanceId,
    remoteAssignor: options.groupRemoteAssignor ?? null,
    clientRack: options.clientRack ?? null,
    sessionTimeoutMs,
    heartbeatIntervalMs,
    rebalanceTimeoutMs: options.maxPollIntervalMs,
    assignors: resolveAssignors(options.partitionAssignmentStrategy, options.scheduledRebalanceMaxDelayMs),
  };
}

/** An option that the protocol would ignore is refused, as in Java. */
function checkProtocolOptions(given: AnyConsumerOptions, protocol: GroupSettings['protocol']): void {
  if (protocol === 'classic') {
    if (given.groupRemoteAssignor === undefined) return;
    throw new InvalidOptionError(
      "groupRemoteAssignor needs groupProtocol: 'consumer'. A classic group takes partitionAssignmentStrategy.",
    );
  }
  for (const [name, remedy] of classicOnly) {
    if (given[name]) throw new InvalidOptionError(`${name} cannot be set with groupProtocol: 'consumer'. ${remedy}`);
  }
}
