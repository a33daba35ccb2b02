import { boolean, callback, waitRules, type Rules } from '../base/options.js';
import type { WaitOptions } from '../base/wait.js';
import type { Serde } from '../records/serde.js';

/** The serdes of one topic. What is left out falls back to the consumer's `key` and `value`. */
export interface TopicSerdes {
  readonly key?: Serde<unknown>;
  readonly value?: Serde<unknown>;
}

export interface PollOptions extends WaitOptions {
  /** How long to wait for the first record. Default: 1,000. */
  readonly timeoutMs?: number;
}

export interface ReadOptions extends WaitOptions {
  /** Stops at the end offsets that the partitions had when reading began. */
  readonly untilEnd?: boolean;
}

/** Options of `consumer.columns()`. */
export interface ColumnsOptions extends ReadOptions {
  /**
   * Is offered the bytes of some of Kafka's batches before they are decoded, with all keys, values and headers somewhere
   * in them. True passes over that batch's records, as finished. The bytes are valid only during the call.
   */
  readonly skipBatch?: (bytes: Buffer, recordCount: number) => boolean;
}

export const readRules: Rules<ReadOptions> = { ...waitRules, untilEnd: boolean };

export const columnsRules: Rules<ColumnsOptions> = { ...readRules, skipBatch: callback };
