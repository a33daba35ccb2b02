/** Looking at transactions and producers, as when one that hangs holds readers back. */
import { arrayOf, integer, oneOf, type Rules } from '../base/options.js';
import { comparePartitions, fromTopics, type TopicPartition } from '../base/partitions.js';
import type { WaitOptions } from '../base/wait.js';
import type { Cluster } from '../cluster/cluster.js';
import { wantedTopics } from '../cluster/committed-offsets.js';
import { Coordinator } from '../cluster/coordinator.js';
import { askLeaders } from '../cluster/leaders.js';
import { DescribeProducers } from '../protocol/apis/admin/describe-producers.js';
import { DescribeTransactions } from '../protocol/apis/admin/describe-transactions.js';
import { ListTransactions } from '../protocol/apis/admin/list-transactions.js';
import { BrokerError, ErrorCode, throwIfError } from '../protocol/error-codes.js';
import { checkEach, checkPartitions } from './arguments.js';
import { needing } from './versions.js';

/** The state of a transactional id, under Kafka's name. */
export type TransactionState =
  | 'Empty'
  | 'Ongoing'
  | 'PrepareCommit'
  | 'PrepareAbort'
  | 'CompleteCommit'
  | 'CompleteAbort'
  | 'PrepareEpochFence'
  | 'Unknown';

/** Options of `admin.listTransactions()`. */
export interface ListTransactionsOptions extends WaitOptions {
  /** Only those in one of these states. Default: all. */
  readonly states?: readonly TransactionState[];
  /** Only those of these producers. Default: all. */
  readonly producerIds?: readonly bigint[];
  /** Only those that began longer ago than this. It needs Kafka 3.8. */
  readonly durationMs?: number;
}

/** A transactional id that `admin.listTransactions()` found. */
export interface TransactionListing {
  readonly transactionalId: string;
  readonly producerId: bigint;
  readonly state: TransactionState;
}

/** A transactional id, and its latest transaction. */
export interface TransactionDescription extends TransactionListing {
  readonly producerEpoch: number;
  readonly transactionTimeoutMs: number;
  /** Null if it has begun none. */
  readonly transactionStartTimeMs: number | null;
  /** Those that the transaction has yet to end in, sorted. */
  readonly partitions: readonly TopicPartition[];
}

/** What a partition's leader remembers of an idempotent or transactional producer. */
export interface ProducerState {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly lastSequence: number;
  readonly lastTimestamp: number;
  /** Where its open transaction begins. Null if it has none. */
  readonly currentTransactionStartOffset: bigint | null;
}

/** The producers of one partition. */
export interface PartitionProducers extends TopicPartition {
  readonly activeProducers: readonly ProducerState[];
}

const STATES: readonly TransactionState[] = [
  'Empty',
  'Ongoing',
  'PrepareCommit',
  'PrepareAbort',
  'CompleteCommit',
  'CompleteAbort',
  'PrepareEpochFence',
  'Unknown',
];

export const listTransactionsRules: Rules<Omit<ListTransactionsOptions, 'signal'>> = {
  states: arrayOf(`an array of states, each ${oneOf(...STATES).expected}`, oneOf(...STATES).accepts),
  producerIds: arrayOf('an array of bigints', (id) => typeof id === 'bigint'),
  durationMs: integer(0, Number.MAX_SAFE_INTEGER),
};

export async function listTransactions(
  cluster: Cluster,
  { states, producerIds, durationMs, signal }: ListTransactionsOptions,
): Promise<TransactionListing[]> {
  // To a broker, an empty filter means all.
  if (states?.length === 0 || producerIds?.length === 0) return [];
  const request = {
    stateFilters: states ?? [],
    producerIdFilters: producerIds ?? [],
    durationFilter: BigInt(durationMs ?? -1),
  };
  const [minVersion, explain] =
    durationMs === undefined ? [0, needing('3.0', 'listTransactions')] : [1, needing('3.8', "The option 'durationMs'")];
  const all = await cluster.retry('list the transactions', { signal }, async (signal) => {
    await cluster.refresh([], { signal });
    const asked = cluster.metadata.nodes.map(async ({ nodeId }) => {
      const response = await cluster.send(nodeId, ListTransactions, request, { signal, minVersion }).catch(explain);
      throwIfError(response.errorCode, `list the transactions of broker ${nodeId}`);
      return response.transactionStates;
    });
    return (await Promise.all(asked)).flat();
  });
  // While an id moves, two brokers may list it.
  return [...new Map(all.map((listed) => [listed.transactionalId, listed])).values()]
    .map(({ transactionState, ...listed }) => ({ ...listed, state: stateOf(transactionState) }))
    .sort((a, b) => (a.transactionalId < b.transactionalId ? -1 : 1));
}

export async function describeTransactions(
  cluster: Cluster,
  transactionalIds: readonly string[],
  limits: WaitOptions,
): Promise<TransactionDescription[]> {
  checkEach('describeTransactions', 'transactional id', transactionalIds);
  const describe = (transactionalId: string): Promise<TransactionDescription> => {
    const coordinator = new Coordinator(cluster, transactionalId, 'transaction');
    const action = `describe transactional id '${transactionalId}'`;
    return cluster.retry(action, limits, async (signal) => {
      const {
        transactionStates: [found],
      } = await coordinator
        .send(DescribeTransactions, { transactionalIds: [transactionalId] }, { signal })
        .catch(needing('3.0', 'describeTransactions'));
      if (!found) throw new BrokerError(ErrorCode.UNKNOWN_SERVER_ERROR, action);
      const { errorCode, transactionState, transactionStartTimeMs: startedAt, topics, ...rest } = found;
      coordinator.check(errorCode, action);
      return {
        ...rest,
        state: stateOf(transactionState),
        transactionStartTimeMs: startedAt < 0n ? null : Number(startedAt),
        partitions: topics
          .flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })))
          .sort(comparePartitions),
      };
    });
  };
  return Promise.all(transactionalIds.map(describe));
}

export async function describeProducers(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  { signal }: WaitOptions,
): Promise<PartitionProducers[]> {
  checkPartitions('describeProducers', partitions);
  const question = { action: 'describe the producers', partitions, signal };
  const answers = await askLeaders(cluster, question, async (leader, led, signal) => {
    const { topics } = await cluster
      .send(leader, DescribeProducers, { topics: wantedTopics(led) }, { signal })
      .catch(needing('2.8', 'describeProducers'));
    return fromTopics(topics);
  });
  return answers.map(({ topic, partition, activeProducers }) => ({
    topic,
    partition,
    activeProducers: activeProducers.map(
      ({ producerId, producerEpoch, lastSequence, lastTimestamp, currentTxnStartOffset: start }) => ({
        producerId,
        producerEpoch,
        lastSequence,
        lastTimestamp: Number(lastTimestamp),
        currentTransactionStartOffset: start < 0n ? null : start,
      }),
    ),
  }));
}

function stateOf(name: string): TransactionState {
  return STATES.find((state) => state === name) ?? 'Unknown';
}
