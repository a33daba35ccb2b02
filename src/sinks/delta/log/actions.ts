/** The actions of Delta's log, as far as a writer that appends reads them, and the names of the log's files. */
import { messageOf } from '../../../base/errors.js';
import { parseExactJson, stringifyExactJson } from '../../../base/formats/exact-json.js';
import { isObject } from '../../../base/options.js';
import { unusable } from '../../errors.js';

export const LOG_FOLDER = '_delta_log';
export const LAST_CHECKPOINT = `${LOG_FOLDER}/_last_checkpoint`;

/** Parquet gives a bigint, and JSON a number where one can hold it. */
type Long = number | bigint;

export interface Protocol {
  readonly minReaderVersion: number;
  readonly minWriterVersion: number;
  readonly readerFeatures?: readonly string[] | null;
  readonly writerFeatures?: readonly string[] | null;
}

export interface Metadata {
  readonly id: string;
  readonly format: { readonly provider: string; readonly options?: object | null };
  readonly schemaString: string;
  readonly partitionColumns: readonly string[];
  readonly configuration?: Readonly<Record<string, string | null>> | null;
  readonly createdTime?: Long | null;
}

export interface Txn {
  readonly appId: string;
  readonly version: Long;
  readonly lastUpdated?: Long | null;
}

export interface FileAction {
  /** Relative to the table, and encoded as in a URI. */
  readonly path: string;
  readonly partitionValues?: Readonly<Record<string, string | null>> | null;
  readonly size?: Long | null;
  readonly modificationTime?: Long;
  readonly deletionTimestamp?: Long | null;
  readonly dataChange: boolean;
  readonly stats?: string | null;
  readonly deletionVector?: {
    readonly storageType: string;
    readonly pathOrInlineDv: string;
    readonly offset?: number | null;
  } | null;
}

/** One line of a commit, or one row of a checkpoint. It has one of these. */
export interface Action {
  readonly commitInfo?: { readonly timestamp?: unknown };
  readonly protocol?: Protocol | null;
  readonly metaData?: Metadata | null;
  readonly txn?: Txn | null;
  readonly add?: FileAction | null;
  readonly remove?: FileAction | null;
  readonly domainMetadata?: { readonly domain: string; readonly removed: boolean } | null;
}

export function versionName(version: number): string {
  return String(version).padStart(20, '0');
}

export function commitPath(version: number): string {
  return `${LOG_FOLDER}/${versionName(version)}.json`;
}

export function encodeCommit(actions: readonly Action[]): Buffer {
  return Buffer.from(actions.map((action) => `${stringifyExactJson(action)}\n`).join(''));
}

export function decodeCommit(table: string, version: number, bytes: Buffer): Action[] {
  const lines = bytes.toString().split('\n');
  try {
    const actions = lines.filter((line) => line.trim() !== '').map(parseExactJson);
    if (actions.length === 0 || !actions.every(isObject)) throw new Error('It has no actions');
    return actions;
  } catch (error) {
    throw damaged(table, `${commitPath(version)} is no commit (${messageOf(error)})`, error);
  }
}

export function damaged(table: string, reason: string, cause?: unknown): Error {
  return unusable(`The log of the Delta table ${table} is damaged: ${reason}. Restore it from a backup.`, cause);
}
