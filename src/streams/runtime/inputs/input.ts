import type { OffsetToCommit } from '../../../offsets/commits.js';
import type { AssignedPartition } from '../../../reading/assignment.js';
import type { FetchedRecord } from '../../../records/record.js';
import { withoutMarks } from '../../changelogs/marks.js';
import type { Fault } from '../../processor/event-time.js';
import { heldUntil, type Clock } from '../../time/clocks.js';
import { decodeProgress, encodeProgress, type CommittedProgress } from '../../time/commit-progress.js';
import { unlessFuture } from '../../time/partition-time.js';
import type { SourceTopic } from '../../topology/topology.js';
import type { Lateness } from '../task-sensors.js';

/** A sender id that no sender has. In a commit's `processed`, it says to resume one past the committed offset. */
const BEGUN = 1;

/** One partition of a task, and those of its records that have been polled but not processed. */
export abstract class Input {
  readonly source: SourceTopic;
  readonly assigned: AssignedPartition;
  /** Its progress in event time, as far as records have been processed. */
  time = -1;
  /** Under `untilEnd`, no record from here on is delivered. */
  end: bigint | undefined;
  /** The end of its log at the last snapshot of the group. */
  listedEnd = 0n;
  /** What the group has, as far as this task knows. */
  committed: bigint | null = null;
  committedMetadata = '';
  /** Where reading would begin after a crash, for as long as the group has no commit with Drover's metadata. */
  unclaimed: bigint | undefined;
  /** Where the last owner left off, if it has committed. */
  resumesAt: bigint | undefined;
  /** By offset, of the records that no step is to get. */
  readonly faults = new Map<bigint, Fault>();

  constructor(source: SourceTopic, assigned: AssignedPartition) {
    this.source = source;
    this.assigned = assigned;
  }

  /** The next record to process, with its event time. */
  abstract get head(): FetchedRecord | undefined;
  /** Its progress at the head or, without a head, the least that its next record can have. */
  abstract get floor(): number;
  /** It has no head and expects none, so other inputs need not wait for it. */
  abstract get isIdle(): boolean;
  /** The unprocessed record with the lowest offset. */
  protected abstract get oldest(): FetchedRecord | undefined;
  abstract push(records: readonly FetchedRecord[]): void;
  /** The head has been processed. */
  abstract shift(lateness: Lateness): void;
  /** The head has failed, and was passed over. */
  abstract skip(): void;
  /** Forgets all records. */
  abstract clear(): void;

  /** It is paused while its task is restored. */
  get isRunning(): boolean {
    return !this.assigned.isPaused;
  }

  get isEmpty(): boolean {
    return this.oldest === undefined;
  }

  /** That of the first record to process. Without one it is the position, which also passes transaction markers. */
  get offset(): bigint | undefined {
    const { position } = this.assigned.state;
    // Markers may lie between the position and the end.
    const isShort =
      this.assigned.state.isHeldFor('end') && position && this.end !== undefined && position.offset < this.end;
    return this.oldest?.offset ?? (isShort ? this.end : position?.offset);
  }

  /** It has reached the end that `untilEnd` set, and its log goes on. */
  get stopsShort(): boolean {
    return this.end !== undefined && (this.offset ?? -1n) >= this.end && this.listedEnd > this.end;
  }

  resumeFrom(offset: bigint | null, metadata: string): CommittedProgress {
    const progress = decodeProgress(metadata, offset);
    this.committed = offset;
    this.committedMetadata = withoutMarks({ offset, metadata });
    this.time = unlessFuture(progress.time);
    const processed = new Map(progress.processed);
    this.resumesAt = offset === null ? undefined : offset + (processed.delete(BEGUN) ? 1n : 0n);
    return { ...progress, processed };
  }

  /**
   * `clocks` are those of the task that follow this input. In the middle of a record's results, the offset stays one
   * behind, since `untilEnd`, time-outs and watermarks take a committed offset for finished work.
   */
  toCommit(clocks: readonly Clock[], isMidRecord: boolean): OffsetToCommit | undefined {
    const { offset } = this;
    const { topic, partition, position } = this.assigned.state;
    if (offset === undefined) return undefined;
    const leaderEpoch = this.oldest?.leaderEpoch ?? position?.leaderEpoch;
    const progress = {
      ...this.progressFrom(offset),
      clocks: new Map(clocks.map(({ spec, time }) => [spec.id, time])),
      heldUntil: new Map(clocks.map((clock) => [clock.spec.id, heldUntil(clock)])),
    };
    if (!isMidRecord || offset === 0n)
      return { topic, partition, offset, leaderEpoch, metadata: encodeProgress(offset, progress) };
    const begun = offset - 1n;
    const processed = new Map([...progress.processed, [BEGUN, begun]]);
    return { topic, partition, offset: begun, metadata: encodeProgress(begun, { ...progress, processed }) };
  }

  noteCommitted({ offset, metadata = '' }: OffsetToCommit): void {
    this.committed = offset;
    this.committedMetadata = metadata;
  }

  /** Call between turns. An input whose head waits gets no more, and keeps its prefetch only while there is room. */
  tidy(taskHasWork: boolean): void {
    if (!this.head) return this.unblock();
    this.assigned.hold('back-pressure');
    if (taskHasWork) this.assigned.release('other-input');
    else this.assigned.hold('other-input');
  }

  protected progressFrom(_offset: bigint): Omit<CommittedProgress, 'clocks'> {
    return { time: this.time, processed: new Map() };
  }

  /** Counts the head as processed. */
  protected pass(lateness: Lateness): void {
    const timestamp = this.head?.timestamp ?? -1;
    this.time = this.floor;
    if (timestamp < 0 || timestamp >= this.time) return;
    lateness.sum += this.time - timestamp;
    lateness.max = Math.max(lateness.max, this.time - timestamp);
  }

  protected unblock(): void {
    this.assigned.release('back-pressure');
    this.assigned.release('other-input');
  }
}
