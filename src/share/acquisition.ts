/** Turns one partition's part of a fetch into the records that were acquired. Its batches may hold others' records too. */
import { topicPartition } from '../base/partitions.js';
import type { ResponseOf } from '../protocol/api.js';
import { AcknowledgeCode } from '../protocol/apis/share/share-acknowledge.js';
import type { ShareFetch } from '../protocol/apis/share/share-fetch.js';
import type { Failure } from '../reading/record-source.js';
import { BatchReader } from '../records/batch-reader.js';
import { CorruptBatchError } from '../records/errors.js';
import type { FetchedRecord } from '../records/record.js';
import { Lock, type OffsetRange, type SharePartition } from './locks.js';
import type { ShareSettings } from './settings.js';

export type FetchedPartition = ResponseOf<typeof ShareFetch>['responses'][number]['partitions'][number];

export interface Acquisition {
  readonly partition: SharePartition;
  /** One lock for each record. */
  readonly records: FetchedRecord[];
  readonly locks: Lock[];
  /** Markers and gaps, and what could not be read. */
  readonly unused: OffsetRange[];
  readonly failure?: Failure;
}

export function readAcquisition(
  partition: SharePartition,
  { records: bytes, acquiredRecords }: Pick<FetchedPartition, 'records' | 'acquiredRecords'>,
  {
    checkCrcs,
    maxInflatedBatchBytes,
    serdesOf,
  }: Pick<ShareSettings, 'checkCrcs' | 'maxInflatedBatchBytes' | 'serdesOf'>,
  { deliveryLimit, lockedAt }: { readonly deliveryLimit: number; readonly lockedAt: number },
): Acquisition {
  const ranges = acquiredRecords.toSorted((a, b) => (a.firstOffset < b.firstOffset ? -1 : 1));
  const end = (ranges.at(-1)?.lastOffset ?? -1n) + 1n;
  const start = { ...topicPartition(partition), offset: ranges[0]?.firstOffset ?? 0n };
  // Under read_committed, the leader acquires no aborted record.
  const reader = new BatchReader(bytes, { ...start, abortedTransactions: null, checkCrcs, maxInflatedBatchBytes });
  const isLazy = serdesOf(partition.topic) !== undefined;
  let read: FetchedRecord[] = [];
  let failure: Failure | undefined;
  try {
    while (!reader.done && reader.position < end)
      read = read.concat(reader.read(Number(end - reader.position), isLazy));
  } catch (error) {
    failure = { error: withoutSeekAdvice(error) };
  }

  const acquisition: Acquisition = { partition, records: [], locks: [], unused: [], failure };
  const passOver = (from: bigint, to: bigint): void => {
    // Only an offset that was read past is sure to hold no record. Calling another a gap would lose its record.
    const known = reader.position < from ? from : reader.position > to ? to : reader.position;
    if (from < known) acquisition.unused.push({ firstOffset: from, lastOffset: known - 1n, code: AcknowledgeCode.GAP });
    if (known < to) acquisition.unused.push({ firstOffset: known, lastOffset: to - 1n, code: AcknowledgeCode.RELEASE });
  };
  let index = 0;
  for (const { firstOffset, lastOffset, deliveryCount } of ranges) {
    let expected = firstOffset;
    for (let record; (record = read[index]) && record.offset <= lastOffset; index++) {
      const { offset } = record;
      if (offset < firstOffset) continue;
      if (offset > expected) passOver(expected, offset);
      expected = offset + 1n;
      record.deliveryCount = deliveryCount;
      acquisition.records.push(record);
      acquisition.locks.push(new Lock(partition, offset, deliveryCount, deliveryCount >= deliveryLimit, lockedAt));
    }
    passOver(expected, lastOffset + 1n);
  }
  return acquisition;
}

function withoutSeekAdvice(error: unknown): unknown {
  if (!(error instanceof CorruptBatchError)) return error;
  const released = 'Its records were released, and the group drops them after their last delivery.';
  error.message = error.message
    .replace(/ or, to go on without its records, seek to .*$/, `. ${released}`)
    .replace(/To go on without its records, seek to .*$/, released);
  return error;
}
