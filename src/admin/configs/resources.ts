/** What has configs, and which broker answers for it. */
import { KafkaError } from '../../base/errors.js';
import { anyText, arrayOf, checkOptions, checkValue, list, oneOf, text, type Rule } from '../../base/options.js';
import type { WaitOptions } from '../../base/wait.js';
import type { Cluster } from '../../cluster/cluster.js';
import { TRIES_FOR_UNKNOWN } from '../../cluster/leaders.js';
import { ResourceType } from '../../protocol/apis/admin/describe-configs.js';
import { DescribeGroups } from '../../protocol/apis/admin/describe-groups.js';
import { ListConfigResources } from '../../protocol/apis/admin/list-config-resources.js';
import { throwIfError } from '../../protocol/error-codes.js';
import { needing } from '../versions.js';

/** The kinds of thing that have configs. */
export type ConfigResourceType = 'topic' | 'broker' | 'brokerLogger' | 'clientMetrics' | 'group';

/** Something that has configs. */
export interface ConfigResource {
  readonly type: ConfigResourceType;
  /** For a broker or its loggers, the node id as text. The broker `''` holds the defaults of all brokers. */
  readonly name: string;
}

interface WireResource {
  readonly resourceType: number;
  readonly resourceName: string;
}

const typeRule = oneOf(...Object.keys(ResourceType));
const nodeIdRule: Rule = {
  expected: "a node id as text, such as '1'",
  accepts: (name) => /^\d{1,9}$/.test(String(name)),
};
const NOUNS = {
  topic: 'topic',
  broker: 'broker',
  brokerLogger: 'the loggers of broker',
  clientMetrics: 'client metrics',
  group: 'group',
};

export const configNamesRule = arrayOf('an array of names', text.accepts);

/** `rules` are those of the other fields that an entry may have. */
export function checkResources(
  call: string,
  resources: readonly ConfigResource[],
  rules: Readonly<Record<string, Rule>>,
): void {
  checkValue(`The resources of ${call}`, resources, list);
  for (const resource of resources) {
    checkOptions(call, resource, { type: typeRule, name: anyText, ...rules });
    checkValue(`The ${call} option 'type'`, resource.type, typeRule);
    if (isBrokerDefault(resource)) continue;
    checkValue(`The ${call} option 'name'`, resource.name, text);
    if (ownerOf(resource) !== undefined) checkValue(`The name of a broker in ${call}`, resource.name, nodeIdRule);
  }
}

export function isBrokerDefault({ type, name }: ConfigResource): boolean {
  return type === 'broker' && name === '';
}

/** For a message, as in "topic 'orders'". */
export function resourceLabel(resource: ConfigResource): string {
  return isBrokerDefault(resource) ? 'all brokers' : `${NOUNS[resource.type]} '${resource.name}'`;
}

export function toWire({ type, name }: ConfigResource): WireResource {
  return { resourceType: ResourceType[type], resourceName: name };
}

/** The answer about each resource, in their order. */
export function answersFor<Answer extends WireResource>(
  resources: readonly ConfigResource[],
  answers: readonly Answer[],
): (Answer | undefined)[] {
  const keyOf = ({ resourceType, resourceName }: WireResource) => `${resourceType}:${resourceName}`;
  const byKey = new Map(answers.map((answer) => [keyOf(answer), answer]));
  return resources.map((resource) => byKey.get(keyOf(toWire(resource))));
}

/** The only broker that answers for the resource, if there is such a one. */
export function ownerOf({ type, name }: ConfigResource): number | undefined {
  return (type === 'broker' || type === 'brokerLogger') && name !== '' ? Number(name) : undefined;
}

/** Fails soon, and with the cause, where the cluster cannot answer for a resource. */
export async function checkAnswerable(
  cluster: Cluster,
  resources: readonly ConfigResource[],
  limits: WaitOptions,
): Promise<void> {
  const owners = resources.flatMap((resource) => ownerOf(resource) ?? []);
  const findMissing = () => owners.find((nodeId) => !cluster.metadata.node(nodeId));
  await cluster.retry('find the brokers that hold the configs', limits, async (signal, failures) => {
    if (resources.some(({ type }) => type === 'group')) {
      // An older broker calls the request malformed. This version came in the same release as the configs of groups.
      await cluster
        .sendToAny(DescribeGroups, { groups: [] }, { signal, minVersion: 6 })
        .catch(needing('4.0', "A group's config"));
    }
    if (findMissing() !== undefined) await cluster.refresh([], { signal });
    const missing = findMissing();
    if (missing === undefined) return;
    const live = cluster.metadata.nodes.map(({ nodeId }) => nodeId).sort((a, b) => a - b);
    const message = `Broker ${missing} is not among the cluster's live brokers, which are ${live.join(', ')}.`;
    throw new KafkaError('BROKER_NOT_AVAILABLE', message, { retriable: failures < TRIES_FOR_UNKNOWN });
  });
}

export async function listConfigResources(
  cluster: Cluster,
  type: ConfigResourceType,
  limits: WaitOptions,
): Promise<ConfigResource[]> {
  checkValue('The type of listConfigResources', type, typeRule);
  const action = 'list what has configs';
  return cluster.retry(action, limits, async (signal) => {
    const { errorCode, configResources } = await cluster
      .sendToAny(ListConfigResources, { resourceTypes: [ResourceType[type]] }, { signal, minVersion: 1 })
      .catch(needing('4.1', 'listConfigResources'));
    throwIfError(errorCode, action);
    return configResources
      .map(({ resourceName }) => resourceName)
      .sort()
      .map((name) => ({ type, name }));
  });
}
