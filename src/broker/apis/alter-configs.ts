import type { ReceivedRequest } from '../../protocol/api.js';
import { AlterConfigs } from '../../protocol/apis/admin/alter-configs.js';
import { ResourceType } from '../../protocol/apis/admin/describe-configs.js';
import { ConfigOperation, IncrementalAlterConfigs } from '../../protocol/apis/admin/incremental-alter-configs.js';
import type { Cluster } from '../cluster.js';
import { checkGroupConfigs } from '../groups/group-configs.js';
import { parseTopicConfig } from '../log/topic-config.js';
import { NO_FAILURE, Refusal, type Failure } from '../refusal.js';
import { byEntry } from './handler.js';

type Resource = ReceivedRequest<typeof IncrementalAlterConfigs>['resources'][number];
type Setting = Omit<Resource['configs'][number], 'configOperation'>;

/** The settings that are lists, with their defaults. */
const LISTS = new Map([
  ['cleanup.policy', 'delete'],
  ['follower.replication.throttled.replicas', ''],
  ['leader.replication.throttled.replicas', ''],
]);

export const incrementalAlterConfigs = byEntry(IncrementalAlterConfigs, (request, { cluster }, outcome) => ({
  responses: request.resources.map((each) => ({
    ...each,
    ...outcome(() => alter(each, request.validateOnly, cluster, (given) => applied(each.configs, given))),
  })),
}));

export const alterConfigs = byEntry(AlterConfigs, (request, { cluster }, outcome) => ({
  responses: request.resources.map((each) => ({
    ...each,
    ...outcome(() => alter(each, request.validateOnly, cluster, () => each.configs)),
  })),
}));

function alter(
  { resourceType, resourceName }: Omit<Resource, 'configs'>,
  validateOnly: boolean,
  { topics, groupConfigs }: Cluster,
  change: (given: ReadonlyMap<string, string>) => Setting[],
): Failure {
  if (resourceType === ResourceType.group) {
    if (resourceName === '') throw new Refusal('INVALID_REQUEST', "A group's name must not be empty");
    const given = checkGroupConfigs(change(groupConfigs.givenTo(resourceName)));
    if (!validateOnly) groupConfigs.set(resourceName, given);
    return NO_FAILURE;
  }
  if (resourceType !== ResourceType.topic)
    throw new Refusal('INVALID_REQUEST', 'The embedded broker alters the configs of topics and groups only');
  const topic = topics.get({ name: resourceName });
  const config = parseTopicConfig(change(topic.config.given));
  if (!validateOnly) topics.configure(topic, config);
  return NO_FAILURE;
}

function applied(operations: Resource['configs'], before: ReadonlyMap<string, string>): Setting[] {
  const given = new Map<string, string | null>(before);
  for (const { name, configOperation, value } of operations) {
    if (configOperation === ConfigOperation.set) given.set(name, value);
    else if (configOperation === ConfigOperation.delete) given.delete(name);
    else {
      const inherited = LISTS.get(name);
      if (inherited === undefined) throw new Refusal('INVALID_CONFIG', `${name} is not a list`);
      const [items, named] = [itemsOf(given.get(name) ?? inherited), itemsOf(value ?? '')];
      const isAppended = configOperation === ConfigOperation.append;
      given.set(
        name,
        (isAppended ? [...new Set([...items, ...named])] : items.filter((item) => !named.includes(item))).join(),
      );
    }
  }
  return Array.from(given, ([name, value]) => ({ name, value }));
}

function itemsOf(list: string): string[] {
  return list.split(',').flatMap((item) => item.trim() || []);
}
