/** Reading outside any group: which partitions, and from where. */
import { KafkaError } from '../../base/errors.js';
import { partitionName, type PartitionOffset, type TopicPartition } from '../../base/partitions.js';
import type { Admin, Consumer } from '../../index.js';
import { report } from '../report.js';
import type { PrintedRecord } from './format.js';

/** How much further to look back when a stretch of offsets held too few records. */
const WIDENING = 4n;

export type Start =
  { readonly offset: bigint | 'earliest' | 'latest' } | { readonly timestamp: number } | { readonly last: number };

export async function partitionsOf(
  admin: Admin,
  wanted: string | RegExp,
  { partition, listInternal }: { readonly partition?: number; readonly listInternal: boolean },
): Promise<TopicPartition[]> {
  const topics =
    typeof wanted === 'string' ? [wanted] : (await admin.listTopics({ listInternal })).filter((t) => wanted.test(t));
  const all = (await admin.describeTopics(topics)).flatMap(({ partitions }) => partitions);
  const chosen = all.filter((info) => (partition ?? info.partition) === info.partition);
  if (chosen.length > 0) return chosen.map(({ topic, partition }) => ({ topic, partition }));
  throw new KafkaError(
    'UNKNOWN_TOPIC_OR_PARTITION',
    all.length === 0
      ? 'No topic matches --include.'
      : `Topic '${String(wanted)}' has no partition ${partition}. Its partitions are 0 to ${all.length - 1}.`,
  );
}

/** The consumer would take an offset past the end for a log that was made anew, and print all of it. */
export async function stayWithinEnd(
  consumer: Consumer<PrintedRecord>,
  offset: bigint,
  signal: AbortSignal,
): Promise<void> {
  for (const end of await consumer.endOffsets(consumer.assignment(), { signal })) {
    if (offset <= end.offset) continue;
    report(`Offset ${offset} is past the end of ${partitionName(end)}, so reading starts at ${end.offset}.`);
    consumer.seek(end);
  }
}

/** Where to start in each of the consumer's assigned partitions. */
export async function startOffsets(
  consumer: Consumer<PrintedRecord>,
  start: Start,
  signal: AbortSignal,
): Promise<PartitionOffset[]> {
  const partitions = consumer.assignment();
  if ('offset' in start) {
    const { offset } = start;
    if (typeof offset === 'bigint') return partitions.map((partition) => ({ ...partition, offset }));
    return consumer[offset === 'earliest' ? 'beginningOffsets' : 'endOffsets'](partitions, { signal });
  }
  const ends = await consumer.endOffsets(partitions, { signal });
  if ('last' in start) return beforeLast(consumer, ends, start.last, signal);
  const queries = partitions.map((partition) => ({ ...partition, timestamp: start.timestamp }));
  const found = await consumer.offsetsForTimes(queries, { signal });
  return ends.map((end, index) => ({ ...end, offset: found[index]?.offset ?? end.offset }));
}

/** Compaction and transactions leave gaps between offsets, so only reading tells where the last records begin. */
async function beforeLast(
  consumer: Consumer<PrintedRecord>,
  ends: readonly PartitionOffset[],
  count: number,
  signal: AbortSignal,
): Promise<PartitionOffset[]> {
  const beginnings = await consumer.beginningOffsets(ends, { signal });
  const searches = ends.map((end, index) => ({
    end,
    beginning: beginnings[index]?.offset ?? 0n,
    from: end.offset,
    offsets: [] as bigint[],
  }));
  for (let span = BigInt(count); !signal.aborted; span *= WIDENING) {
    const open = searches.filter(({ offsets, from, beginning }) => offsets.length < count && from > beginning);
    if (open.length === 0) break;
    for (const search of open) {
      const { end, beginning } = search;
      search.from = end.offset - span > beginning ? end.offset - span : beginning;
      search.offsets = [];
      consumer.seek({ ...end, offset: search.from });
    }
    const byName = new Map(open.map((search) => [partitionName(search.end), search]));
    for (const end of ends) if (!byName.has(partitionName(end))) consumer.seek(end);
    for await (const records of consumer.batches({ untilEnd: true, signal })) {
      for (const record of records) {
        const search = byName.get(partitionName(record));
        if (search && record.offset < search.end.offset) search.offsets.push(record.offset);
      }
    }
  }
  return searches.map(({ end, from, offsets }) => ({ ...end, offset: offsets.at(-count) ?? from }));
}
