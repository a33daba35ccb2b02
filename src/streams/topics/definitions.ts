/** Compares each store's definition with what the tail of its changelog says, before any task runs. */
import type { Admin } from '../../admin/admin.js';
import { partitionName, type TopicPartition } from '../../base/partitions.js';
import type { KafkaCore } from '../../client/core.js';
import type { ConsumerRecord } from '../../records/record.js';
import {
  checkDefinitionHeader,
  DEFINITION_HEADER,
  definitionChanged,
  type DefinedStore,
} from '../topology/definition.js';
import { storesOf, type Plan } from '../topology/plan.js';
import { offsetsAt, readStretches, stretchReader, type Stretch } from './log-offsets.js';
import { partitionsOf, type Counts } from './partition-counts.js';
import { RowEvidence } from './row-evidence.js';

/** Enough for a commit's last record and its marker. */
const FIRST_SPAN = 4n;
/** Rows without a header are judged by at least this many offsets. */
const LEAST_SPAN_FOR_ROWS = 256n;
const SPAN_GROWTH = 64n;

interface Log extends TopicPartition {
  readonly store: DefinedStore;
  readonly start: bigint;
  readonly end: bigint;
}

interface Tail extends Log, Stretch {
  readonly rows: RowEvidence;
  hasHeader: boolean;
}

export async function checkDefinitions(
  kafka: KafkaCore,
  admin: Admin,
  plan: Plan,
  partitionCounts: Counts,
  signal: AbortSignal,
): Promise<void> {
  let logs = await logsOf(admin, plan, partitionCounts, signal);
  // A partition that is written again has a header. One that shows a fitting header speaks for its whole store.
  for (let span = FIRST_SPAN; logs.length > 0; span *= SPAN_GROWTH) {
    const tails = logs.map((log) => {
      const from = log.end - span > log.start ? log.end - span : log.start;
      return { ...log, from, rows: new RowEvidence(log.store.definition), hasHeader: false };
    });
    await read(kafka, tails, signal);
    const settled = new Set(tails.filter(({ hasHeader }) => hasHeader).map(({ topic }) => topic));
    logs = [];
    for (const tail of tails.filter(({ topic }) => !settled.has(topic))) {
      const { topic, store, start, from, rows } = tail;
      if (from > start && (span < LEAST_SPAN_FOR_ROWS || !rows.isConclusive)) logs.push(tail);
      else if (rows.misfit) throw definitionChanged(store, topic, rows.misfit);
    }
  }
}

/** The changelog partitions that hold anything. */
async function logsOf(admin: Admin, plan: Plan, partitionCounts: Counts, signal: AbortSignal): Promise<Log[]> {
  const partitions = storesOf(plan).flatMap(({ name, changelog, definition }) =>
    definition ? partitionsOf(changelog, partitionCounts).map((one) => ({ ...one, store: { name, definition } })) : [],
  );
  if (partitions.length === 0) return [];
  const options = { isolationLevel: 'read_committed', signal } as const;
  const list = (timestamp: 'earliest' | 'latest') => offsetsAt(admin, partitions, timestamp, options);
  const [starts, ends] = await Promise.all([list('earliest'), list('latest')]);
  return partitions
    .map((partition, index) => ({ ...partition, start: starts[index]?.offset ?? 0n, end: ends[index]?.offset ?? 0n }))
    .filter(({ start, end }) => start < end);
}

async function read(kafka: KafkaCore, tails: readonly Tail[], signal: AbortSignal): Promise<void> {
  const byName = new Map(tails.map((tail) => [partitionName(tail), tail]));
  const consumer = stretchReader(kafka, { isolationLevel: 'read_committed' });
  const take = (record: ConsumerRecord): void => note(byName.get(partitionName(record)), record);
  await readStretches(consumer, tails, take, signal).finally(() => consumer.close());
}

function note(tail: Tail | undefined, record: ConsumerRecord): void {
  if (!tail || !record.key) return;
  checkDefinitionHeader(tail.store, record);
  tail.hasHeader ||= record.headers.has(DEFINITION_HEADER);
  if (!tail.hasHeader) tail.rows.add(record.key, record.value);
}
