/** Who holds a partition's last stable offset back. Whatever a broker does not tell stays unknown, and fails nothing. */
import { fromTopics, groupBy, partitionName, type PartitionOffset } from '../../base/partitions.js';
import type { Cluster } from '../../cluster/cluster.js';
import { wantedTopics } from '../../cluster/committed-offsets.js';
import { DescribeProducers } from '../../protocol/apis/admin/describe-producers.js';
import { DescribeTransactions } from '../../protocol/apis/admin/describe-transactions.js';
import { ListTransactions } from '../../protocol/apis/admin/list-transactions.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import type { OpenTransaction } from '../report.js';

/** A transaction, as the first that is open in one partition. */
export interface Blocker extends Omit<OpenTransaction, 'partitions'> {
  readonly at: PartitionOffset;
}

interface Coordinated {
  readonly transactionalId: string;
  readonly startedAt: number;
  /** The names of those that its present transaction has yet to end in. */
  readonly partitions: ReadonlySet<string>;
}

/** By the names of partitions. `stable` has their last stable offsets. It takes up to three requests a broker. */
export async function sampleTransactions(
  cluster: Cluster,
  stable: readonly PartitionOffset[],
  signal: AbortSignal,
): Promise<Map<string, Blocker>> {
  const producers = await producersAt(cluster, stable, signal);
  const coordinated = await transactionsOf(cluster, [...new Set(producers.values())], signal);
  signal.throwIfAborted();
  return new Map(
    stable.map((at) => {
      const name = partitionName(at);
      const producerId = producers.get(name) ?? null;
      const found = producerId === null ? undefined : coordinated.get(producerId);
      // If the coordinator has ended the transaction that the leader still has open, its time is another's.
      const startedAt = found?.partitions.has(name) ? found.startedAt : null;
      return [name, { at, producerId, transactionalId: found?.transactionalId ?? null, startedAt }];
    }),
  );
}

async function producersAt(
  cluster: Cluster,
  stable: readonly PartitionOffset[],
  signal: AbortSignal,
): Promise<Map<string, bigint>> {
  const offsets = new Map(stable.map((at) => [partitionName(at), at.offset]));
  const producers = new Map<string, bigint>();
  const byLeader = groupBy(stable, (at) => cluster.metadata.partition(at)?.leader ?? -1);
  await Promise.allSettled(
    Array.from(byLeader, async ([leader, led]) => {
      const { topics } = await cluster.send(leader, DescribeProducers, { topics: wantedTopics(led) }, { signal });
      for (const answer of fromTopics(topics)) {
        const name = partitionName(answer);
        const first = answer.activeProducers.find((each) => each.currentTxnStartOffset === offsets.get(name));
        if (first) producers.set(name, first.producerId);
      }
    }),
  );
  return producers;
}

/** Each broker is asked by itself, since one that is down must not hide the transactions of the others. */
async function transactionsOf(
  cluster: Cluster,
  producerIdFilters: readonly bigint[],
  signal: AbortSignal,
): Promise<Map<bigint, Coordinated>> {
  const found = new Map<bigint, Coordinated>();
  // To a broker, an empty filter means all.
  if (producerIdFilters.length === 0) return found;
  const filters = { stateFilters: [], producerIdFilters, durationFilter: -1n };
  await Promise.allSettled(
    cluster.metadata.nodes.map(async ({ nodeId }) => {
      const listed = await cluster.send(nodeId, ListTransactions, filters, { signal });
      const transactionalIds = listed.transactionStates.map(({ transactionalId }) => transactionalId);
      if (transactionalIds.length === 0) return;
      const { transactionStates } = await cluster.send(nodeId, DescribeTransactions, { transactionalIds }, { signal });
      for (const { errorCode, producerId, transactionalId, transactionStartTimeMs, topics } of transactionStates) {
        if (errorCode !== ErrorCode.NONE) continue;
        const names = topics.flatMap(({ topic, partitions }) =>
          partitions.map((partition) => partitionName({ topic, partition })),
        );
        found.set(producerId, {
          transactionalId,
          startedAt: Number(transactionStartTimeMs),
          partitions: new Set(names),
        });
      }
    }),
  );
  return found;
}
