import type { TopicPartition } from '../base/partitions.js';
import type { BatchRecord } from '../records/batch-writer.js';
import type { HeaderPairs } from '../records/header-codec.js';
import type { HeadersInit } from '../records/headers.js';

/** One record to send. */
export interface ProducerRecord<Key = string | Uint8Array, Value = string | Uint8Array> {
  readonly topic: string;
  /** Equal keys go to the same partition, by default the one that Java's producer would choose. */
  readonly key?: Key | null;
  /** Null is a tombstone, whatever the serde. */
  readonly value: Value | null;
  readonly headers?: HeadersInit;
  /** Default: where the producer's `partitioner` puts it. */
  readonly partition?: number;
  /** Milliseconds since 1970. Default: now. */
  readonly timestamp?: number;
}

/** Where a record was written. */
export interface RecordMetadata extends TopicPartition {
  /** The record's own offset; `-1n` where the broker does not say, as with `acks: 0`. */
  readonly offset: bigint;
}

/** A record that was checked and serialized ahead of its transaction. It shares no memory with its caller. */
export interface PreparedRecord extends BatchRecord {
  readonly headers: HeaderPairs;
  readonly topic: string;
  readonly partition: number | undefined;
  /** The most that it adds to a batch. */
  readonly size: number;
  readonly index: number;
}
