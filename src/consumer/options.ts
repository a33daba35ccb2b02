import type { Assignor } from '../assignors/assignor.js';
import type { AssignorName } from '../assignors/built-in.js';
import type { TopicPartition } from '../base/partitions.js';
import type { IsolationLevel } from '../cluster/list-offsets.js';
import type { ConnectionOptions } from '../cluster/options.js';
import type { AutoOffsetReset } from '../fetch/offset-reset.js';
import type { DeserializationPolicy } from '../processing/failure-policy.js';
import type { TopicSerdes } from '../reading/options.js';
import type { ConsumerRecord } from '../records/record.js';
import type { Serde } from '../records/serde.js';

/** The records of topics with serdes of their own: a union that narrows on `topic`. */
export type RecordOfTopics<Topics, Key, Value> = {
  [Topic in keyof Topics & string]: ConsumerRecord<
    (Topics[Topic] extends { readonly key: Serde<infer OwnKey> } ? OwnKey : Key) | null,
    Topics[Topic] extends { readonly value: Serde<infer OwnValue> } ? OwnValue : Value,
    Topic
  >;
}[keyof Topics & string];

export interface ConsumerOptions<
  Key = Buffer,
  Value = Buffer | null,
  Topics = readonly string[] | RegExp,
> extends ConnectionOptions {
  /** Needed to subscribe and to commit. */
  readonly groupId?: string;
  /** Subscribes to a list, a pattern, or an object that gives each topic its serdes. */
  readonly topics?: Topics;
  /** Default: the bytes. */
  readonly key?: Serde<Key>;
  /** Default: the bytes, or null. */
  readonly value?: Serde<Value>;
  /** Default: under `run`, its `onFailure`; otherwise `'stop'`. */
  readonly onDeserializationError?: DeserializationPolicy;
  /**
   * Where to start without a committed offset, or with one outside the log. Default: a new group starts at the end,
   * and one that had a position goes to the earliest record, so that it skips none.
   */
  readonly autoOffsetReset?: AutoOffsetReset;
  /** Commits finished records periodically, before a revocation and on close. Default: true, with a `groupId`. */
  readonly enableAutoCommit?: boolean;
  /** Default: 5,000. */
  readonly autoCommitIntervalMs?: number;
  /** The broker's `offset.metadata.max.bytes`, which limits how far a run gets ahead of an unfinished record. Default: 4,096. */
  readonly offsetMetadataMaxBytes?: number;
  /** Default: `'read_committed'`. */
  readonly isolationLevel?: IsolationLevel;
  /** The most records in one `poll` or batch, whose bytes are bounded too. Default: 500. */
  readonly maxPollRecords?: number;
  /** A member that stays away from its records this long leaves the group. Default: 300,000. */
  readonly maxPollIntervalMs?: number;
  /** `'consumer'` lets the broker assign (KIP-848), and needs Kafka 4.0. Default: `'classic'`. */
  readonly groupProtocol?: 'classic' | 'consumer';
  /** Under `groupProtocol: 'consumer'`, the broker's assignor: `'uniform'` or `'range'`. Default: the broker's choice. */
  readonly groupRemoteAssignor?: string;
  /** Makes this a static member, which keeps its partitions through a restart within the session (KIP-345). */
  readonly groupInstanceId?: string;
  /** How long a departed member's partitions wait for it, or for a replacement. Classic protocol. Default: 0. */
  readonly scheduledRebalanceMaxDelayMs?: number;
  /** The group drops a member that it has not heard from for this long. Default: 45,000. */
  readonly sessionTimeoutMs?: number;
  /** Default: 3,000, or a third of a shorter session. */
  readonly heartbeatIntervalMs?: number;
  /** The assignors to offer, in order of preference. Default: `['cooperative-sticky']`. */
  readonly partitionAssignmentStrategy?: readonly (AssignorName | Assignor)[];
  /** This client's rack, for fetching from a nearby follower and for rack-aware assignment. */
  readonly clientRack?: string;
  /** A broker waits for this much data before it answers a fetch. Default: 1. */
  readonly fetchMinBytes?: number;
  /** The longest that it waits. Default: 500. */
  readonly fetchMaxWaitMs?: number;
  /** The most data in one fetch; a larger first batch still comes. Default: 50 MiB. */
  readonly fetchMaxBytes?: number;
  /** The same for one partition. Default: 1 MiB. */
  readonly maxPartitionFetchBytes?: number;
  /** The memory for records that are fetched and not yet delivered. One batch may go beyond it. Default: 32 MiB. */
  readonly prefetchMaxBytes?: number;
  /** A compressed batch that would decompress to more is an error. Default: 128 MiB. */
  readonly maxInflatedBatchBytes?: number;
  /** Default: true. */
  readonly checkCrcs?: boolean;
  /** Lets a broker that is set up for it create a missing topic. Default: false. */
  readonly allowAutoCreateTopics?: boolean;
  /** Keeps Kafka's own topics out of a pattern's matches. Default: true. */
  readonly excludeInternalTopics?: boolean;
}

export type AnyConsumerOptions = ConsumerOptions<
  unknown,
  unknown,
  readonly string[] | RegExp | Readonly<Record<string, TopicSerdes>>
>;

/** Each callback is awaited, and no two run at once. */
export interface RebalanceListener {
  /** After every rebalance, with the new partitions. They deliver nothing until it resolves. A throw is fatal. */
  readonly onAssigned?: (partitions: TopicPartition[]) => unknown;
  /** While the partitions are still owned, and once their records are finished. The place to commit. */
  readonly onRevoked?: (partitions: TopicPartition[]) => unknown;
  /** The partitions may already have a new owner: do not commit. Default: `onRevoked`. */
  readonly onLost?: (partitions: TopicPartition[]) => unknown;
}
