import { INT32_MAX, integer, oneOf, type Rule } from '../../base/options.js';
import { Refusal } from '../refusal.js';

/** The settings that change what the broker does. Nothing is ever compacted, recompressed or aged out. */
export interface TopicConfig {
  /** All that the topic has been given, whether or not it has an effect. */
  readonly given: ReadonlyMap<string, string>;
  readonly maxMessageBytes: number;
  readonly logAppendTime: boolean;
  readonly timestampBeforeMaxMs: number;
  readonly timestampAfterMaxMs: number;
  /** A compacted topic refuses records without a key. */
  readonly compacted: boolean;
  /** Whether DeleteRecords may be used on it. */
  readonly deletable: boolean;
}

const long = (min: number): Rule => ({ ...integer(min, 2 ** 63), expected: `a whole number, ${min} or more` });
const flag = oneOf('true', 'false');
const anything: Rule = { expected: 'text', accepts: () => true };
const policies: Rule = {
  expected: "a list of 'compact' and 'delete'",
  accepts: (value) => typeof value === 'string' && /^(\s*(compact|delete)\s*(,|$))*$/.test(value),
};

const rules = new Map<string, Rule>(
  Object.entries({
    'cleanup.policy': policies,
    'compression.gzip.level': integer(-1, 9),
    'compression.lz4.level': integer(1, 17),
    'compression.type': oneOf('producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd'),
    'compression.zstd.level': integer(-131072, 22),
    'delete.retention.ms': long(0),
    'file.delete.delay.ms': long(0),
    'flush.messages': long(1),
    'flush.ms': long(0),
    'follower.replication.throttled.replicas': anything,
    'index.interval.bytes': integer(),
    'leader.replication.throttled.replicas': anything,
    'local.retention.bytes': long(-2),
    'local.retention.ms': long(-2),
    'max.compaction.lag.ms': long(1),
    'max.message.bytes': integer(),
    'message.timestamp.after.max.ms': long(0),
    'message.timestamp.before.max.ms': long(0),
    'message.timestamp.type': { ...oneOf('CreateTime', 'LogAppendTime'), parse: undefined },
    'min.cleanable.dirty.ratio': {
      expected: 'a number from 0 to 1',
      accepts: (value) => Number(value) >= 0 && Number(value) <= 1,
    },
    'min.compaction.lag.ms': long(0),
    'min.insync.replicas': integer(1),
    preallocate: flag,
    'remote.log.copy.disable': flag,
    'remote.log.delete.on.disable': flag,
    'remote.storage.enable': flag,
    'retention.bytes': long(-1),
    'retention.ms': long(-1),
    'segment.bytes': integer(1024 * 1024, INT32_MAX),
    'segment.index.bytes': integer(4),
    'segment.jitter.ms': long(0),
    'segment.ms': long(1),
    'unclean.leader.election.enable': flag,
  } satisfies Record<string, Rule>),
);

export interface ConfigEntry {
  readonly name: string;
  readonly value: string | null;
}

/** The values by name, once each has passed its rule. */
export function checkConfigs(
  owner: 'topic' | 'group',
  entries: readonly ConfigEntry[],
  known: ReadonlyMap<string, Rule>,
): Map<string, string> {
  const given = new Map<string, string>();
  for (const { name, value } of entries) {
    const rule = known.get(name);
    if (!rule) throw new Refusal('INVALID_CONFIG', `Unknown ${owner} config name: ${name}`);
    if (value === null || !rule.accepts(rule.parse?.(value.trim()) ?? value.trim()))
      throw new Refusal('INVALID_CONFIG', `${name} must be ${rule.expected}, not ${String(value)}`);
    given.set(name, value.trim());
  }
  return given;
}

export function parseTopicConfig(entries: readonly ConfigEntry[]): TopicConfig {
  const given = checkConfigs('topic', entries, rules);
  return {
    given,
    maxMessageBytes: Number(given.get('max.message.bytes') ?? 1_048_588),
    logAppendTime: given.get('message.timestamp.type') === 'LogAppendTime',
    timestampBeforeMaxMs: Number(given.get('message.timestamp.before.max.ms') ?? Infinity),
    timestampAfterMaxMs: Number(given.get('message.timestamp.after.max.ms') ?? 3_600_000),
    compacted: given.get('cleanup.policy')?.includes('compact') ?? false,
    deletable: given.get('cleanup.policy') !== 'compact',
  };
}
