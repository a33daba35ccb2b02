/** Finds the columns for a new table in the topic's first records, when the sink has no schema. */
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
import { fieldsOf } from './rows.js';

const SAMPLE_RECORDS = 1_000;
const SAMPLE_BYTES = 4 * 1024 * 1024;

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
  const options = { ...connectionOptionsOf(settings.consumer ?? {}), ...serdesFor(settings), maxPollRecords: 100 };
  const consumer = kafka.consumer({ ...options, autoOffsetReset: 'earliest' }, { isTraced: false });
  const sample = await sampleOf(consumer, settings, signal).finally(() => consumer.close());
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

async function sampleOf(consumer: ConsumerCore, settings: SinkSettings, signal: AbortSignal): Promise<Sample> {
  const { cluster, source } = consumer;
  const sample: Sample = { values: [], types: new Set(), count: 0 };
  const { topics } = settings;
  const names =
    topics instanceof RegExp
      ? (await listTopics(cluster, signal))
          .map(({ topic }) => topic)
          .filter((name) => name.search(topics) >= 0 && !name.startsWith('__'))
      : topics;
  const partitions = (await Promise.all(names.map((topic) => partitionsFor(cluster, topic, signal)))).flat();
  if (partitions.length === 0) return { ...sample, problem: 'The topic does not exist.' };
  consumer.assign(partitions);
  const reader = new SinkReader(consumer);
  try {
    await source.stopAtEnd(signal);
    const deadline = now() + cluster.settings.defaultApiTimeoutMs;
    for (let bytes = 0; sample.count < SAMPLE_RECORDS && bytes < SAMPLE_BYTES && !source.isAtEnd;) {
      signal.throwIfAborted();
      if (now() > deadline)
        throw unavailable(
          `No record could be read to find the table's columns. ${consumer.health().reason ?? ''}`.trim(),
        );
      const records = reader.next();
      if (!records) {
        await reader.wait(100);
        continue;
      }
      for (let index = records.first; index < records.end; index++) {
        bytes += records.raw(index).valueLength;
        if (records.isTombstone(index)) continue;
        sample.count++;
        const type = records.typeOf(index);
        if (type) sample.types.add(type);
        try {
          sample.values.push(fieldsOf(records, index, settings));
        } catch (error) {
          if (error instanceof KafkaError)
            sample.problem ??= `Offset ${records.offset(index)} of ${partitionName(records.partition)}: ${error.message}`;
        }
      }
      records.take(records.end);
    }
    return sample;
  } finally {
    reader.end();
  }
}
