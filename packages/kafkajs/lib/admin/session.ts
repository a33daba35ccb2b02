import { describeTopics } from '../../../../src/admin/descriptions.js';
import { KafkaError, TimeoutError } from '../../../../src/base/errors.js';
import { topicPartition, type TopicPartition } from '../../../../src/base/partitions.js';
import type { KafkaCore } from '../../../../src/client/core.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import type { Logger } from '../../types/index.js';
import { pausesMs, retrySettings, type RetrySettings } from '../client/retry.js';
import { KafkaJSProtocolError, type ErrorType } from '../errors/classes.js';
import { errorTypeOf } from '../errors/translate.js';

/** What an admin call works with. It checks its arguments before it asks for the cluster, which connects if need be. */
export interface Session {
  readonly logger: Logger;
  cluster(): Promise<Cluster>;
}

/** What KafkaJS's results keep of a broker's answer. */
export const SUCCESS = { errorCode: 0, errorMessage: null } as const;

const clusters = new WeakMap<KafkaCore, Cluster>();

/** The connections for administration, which close with the core. */
export function adminCluster(core: KafkaCore, retry: RetrySettings = retrySettings()): Cluster {
  const known = clusters.get(core);
  if (known) return known;
  const options = { defaultApiTimeoutMs: Math.ceil(Math.min(patienceMs(retry, core), 2 ** 31 - 1)) };
  const { cluster } = core.make(options, (made) => ({
    cluster: made,
    close() {
      made.close('admin');
      return Promise.resolve();
    },
  }));
  clusters.set(core, cluster);
  return cluster;
}

/** The core retries for a time: here that of one request, and of all the pauses that `retry` allows. */
function patienceMs(retry: RetrySettings, core: KafkaCore): number {
  return Math.min(core.settings.requestTimeoutMs, 30_000) + pausesMs(retry);
}

/** Drover takes a missing topic for final, where KafkaJS marks it as retriable. */
export function refusalOf(error: KafkaError): ErrorType {
  if (error instanceof TimeoutError && error.cause instanceof KafkaError) return refusalOf(error.cause);
  const type = errorTypeOf(error);
  return error.code === 'UNKNOWN_TOPIC_OR_PARTITION' ? { ...type, retriable: true } : type;
}

export function protocolError(error: KafkaError): KafkaJSProtocolError {
  return new KafkaJSProtocolError(refusalOf(error));
}

export async function partitionsOf(cluster: Cluster, topics: readonly string[]): Promise<TopicPartition[]> {
  const described = await describeTopics(cluster, [...new Set(topics)], {});
  return described.flatMap(({ partitions }) => partitions.map(topicPartition));
}
