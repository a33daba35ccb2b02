import { codeOf } from '../../base/errors.js';
import { checkDistinct, isObject, type Rule } from '../../base/options.js';
import { groupBy } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import type { ResponseOf } from '../../protocol/api.js';
import { AlterConfigs } from '../../protocol/apis/admin/alter-configs.js';
import { ConfigOperation, IncrementalAlterConfigs } from '../../protocol/apis/admin/incremental-alter-configs.js';
import { askControllerEach, throwRefusals } from '../controller.js';
import { describeTopics } from '../descriptions.js';
import { untilBrokersShow } from '../propagation.js';
import { configsRule, type ValidateOptions } from '../topic-changes.js';
import { describeConfigsAt, ownSource, type ResourceConfigs } from './descriptions.js';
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

/** Changes to the settings of one resource. Those that it does not name stay as they are. */
export interface ConfigChanges extends ConfigResource {
  /** Under Kafka's names, as in `{ 'retention.ms': 60_000 }`. */
  readonly set?: Readonly<Record<string, string | number | bigint | boolean>>;
  /** The settings that go back to their inherited value. */
  readonly delete?: readonly string[];
  /** Items to add to settings that are lists, as in `{ 'cleanup.policy': ['compact'] }`. */
  readonly append?: Readonly<Record<string, readonly string[]>>;
  /** Items to take out of such lists. */
  readonly subtract?: Readonly<Record<string, readonly string[]>>;
}

type Send = (nodeId: number, changes: ConfigChanges[], signal: AbortSignal) => Promise<ResponseOf<typeof AlterConfigs>>;

const CALL = 'incrementalAlterConfigs';
const itemsRule: Rule = {
  expected: 'an object of arrays of strings',
  accepts: (value) => isObject(value) && Object.values(value).every(configNamesRule.accepts),
};

export async function incrementalAlterConfigs(
  cluster: Cluster,
  changes: readonly ConfigChanges[],
  { validateOnly = false, signal }: ValidateOptions,
): Promise<void> {
  checkResources(CALL, changes, { set: configsRule, delete: configNamesRule, append: itemsRule, subtract: itemsRule });
  checkDistinct(CALL, changes.map(resourceLabel));
  for (const change of changes)
    checkDistinct(
      CALL,
      operationsOf(change).map(({ name }) => name),
    );
  await alter(cluster, changes, { validateOnly, signal }, (nodeId, open, signal) => {
    const resources = open.map((change) => ({ ...toWire(change), configs: operationsOf(change) }));
    return cluster.send(nodeId, IncrementalAlterConfigs, { resources, validateOnly }, { signal });
  });
}

/** Kafka's older call, which also deletes every setting that `set` does not name. */
export async function replaceConfigs(
  cluster: Cluster,
  changes: readonly Pick<ConfigChanges, 'type' | 'name' | 'set'>[],
  { validateOnly = false, signal }: ValidateOptions,
): Promise<void> {
  checkResources('alterConfigs', changes, { set: configsRule });
  checkDistinct('alterConfigs', changes.map(resourceLabel));
  await alter(cluster, changes, { validateOnly, signal }, (nodeId, open, signal) => {
    const resources = open.map((change) => ({ ...toWire(change), configs: operationsOf(change) }));
    return cluster.send(nodeId, AlterConfigs, { resources, validateOnly }, { signal });
  });
}

async function alter(
  cluster: Cluster,
  changes: readonly ConfigChanges[],
  { validateOnly, signal }: ValidateOptions,
  send: Send,
): Promise<void> {
  await checkAnswerable(cluster, changes, { signal });
  const asked = Array.from(groupBy(changes, ownerOf), ([owner, entries]) => {
    const question = { verb: 'alter the configs of', noun: 'resource', labelOf: resourceLabel, entries, signal };
    return askControllerEach(cluster, question, async (controller, open, signal) =>
      answersFor(open, (await send(owner ?? controller, open, signal)).responses),
    );
  });
  try {
    for (const { refused } of await Promise.all(asked)) throwRefusals(refused);
  } catch (error) {
    // That is all that an old broker says of a missing topic.
    const topics = changes.flatMap(({ type, name }) => (type === 'topic' ? name : []));
    if (codeOf(error) === 'UNKNOWN_SERVER_ERROR') await describeTopics(cluster, topics, { signal });
    throw error;
  }
  if (validateOnly || changes.length === 0) return;
  await untilBrokersShow(cluster, { signal }, async (nodeId, signal) => {
    // Loggers change before their broker answers.
    const held = changes.filter((change) => change.type !== 'brokerLogger' && (ownerOf(change) ?? nodeId) === nodeId);
    const described = held.length > 0 ? await describeConfigsAt(cluster, nodeId, held, { signal }) : [];
    return held.every((change, index) => isShown(change, described[index]?.configs ?? []));
  });
}

/** A broker keeps secrets to itself, leaves out settings that it does not know, and writes values in its own way. */
function isShown(change: ConfigChanges, configs: ResourceConfigs['configs']): boolean {
  const itemsOf = (value: string) =>
    value
      .toLowerCase()
      .split(',')
      .map((item) => item.trim());
  const byName = new Map(configs.map((entry) => [entry.name, entry]));
  return operationsOf(change).every(({ name, configOperation, value }) => {
    const entry = byName.get(name);
    const isOwn = entry?.source === ownSource(change);
    if (value === null) return !isOwn;
    if (!entry) return change.type !== 'broker' || change.name !== '';
    if (!isOwn || entry.value === null) return isOwn;
    const [given, shown] = [itemsOf(value), itemsOf(entry.value)];
    if (configOperation === ConfigOperation.set)
      return given.join() === shown.join() || Number(value) === Number(entry.value);
    return given.every((item) => shown.includes(item) === (configOperation === ConfigOperation.append));
  });
}

function operationsOf(change: ConfigChanges): { name: string; configOperation: number; value: string | null }[] {
  const withValues = (['set', 'append', 'subtract'] as const).flatMap((operation) =>
    Object.entries<unknown>(change[operation] ?? {}).map(([name, value]) => ({
      name,
      configOperation: ConfigOperation[operation],
      value: String(value),
    })),
  );
  return [
    ...withValues,
    ...(change.delete ?? []).map((name) => ({ name, configOperation: ConfigOperation.delete, value: null })),
  ];
}
