import type { HeaderPairs } from '../../records/header-codec.js';
import type { RecordHeaders } from '../../records/headers.js';
import type { Field } from '../../records/varint.js';
import { sizeBound, type OutgoingRecord } from '../batching/batch.js';
import type { PreparedRecord } from '../record.js';
import type { Serialized } from './serializer.js';
import { copyOfField, copyOfHeaders } from './snapshot.js';

/** A record that one of Drover's own products has serialized, and knows that its topic takes. */
export interface ForwardedRecord {
  readonly topic: string;
  readonly partition?: number | undefined;
  readonly key: Field;
  readonly value: Field;
  readonly timestamp: number;
  readonly headers: RecordHeaders | undefined;
}

const NO_HEADERS: HeaderPairs = [];

export function toOutgoing(given: ForwardedRecord, index: number): OutgoingRecord {
  const { topic, partition, timestamp, key, value } = given;
  const record = {
    topic,
    partition,
    timestamp,
    key,
    value,
    headers: given.headers?.encoded ?? NO_HEADERS,
    index,
    size: 0,
  };
  record.size = sizeBound(record);
  return record;
}

/** Takes the only record of a call, whose serdes have finished. */
export function toPrepared({ records }: Serialized): PreparedRecord {
  const { topic, partition, timestamp, key, value, headers, size } = records[0] as OutgoingRecord & {
    headers: HeaderPairs;
  };
  return {
    topic,
    partition,
    timestamp,
    key: copyOfField(key),
    value: copyOfField(value),
    headers: copyOfHeaders(headers),
    bytes: size,
  };
}

export function fromPrepared(prepared: readonly PreparedRecord[]): Serialized {
  const records = prepared.map(({ topic, partition, timestamp, headers, key, value, bytes }, index) => ({
    topic,
    partition,
    timestamp,
    headers,
    key,
    value,
    size: bytes,
    index,
  }));
  return { records, pending: undefined };
}
