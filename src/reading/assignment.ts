import { KafkaError } from '../base/errors.js';
import { comparePartitions, partitionName, topicPartition, type TopicPartition } from '../base/partitions.js';
import { Sensor } from '../base/sensor.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { HoldReason, PartitionState } from '../fetch/partition-state.js';
import { PartitionOffsets } from '../offsets/partition-offsets.js';
import type { FetchedRecord } from '../records/record.js';
import { BadRecord } from './bad-record.js';
import { RecordSlice } from './record-slice.js';
import type { InFlight, Outcome, Retry, SourcePartition } from './record-source.js';

export interface AssignmentHost {
  /** The longest metadata that a commit may have now. */
  maxMetadataLength(): number;
  /** The partition may have something new to deliver. */
  onChange(partition: AssignedPartition): void;
  /** A pause or a rebalance has released it. */
  onResume(partition: AssignedPartition): void;
  onRemove(partitions: readonly AssignedPartition[]): void;
}

/** Counts records as they are taken, and keeps the sensor's cost off the path of each. */
export class RecordCounter {
  readonly #sensor = new Sensor();
  #uncounted = 0;

  add(count: number): void {
    this.#uncounted += count;
  }

  flush(time: number): Sensor {
    if (this.#uncounted > 0) this.#sensor.record(this.#uncounted, time);
    this.#uncounted = 0;
    return this.#sensor;
  }
}

/** One ownership of a partition, as its readers use it. */
export class AssignedPartition extends PartitionOffsets implements SourcePartition {
  readonly topic: string;
  readonly partition: number;
  readonly badRecord: BadRecord;
  /** Its neighbours in the queue of `Delivery`. */
  previous: AssignedPartition | undefined;
  next: AssignedPartition | undefined;
  readonly #host: AssignmentHost;
  readonly #consumed: RecordCounter;

  constructor(state: PartitionState, host: AssignmentHost, consumed: RecordCounter) {
    super(state);
    this.topic = state.topic;
    this.partition = state.partition;
    this.badRecord = new BadRecord(this, () => host.onChange(this));
    this.#host = host;
    this.#consumed = consumed;
  }

  /** The decoded records that are due next. */
  get slice(): RecordSlice | undefined {
    const slice = this.state.buffer?.slice;
    return slice instanceof RecordSlice ? slice : undefined;
  }

  get isPaused(): boolean {
    return this.state.isHeldFor('paused');
  }

  get isSuspended(): boolean {
    return this.isPaused || this.state.isHeldFor('rebalance');
  }

  get unfinished(): Iterable<InFlight> {
    return this.tracker.unfinished;
  }

  get retrying(): ReadonlySet<InFlight> {
    return this.tracker.retrying;
  }

  earlierAttemptsOf({ offset }: FetchedRecord): number {
    return this.tracker.inherited?.retryOf(offset)?.attempts ?? 0;
  }

  hasRoomFor({ offset }: FetchedRecord): boolean {
    return this.tracker.hasRoomFor(offset, this.#host.maxMetadataLength());
  }

  /** With `last` and `count`, the entry stands for several records. */
  take(
    first: Pick<FetchedRecord, 'offset' | 'leaderEpoch'>,
    entry: InFlight,
    last: Pick<FetchedRecord, 'offset'> = first,
    count = 1,
  ): void {
    const leaderEpoch = first.leaderEpoch ?? -1;
    this.tracker.start(first.offset, leaderEpoch, last.offset, entry);
    this.advance(first.offset, leaderEpoch, last.offset, count);
    this.#consumed.add(count);
  }

  /** A log can only be read again from an offset on, so a release gives back all of the partition's unfinished records. */
  settle(entry: InFlight, outcome: Outcome): void {
    if (outcome !== 'release') this.tracker.finish(entry);
    else if (entry.isUnfinished) this.rewindToUnfinished();
  }

  setRetry(entry: InFlight, retry: Retry | undefined): void {
    this.tracker.setRetry(entry, retry);
  }

  hold(reason: HoldReason): void {
    this.state.hold(reason);
  }

  release(reason: HoldReason): void {
    this.state.release(reason);
  }
}

/** The partitions that this consumer reads. */
export class Assignment {
  readonly consumed = new RecordCounter();
  /** Since the last rewind, records were taken from a partition that then went without a commit of them. */
  hasLostUncommittedReads = false;
  readonly #fetcher: Fetcher;
  readonly #host: AssignmentHost;
  readonly #byName = new Map<string, AssignedPartition>();

  constructor(fetcher: Fetcher, host: AssignmentHost) {
    this.#fetcher = fetcher;
    this.#host = host;
  }

  get size(): number {
    return this.#byName.size;
  }

  get all(): AssignedPartition[] {
    return [...this.#byName.values()];
  }

  get partitions(): TopicPartition[] {
    return this.all.map(topicPartition).sort(comparePartitions);
  }

  find(partition: TopicPartition): AssignedPartition | undefined {
    return this.#byName.get(partitionName(partition));
  }

  /** Those of these partitions that are assigned. */
  findAll(partitions: readonly TopicPartition[]): AssignedPartition[] {
    return partitions.flatMap((partition) => this.find(partition) ?? []);
  }

  require(partition: TopicPartition): AssignedPartition {
    const assigned = this.find(partition);
    if (assigned) return assigned;
    throw new KafkaError(
      'NOT_ASSIGNED',
      `${partitionName(partition)} is not assigned to this consumer. In a group, do this in onAssigned or after ready().`,
    );
  }

  /** New partitions are on hold for `'rebalance'`, so nothing is fetched for them yet. */
  add(partitions: readonly TopicPartition[]): AssignedPartition[] {
    return partitions.map((partition) => this.find(partition) ?? this.#create(partition));
  }

  remove(partitions: readonly AssignedPartition[]): void {
    for (const partition of partitions) {
      if (!partition.isOwned) continue;
      this.hasLostUncommittedReads ||= partition.hasUncommittedReads;
      partition.tracker.forget();
      this.#fetcher.remove(partition.state);
      this.#byName.delete(partitionName(partition));
    }
    this.#host.onRemove(partitions);
  }

  /** After an aborted transaction, takes all that was read back to the group's offsets. `cutOff` stops the work on it first. */
  rewindToCommitted(cutOff: (partitions: readonly AssignedPartition[]) => void): void {
    const read = this.all.filter(({ wasRead }) => wasRead);
    this.hasLostUncommittedReads = false;
    cutOff(read);
    for (const partition of read) partition.rewindToCommitted();
  }

  #create(partition: TopicPartition): AssignedPartition {
    const state = this.#fetcher.add(partition, (reason) => {
      if (!assigned.isOwned || (reason && state.isHeldFor(reason))) return;
      this.#host.onChange(assigned);
      if (reason === 'paused' || reason === 'rebalance') this.#host.onResume(assigned);
    });
    const assigned: AssignedPartition = new AssignedPartition(state, this.#host, this.consumed);
    this.#byName.set(partitionName(partition), assigned);
    return assigned;
  }
}
