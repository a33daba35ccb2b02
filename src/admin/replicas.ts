/** What the metadata does not say about a partition's replicas. */
import { codeOf, KafkaError } from '../base/errors.js';
import { comparePartitions, fromTopics, type TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { wantedTopics } from '../cluster/committed-offsets.js';
import type { RequestOf } from '../protocol/api.js';
import { DescribeTopicPartitions } from '../protocol/apis/admin/describe-topic-partitions.js';
import { ListPartitionReassignments } from '../protocol/apis/admin/list-partition-reassignments.js';
import { ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { checkEach, checkPartitions } from './arguments.js';
import { findController } from './controller.js';
import { topicRefusal } from './descriptions.js';

/** A partition that is moving between brokers, which are given by node id. */
export interface PartitionReassignment extends TopicPartition {
  /** Those being added and removed included. */
  readonly replicas: readonly number[];
  readonly addingReplicas: readonly number[];
  readonly removingReplicas: readonly number[];
}

/** The replicas that may lead a partition although they are out of sync (KIP-966). */
export interface EligibleLeaders extends TopicPartition {
  readonly eligibleLeaderReplicas: readonly number[];
  readonly lastKnownElr: readonly number[];
}

/** Options of `admin.listPartitionReassignments()`. */
export interface ListPartitionReassignmentsOptions extends WaitOptions {
  /** Only those among these. Default: all. */
  readonly partitions?: readonly TopicPartition[];
}

export async function listPartitionReassignments(
  cluster: Cluster,
  { partitions, ...limits }: ListPartitionReassignmentsOptions,
): Promise<PartitionReassignment[]> {
  if (partitions) checkPartitions('listPartitionReassignments', partitions);
  const action = 'list the reassignments';
  return cluster.retry(action, limits, async (signal, failures) => {
    const controller = await findController(cluster, failures > 0, signal);
    const request = {
      timeoutMs: cluster.settings.requestTimeoutMs,
      topics: partitions ? wantedTopics(partitions) : null,
    };
    const { errorCode, topics } = await cluster.send(controller, ListPartitionReassignments, request, { signal });
    throwIfError(errorCode, action);
    return fromTopics(topics).sort(comparePartitions);
  });
}

export async function listEligibleLeaders(
  cluster: Cluster,
  topics: readonly string[],
  limits: WaitOptions,
): Promise<EligibleLeaders[]> {
  checkEach('listEligibleLeaders', 'topic', topics);
  // To a broker, no topics means all.
  if (topics.length === 0) return [];
  const names = Array.from(new Set(topics), (name) => ({ name }));
  return cluster.retry('list the eligible leaders', limits, async (signal) => {
    const found: EligibleLeaders[] = [];
    let cursor: { topicName: string; partitionIndex: number } | null = null;
    do {
      const request: RequestOf<typeof DescribeTopicPartitions> = { topics: names, cursor };
      const page = await cluster.sendToAny(DescribeTopicPartitions, request, { signal }).catch(explainVersion);
      for (const answer of page.topics) {
        const topic = answer.name ?? '';
        if (answer.errorCode !== ErrorCode.NONE) throw topicRefusal(`describe topic '${topic}'`, answer);
        for (const { partitionIndex: partition, eligibleLeaderReplicas: elr, lastKnownElr } of answer.partitions)
          found.push({ topic, partition, eligibleLeaderReplicas: elr ?? [], lastKnownElr: lastKnownElr ?? [] });
      }
      cursor = page.nextCursor;
    } while (cursor);
    return found.sort(comparePartitions);
  });
}

function explainVersion(cause: unknown): never {
  if (codeOf(cause) !== 'UNSUPPORTED_VERSION') throw cause;
  const message = 'listEligibleLeaders needs Kafka 3.8 or later, without ZooKeeper (KIP-966).';
  throw new KafkaError('UNSUPPORTED_VERSION', message, { cause });
}
