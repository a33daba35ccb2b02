import { linkSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deltaSink, type SinkTable } from '../../dist/lib/sinks.mjs';
import { commitPath, decodeCommit, encodeCommit, LOG_FOLDER } from '../../src/sinks/delta/log/actions.js';
import { formatNumber, summary } from '../report.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import { query } from './query.js';

/** The first of them writes a checkpoint. The other nine are the most that follow one. */
const LAST_COMMITS = 10;
const SOURCE = { topic: 'orders', partition: 0, topicId: null, groupId: 'lake', timestamp: 0 };

const { signal } = new AbortController();

/** Opens a table of many commits: without a checkpoint, and with one, once all of the log before it has been spoilt. */
export const deltaLog: Scenario = async ({ records: commits = 10_000, runs }) => {
  using folder = scratchFolder();
  const copied = Math.max(1, commits - LAST_COMMITS);
  await append(folder.path, 0, 1);
  repeatFirstCommit(folder.path, copied);
  const withoutCheckpoint = await timeOpening(folder.path, copied, runs);
  await append(folder.path, copied, commits);

  const log = join(folder.path, LOG_FOLDER);
  const names = readdirSync(log).sort();
  const checkpoint = parseInt(names.findLast((name) => name.endsWith('.checkpoint.parquet')) ?? '');
  const older = names.filter((name) => parseInt(name) < checkpoint);
  if (older.length === 0) throw new Error('The table has no checkpoint.');
  for (const name of older) writeFileSync(join(log, name), 'spoilt');
  const withCheckpoint = await timeOpening(folder.path, commits, runs);

  const [found] = query(folder.path, 'select count(id) as rows from t');
  if (found?.rows !== commits) throw new Error(`deltalake finds ${JSON.stringify(found)}.`);
  console.log(
    `\ndelta-log: opening a table of ${formatNumber(commits)} commits took ${withCheckpoint} ms, from the checkpoint ` +
      `of version ${checkpoint}, and needed none of the ${formatNumber(older.length)} files before it.\n` +
      `Before it had a checkpoint, opening took ${withoutCheckpoint} ms.`,
  );
};

/** One commit of one row for each offset. */
async function append(folder: string, from: number, to: number): Promise<void> {
  const table = await open(folder);
  for (let id = from; id < to; id++) {
    const batch = table.batch();
    batch.add([id], SOURCE);
    await batch.commit([{ ...SOURCE, expected: id === 0 ? null : BigInt(id), offset: BigInt(id + 1) }], { signal });
  }
  await table.close();
}

/** A sink would take minutes for these, since it syncs each file and writes a checkpoint for every ten. */
function repeatFirstCommit(folder: string, lastVersion: number): void {
  const first = decodeCommit(folder, 1, readFileSync(join(folder, commitPath(1))));
  for (let version = 2; version <= lastVersion; version++) {
    const actions = first.map(({ txn, add, commitInfo }) => {
      if (txn) return { txn: { ...txn, version } };
      if (!add) return { commitInfo };
      const path = `${version}-${add.path}`;
      linkSync(join(folder, add.path), join(folder, path));
      return { add: { ...add, path } };
    });
    writeFileSync(join(folder, commitPath(version)), encodeCommit(actions));
  }
}

async function timeOpening(folder: string, offset: number, runs: number): Promise<string> {
  const times = [];
  for (let round = 0; round < runs; round++) {
    const openedAt = performance.now();
    const table = await open(folder);
    const [stored] = await table.offsets({ signal });
    times.push(performance.now() - openedAt);
    await table.close();
    if (stored?.offset !== BigInt(offset)) throw new Error(`The table has the offset ${String(stored?.offset)}.`);
  }
  return summary(times, 0);
}

async function open(table: string): Promise<SinkTable> {
  const create = [{ name: 'id', type: { kind: 'long' }, nullable: true }] as const;
  return (await deltaSink({ table }).open({ create, add: [], logger: console, signal })) as SinkTable;
}
