/** Drives a Delta table through the `Sink` interface alone, with no Kafka. */
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deltaSink, type DeltaSinkOptions, type OffsetChange, type Row, type SinkTable } from 'drover-kafka/sinks';
import { onTestFinished } from 'vitest';
import { commitPath, type Action } from '../../../src/sinks/delta/log/actions.js';
import { parseSchema } from '../../../src/sinks/schema/text.js';
import { newFolder } from '../folder.js';
import type { Place } from './oracle.js';

export const SOURCE = { topic: 'orders', partition: 0, timestamp: 0 };
export const TXN_ID = 'drover/1/orders/0/id/lake';
export const waiting = { signal: new AbortController().signal };

/** Returns what names a new place on disk, for one file of tests. */
export function placesOnDisk(): () => Place {
  const { path } = newFolder();
  return () => ({ table: path(randomUUID()) });
}

interface Opening extends DeltaSinkOptions {
  readonly add?: string;
  readonly warnings?: string[];
}

/** It is closed when the test finishes. */
export async function open({ add, warnings, ...options }: Opening): Promise<SinkTable> {
  const table = await deltaSink(options).open({
    create: options.schema === undefined ? undefined : parseSchema(options.schema),
    add: add === undefined ? [] : parseSchema(add),
    logger: { warn: (message) => void warnings?.push(message) },
    ...waiting,
  });
  if (!table) throw new Error('There is no table.');
  onTestFinished(() => table.close());
  return table;
}

export function change(from: number | null, to: number, partition = 0): OffsetChange {
  const expected = from === null ? null : BigInt(from);
  return { topic: 'orders', partition, topicId: 'id', groupId: 'lake', expected, offset: BigInt(to) };
}

export function commit(table: SinkTable, rows: readonly Row[], offsets = change(null, rows.length)): Promise<boolean> {
  const batch = table.batch();
  for (const row of rows) batch.add(row, SOURCE);
  return batch.commit([offsets], waiting);
}

/** One commit for each id, of a row with that id, which is its offset too. */
export async function commitEach(table: SinkTable, from: number, to: number, partition = 0): Promise<void> {
  for (let id = from; id < to; id++) {
    const isStored = await commit(table, [[id]], change(id === 0 ? null : id, id + 1, partition));
    if (!isStored) throw new Error(`The commit of ${id} was fenced.`);
  }
}

export function idsOf(rows: readonly Record<string, unknown>[]): number[] {
  return rows.map(({ id }) => Number(id)).sort((a, b) => a - b);
}

export function logFiles({ table }: Place): string[] {
  return readdirSync(join(table, '_delta_log')).sort();
}

export function actionsOf({ table }: Place, version: number): Action[] {
  const lines = readFileSync(join(table, commitPath(version)), 'utf8').trimEnd();
  return lines.split('\n').map((line) => JSON.parse(line) as Action);
}

/** As another writer would. */
export function writeCommit({ table }: Place, version: number, actions: readonly object[]): void {
  mkdirSync(join(table, '_delta_log'), { recursive: true });
  writeFileSync(join(table, commitPath(version)), actions.map((action) => JSON.stringify(action)).join('\n'));
}

/** Does what a writer does to a log after 30 days. Returns the version of the one checkpoint that is left. */
export function cleanUpLog(place: Place): number {
  const names = logFiles(place);
  const newest = parseInt(names.findLast((name) => name.includes('.checkpoint.')) ?? '');
  for (const name of names) if (parseInt(name) < newest) rmSync(join(place.table, '_delta_log', name));
  return newest;
}
