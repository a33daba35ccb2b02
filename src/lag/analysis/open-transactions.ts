import { groupBy, partitionName, type TopicPartition } from '../../base/partitions.js';
import type { OpenTransaction } from '../report.js';
import type { Blocker } from '../sampling/transactions.js';

/** Those at which these partitions' committed reads stop, each once. The oldest come first, and those of unknown age last. */
export function openTransactionsIn(
  partitions: readonly TopicPartition[],
  blockers: ReadonlyMap<string, Blocker>,
): OpenTransaction[] {
  if (blockers.size === 0) return [];
  const found = partitions.flatMap((partition) => blockers.get(partitionName(partition)) ?? []);
  const keyOf = ({ producerId, startedAt, at }: Blocker): string => `${producerId ?? partitionName(at)} ${startedAt}`;
  return [...groupBy(found, keyOf).values()]
    .map((same) => {
      const { transactionalId = null, producerId = null, startedAt = null } = same[0] ?? {};
      return { transactionalId, producerId, startedAt, partitions: same.map(({ at }) => at) };
    })
    .sort((a, b) => (a.startedAt ?? Number.MAX_VALUE) - (b.startedAt ?? Number.MAX_VALUE));
}
