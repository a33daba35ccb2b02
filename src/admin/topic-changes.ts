import type { KafkaError } from '../base/errors.js';
import { arrayOf, integer, isObject, text, type Rule, type Rules } from '../base/options.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { CreatePartitions } from '../protocol/apis/admin/create-partitions.js';
import { CreateTopics } from '../protocol/apis/admin/create-topics.js';
import { DeleteTopics } from '../protocol/apis/admin/delete-topics.js';
import { ZERO_UUID } from '../protocol/schema.js';
import { checkEach, checkEntries } from './arguments.js';
import { askAboutTopics, throwRefusals } from './controller.js';
import { untilGone, untilServed } from './propagation.js';

/** A topic to create. */
export interface NewTopic {
  readonly topic: string;
  /** How many. Default: the broker's `num.partitions`. */
  readonly partitions?: number;
  /** Default: the broker's `default.replication.factor`. */
  readonly replicationFactor?: number;
  /** In place of those two: each partition's replicas by node id, the preferred leader first. */
  readonly assignments?: readonly (readonly number[])[];
  /** Under Kafka's names, as in `{ 'cleanup.policy': 'compact' }`. */
  readonly configs?: Readonly<Record<string, string | number | bigint | boolean>>;
}

/** A topic to widen. */
export interface NewPartitions {
  readonly topic: string;
  /** How many partitions it shall have, with those it has. */
  readonly totalCount: number;
  /** The replicas of each new partition by node id, the preferred leader first. Default: the controller's choice. */
  readonly assignments?: readonly (readonly number[])[];
}

/** Options of a change that can be tried out. */
export interface ValidateOptions extends WaitOptions {
  /** Have the cluster check the change, and make none. Default: false. */
  readonly validateOnly?: boolean;
}

/** Options of `admin.createTopics()`. */
export interface CreateTopicsOptions extends ValidateOptions {
  /** Leave a topic that exists as it is, whatever its partitions and configs. Default: false. */
  readonly ifNotExists?: boolean;
}

const BROKER_DEFAULT = -1;

export const configsRule: Rule = {
  expected: 'an object of strings, numbers and booleans',
  accepts: (value) =>
    isObject(value) &&
    Object.values(value).every((setting) => ['string', 'number', 'bigint', 'boolean'].includes(typeof setting)),
};
const nodeIds = arrayOf('an array of node ids', integer().accepts);
const assignments = arrayOf('an array with an array of node ids for each partition', nodeIds.accepts);
const newTopicRules: Rules<NewTopic> = {
  topic: text,
  partitions: integer(1),
  replicationFactor: integer(1, 2 ** 15 - 1),
  assignments,
  configs: configsRule,
};
const newPartitionsRules: Rules<NewPartitions> = { topic: text, totalCount: integer(1), assignments };

export async function createTopics(
  cluster: Cluster,
  entries: readonly NewTopic[],
  { ifNotExists = false, ...options }: CreateTopicsOptions,
): Promise<void> {
  checkEntries('createTopics', 'topic', entries, newTopicRules, ['topic']);
  const refused = await tryCreateTopics(cluster, entries, options);
  const existing = [...refused].flatMap(([entry, { code }]) =>
    ifNotExists && code === 'TOPIC_ALREADY_EXISTS' ? entry : [],
  );
  for (const entry of existing) refused.delete(entry);
  throwRefusals(refused);
  // Another client may have made them a moment ago.
  const expected = existing.map(({ topic }) => ({ topic, topicId: ZERO_UUID, partitions: 1 }));
  if (!options.validateOnly) await untilServed(cluster, expected, { signal: options.signal });
}

/** Leaves all checks to the controller. Resolves, once the others are served, to the topics that it refused. */
export async function tryCreateTopics(
  cluster: Cluster,
  entries: readonly NewTopic[],
  { validateOnly = false, signal }: ValidateOptions,
): Promise<Map<NewTopic, KafkaError>> {
  const question = { verb: 'create', entries, signal };
  const { done, refused } = await askAboutTopics(cluster, question, async (controller, open, signal) => {
    const topics = open.map(({ topic, partitions, replicationFactor, assignments = [], configs = {} }) => ({
      name: topic,
      numPartitions: partitions ?? BROKER_DEFAULT,
      replicationFactor: replicationFactor ?? BROKER_DEFAULT,
      assignments: assignments.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds })),
      configs: Object.entries(configs).map(([name, value]) => ({ name, value: String(value) })),
    }));
    const request = { topics, timeoutMs: cluster.settings.requestTimeoutMs, validateOnly };
    return (await cluster.send(controller, CreateTopics, request, { signal })).topics;
  });
  const expected = Array.from(done, ([{ topic, partitions, assignments }, { topicId, numPartitions }]) => ({
    topic,
    topicId,
    partitions: Math.max(partitions ?? 1, assignments?.length ?? 1, numPartitions),
  }));
  if (!validateOnly) await untilServed(cluster, expected, { signal });
  return refused;
}

export async function createPartitions(
  cluster: Cluster,
  entries: readonly NewPartitions[],
  { validateOnly = false, signal }: ValidateOptions,
): Promise<void> {
  checkEntries('createPartitions', 'topic', entries, newPartitionsRules, ['topic', 'totalCount']);
  const question = { verb: 'add partitions to', entries, signal };
  const { refused } = await askAboutTopics(cluster, question, async (controller, open, signal) => {
    const topics = open.map(({ topic, totalCount, assignments }) => ({
      name: topic,
      count: totalCount,
      assignments: assignments?.map((brokerIds) => ({ brokerIds })) ?? null,
    }));
    const request = { topics, timeoutMs: cluster.settings.requestTimeoutMs, validateOnly };
    return (await cluster.send(controller, CreatePartitions, request, { signal })).results;
  });
  throwRefusals(refused);
  if (validateOnly) return;
  const expected = entries.map(({ topic, totalCount }) => ({ topic, topicId: ZERO_UUID, partitions: totalCount }));
  await untilServed(cluster, expected, { signal });
}

export async function deleteTopics(
  cluster: Cluster,
  topics: readonly string[],
  { signal }: WaitOptions,
): Promise<void> {
  checkEach('deleteTopics', 'topic', topics);
  const entries = [...new Set(topics)].map((topic) => ({ topic }));
  const question = { verb: 'delete', entries, signal };
  const { done, refused } = await askAboutTopics(cluster, question, async (controller, open, signal) => {
    const request = {
      topics: open.map(({ topic }) => ({ name: topic, topicId: ZERO_UUID })),
      topicNames: open.map(({ topic }) => topic),
      timeoutMs: cluster.settings.requestTimeoutMs,
    };
    return (await cluster.send(controller, DeleteTopics, request, { signal })).responses;
  });
  throwRefusals(refused);
  const gone = Array.from(done, ([{ topic }, { topicId }]) => ({ topic, topicId }));
  await untilGone(cluster, gone, { signal });
}
