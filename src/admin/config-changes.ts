import { codeOf } from '../base/errors.js';
import { arrayOf, checkDistinct, oneOf, text, type Rules } from '../base/options.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { ResourceType } from '../protocol/apis/describe-configs.js';
import { ConfigOperation, IncrementalAlterConfigs } from '../protocol/apis/incremental-alter-configs.js';
import { checkEntries } from './arguments.js';
import { askController } from './controller.js';
import { describeTopics } from './descriptions.js';
import { configsRule } from './topic-changes.js';

/** Changes to the settings of one topic. Those that it does not name stay as they are. */
export interface ConfigChanges {
  readonly type: 'topic';
  readonly name: string;
  /** Under Kafka's names, as in `{ 'retention.ms': 60_000 }`. */
  readonly set?: Readonly<Record<string, string | number | bigint | boolean>>;
  /** The settings that go back to the broker's value. */
  readonly delete?: readonly string[];
}

const CALL = 'incrementalAlterConfigs';
const names = arrayOf('an array of names', text.accepts);
const rules: Rules<ConfigChanges> = { type: oneOf('topic'), name: text, set: configsRule, delete: names };

export async function incrementalAlterConfigs(
  cluster: Cluster,
  changes: readonly ConfigChanges[],
  { signal }: WaitOptions,
): Promise<void> {
  checkEntries(CALL, 'change', changes, rules, ['name', 'type']);
  for (const change of changes) checkDistinct(CALL, [...Object.keys(change.set ?? {}), ...(change.delete ?? [])]);
  const entries = changes.map((change) => ({ topic: change.name, configs: operationsOf(change) }));
  await askController(cluster, { verb: 'alter the configs of', entries, signal }, async (controller, open, signal) => {
    const resources = open.map(({ topic, configs }) => ({
      resourceType: ResourceType.topic,
      resourceName: topic,
      configs,
    }));
    const request = { resources, validateOnly: false };
    const { responses } = await cluster.send(controller, IncrementalAlterConfigs, request, { signal });
    return responses.map((response) => ({ ...response, name: response.resourceName }));
  }).catch(async (error: unknown) => {
    // That is all that an old broker says of a missing topic.
    const topics = changes.map(({ name }) => name);
    if (codeOf(error) === 'UNKNOWN_SERVER_ERROR') await describeTopics(cluster, topics, { signal });
    throw error;
  });
}

function operationsOf(change: ConfigChanges): { name: string; configOperation: number; value: string | null }[] {
  const toSet = Object.entries(change.set ?? {});
  return [
    ...toSet.map(([name, value]) => ({ name, configOperation: ConfigOperation.set, value: String(value) })),
    ...(change.delete ?? []).map((name) => ({ name, configOperation: ConfigOperation.delete, value: null })),
  ];
}
