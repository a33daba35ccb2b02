import type { LogOffsets } from '../sampling/logs.js';
import type { Verdict } from './status.js';
import { spanOf } from './wording.js';

/** A partition for which a group has no commit, at one sample. */
export interface UncommittedSample {
  readonly time: number;
  readonly log: LogOffsets;
  readonly isOwned: boolean;
  /** The group has commits for other partitions, so it does keep its offsets in Kafka. */
  readonly hasCommits: boolean;
}

/**
 * Follows a partition until the group's first commit. A member may have started at the end of the log, so only the
 * records that came after it was seen to have the partition are known to be unread.
 */
export class UncommittedWatch {
  #firstEnd: bigint | undefined;
  #grewAt: number | undefined;

  /** A group could not have committed while the brokers were down. */
  interrupt(): void {
    this.#firstEnd = this.#grewAt = undefined;
  }

  judge({ time, log, isOwned, hasCommits }: UncommittedSample, windowMs: number): Verdict {
    if (!isOwned || log.start === log.end) {
      this.interrupt();
      return { status: 'UNKNOWN', reason: 'The group has no commit for it.' };
    }
    if (log.stable > (this.#firstEnd ??= log.stable)) this.#grewAt ??= time;
    const waitedMs = time - (this.#grewAt ?? time);
    if (waitedMs < windowMs)
      return { status: 'UNKNOWN', reason: 'It holds records, and its member has yet to commit.' };
    const reason = `Its member has committed nothing, though records have waited for ${spanOf(waitedMs / 1000)}`;
    return hasCommits
      ? { status: 'STALL', reason: `${reason}.` }
      : { status: 'WARN', reason: `${reason}: it hangs, or keeps its offsets elsewhere.` };
  }
}
