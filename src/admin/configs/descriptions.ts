import { groupBy } from '../../base/partitions.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { DescribeConfigs } from '../../protocol/apis/admin/describe-configs.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { checkEach } from '../arguments.js';
import { topicRefusal } from '../descriptions.js';
import {
  answersFor,
  checkAnswerable,
  checkResources,
  configNamesRule,
  ownerOf,
  resourceLabel,
  toWire,
  type ConfigResource,
} from './resources.js';

/** Where a config's value is set: on the resource itself, on a broker or all brokers, in a broker's file, or nowhere. */
export type ConfigSource =
  | 'topic'
  | 'dynamicBroker'
  | 'dynamicDefaultBroker'
  | 'staticBroker'
  | 'default'
  | 'brokerLogger'
  | 'clientMetrics'
  | 'group'
  | 'unknown';

/** A value that a setting has at one level. */
export interface ConfigSynonym {
  readonly name: string;
  /** Null when it has none, or is sensitive. */
  readonly value: string | null;
  readonly source: ConfigSource;
}

/** One setting, with the value in effect. */
export interface ConfigEntry extends ConfigSynonym {
  readonly isSensitive: boolean;
  readonly isReadOnly: boolean;
}

/** All settings of a topic, inherited ones included. */
export interface TopicConfigs {
  readonly topic: string;
  readonly configs: readonly ConfigEntry[];
}

/** What to describe. */
export interface ConfigQuery extends ConfigResource {
  /** Default: all. */
  readonly configNames?: readonly string[];
}

/** Options of `admin.describeConfigs()`. */
export interface DescribeConfigsOptions extends WaitOptions {
  /** Fill in each setting's `synonyms`: its value at every level, the one in effect first. Default: false. */
  readonly includeSynonyms?: boolean;
}

/** The settings of a resource, inherited ones included. */
export interface ResourceConfigs extends ConfigResource {
  readonly configs: readonly (ConfigEntry & { readonly synonyms: readonly ConfigSynonym[] })[];
}

/** By their number on the wire. */
export const CONFIG_SOURCES: readonly ConfigSource[] = [
  'unknown',
  'topic',
  'dynamicBroker',
  'dynamicDefaultBroker',
  'staticBroker',
  'default',
  'brokerLogger',
  'clientMetrics',
  'group',
];

/** The source of what is set on the resource itself. */
export function ownSource({ type, name }: ConfigResource): ConfigSource {
  if (type !== 'broker') return type;
  return name === '' ? 'dynamicDefaultBroker' : 'dynamicBroker';
}

export async function describeConfigs(
  cluster: Cluster,
  queries: readonly ConfigQuery[],
  { includeSynonyms, signal }: DescribeConfigsOptions,
): Promise<ResourceConfigs[]> {
  checkResources('describeConfigs', queries, { configNames: configNamesRule });
  await checkAnswerable(cluster, queries, { signal });
  return cluster.retry('describe configs', { signal }, async (signal, failures) => {
    const byOwner = groupBy(queries, ownerOf);
    if (failures > 0 && queries.some((query) => ownerOf(query) !== undefined)) await cluster.refresh([], { signal });
    const asked = Array.from(byOwner, async ([owner, owned]) => {
      const described = await describeConfigsAt(cluster, owner, owned, { includeSynonyms, signal });
      return owned.map((query, index) => [query, described[index]] as const);
    });
    const byQuery = new Map((await Promise.all(asked)).flat());
    return queries.flatMap((query) => byQuery.get(query) ?? []);
  });
}

/** One try, at that broker or at any. */
export async function describeConfigsAt(
  cluster: Cluster,
  nodeId: number | undefined,
  queries: readonly ConfigQuery[],
  { includeSynonyms = false, signal }: DescribeConfigsOptions,
): Promise<ResourceConfigs[]> {
  // Answers are told apart by their resource, so each is named once, and its settings are picked here.
  const resources = Array.from(groupBy(queries, resourceLabel).values()).flatMap(([first]) =>
    first ? { ...toWire(first), configurationKeys: null } : [],
  );
  const request = { resources, includeSynonyms };
  const { results } = await (nodeId === undefined
    ? cluster.sendToAny(DescribeConfigs, request, { signal })
    : cluster.send(nodeId, DescribeConfigs, request, { signal }));
  const answers = answersFor(queries, results);
  return queries.map((query, index) => {
    const answer = answers[index];
    if (answer?.errorCode !== ErrorCode.NONE)
      throw topicRefusal(`describe the configs of ${resourceLabel(query)}`, answer);
    const configs = answer.configs
      .filter(({ name }) => query.configNames?.includes(name) ?? true)
      .map(({ name, value, configSource, isSensitive, readOnly, synonyms }) => ({
        name,
        value,
        source: sourceOf(configSource),
        isSensitive,
        isReadOnly: readOnly,
        synonyms: synonyms.map((synonym) => ({ ...synonym, source: sourceOf(synonym.source) })),
      }));
    return { type: query.type, name: query.name, configs };
  });
}

export async function describeTopicConfigs(
  cluster: Cluster,
  topics: readonly string[],
  limits: WaitOptions,
): Promise<TopicConfigs[]> {
  checkEach('describeTopicConfigs', 'topic', topics);
  const described = await describeConfigs(
    cluster,
    topics.map((name) => ({ type: 'topic', name })),
    limits,
  );
  return described.map(({ name, configs }) => ({
    topic: name,
    configs: configs.map(({ synonyms: _, ...entry }) => entry),
  }));
}

function sourceOf(code: number): ConfigSource {
  return CONFIG_SOURCES[code] ?? 'unknown';
}
