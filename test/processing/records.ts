import { BytesRecord, type FetchedRecord } from '../../src/records/record.js';
import { RecordHeaders } from '../../src/records/headers.js';

export function recordAt(topic: string, partition: number, offset: bigint, key: string | null): FetchedRecord {
  const rawKey = key === null ? null : Buffer.from(key);
  return new BytesRecord(topic, partition, offset, 0, 'CreateTime', 0, rawKey, null, RecordHeaders.EMPTY);
}

/** Offsets from `first`, with these many missing before each. */
export function withGaps(gaps: readonly number[], first = 0n): bigint[] {
  let next = first;
  return gaps.map((gap) => (next += BigInt(gap) + 1n) - 1n);
}
