import { setImmediate as nextTurn } from 'node:timers/promises';
import { now } from '../../../base/clock.js';
import { KafkaError } from '../../../base/errors.js';
import { partitionName } from '../../../base/partitions.js';
import type { ConsumerRecord } from '../../../records/record.js';
import { checkDefinitionHeader } from '../../topology/definition.js';
import type { StorePlan } from '../../topology/plan.js';
import { dueAtOf } from '../encoding.js';
import type { RowChange } from '../lmdb/lmdb-store.js';
import type { Poll } from './restore-consumer.js';

/** A batch ends at the first of these limits. Writing it blocks the event loop. */
const BATCH_ROWS = 20_000;
const BATCH_BYTES = 16 * 2 ** 20;
const BATCH_MS = 1_000;

export interface Batch {
  /** The last change of each key. */
  readonly changes: Iterable<RowChange>;
  readonly records: number;
  readonly nextOffset: bigint;
  /** The end of the log, as of the last fetch. */
  readonly logEnd: bigint | null;
}

/**
 * The batch may be empty, and may go beyond `endOffset`; with `exact`, the records from there on are dropped. With a
 * `store`, records that were written under another definition are refused.
 */
export async function readBatch(
  poll: Poll,
  endOffset: bigint,
  { exact, store }: { exact?: boolean; store?: StorePlan },
): Promise<Batch> {
  const changes = new Map<string, RowChange>();
  const defined = store?.definition && { name: store.name, definition: store.definition };
  const deadline = now() + BATCH_MS;
  for (let records = 0, bytes = 0; ;) {
    const { polled, nextOffset, endOffset: logEnd } = await poll();
    for (const record of polled) {
      if (exact && record.offset >= endOffset) break;
      if (defined) checkDefinitionHeader(defined, record);
      const change = changeOf(record);
      changes.set(change.key.toString('latin1'), change);
      bytes += change.key.length + (change.value?.length ?? 0);
      records++;
    }
    await nextTurn();
    if (nextOffset >= endOffset || changes.size >= BATCH_ROWS || bytes >= BATCH_BYTES || now() >= deadline)
      return { changes: changes.values(), records, nextOffset, logEnd };
  }
}

function changeOf(record: ConsumerRecord): RowChange {
  const { key, value } = record;
  if (!key) throw unreadable(record, 'has no key');
  if (value && dueAtOf(value) === undefined) throw unreadable(record, 'is not in a format that this version knows');
  // Copies, since a view keeps many records alive.
  return { key: Buffer.from(key), value: value && Buffer.from(value) };
}

function unreadable(record: ConsumerRecord, fault: string): KafkaError {
  return new KafkaError(
    'INVALID_CHANGELOG_RECORD',
    `The record at offset ${record.offset} of the changelog ${partitionName(record)} ${fault}. ` +
      'Another program, or a later version of Drover, has written to the topic.',
  );
}
