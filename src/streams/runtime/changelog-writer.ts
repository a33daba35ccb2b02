import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TopicPartition } from '../../base/partitions.js';
import type { ProducerCore } from '../../producer/core.js';
import type { ProducerRecord, RecordMetadata } from '../../producer/record.js';
import { SOURCE_HEADER } from '../changelogs/source-header.js';
import { inChunks, type ChangeList } from '../store/change-list.js';
import { definitionHeaders, type Definition } from '../topology/definition.js';

/** The header's name, and the lengths of that and of its value. */
const SOURCE_FRAMING_BYTES = SOURCE_HEADER.length + 4;

/** What one commit adds to a partition of a changelog. */
export interface ChangelogPart extends TopicPartition {
  readonly changes: ChangeList;
  readonly store: {
    readonly spec: { readonly definition?: Definition };
    readonly limit: { readonly maxBytes: number };
  };
  /** The content of the source header. */
  readonly source: string;
}

/** For each part, the offset that follows its records, if it has any. */
export type Ends = (bigint | undefined)[];

/**
 * Resolves once the producer has all the rows. `ends` waits for the brokers, so flush before awaiting it.
 * Rows get the wall clock's time. By event time, a replay of old input would be deleted as soon as it was written.
 */
export async function sendChangelogs(
  producer: ProducerCore,
  parts: readonly ChangelogPart[],
  send: (record: ProducerRecord) => Promise<RecordMetadata>,
): Promise<{ readonly ends: Promise<Ends> }> {
  const ends: Ends = parts.map(() => undefined);
  let sent: Promise<unknown> = Promise.resolve();
  const include = (sending: Promise<unknown>): void =>
    void (sent = Promise.all([sent, sending])).catch(() => undefined);
  for (const [index, { topic, partition, changes, store, source }] of parts.entries()) {
    for (const { rows, isLast } of inChunks(changes)) {
      const timestamp = Date.now();
      const records = rows.map(({ key, value }) => ({ topic, partition, key, value, timestamp, headers: undefined }));
      const last = isLast ? records.pop() : undefined;
      include(producer.forward(records));
      // Rows need leave no room for the source, since an earlier commit's can stand in.
      const bytes = (last?.key.length ?? 0) + (last?.value?.length ?? 0) + SOURCE_FRAMING_BYTES + source.length;
      const headers = {
        ...definitionHeaders(store.spec.definition),
        ...(bytes <= store.limit.maxBytes && { [SOURCE_HEADER]: source }),
      };
      if (last) include(send({ ...last, headers }).then(({ offset }) => (ends[index] = offset + 1n)));
      if (!isLast) await nextTurn();
    }
  }
  const written = sent.then(() => ends);
  written.catch(() => undefined);
  return { ends: written };
}
