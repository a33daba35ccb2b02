/** Makes the target's topics, and checks those that are there. */
import { incrementalAlterConfigs } from '../admin/configs/changes.js';
import { describeTopicConfigs, type TopicConfigs } from '../admin/configs/descriptions.js';
import { createPartitions, createTopics, tryCreateTopics, type NewTopic } from '../admin/topic-changes.js';
import { codeOf, ignoring, KafkaError, messageOf } from '../base/errors.js';
import type { Cluster } from '../cluster/cluster.js';
import type { TopicMetadata } from '../cluster/metadata.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { restartError, unfitTargetError } from './errors.js';
import { ORIGINS_TOPIC, TASK_COUNT, type Clusters, type Flow } from './flow.js';

/** Settings that depend on a cluster's brokers, storage or version, and those that would change or refuse old timestamps. */
const OF_THE_CLUSTER =
  /^(min\.insync\.replicas|unclean\.leader\.election\.enable|message\.(format\.version|downconversion\.enable))$|\.throttled\.replicas$|^(message\.timestamp|remote|local\.retention|confluent)\./;
/** These decide which records a topic keeps, so the source's value counts also where it is only its brokers' default. */
const KEEPING = [
  'retention.ms',
  'retention.bytes',
  'delete.retention.ms',
  'min.compaction.lag.ms',
  'max.message.bytes',
];
const ESSENTIAL = new Set([...KEEPING, 'cleanup.policy', 'message.timestamp.type']);
const NO_LIMIT = '9223372036854775807';
const USUAL_MAX_BATCH_BYTES = 1_048_588;

/** Small segments, since only closed ones are compacted, and a start reads all the rest. */
const OWN_CONFIGS = { 'cleanup.policy': 'compact', 'segment.bytes': 4 * 1024 * 1024 };

type Values = ReadonlyMap<string, string | null>;

export async function createOwnTopics(target: Cluster, flow: Flow, signal: AbortSignal): Promise<void> {
  const { replicationFactor } = flow.settings;
  const sizes = new Map([
    [flow.progressTopic, TASK_COUNT],
    [flow.mapTopic, TASK_COUNT],
    [ORIGINS_TOPIC, 1],
  ]);
  const missing = await missingOf(target, [...sizes.keys()], signal);
  const entries = missing.map((topic) => ({
    topic,
    partitions: sizes.get(topic),
    replicationFactor,
    configs: OWN_CONFIGS,
  }));
  if (entries.length > 0) await createTopics(target, entries, { ifNotExists: true, signal });
  for (const described of await describeOnceListed(target, [...sizes.keys()], signal)) {
    const { topic } = described;
    const isLargeEnough = (target.metadata.topic(topic)?.partitions.length ?? 0) >= (sizes.get(topic) ?? 0);
    if (isLargeEnough && valuesOf(described).get('cleanup.policy') === 'compact') continue;
    throw new KafkaError(
      'INTERNAL_TOPIC_MISCONFIGURED',
      `The mirror's topic '${topic}' needs cleanup.policy=compact and ${sizes.get(topic)} partitions, or progress would be lost.`,
    );
  }
}

/** Gives each topic a copy with as many partitions. Resolves to the largest batch that each copy takes, by the source's name. */
export async function prepareCopies(
  { source, target }: Clusters,
  flow: Flow,
  topics: readonly TopicMetadata[],
  signal: AbortSignal,
): Promise<Map<string, number>> {
  const names = topics.map(({ topic }) => flow.targetTopic(topic));
  const originals = await describeTopicConfigs(
    source,
    topics.map(({ topic }) => topic),
    { signal },
  );
  const missing = new Set(await missingOf(target, names, signal));
  if (missing.size > 0) {
    const [own] = await describeTopicConfigs(target, [ORIGINS_TOPIC], { signal });
    const entries = topics.map(({ topic, partitions }, index) => ({
      topic: flow.targetTopic(topic),
      partitions: partitions.length,
      replicationFactor: flow.settings.replicationFactor,
      configs: configsOfCopy(originals[index], valuesOf(own)),
    }));
    await createFitting(
      target,
      entries.filter(({ topic }) => missing.has(topic)),
      signal,
    );
  }
  const copies = await describeOnceListed(target, names, signal);
  const limits = new Map<string, number>();
  for (const [index, { topic, partitions }] of topics.entries()) {
    const copy = valuesOf(copies[index]);
    checkCopy(flow.targetTopic(topic), valuesOf(originals[index]), copy);
    await widen(target, flow.targetTopic(topic), partitions.length, signal);
    limits.set(topic, Number(copy.get('max.message.bytes') ?? USUAL_MAX_BATCH_BYTES));
  }
  return limits;
}

