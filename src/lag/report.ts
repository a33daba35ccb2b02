import type { GroupState, GroupType } from '../admin/groups/listing.js';
import type { PartitionOffset, TopicPartition } from '../base/partitions.js';
import type { IsolationLevel } from '../cluster/list-offsets.js';
import type { BrokerNode, PartitionInfo } from '../cluster/metadata.js';

/** Burrow's statuses, and `'UNKNOWN'` for what is known to be neither well nor in trouble. */
export type LagStatus = 'OK' | 'UNKNOWN' | 'WARN' | 'REWIND' | 'STALL' | 'STOP';

/**
 * How a lag in records was found. `'counted'` is exact. `'offsets'` runs from the first unread record to the end, so
 * markers and gaps after it count too; while a search through aborted records goes on, it runs from where that is.
 * For a share group it is the broker's count of unfinished offsets.
 * `'raw'` is the plain difference of offsets: the topic could not be read.
 */
export type LagBasis = 'counted' | 'offsets' | 'raw';

/** What a partition, a topic and a group all have. Null always means unknown, and never 0. */
export interface LagFigures {
  /** The records that the group has yet to process. A sum leaves out the partitions where that is unknown. */
  readonly lag: number | null;
  /** For a sum, the least exact of its parts'. */
  readonly lagBasis: LagBasis | null;
  /** The age of the oldest of those records. */
  readonly lagSeconds: number | null;
  /** `lagSeconds` is a guess from the history of end offsets, since no record's timestamp could be used. For a share group it may also be a lower bound. */
  readonly isEstimate: boolean;
  /** Offsets that were deleted before the group read them. They are not part of the lag. */
  readonly lost: number;
  /** Records beyond the committed offset that Drover's parallel consumer has finished. They are not part of the lag. */
  readonly finishedAhead: number;
  /** Records that have failed in Drover's parallel consumer, and whose retry is not yet due. They are part of the lag. */
  readonly waitingForRetry: number;
  /** Offsets from the start of an open transaction to the end. Under `read_committed` they are not part of the lag. */
  readonly inOpenTransaction: number;
  /** Offsets a second, over the window. */
  readonly inRate: number | null;
  readonly outRate: number | null;
  /** At these rates. Null too if the group is not gaining. */
  readonly catchUpSeconds: number | null;
  /** Until retention deletes an unread record, at these rates. Null if it is not gaining on the group. */
  readonly secondsToLoss: number | null;
  /** Of the worst partition. */
  readonly status: LagStatus;
  /** The status in plain words. */
  readonly reason: string;
  /** What else is wrong: records lost, retention drawing near, a transaction that hangs. */
  readonly warnings: readonly string[];
  /** When the oldest of these figures was read, in milliseconds since 1970. */
  readonly sampledAt: number;
  /** Why the last sample could not renew them, or null. They are then as at `sampledAt`, but never `'OK'`. */
  readonly error: string | null;
}

export interface LagMember {
  readonly memberId: string;
  readonly clientId: string;
  readonly host: string;
  readonly groupInstanceId: string | null;
}

export interface PartitionLag extends TopicPartition, LagFigures {
  /** Of a share group, its start offset. */
  readonly committedOffset: bigint | null;
  /** Of the first record that the group has yet to process. Null if there is none, or it could not be read. */
  readonly oldestUnreadOffset: bigint | null;
  /** Only of a share group, where `lagSeconds` is a lower bound: the upper one. */
  readonly lagSecondsAtMost?: number;
  readonly startOffset: bigint | null;
  /** The high watermark. */
  readonly endOffset: bigint | null;
  /** Where members of a share group read it together, one of them. */
  readonly owner: LagMember | null;
}

export interface TopicLag extends LagFigures {
  readonly topic: string;
  /** Those of the topic's partitions whose lag is unknown, listed or not. */
  readonly unknownPartitions: number;
  /** In order. Of a large topic that the group reads little of, only those with a commit or an owner. */
  readonly partitions: readonly PartitionLag[];
}

/** A transaction at which committed reads stop. What the brokers did not tell, as for lack of a right, is null. */
export interface OpenTransaction {
  readonly transactionalId: string | null;
  readonly producerId: bigint | null;
  /** In milliseconds since 1970, by its coordinator's clock. */
  readonly startedAt: number | null;
  /** Where it begins in those of the group's partitions that it holds back. */
  readonly partitions: readonly PartitionOffset[];
}

export interface GroupLag extends LagFigures {
  readonly groupId: string;
  readonly type: GroupType;
  readonly state: GroupState;
  readonly members: readonly (LagMember & { readonly assignment: readonly TopicPartition[] })[];
  readonly unknownPartitions: number;
  /** The oldest first. */
  readonly openTransactions: readonly OpenTransaction[];
  /** By name. */
  readonly topics: readonly TopicLag[];
}

/** A partition, whoever reads it. Its offsets are null if its leader did not answer. */
export interface PartitionLog extends PartitionInfo {
  readonly startOffset: bigint | null;
  readonly endOffset: bigint | null;
}

/** The brokers' addresses led to another cluster, so the monitor forgot what it knew of the first. */
export interface ClusterChange {
  /** Of the first sample of the new cluster. */
  readonly time: number;
  /** The clusters' ids. */
  readonly from: string;
  readonly to: string;
}

/** One sample of a cluster. */
export interface LagReport {
  /** When the cluster last answered, in milliseconds since 1970. */
  readonly sampledAt: number;
  readonly durationMs: number;
  /** Why this sample is old or may lack groups, or null. A group's own trouble is in its `error`. */
  readonly error: string | null;
  /** The latest, or null if the monitor has only ever seen one cluster. */
  readonly clusterChange: ClusterChange | null;
  readonly isolationLevel: IsolationLevel;
  readonly brokers: readonly BrokerNode[];
  /** Those of the groups' topics or, with `allTopics`, of all. */
  readonly partitions: readonly PartitionLog[];
  /** The worst first. */
  readonly groups: readonly GroupLag[];
  /** Groups that were asked for by name, and do not exist. */
  readonly missingGroups: readonly string[];
}

/** A group's figures at one sample. All are null for a sample that failed. */
export interface LagPoint extends Pick<LagFigures, 'lag' | 'lagSeconds' | 'inRate' | 'outRate'> {
  readonly time: number;
}

/** Partitions that went from one member to another between two samples. Null is nobody. */
export interface OwnershipChange {
  readonly time: number;
  readonly from: LagMember | null;
  readonly to: LagMember | null;
  readonly partitions: readonly TopicPartition[];
}

/** Oldest first. */
export interface GroupHistory {
  readonly points: readonly LagPoint[];
  readonly ownershipChanges: readonly OwnershipChange[];
  /** Since when the group has had its status, as far as this monitor has seen. */
  readonly statusSince: number;
}
