import { now } from '../../../../src/base/clock.js';
import type { Cluster } from '../../../../src/cluster/cluster.js';
import type { TopicMetadata } from '../../../../src/cluster/metadata.js';
import { BrokerError, ErrorCode } from '../../../../src/protocol/error-codes.js';
import type { PartitionMetadata } from '../../types/index.js';
import { withRetries, type RetrySettings } from '../client/retry.js';
import { KafkaJSError, KafkaJSNonRetriableError } from '../errors/classes.js';

/** Topics' partitions, as a partitioner takes them. */
export class Topics {
  readonly #cluster: Cluster;
  readonly #retry: RetrySettings;
  readonly #allowAutoCreate: boolean;
  readonly #asking = new Map<string, Promise<PartitionMetadata[]>>();
  readonly #converted = new WeakMap<TopicMetadata, PartitionMetadata[]>();

  constructor(cluster: Cluster, retry: RetrySettings, allowAutoCreate: boolean) {
    this.#cluster = cluster;
    this.#retry = retry;
    this.#allowAutoCreate = allowAutoCreate;
  }

  /** Undefined if the cluster has to be asked. */
  known(topic: string): PartitionMetadata[] | undefined {
    const { metadata, settings } = this.#cluster;
    const known = metadata.topic(topic);
    const isUsable = known && known.partitions.length > 0 && now() - known.updatedAt <= settings.metadataMaxAgeMs;
    return isUsable ? this.#partitionsOf(known) : undefined;
  }

  /** Calls that come together share one answer. */
  ask(topic: string): Promise<PartitionMetadata[]> {
    const answer = this.#asking.get(topic) ?? this.#ask(topic).finally(() => this.#asking.delete(topic));
    this.#asking.set(topic, answer);
    return answer;
  }

  async #ask(topic: string): Promise<PartitionMetadata[]> {
    const attempt = async (): Promise<PartitionMetadata[]> => {
      const [known] = await this.#cluster.refresh([topic], { allowAutoCreate: this.#allowAutoCreate });
      if (known && known.partitions.length > 0) return this.#partitionsOf(known);
      throw new BrokerError(known?.errorCode || ErrorCode.LEADER_NOT_AVAILABLE, `send to topic '${topic}'`);
    };
    try {
      return await withRetries(this.#retry, attempt, this.#cluster.closed);
    } catch (error) {
      // KafkaJS wraps what it cannot retry here, though not what a leader refuses.
      const isBare = error instanceof KafkaJSError && !(error instanceof KafkaJSNonRetriableError);
      throw isBare ? new KafkaJSNonRetriableError(error, { cause: error }) : error;
    }
  }

  #partitionsOf(topic: TopicMetadata): PartitionMetadata[] {
    let partitions = this.#converted.get(topic);
    if (partitions) return partitions;
    partitions = topic.partitions.map(({ partition, leader, replicas, inSyncReplicas, offlineReplicas }) => ({
      partitionErrorCode: leader === null ? ErrorCode.LEADER_NOT_AVAILABLE : ErrorCode.NONE,
      partitionId: partition,
      leader: leader ?? -1,
      replicas: [...replicas],
      isr: [...inSyncReplicas],
      offlineReplicas: [...offlineReplicas],
    }));
    this.#converted.set(topic, partitions);
    return partitions;
  }
}