/** Sets on each copy what differs from the source. A setting that only the copy has is left alone. */
export async function syncConfigs(
  { source, target }: Clusters,
  flow: Flow,
  topics: readonly TopicMetadata[],
  signal: AbortSignal,
): Promise<void> {
  if (topics.length === 0) return;
  const [originals, copies] = await Promise.all([
    describeTopicConfigs(
      source,
      topics.map(({ topic }) => topic),
      { signal },
    ),
    describeTopicConfigs(
      target,
      topics.map(({ topic }) => flow.targetTopic(topic)),
      { signal },
    ),
  ]);
  for (const [index, copy] of copies.entries()) {
    const values = valuesOf(copy);
    for (const [name, value] of Object.entries(configsOfCopy(originals[index], values))) {
      if (values.get(name) === value) continue;
      const change = { type: 'topic', name: copy.topic, set: { [name]: value } } as const;
      await incrementalAlterConfigs(target, [change], { signal }).catch((error: unknown) => {
        if (signal.aborted) throw error;
        target.warnings.warn(`The target's topic '${copy.topic}' keeps its ${name}. ${messageOf(error)}`, { error });
      });
    }
  }
}

/** `defaults` are the target's. */
function configsOfCopy(original: TopicConfigs | undefined, defaults: Values): Record<string, string> {
  const configs: Record<string, string> = {};
  for (const { name, value, source } of original?.configs ?? []) {
    const isNeeded =
      source === 'topic' || name === 'cleanup.policy' || (KEEPING.includes(name) && value !== defaults.get(name));
    if (isNeeded && value !== null && !OF_THE_CLUSTER.test(name)) configs[name] = value;
  }
  const values = valuesOf(original);
  const limits = {
    'message.timestamp.before.max.ms': NO_LIMIT,
    'message.timestamp.difference.max.ms': NO_LIMIT,
    'message.timestamp.after.max.ms': values.get('message.timestamp.after.max.ms') ?? NO_LIMIT,
  };
  for (const [name, limit] of Object.entries(limits))
    if (BigInt(defaults.get(name) ?? NO_LIMIT) < BigInt(limit)) configs[name] = limit;
  if (defaults.get('message.timestamp.type') === 'LogAppendTime') configs['message.timestamp.type'] = 'CreateTime';
  return configs;
}

/** Another release or vendor may refuse a setting. If no record depends on that one, the topic is made without it. */
async function createFitting(target: Cluster, entries: readonly NewTopic[], signal: AbortSignal): Promise<void> {
  const again: NewTopic[] = [];
  for (const [entry, error] of await tryCreateTopics(target, entries, { signal })) {
    const { topic, configs = {} } = entry;
    if (error.code === 'TOPIC_ALREADY_EXISTS') {
      await createTopics(target, [{ topic }], { ifNotExists: true, signal });
      continue;
    }
    const words: readonly string[] = error.message.match(/[a-z]+(\.[a-z\d]+)*/g) ?? [];
    const refused = Object.keys(configs).find((name) => words.includes(name) && !ESSENTIAL.has(name));
    if (refused === undefined) throw error;
    target.logger.warn(`The target's topic '${topic}' is made without ${refused}. ${error.message}`, { topic, error });
    again.push({ ...entry, configs: Object.fromEntries(Object.entries(configs).filter(([name]) => name !== refused)) });
  }
  if (again.length > 0) await createFitting(target, again, signal);
}

function checkCopy(topic: string, original: Values, copy: Values): void {
  const isCompacted = (values: Values): boolean => values.get('cleanup.policy')?.includes('compact') ?? false;
  if (copy.get('message.timestamp.type') === 'LogAppendTime')
    throw unfitTargetError(
      topic,
      "would replace the records' timestamps, under LogAppendTime",
      'message.timestamp.type',
    );
  if (isCompacted(copy) && !isCompacted(original))
    throw unfitTargetError(topic, "is compacted and the source's is not, so it would drop records", 'cleanup.policy');
}

async function widen(target: Cluster, topic: string, totalCount: number, signal: AbortSignal): Promise<void> {
  const count = target.metadata.topic(topic)?.partitions.length ?? 0;
  if (count > totalCount)
    target.warnings.warn(
      `The target's topic '${topic}' has ${count} partitions and the source's ${totalCount}, so producers would place keys differently there.`,
      { topic },
    );
  if (count >= totalCount) return;
  // Another process may have been first.
  await createPartitions(target, [{ topic, totalCount }], { signal }).catch(ignoring('INVALID_PARTITIONS'));
  await missingOf(target, [topic], signal);
  if ((target.metadata.topic(topic)?.partitions.length ?? 0) < totalCount)
    throw restartError(`The target's topic '${topic}' does not have ${totalCount} partitions yet.`);
}

/** A topic that another process is just making has a name before it has partitions, and not on all brokers at once. */
function describeOnceListed(target: Cluster, topics: readonly string[], signal: AbortSignal): Promise<TopicConfigs[]> {
  return target.retry("describe the target's topics", { signal }, async (signal) => {
    for (const { topic, errorCode } of await target.refresh(topics, { signal }))
      throwIfError(errorCode, `describe the target's topic '${topic}'`);
    return describeTopicConfigs(target, topics, { signal }).catch((error: unknown) => {
      throw codeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION' ? restartError(messageOf(error), error) : error;
    });
  });
}

/** Refreshes their metadata too. */
export async function missingOf(cluster: Cluster, topics: readonly string[], signal: AbortSignal): Promise<string[]> {
  const known = await cluster.retry('look for topics', { signal }, (signal) => cluster.refresh(topics, { signal }));
  return known.flatMap(({ topic, errorCode }) => (errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION ? topic : []));
}

function valuesOf(described: TopicConfigs | undefined): Values {
  return new Map(described?.configs.map(({ name, value }) => [name, value]));
}
