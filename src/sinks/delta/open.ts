/** Opening a table: creating it or adding columns, where other workers may be doing the same. */
import { randomUUID } from 'node:crypto';
import { printable } from '../../base/formats/printable.js';
import { unusable } from '../errors.js';
import type { Column } from '../schema/columns.js';
import type { OpenRequest } from '../sink.js';
import { checkFeatures, protocolFor } from './features.js';
import type { Action, Metadata } from './log/actions.js';
import type { Definition, Log } from './log/log.js';
import { Partitioning, RECORD_DATE } from './partitioning.js';
import { columnsOf, fieldsOf, hasLocalTimestamps, schemaStringOf, withColumns } from './schema.js';
import { checkCreatesOnce } from './stores/store.js';
import { DeltaTable } from './table.js';

export async function openTable(
  log: Log,
  partitionBy: readonly string[] | undefined,
  { create, add, logger, signal }: OpenRequest,
): Promise<DeltaTable | undefined> {
  const { name } = log.store;
  let storeCheck: Promise<void> | undefined;
  // Only once all else is known to be right, so that a mistake leaves nothing behind.
  const checkStore = (): Promise<void> => (storeCheck ??= checkCreatesOnce(log.store, signal));
  const commit = async (operation: string, actions: Action[]): Promise<void> => {
    await checkStore();
    // Whoever wins, the next round reads the outcome.
    await log.append({ operation, operationParameters: {} }, actions, signal);
  };

  for (;;) {
    await log.update(signal);
    const { definition } = log;
    if (!definition) {
      if (!create) return undefined;
      await commit('CREATE TABLE', creation(name, create, partitionBy ?? []));
      continue;
    }
    const { protocol, metadata } = definition;
    checkFeatures(name, protocol, metadata);
    if (partitionBy) checkPartitionColumns(name, metadata, partitionBy);
    const table = new DeltaTable(log, metadata, logger);
    const widened = withAdded(name, definition, add);
    if (!widened) return checkStore().then(() => table);
    await commit('ADD COLUMNS', [{ metaData: widened }]);
  }
}

function creation(table: string, columns: readonly Column[], partitionColumns: readonly string[]): Action[] {
  const isRecordDate = ({ name }: Column): boolean => name === RECORD_DATE.name;
  const isByDay = partitionColumns.includes(RECORD_DATE.name);
  if (isByDay && columns.some((column) => isRecordDate(column) && column.type.kind !== 'date'))
    throw unusable('As a partition column, _date is the day of the record. Leave it out of the schema.');
  const fields = withColumns([], isByDay ? [...columns, RECORD_DATE] : columns, true);
  // Throws if the table could not be written to.
  new Partitioning(columnsOf(table, fields), partitionColumns);
  const metaData = {
    id: randomUUID(),
    format: { provider: 'parquet', options: {} },
    schemaString: schemaStringOf(fields),
    partitionColumns,
    configuration: {},
    createdTime: Date.now(),
  };
  return [{ protocol: protocolFor(hasLocalTimestamps(fields)) }, { metaData }];
}

/** Undefined if the table lacks none of the columns. */
function withAdded(table: string, { protocol, metadata }: Definition, add: readonly Column[]): Metadata | undefined {
  const before = fieldsOf(table, metadata);
  const fields = withColumns(before, add);
  const schemaString = schemaStringOf(fields);
  if (schemaString === schemaStringOf(before)) return undefined;
  if (hasLocalTimestamps(fields) && !protocol.writerFeatures?.includes('timestampNtz')) {
    throw unusable(
      `A new column of ${table} is a timestamp_ntz, which would lock out the table's older readers. ` +
        'If that is wanted, add the feature timestampNtz to the table first.',
    );
  }
  return { ...metadata, schemaString };
}

function checkPartitionColumns(table: string, { partitionColumns }: Metadata, wanted: readonly string[]): void {
  if (JSON.stringify(partitionColumns) === JSON.stringify(wanted)) return;
  const text = (names: readonly string[]): string => printable(names.join(', ')) || 'nothing';
  throw unusable(
    `The Delta table ${table} is partitioned by ${text(partitionColumns)}, not by ${text(wanted)}. ` +
      'Leave out partitionBy (--partition-by), or write to a new table.',
  );
}
