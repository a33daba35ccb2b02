/** Moving partitions between brokers, and their leadership between replicas. */
import { InvalidOptionError, KafkaError } from '../base/errors.js';
import { integer, type Rule } from '../base/options.js';
import {
  byTopic,
  comparePartitions,
  fromTopics,
  partitionName,
  toTopics,
  type TopicPartition,
} from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { AlterPartitionReassignments } from '../protocol/apis/admin/alter-partition-reassignments.js';
import { ElectionType, ElectLeaders } from '../protocol/apis/admin/elect-leaders.js';
import { BrokerError, ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { checkPartitions } from './arguments.js';
import { askControllerEach, findController } from './controller.js';
import { needing } from './versions.js';

/** Where a partition shall live. */
export interface NewPartitionReassignment extends TopicPartition {
  /** By node id, the preferred leader first. Null cancels a move that is under way. */
  readonly replicas: readonly number[] | null;
}

/** Options of `admin.alterPartitionReassignments()`. */
export interface AlterPartitionReassignmentsOptions extends WaitOptions {
  /** With false, which needs Kafka 4.1, a partition must keep its number of replicas. Default: true. */
  readonly allowReplicationFactorChange?: boolean;
}

/** Options of `admin.electLeaders()`. */
export interface ElectLeadersOptions extends WaitOptions {
  /** `'unclean'` gives a partition without a leader one that is out of sync, and loses records. Default: `'preferred'`. */
  readonly electionType?: 'preferred' | 'unclean';
  /** Default: all that need it. An unclean election must name them. */
  readonly partitions?: readonly TopicPartition[];
}

/** What an election did for one partition. */
export interface ElectionResult extends TopicPartition {
  /** False without an `error` means that it had the right leader already. */
  readonly elected: boolean;
  readonly error: KafkaError | null;
}

const replicas: Rule = {
  expected: 'an array of one or more node ids, or null',
  accepts: (value) => value === null || (Array.isArray(value) && value.length > 0 && value.every(integer().accepts)),
};
/** These say that the election may work if it is asked for again. */
const PASSING = new Set<number>([ErrorCode.NOT_CONTROLLER, ErrorCode.REQUEST_TIMED_OUT]);

/** Resolves to those that were refused. */
export async function reassignPartitions(
  cluster: Cluster,
  entries: readonly NewPartitionReassignment[],
  { allowReplicationFactorChange = true, signal }: AlterPartitionReassignmentsOptions,
): Promise<Map<NewPartitionReassignment, KafkaError>> {
  checkPartitions('alterPartitionReassignments', entries, { replicas });
  const question = { verb: 'reassign', noun: 'partition', labelOf: partitionName, entries, signal };
  const { refused } = await askControllerEach(cluster, question, async (controller, open, signal) => {
    const topics = toTopics(open, ({ partition, replicas }) => ({ partitionIndex: partition, replicas }));
    const request = { topics, allowReplicationFactorChange, timeoutMs: cluster.settings.requestTimeoutMs };
    const sending = cluster.send(controller, AlterPartitionReassignments, request, {
      signal,
      minVersion: allowReplicationFactorChange ? 0 : 1,
    });
    const response = await (allowReplicationFactorChange
      ? sending
      : sending.catch(needing('4.1', 'allowReplicationFactorChange: false')));
    throwIfError(response.errorCode, 'reassign partitions', response.errorMessage);
    const answers = new Map(fromTopics(response.responses).map((answer) => [partitionName(answer), answer]));
    return open.map((entry) => answers.get(partitionName(entry)));
  });
  return refused;
}

export async function electLeaders(
  cluster: Cluster,
  { electionType = 'preferred', partitions, signal }: ElectLeadersOptions,
): Promise<ElectionResult[]> {
  if (partitions) checkPartitions('electLeaders', partitions);
  else if (electionType === 'unclean')
    throw new InvalidOptionError("An unclean election loses records, so it needs the option 'partitions'.");
  if (partitions?.length === 0) return [];
  const request = {
    electionType: ElectionType[electionType],
    topicPartitions: partitions
      ? byTopic(partitions, (topic, ofTopic) => ({ topic, partitions: ofTopic.map(({ partition }) => partition) }))
      : null,
    timeoutMs: cluster.settings.requestTimeoutMs,
  };
  return cluster.retry('elect leaders', { signal }, async (signal, failures) => {
    const controller = await findController(cluster, failures > 0, signal);
    const response = await cluster.send(controller, ElectLeaders, request, { signal, minVersion: 1 });
    throwIfError(response.errorCode, 'elect leaders');
    const results = response.replicaElectionResults.flatMap(({ topic, partitionResult }) =>
      partitionResult.map(({ partitionId: partition, errorCode, errorMessage }): ElectionResult => {
        const elected = errorCode === ErrorCode.NONE;
        if (elected || errorCode === ErrorCode.ELECTION_NOT_NEEDED) return { topic, partition, elected, error: null };
        const error = new BrokerError(
          errorCode,
          `elect a leader for ${partitionName({ topic, partition })}`,
          errorMessage,
        );
        if (PASSING.has(errorCode)) throw error;
        return { topic, partition, elected, error };
      }),
    );
    return results.sort(comparePartitions);
  });
}
