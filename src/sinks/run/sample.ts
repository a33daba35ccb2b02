/** The topics' first records, which show how they are keyed, and give a new table its columns if there is no schema. */
import { now } from '../../base/clock.js';
import { KafkaError } from '../../base/errors.js';
import { printable } from '../../base/formats/printable.js';
import { partitionName } from '../../base/partitions.js';
import { connectionOptionsOf, type KafkaCore } from '../../client/core.js';
import type { ConsumerCore } from '../../consumer/core.js';
import { listTopics, partitionsFor } from '../../consumer/lookups.js';
import type { ValueType } from '../../schema-registry/format.js';
import { typedReaderOf } from '../../schema-registry/serde.js';
import { unavailable } from '../errors.js';
import type { SinkSettings } from '../options.js';
import type { Column } from '../schema/columns.js';
import { allNullable, extended } from '../schema/evolution.js';
import { proposedColumns } from '../schema/proposal.js';
import { columnsOfSchema } from '../schema/registry.js';
import { schemaText } from '../schema/text.js';
import { serdesFor } from './decoding.js';
import { SinkReader } from './reader.js';
import type { Records } from './records.js';
import { fieldsOf } from './rows.js';

const SAMPLE_RECORDS = 1_000;
const SAMPLE_BYTES = 4 * 1024 * 1024;

type Visit = (records: Records, index: number) => void;

interface Sample {
  readonly values: unknown[];
  readonly types: Set<ValueType>;
  count: number;
  /** Why the first record that could not be read could not. */
  problem?: string;
}

/** The columns of the records' schemas in a registry. Undefined if there will be those, but no record has come yet. */
export async function sampledColumns(
  kafka: KafkaCore,
  settings: SinkSettings,
  signal: AbortSignal,
): Promise<Column[] | undefined> {
  const { value, toRow, untilEnd } = settings;
  const sample = await sampleOf(kafka, settings, signal);
  const schemas = [...sample.types].map((type) => allNullable(columnsOfSchema(type) ?? []));
  const columns = schemas.reduce(extended, []);
  if (columns.length > 0 && !toRow) return columns;
  if (sample.count === 0 && value && typedReaderOf(value) && !toRow && !untilEnd) return undefined;
  const proposed = proposedColumns(sample.values);
  const advice =
    proposed.length > 0
      ? `This one fits a sample of ${sample.values.length}; look it over:\n  ${printable(schemaText(proposed))}`
      : `None can be proposed, since ${sample.count === 0 ? 'there are no records' : 'the first records have no fields'}. ${sample.problem ?? ''}`;
  throw new KafkaError(
    'SINK_SCHEMA_MISSING',
    `The table does not exist, and creating it needs a schema (--schema). ${advice}`.trim(),
  );
}

async function sampleOf(kafka: KafkaCore, settings: SinkSettings, signal: AbortSignal): Promise<Sample> {
  const sample: Sample = { values: [], types: new Set(), count: 0 };
  const exists = await readSample(kafka, settings, signal, (records, index) => {
    sample.count++;
    const type = records.typeOf(index);
    if (type) sample.types.add(type);
    try {
      sample.values.push(fieldsOf(records, index, settings));
    } catch (error) {
      if (error instanceof KafkaError)
        sample.problem ??= `Offset ${records.offset(index)} of ${partitionName(records.partition)}: ${error.message}`;
    }
  });
  return exists ? sample : { ...sample, problem: 'The topic does not exist.' };
}

/** Visits the first records that are no tombstones. False if there is no such topic. */
export async function readSample(
  kafka: KafkaCore,
  settings: SinkSettings,
  signal: AbortSignal,
  visit: Visit,
): Promise<boolean> {
  const options = { ...connectionOptionsOf(settings.consumer ?? {}), ...serdesFor(settings), maxPollRecords: 100 };
  const consumer = kafka.consumer({ ...options, autoOffsetReset: 'earliest' }, { isTraced: false });
  try {
    const { cluster } = consumer;
    const { topics } = settings;
    const names =
      topics instanceof RegExp
        ? (await listTopics(cluster, signal))
            .map(({ topic }) => topic)
            .filter((name) => name.search(topics) >= 0 && !name.startsWith('__'))
        : topics;
    const partitions = (await Promise.all(names.map((topic) => partitionsFor(cluster, topic, signal)))).flat();
    if (partitions.length === 0) return false;
    consumer.assign(partitions);
    await visitFirst(consumer, signal, visit);
    return true;
  } finally {
    await consumer.close();
  }
}

async function visitFirst(consumer: ConsumerCore, signal: AbortSignal, visit: Visit): Promise<void> {
  const { cluster, source } = consumer;
  const reader = new SinkReader(consumer);
  try {
    await source.stopAtEnd(signal);
    let deadline = now() + cluster.settings.defaultApiTimeoutMs;
    for (let [count, bytes] = [0, 0]; count < SAMPLE_RECORDS && bytes < SAMPLE_BYTES && !source.isAtEnd;) {
      signal.throwIfAborted();
      if (now() > deadline)
        throw unavailable(`The topic's first records could not be read. ${consumer.health().reason ?? ''}`.trim());
      const records = reader.next();
      if (!records) {
        await reader.wait(100);
        continue;
      }
      for (let index = records.first; index < records.end; index++) {
        if (records.isTombstone(index)) continue;
        count++;
        bytes += records.raw(index).valueLength;
        visit(records, index);
      }
      records.take(records.end);
      deadline = now() + cluster.settings.defaultApiTimeoutMs;
    }
  } finally {
    reader.end();
  }
}
