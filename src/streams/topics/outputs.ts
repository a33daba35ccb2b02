import type { Admin } from '../../admin/admin.js';
import { codeOf, KafkaError } from '../../base/errors.js';
import type { Log } from '../../base/logger.js';
import type { Cluster } from '../../cluster/cluster.js';
import { ErrorCode, throwIfError } from '../../protocol/error-codes.js';
import { configsOf, valueOf } from './readable-configs.js';

/** A topic made a moment ago, or by this very request, may be news to the broker. */
const TRIES_FOR_UNKNOWN = 7;

/** Brokers that create topics on first use do so now. With others, every commit would time out and be tried again. */
export async function requireOutputs(cluster: Cluster, topics: readonly string[], signal: AbortSignal): Promise<void> {
  if (topics.length === 0) return;
  await cluster.retry('find the output topics', { signal }, async (signal, failures) => {
    for (const { topic, errorCode } of await cluster.refresh(topics, { signal, allowAutoCreate: true })) {
      if (errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION && failures >= TRIES_FOR_UNKNOWN) {
        const message = `The program writes to '${topic}', which does not exist. Check the spelling, or create it first.`;
        throw new KafkaError('MISSING_SINK_TOPIC', message);
      }
      throwIfError(errorCode, `find the output topic '${topic}'`);
    }
  });
}

/** A key's windows share that key, so compaction would keep only one of them. `sinks` has each topic's step. */
export async function refuseCompactedOutputs(
  admin: Admin,
  sinks: ReadonlyMap<string, string>,
  { logger, signal }: { readonly logger: Log; readonly signal: AbortSignal },
): Promise<void> {
  for (const [topic, step] of sinks) {
    const configs = await configsOf(admin, topic, signal).catch((cause: unknown) => {
      if (codeOf(cause) !== 'UNKNOWN_TOPIC_OR_PARTITION') throw cause;
      // The topic exists, but the broker that was asked has yet to hear of it.
      throw new KafkaError('LEADER_NOT_AVAILABLE', `Not all brokers know '${topic}' yet.`, { cause, retriable: true });
    });
    const unchecked = `'${topic}' gets windowed results and must not be compacted. To check that takes DescribeConfigs.`;
    if (!configs) logger.warn(unchecked, { topic });
    const policy = configs && valueOf(configs, 'cleanup.policy')?.toLowerCase();
    if (!policy?.includes('compact')) continue;
    throw new KafkaError(
      'OUTPUT_COMPACTED',
      `Step '${step}' writes all windows of a key to '${topic}' under that one key, and with cleanup.policy=${policy} ` +
        'Kafka would keep only the last. Set cleanup.policy=delete on the topic, or put the window into the key with ' +
        'toStream().selectKey().',
    );
  }
}
