import { KafkaError } from '../base/errors.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { DescribeConfigs, ResourceType } from '../protocol/apis/describe-configs.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import { checkEach } from './arguments.js';

/** Where a config's value is set: on the topic, on a broker or all brokers, in a broker's file, or nowhere. */
export type ConfigSource = 'topic' | 'dynamicBroker' | 'dynamicDefaultBroker' | 'staticBroker' | 'default' | 'unknown';

/** One setting of a topic. */
export interface ConfigEntry {
  readonly name: string;
  /** Null when it has none, or is sensitive. */
  readonly value: string | null;
  readonly source: ConfigSource;
  readonly isSensitive: boolean;
  readonly isReadOnly: boolean;
}

/** All settings of a topic, inherited ones included. */
export interface TopicConfigs {
  readonly topic: string;
  readonly configs: readonly ConfigEntry[];
}

/** By their number on the wire. */
const SOURCES = ['unknown', 'topic', 'dynamicBroker', 'dynamicDefaultBroker', 'staticBroker', 'default'] as const;

export async function describeTopicConfigs(
  cluster: Cluster,
  topics: readonly string[],
  limits: WaitOptions,
): Promise<TopicConfigs[]> {
  checkEach('describeTopicConfigs', 'topic', topics);
  if (topics.length === 0) return [];
  const resources = Array.from(new Set(topics), (resourceName) => ({
    resourceType: ResourceType.topic,
    resourceName,
    configurationKeys: null,
  }));
  return cluster.retry('describe the configs of topics', limits, async (signal) => {
    const { results } = await cluster.sendToAny(DescribeConfigs, { resources, includeSynonyms: false }, { signal });
    const byTopic = new Map(results.map((result) => [result.resourceName, result]));
    return topics.map((topic) => {
      const result = byTopic.get(topic);
      if (result?.errorCode !== ErrorCode.NONE) throw topicRefusal(`describe the configs of topic '${topic}'`, result);
      const configs = result.configs.map(({ name, value, configSource, isSensitive, readOnly }) => ({
        name,
        value,
        source: SOURCES[configSource] ?? 'unknown',
        isSensitive,
        isReadOnly: readOnly,
      }));
      return { topic, configs };
    });
  });
}

/** Whoever asks about a missing topic wants to hear so, not to wait for it. */
export function topicRefusal(action: string, answer: { readonly errorCode: number } | undefined): KafkaError {
  const error = new BrokerError(answer?.errorCode ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, action);
  return error.code === 'UNKNOWN_TOPIC_OR_PARTITION' ? new KafkaError(error.code, error.message) : error;
}
