import type { IsolationLevel } from '../cluster/list-offsets.js';
import type { ConnectionOptions } from '../cluster/options.js';
import type { AutoOffsetReset } from '../fetch/offset-reset.js';
import type { DeserializationPolicy } from '../processing/failure-policy.js';
import type { RunOptions } from '../processing/options.js';
import type { PollOptions, TopicSerdes } from '../reading/options.js';
import type { ConsumerRecord } from '../records/record.js';
import type { Serde } from '../records/serde.js';

/** A record that a share group has locked for this member. */
export interface ShareRecord<Key = Buffer | null, Value = Buffer | null> extends ConsumerRecord<Key, Value> {
  /** How often the group has delivered it, to any member. Counts from 1. */
  readonly deliveryCount: number;
}

/** The record is done; is to be delivered again; or has failed for good. */
export type AcknowledgeType = 'accept' | 'release' | 'reject';

/** Options of `kafka.shareConsumer()`. */
export interface ShareConsumerOptions<
  Key = Buffer,
  Value = Buffer | null,
  Topics = readonly string[],
> extends ConnectionOptions {
  readonly groupId: string;
  /** A list, or an object that gives each topic its serdes. */
  readonly topics: Topics;
  /** Default: the bytes. */
  readonly key?: Serde<Key>;
  /** Default: the bytes, or null. */
  readonly value?: Serde<Value>;
  /** Default: under `run`, its `onFailure`; otherwise `'stop'`. */
  readonly onDeserializationError?: DeserializationPolicy;
  /** Is set on a new group, and must match an existing one. Default: the group's, which starts at the end. */
  readonly autoOffsetReset?: Exclude<AutoOffsetReset, 'none'>;
  /** Is set on a new group, and must match an existing one. Default: `'read_committed'`. */
  readonly isolationLevel?: IsolationLevel;
  /** Under `'implicit'`, `poll` and `commit` accept the polled records that are not yet acknowledged. Default: `'explicit'`. */
  readonly shareAcknowledgementMode?: 'explicit' | 'implicit';
  /** The most records in one `poll`. Default: 500. If set, also in one fetch of `run`, which is otherwise 2,000. */
  readonly maxPollRecords?: number;
  /** Polled records are released after this long, and it is the default time-out of a handler. Default: 300,000. */
  readonly maxPollIntervalMs?: number;
  /** This client's rack, for the group's assignor. */
  readonly clientRack?: string;
  /** The longest that a broker waits for records before it answers a fetch. Default: 500. */
  readonly fetchMaxWaitMs?: number;
  /** The most data in one fetch; a larger first batch still comes. Default: 50 MiB. */
  readonly fetchMaxBytes?: number;
  /** A compressed batch that would decompress to more is an error. Default: 128 MiB. */
  readonly maxInflatedBatchBytes?: number;
  /** Default: true. */
  readonly checkCrcs?: boolean;
}

export type AnyShareConsumerOptions = ShareConsumerOptions<
  unknown,
  unknown,
  readonly string[] | Readonly<Record<string, TopicSerdes>>
>;

/** Options of a share consumer's `poll`. */
export interface SharePollOptions extends PollOptions {
  /** The most records to acquire, if that is fewer than `maxPollRecords`. */
  readonly maxRecords?: number;
}

/** The options of a consumer's `run`, but for those that need an order. */
export type ShareRunOptions<R = unknown> = Omit<RunOptions<R>, 'orderBy' | 'untilEnd'>;
