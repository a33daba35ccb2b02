import { isRetriable, KafkaError } from '../base/errors.js';
import { groupBy, partitionName, type TopicPartition } from '../base/partitions.js';
import type { Limits } from '../base/wait.js';
import { BrokerError, ErrorCode } from '../protocol/error-codes.js';
import type { Cluster } from './cluster.js';

/** A new topic takes a moment to reach every broker, so "unknown" is believed only after a few tries. */
export const TRIES_FOR_UNKNOWN = 4;

export interface PartitionAnswer extends TopicPartition {
  readonly errorCode: number;
}

/**
 * Puts a question to the leader of each partition, one request a broker, until all have answered.
 * The answers come in the order of `partitions`. `action` completes "Could not ...".
 */
export function askLeaders<Query extends TopicPartition, Answer extends PartitionAnswer>(
  cluster: Cluster,
  { action, partitions, ...limits }: Limits & { action: string; partitions: readonly Query[] },
  ask: (leader: number, partitions: Query[], signal: AbortSignal) => Promise<Answer[]>,
): Promise<Answer[]> {
  const { metadata } = cluster;
  const answers = new Map<string, Answer>();
  const succeeded = (partition: TopicPartition): boolean =>
    answers.get(partitionName(partition))?.errorCode === ErrorCode.NONE;

  return cluster.retry(action, limits, async (signal, failures) => {
    const open = partitions.filter((partition) => !succeeded(partition));
    const topics = open.map(({ topic }) => topic);
    if (failures > 0 || open.some((partition) => !metadata.partition(partition)))
      await cluster.refresh(topics, { signal });
    const byLeader = groupBy(open, (partition) => metadata.partition(partition)?.leader ?? null);
    const asked = Array.from(byLeader, async ([leader, led]) => {
      if (leader !== null)
        for (const answer of await ask(leader, led, signal)) answers.set(partitionName(answer), answer);
      const errorOf = (partition: Query): KafkaError => {
        const errorCode = answers.get(partitionName(partition))?.errorCode;
        if (leader === null || errorCode === undefined) return leaderlessError(cluster, action, partition, failures);
        return new BrokerError(errorCode, `${action} of ${partitionName(partition)}`);
      };
      throwWorst(led.filter((partition) => !succeeded(partition)).map(errorOf));
    });
    const outcomes = await Promise.allSettled(asked);
    throwWorst(outcomes.flatMap((outcome): unknown[] => (outcome.status === 'rejected' ? [outcome.reason] : [])));
    return partitions.flatMap((partition) => answers.get(partitionName(partition)) ?? []);
  });
}

/** Throws the first error that no retry can mend, or else the first. */
export function throwWorst(errors: readonly unknown[]): void {
  if (errors.length > 0) throw errors.find((error) => !isRetriable(error)) ?? errors[0];
}

function leaderlessError(
  { metadata }: Cluster,
  action: string,
  partition: TopicPartition,
  failures: number,
): KafkaError {
  const subject = `${action} of ${partitionName(partition)}`;
  if (metadata.partition(partition)) return new BrokerError(ErrorCode.LEADER_NOT_AVAILABLE, subject);
  const errorCode = metadata.topic(partition.topic)?.errorCode ?? ErrorCode.NONE;
  const error = new BrokerError(
    errorCode === ErrorCode.NONE ? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION : errorCode,
    subject,
  );
  const isBelieved = error.code === 'UNKNOWN_TOPIC_OR_PARTITION' && failures >= TRIES_FOR_UNKNOWN;
  return isBelieved ? new KafkaError(error.code, error.message) : error;
}
