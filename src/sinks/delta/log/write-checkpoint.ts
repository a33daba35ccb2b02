/**
 * A checkpoint is the table's state as one Parquet file. It is made from the commits since the last one, newest first,
 * and then from that one's rows: the first action that is met for a file, a `txn` or a domain is the one that holds.
 */
import { setImmediate } from 'node:timers/promises';
import type { Cell, Column, ColumnType } from '../../schema/columns.js';
import { parseSchema } from '../../schema/text.js';
import { Encoder } from '../parquet/encoder.js';
import { ParquetFile } from '../parquet/file.js';
import type { ParquetLibrary } from '../parquet/library.js';
import type { Store } from '../stores/store.js';
import { decodeCommit, LAST_CHECKPOINT, LOG_FOLDER, versionName, type Action } from './actions.js';
import { readCheckpoint } from './read-checkpoint.js';
import { readCommits, type Segment } from './segment.js';

/** A row group is what the next checkpoint has to hold as objects. */
const ROWS_IN_GROUP = 2_000;

const TEXTS = 'map<string, string>';
const FILE = `path string, partitionValues ${TEXTS}, size long, dataChange boolean, tags ${TEXTS},
  deletionVector struct<storageType string, pathOrInlineDv string, offset int, sizeInBytes int, cardinality long>`;
const SCHEMA = `
  txn struct<appId string, version long, lastUpdated long>,
  add struct<${FILE}, modificationTime long, stats string>,
  remove struct<${FILE}, deletionTimestamp long, extendedFileMetadata boolean>,
  metaData struct<id string, name string, description string, format struct<provider string, options ${TEXTS}>,
    schemaString string, partitionColumns array<string>, configuration ${TEXTS}, createdTime long>,
  protocol struct<minReaderVersion int, minWriterVersion int, readerFeatures array<string>,
    writerFeatures array<string>>,
  domainMetadata struct<domain string, configuration string, removed boolean>`;

/** Writes the checkpoint of the segment's last version. Files that were removed before `removedSince` are left out. */
export async function writeCheckpoint(
  source: { readonly store: Store; readonly parquet: ParquetLibrary },
  segment: Segment,
  removedSince: number,
  signal: AbortSignal,
): Promise<void> {
  const { store, parquet } = source;
  const version = segment.checkpointVersion + segment.commits.length;
  const columns = parseSchema(SCHEMA);
  const file = new ParquetFile(new Encoder(parquet), columns);
  const keep = (action: Action): void => {
    const { add, remove, domainMetadata } = action;
    if (domainMetadata?.removed || (remove && (remove.deletionTimestamp ?? 0) < removedSince)) return;
    const unchanged = { add: add && { ...add, dataChange: false }, remove: remove && { ...remove, dataChange: false } };
    file.add(cellsOf({ ...action, ...unchanged }, columns));
    if (file.rows % ROWS_IN_GROUP === 0) file.endRowGroup();
  };

  const newer = new Set<string>();
  for await (const [at, bytes] of readCommits(store, segment.commits.toReversed(), signal)) {
    for (const action of decodeCommit(store.name, at, bytes).toReversed()) {
      const key = keyOf(action);
      if (key === undefined || newer.has(key)) continue;
      newer.add(key);
      keep(action);
    }
  }
  const kinds = columns.map(({ name }) => name);
  for await (const actions of readCheckpoint(source, segment.checkpoint, kinds, signal)) {
    for (const [index, action] of actions.entries()) {
      const key = keyOf(action);
      if (key !== undefined && !newer.has(key)) keep(action);
      if (index % ROWS_IN_GROUP === 0) await setImmediate();
    }
  }

  const { parts, size } = file.finish();
  if (!(await store.create(`${LOG_FOLDER}/${versionName(version)}.checkpoint.parquet`, parts, signal))) return;
  const hint = JSON.stringify({ version, size: file.rows, sizeInBytes: size });
  await store.write(LAST_CHECKPOINT, [Buffer.from(hint)], signal);
}

/** Of actions with one key, the newest holds. Undefined for one that checkpoints do not keep. */
function keyOf({ add, remove, txn, domainMetadata, metaData, protocol }: Action): string | undefined {
  const file = add ?? remove;
  if (file) {
    const vector = file.deletionVector;
    const vectorId = vector ? `${vector.storageType}${vector.pathOrInlineDv}@${vector.offset ?? ''}` : '';
    // Writers differ in which characters they encode, so one may remove a file under another spelling.
    return `file ${vectorId} ${decodeURIComponent(file.path)}`;
  }
  if (txn) return `txn ${txn.appId}`;
  if (domainMetadata) return `domain ${domainMetadata.domain}`;
  if (metaData) return 'metaData';
  return protocol ? 'protocol' : undefined;
}

function cellsOf(value: object, fields: readonly Column[]): Cell[] {
  return fields.map(({ name, type }) => cellOf((value as Record<string, unknown>)[name], type));
}

function cellOf(value: unknown, type: ColumnType): Cell {
  if (value === null || value === undefined) return null;
  if (type.kind === 'struct') return cellsOf(value, type.fields);
  if (type.kind === 'array') return (value as unknown[]).map((item) => cellOf(item, type.element));
  if (type.kind === 'map') return Object.entries(value).map(([key, item]) => [key, cellOf(item, type.value)]);
  // A wrong value would be written as garbage, into the file that every reader trusts.
  const expected = type.kind === 'string' || type.kind === 'boolean' ? type.kind : 'number';
  if (typeof value === expected || (type.kind === 'long' && typeof value === 'bigint')) return value as Cell;
  throw new TypeError(`The log has a ${typeof value} in place of a ${type.kind}.`);
}
