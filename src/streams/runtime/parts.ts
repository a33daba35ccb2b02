import type { Admin } from '../../admin/admin.js';
import { Events } from '../../base/events.js';
import type { PartitionOffset } from '../../base/partitions.js';
import { KafkaCore } from '../../client/core.js';
import { ConsumerCore } from '../../consumer/core.js';
import { TaskAssignor } from '../assignment/task-assignor.js';
import type { ChangelogGuard, TopicIds } from '../changelogs/changelog-guard.js';
import type { StreamsEvents } from '../events.js';
import type { StreamsSettings } from '../options.js';
import { StateDirectory } from '../store/directory/state-directory.js';
import { PartitioningCheck } from '../topics/partitioning/partitioning-check.js';
import { Purger } from '../topics/purger.js';
import { RecordLimits } from '../topics/record-limits.js';
import { ResultTimestamps } from '../topics/result-timestamps.js';
import { Topology } from '../topology/topology.js';

export interface Program {
  readonly kafka: KafkaCore;
  readonly settings: StreamsSettings;
  readonly topology: Topology;
  readonly events: Events<StreamsEvents>;
}

/** What the start of a program has opened and found out, for all the parts of its instance. */
export interface InstanceParts extends Program {
  readonly admin: Admin;
  readonly consumer: ConsumerCore;
  readonly assignor: TaskAssignor;
  /** Undefined for a program without stores. */
  readonly directory: StateDirectory | undefined;
  readonly purger: Purger;
  readonly timestamps: ResultTimestamps;
  readonly sizes: RecordLimits;
  readonly partitioning: PartitioningCheck;
  /** Has `timestamps` and `sizes` know topics that the program did not name at its start. */
  readonly readLimits: (topics: readonly string[], signal: AbortSignal) => Promise<void>;
  /** By topic, as they were at the start. */
  readonly partitionCounts: ReadonlyMap<string, number>;
  readonly topicIds: TopicIds;
  readonly guard: ChangelogGuard;
  /** Aborts when the program is to stop in good order. */
  readonly signal: AbortSignal;
  /** Stops this instance in good order, and has another take its place. */
  readonly startAgain: (reason: string) => void;
  /** Where `untilEnd` stops. */
  readonly ends?: readonly PartitionOffset[];
}
