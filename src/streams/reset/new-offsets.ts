import type { Admin } from '../../admin/admin.js';
import { InvalidOptionError } from '../../base/errors.js';
import {
  partitionName,
  partitionNames,
  withoutPartitions,
  type PartitionOffset,
  type TopicPartition,
} from '../../base/partitions.js';
import type { CommittedOffset } from '../../cluster/committed-offsets.js';
import { offsetsAt } from '../topics/log-offsets.js';

/** Where a reset moves the inputs' offsets. One that is outside its log becomes the nearer end. */
export type ResetTarget =
  | 'earliest'
  | 'latest'
  | { readonly offset: bigint }
  | { readonly timestamp: number }
  | { readonly shiftBy: bigint }
  | { readonly offsets: readonly PartitionOffset[] };

export async function newOffsets(
  admin: Admin,
  topics: readonly string[],
  to: ResetTarget,
  commits: readonly CommittedOffset[],
  signal: AbortSignal,
): Promise<PartitionOffset[]> {
  if (topics.length === 0) return [];
  const described = await admin.describeTopics([...new Set(topics)], { signal });
  const partitions = described.flatMap((topic) => topic.partitions);
  // The ends come first: a record that arrives between the look-ups must not be skipped.
  const ends = await offsetsAt(admin, partitions, 'latest', { signal });
  if (to === 'latest') return ends;
  const starts = await offsetsAt(admin, partitions, 'earliest', { signal });
  if (to === 'earliest') return starts;

  const wanted = new Map(
    (await offsetsFor(admin, starts, to, commits, signal)).map((one) => [partitionName(one), one.offset]),
  );
  return ends.map((end, index) => {
    const [start, offset] = [starts[index]?.offset ?? 0n, wanted.get(partitionName(end)) ?? end.offset];
    return { ...end, offset: offset < start ? start : offset > end.offset ? end.offset : offset };
  });
}

/** Null stands for the end. */
async function offsetsFor(
  admin: Admin,
  starts: readonly PartitionOffset[],
  to: Exclude<ResetTarget, string>,
  commits: readonly CommittedOffset[],
  signal: AbortSignal,
): Promise<readonly (TopicPartition & { readonly offset: bigint | null })[]> {
  if ('offset' in to) return starts.map((start) => ({ ...start, offset: to.offset }));
  if ('timestamp' in to)
    return admin.listOffsets(
      starts.map(({ topic, partition }) => ({ topic, partition, timestamp: to.timestamp })),
      { signal },
    );
  if ('offsets' in to) {
    refuseAny(withoutPartitions(starts, to.offsets), 'No offset is given for');
    refuseAny(withoutPartitions(to.offsets, starts), 'The input topics do not include');
    return to.offsets;
  }
  refuseAny(withoutPartitions(starts, commits), 'There is no committed offset to shift for');
  return commits.map((commit) => ({ ...commit, offset: (commit.offset ?? 0n) + to.shiftBy }));
}

function refuseAny(partitions: readonly TopicPartition[], problem: string): void {
  if (partitions.length > 0)
    throw new InvalidOptionError(`${problem} ${partitionNames(partitions)}. Nothing was changed.`);
}
