import type { RecordHeaders } from '../../records/headers.js';
import type { Field } from '../../records/varint.js';
import { NO_HEADERS, sizeBound, type OutgoingRecord } from '../batching/batch.js';

/** A record that one of Drover's own products has serialized, and knows that its topic takes. */
export interface ForwardedRecord {
  readonly topic: string;
  readonly partition?: number | undefined;
  readonly key: Field;
  readonly value: Field;
  readonly timestamp: number;
  readonly headers: RecordHeaders | undefined;
}

export function toOutgoing(given: ForwardedRecord, index: number): OutgoingRecord {
  const { topic, partition, timestamp, key, value } = given;
  const headers = given.headers?.encoded ?? NO_HEADERS;
  const record = { topic, partition, timestamp, key, value, headers, index, size: 0 };
  record.size = sizeBound(record);
  return record;
}
