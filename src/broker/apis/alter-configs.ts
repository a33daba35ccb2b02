import type { ReceivedRequest } from '../../protocol/api.js';
import { ResourceType } from '../../protocol/apis/describe-configs.js';
import { ConfigOperation, IncrementalAlterConfigs } from '../../protocol/apis/incremental-alter-configs.js';
import type { Cluster } from '../cluster.js';
import { parseTopicConfig } from '../log/topic-config.js';
import { NO_FAILURE, Refusal, type Failure } from '../refusal.js';
import { byEntry } from './handler.js';

type Resource = ReceivedRequest<typeof IncrementalAlterConfigs>['resources'][number];

export const incrementalAlterConfigs = byEntry(IncrementalAlterConfigs, (request, { cluster }, outcome) => ({
  responses: request.resources.map((each) => ({
    ...each,
    ...outcome(() => alter(each, request.validateOnly, cluster)),
  })),
}));

function alter({ resourceType, resourceName, configs }: Resource, validateOnly: boolean, { topics }: Cluster): Failure {
  if (resourceType !== ResourceType.topic)
    throw new Refusal('INVALID_REQUEST', 'The embedded broker alters the configs of topics only');
  const topic = topics.get({ name: resourceName });
  const given = new Map<string, string | null>(topic.config.given);
  for (const { name, configOperation, value } of configs) {
    if (configOperation === ConfigOperation.set) given.set(name, value);
    else if (configOperation === ConfigOperation.delete) given.delete(name);
    else throw new Refusal('INVALID_REQUEST', 'The embedded broker can only set and delete configs');
  }
  const config = parseTopicConfig(Array.from(given, ([name, value]) => ({ name, value })));
  if (!validateOnly) topics.configure(topic, config);
  return NO_FAILURE;
}
