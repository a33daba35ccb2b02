import type { ConsumerMetrics } from '../consumer/metrics.js';

/** What a sink has done since it was started. */
export interface SinkTotals {
  /** Rows that were committed. A tombstone that deletes counts as one. */
  readonly rowsWrittenTotal: number;
  readonly deadLettersTotal: number;
  readonly commitTotal: number;
  /** In milliseconds. */
  readonly commitLatencyTotal: number;
  /** Commits that found the table changed by another writer, and whose records were read again. */
  readonly fencedCommitTotal: number;
  /** Calls that failed, and were tried again. */
  readonly failureTotal: number;
}

export interface SinkMetrics extends SinkTotals {
  /** How much of `bufferMemory` is in use. */
  readonly bufferBytes: number;
  readonly consumer: ConsumerMetrics;
}

export type Counters = { -readonly [Name in keyof SinkTotals]: number };

export function newCounters(): Counters {
  return {
    rowsWrittenTotal: 0,
    deadLettersTotal: 0,
    commitTotal: 0,
    commitLatencyTotal: 0,
    fencedCommitTotal: 0,
    failureTotal: 0,
  };
}
