import type { ReceivedRequest, Reply } from '../../protocol/api.js';
import { DescribeConfigs, ResourceType } from '../../protocol/apis/admin/describe-configs.js';
import { ListConfigResources } from '../../protocol/apis/admin/list-config-resources.js';
import type { Cluster } from '../cluster.js';
import { checkTopicName } from '../log/topics.js';
import { Refusal } from '../refusal.js';
import { byEntry } from './handler.js';

type Resource = ReceivedRequest<typeof DescribeConfigs>['resources'][number];
type Config = Reply<typeof DescribeConfigs>['results'][number]['configs'][number];

const ConfigSource = { topic: 1, staticBroker: 4, default: 5, group: 8 };
/** Kafka reports every setting. Clients go by these two, and here nothing ages out. */
const INHERITED = [
  config('cleanup.policy', 'delete', ConfigSource.default),
  config('retention.ms', '-1', ConfigSource.staticBroker),
];

export const describeConfigs = byEntry(DescribeConfigs, ({ resources }, { cluster }, outcome) => ({
  results: resources.map((resource) => {
    const isWanted = ({ name }: Config) =>
      !resource.configurationKeys?.length || resource.configurationKeys.includes(name);
    return { ...resource, configs: [], ...outcome(() => ({ configs: configsOf(resource, cluster).filter(isWanted) })) };
  }),
}));

export const listConfigResources = byEntry(ListConfigResources, ({ resourceTypes }, { cluster, version }, outcome) => {
  const listed = (resourceType: number, names: readonly string[]) =>
    version > 0 && (resourceTypes.length === 0 || resourceTypes.includes(resourceType))
      ? names.map((resourceName) => ({ resourceType, resourceName }))
      : [];
  const topicNames = cluster.topics.all.map(({ name }) => name);
  const configResources = [
    ...listed(ResourceType.topic, topicNames),
    ...listed(ResourceType.group, cluster.groupConfigs.groupIds),
  ];
  return { configResources: [], ...outcome(() => ({ configResources })) };
});

function configsOf({ resourceType, resourceName: name }: Resource, { topics, groupConfigs }: Cluster): Config[] {
  if (resourceType === ResourceType.topic) {
    checkTopicName(name);
    const { given } = topics.get({ name }).config;
    return [
      ...Array.from(given, ([key, value]) => config(key, value, ConfigSource.topic)),
      ...INHERITED.filter((inherited) => !given.has(inherited.name)),
    ];
  }
  if (resourceType !== ResourceType.group)
    throw new Refusal('INVALID_REQUEST', 'The embedded broker has configs for topics and groups only');
  if (name === '') throw new Refusal('INVALID_REQUEST', "A group's name must not be empty");
  const given = groupConfigs.givenTo(name);
  return Object.entries(groupConfigs.defaults).map(([key, value]) =>
    config(key, given.get(key) ?? value, given.has(key) ? ConfigSource.group : ConfigSource.default),
  );
}

function config(name: string, value: string, configSource: number): Config {
  return { name, value, configSource, readOnly: false, isSensitive: false, synonyms: [], documentation: null };
}
