import type { ForwardedRecord } from '../producer/serializing/forwarded.js';
import type { RecordHeaders } from '../records/headers.js';

/** A stretch of event time, in milliseconds since 1970. Tumbling and hopping windows exclude their end. */
export interface Window {
  readonly start: number;
  readonly end: number;
}

/** One record on its way through a program. */
export interface StreamRecord<Key = string | null, Value = unknown> {
  readonly key: Key;
  readonly value: Value;
  /** Event time, in milliseconds since 1970. */
  readonly timestamp: number;
  readonly headers: RecordHeaders;
  /** Set on the results of a windowed aggregation. */
  readonly window?: Window;
}

/** A result of a windowed aggregation. */
export interface WindowedRecord<Key = string, Value = unknown> extends StreamRecord<Key, Value> {
  readonly window: Window;
}

/** A key and its value. */
export interface KeyValue<Key, Value> {
  readonly key: Key;
  readonly value: Value;
}

/** A record behind the typed chain. */
export type AnyRecord = StreamRecord<unknown>;

/** The record with a key and a value that a step has made. */
export function changed({ timestamp, headers, window }: AnyRecord, key: unknown, value: unknown): AnyRecord {
  return window ? { key, value, timestamp, headers, window } : { key, value, timestamp, headers };
}

/** A record on its way to a topic. */
export type Outgoing = ForwardedRecord;

/** What an outgoing record takes on the heap besides its fields. */
const RECORD_BYTES = 200;

export function sizeOf({ key, value, headers }: Outgoing): number {
  return RECORD_BYTES + (key?.length ?? 0) + (value?.length ?? 0) + (headers?.encoded.length ?? 0);
}
