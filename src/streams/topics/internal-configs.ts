/** The settings of internal topics. Kafka may delete none of their records by age or size. */
import type { TopicConfigs } from '../../admin/configs/descriptions.js';
import { KafkaError } from '../../base/errors.js';
import { storesOf, type Plan } from '../topology/plan.js';
import { valueOf } from './readable-configs.js';

const FOREVER = -1;
/** Segments are small, since purging frees only whole ones. */
export const REPARTITION_CONFIGS = {
  'cleanup.policy': 'delete',
  'retention.ms': FOREVER,
  'segment.bytes': 50 * 1024 * 1024,
} as const;

/** Kafka 4 refuses a record dated an hour ahead, and one such event would stop a program for good. */
export const ANY_EVENT_TIME = { 'message.timestamp.after.max.ms': 2n ** 63n - 1n };

export type InternalConfigs = Readonly<{
  'message.timestamp.type': 'CreateTime';
  'cleanup.policy': 'delete' | 'compact';
  'retention.ms'?: number;
  'segment.bytes'?: number;
}>;

/** By topic. */
export function internalConfigs(plan: Plan): Map<string, InternalConfigs> {
  const byTopic = new Map<string, InternalConfigs>();
  const add = (topic: string, configs: Omit<InternalConfigs, 'message.timestamp.type'>): void =>
    void byTopic.set(topic, { 'message.timestamp.type': 'CreateTime', ...configs });

  for (const { topic } of plan.repartitions) add(topic, REPARTITION_CONFIGS);
  // A window's row goes by a tombstone, when event time has passed it, which may be any time after it was written.
  for (const { changelog } of storesOf(plan)) add(changelog, { 'cleanup.policy': 'compact' });
  return byTopic;
}

export type Mending = Record<string, string>;

/**
 * The ways to make safe a topic that an operator or an earlier version has made, the best first; none if it is safe.
 * Throws if they would come too late.
 */
export function mendingsFor(actual: TopicConfigs, wanted: InternalConfigs): Mending[] {
  const { topic } = actual;
  const policy = valueOf(actual, 'cleanup.policy')?.toLowerCase() ?? wanted['cleanup.policy'];
  const limits = ['retention.ms', 'retention.bytes'].filter((name) => isLimit(Number(valueOf(actual, name))));
  const changes = Object.fromEntries(limits.map((name) => [name, String(FOREVER)]));

  if (wanted['cleanup.policy'] === 'compact') {
    const deletes = policy.includes('delete') && limits.length > 0;
    // Some services fix a topic's policy when it is created.
    if (policy.includes('compact')) return deletes ? [{ 'cleanup.policy': 'compact' }, changes] : [];
    throw new KafkaError(
      'CHANGELOG_NOT_COMPACTED',
      `The changelog '${topic}' has cleanup.policy=${policy}, so Kafka would not keep just the latest state of every ` +
        'key. Set cleanup.policy=compact on it.',
    );
  }
  if (policy.includes('compact')) {
    throw new KafkaError(
      'REPARTITION_TOPIC_COMPACTED',
      `The repartition topic '${topic}' has cleanup.policy=${policy}, so Kafka would drop records before they are ` +
        'read. Set cleanup.policy=delete on it.',
    );
  }
  if (valueOf(actual, 'message.timestamp.type') === 'LogAppendTime') changes['message.timestamp.type'] = 'CreateTime';
  return Object.keys(changes).length > 0 ? [changes] : [];
}

/** Some services say "for ever" with the largest number that they have. */
function isLimit(value: number): boolean {
  return value >= 0 && value <= Number.MAX_SAFE_INTEGER;
}
