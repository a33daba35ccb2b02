import type { Admin } from '../../admin/admin.js';
import { exponentialBackoff } from '../../base/backoff.js';
import { codeOf, isRetriable, KafkaError, messageOf, TimeoutError } from '../../base/errors.js';
import type { Log } from '../../base/logger.js';
import { sleep } from '../../base/wait.js';
import { storesOf, type Plan } from '../topology/plan.js';
import { createInternalTopic } from './creation.js';
import { internalConfigs, mendingsFor, type InternalConfigs, type Mending } from './internal-configs.js';
import { inputTopics, missingInputs, partitionCounts } from './partition-counts.js';
import { HIDING_CODES, unless, valueOf } from './readable-configs.js';

export interface PrepareOptions {
  /** Undefined for the broker's default. */
  readonly replicationFactor: number | undefined;
  readonly logger: Log;
  readonly signal: AbortSignal;
}

/** About 1.5 seconds: an input made a moment ago may be news to the broker, but a misspelt one should fail soon. */
const TRIES_FOR_INPUT = 6;
/** About a minute, since the controller is known to have the topic. */
const TRIES_FOR_INTERNAL = 65;
const backoff = exponentialBackoff(50, 1000);

/**
 * Creates the internal topics that are missing, checks and mends their settings, and returns the partition count of every topic in the
 * plan. Instances may race: whoever creates a topic, each goes by what the brokers say afterwards.
 */
export async function prepareTopics(admin: Admin, plan: Plan, options: PrepareOptions): Promise<Map<string, number>> {
  const { replicationFactor, signal } = options;
  const inputs = inputTopics(plan);
  const internal = internalConfigs(plan);
  const stores = storesOf(plan);
  const windowed = new Set(stores.filter((store) => store.retentionMs !== undefined).map((store) => store.changelog));
  const existing = new Map<string, number>();
  let inputReplicationFactor = 1;
  const lookUp = async (topic: string): Promise<boolean> => {
    const [found] = (await unless(['UNKNOWN_TOPIC_OR_PARTITION'], admin.describeTopics([topic], { signal }))) ?? [];
    if (found) existing.set(topic, found.partitions.length);
    if (inputs.includes(topic))
      inputReplicationFactor = Math.max(inputReplicationFactor, found?.partitions[0]?.replicas.length ?? 0);
    return found !== undefined;
  };

  await Promise.all([
    ...inputs.map((topic) => persist(TRIES_FOR_INPUT, signal, () => lookUp(topic))),
    ...Array.from(internal.keys(), lookUp),
  ]);
  const counts = partitionCounts(plan, existing);

  const prepare = async ([topic, configs]: [string, InternalConfigs]): Promise<void> => {
    const entry = { topic, partitions: counts.get(topic), replicationFactor, inputReplicationFactor, configs };
    const isReady = await persist(TRIES_FOR_INTERNAL, signal, async () => {
      if (!existing.has(topic)) {
        await unless(['TOPIC_ALREADY_EXISTS'], createInternalTopic(admin, entry, signal));
        if (!(await lookUp(topic))) return false;
      }
      return inspect(admin, topic, configs, { ...options, isWindowed: windowed.has(topic) });
    });
    if (isReady) return;
    throw new TimeoutError(
      `The brokers still do not know the internal topic '${topic}' after a minute. ` +
        'If it is being deleted, start again once it is gone.',
    );
  };
  await Promise.all(Array.from(internal, prepare));
  return partitionCounts(plan, existing);
}

/** For topics that the program reads, and that no task has. */
export async function requireInputs(
  admin: Admin,
  plan: Plan,
  topics: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  for (const topic of topics) {
    const describe = () => unless(['UNKNOWN_TOPIC_OR_PARTITION'], admin.describeTopics([topic], { signal }));
    const exists = await persist(TRIES_FOR_INPUT, signal, async () => (await describe()) !== undefined);
    if (!exists) throw missingInputs(plan, [topic]);
  }
}

/** False if the broker that answered has not heard of the topic yet. */
async function inspect(
  admin: Admin,
  topic: string,
  wanted: InternalConfigs,
  { logger, signal, isWindowed }: PrepareOptions & { readonly isWindowed: boolean },
): Promise<boolean> {
  try {
    const [actual] = await admin.describeTopicConfigs([topic], { signal });
    if (actual) await mend(admin, topic, mendingsFor(actual, wanted), signal);
    if (actual && valueOf(actual, 'cleanup.policy') !== undefined) return true;
  } catch (error) {
    if (codeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION') return false;
    if (!HIDING_CODES.includes(codeOf(error))) throw error;
    // Earlier versions made these with a retention, and all others as they must be.
    if (isWindowed && codeOf(error) === 'TOPIC_AUTHORIZATION_FAILED') {
      throw new KafkaError(
        'TOPIC_AUTHORIZATION_FAILED',
        `Cannot tell whether Kafka would delete open windows from the changelog '${topic}'. Give this principal the ` +
          'right to DescribeConfigs on it.',
        { cause: error },
      );
    }
  }
  logger.warn(
    `The settings of the internal topic '${topic}' go unchecked, since DescribeConfigs is refused or does not tell ` +
      `them. It must have cleanup.policy=${wanted['cleanup.policy']}.`,
    { topic },
  );
  return true;
}

/** Any one of `mendings` will do. */
async function mend(admin: Admin, topic: string, mendings: readonly Mending[], signal: AbortSignal): Promise<void> {
  const [best] = mendings;
  if (!best) return;
  let cause: unknown;
  for (const set of mendings) {
    try {
      await admin.incrementalAlterConfigs([{ type: 'topic', name: topic, set }], { signal });
      return;
    } catch (error) {
      if (signal.aborted || isRetriable(error) || codeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION') throw error;
      cause ??= error;
    }
  }
  const settings = Object.entries(best).map(([name, value]) => `${name}=${value}`);
  throw new KafkaError(
    'INTERNAL_TOPIC_MISCONFIGURED',
    `The settings of the internal topic '${topic}' would let Kafka delete or alter records that are still needed. ` +
      `Set ${settings.join(',')} on it, or give this principal the right to AlterConfigs. ${messageOf(cause)}`,
    { cause },
  );
}

/** Tries until an attempt succeeds. False means that none did. */
async function persist(tries: number, signal: AbortSignal, attempt: () => Promise<boolean>): Promise<boolean> {
  for (let failures = 1; !(await attempt()); failures++) {
    if (failures === tries) return false;
    await sleep(backoff(failures), signal);
  }
  return true;
}
