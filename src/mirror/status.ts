import type { TopicPartition } from '../base/partitions.js';

/** One partition of the source that this process copies. */
export interface PartitionStatus extends TopicPartition {
  readonly targetTopic: string;
  /** The next offset to copy. All before it is committed on the target. */
  readonly position: bigint;
  /** How many offsets the source has beyond that. Null until it has said. */
  readonly lag: bigint | null;
}

/** A group that has offsets in the partitions that this process copies. */
export interface GroupStatus {
  readonly groupId: string;
  /**
   * `waiting`: it is ahead of the copy somewhere. `active`: it has members on the target. `moved`: it has run on the
   * target, and is further there. `failed`: a cluster refused, as a warning says.
   */
  readonly state: 'translated' | 'waiting' | 'active' | 'moved' | 'failed';
}

/** What this process has committed on the target. */
export interface CopiedTotals {
  records: number;
  /** Of the batches, as they were sent. */
  bytes: number;
  batchesPassedThrough: number;
  batchesEncoded: number;
}

/** A mirror at one moment. */
export interface MirrorStatus extends Readonly<CopiedTotals> {
  readonly partitions: readonly PartitionStatus[];
  readonly groups: readonly GroupStatus[];
  /** Why it is not copying, or null if it is. */
  readonly problem: string | null;
}
