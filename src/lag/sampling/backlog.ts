import type { Retry } from '../../offsets/finished-map.js';
import type { Scan } from './scan.js';

/** What one group has yet to read of one partition. */
export interface Backlog {
  readonly lost: number;
  /** The records that are unfinished among others that are finished. */
  readonly unfinished: number;
  readonly finishedAhead: number;
  /** Those of the unfinished whose retry is not yet due. */
  readonly waitingForRetry: number;
  /** Of the oldest unfinished record, if that has failed. */
  readonly retry: Retry | undefined;
  /** From the oldest unread offset. */
  readonly head: Scan;
  /** From where nothing is finished. Without a finished map it is `head`. */
  readonly tail: Scan;
  /** Of a share group: its lag, and the first offset that may be unfinished. `head` is the last that can be the oldest. */
  readonly share?: { readonly lag: number; readonly earliest: Scan };
}
