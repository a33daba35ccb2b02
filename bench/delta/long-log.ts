import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deltaSink, type SinkTable } from '../../dist/lib/sinks.mjs';
import { formatNumber, summary } from '../report.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import { query } from './query.js';

const { signal } = new AbortController();

/** Makes a table of many commits, and opens it once all of its log before the last checkpoint has been spoilt. */
export const deltaLog: Scenario = async ({ records: commits = 10_000, runs }) => {
  using folder = scratchFolder();
  const source = { topic: 'orders', partition: 0, topicId: null, groupId: 'lake', timestamp: 0 };
  const table = await open(folder.path);
  const startedAt = performance.now();
  for (let id = 0; id < commits; id++) {
    const batch = table.batch();
    batch.add([id], source);
    await batch.commit([{ ...source, expected: id === 0 ? null : BigInt(id), offset: BigInt(id + 1) }], { signal });
  }
  await table.close();
  const commitMs = (performance.now() - startedAt) / commits;

  const log = join(folder.path, '_delta_log');
  const names = readdirSync(log).sort();
  const checkpoint = parseInt(names.findLast((name) => name.endsWith('.checkpoint.parquet')) ?? '');
  const older = names.filter((name) => parseInt(name) < checkpoint);
  for (const name of older) writeFileSync(join(log, name), 'spoilt');

  const times = [];
  for (let round = 0; round < runs; round++) {
    const openedAt = performance.now();
    const reopened = await open(folder.path);
    const [stored] = await reopened.offsets({ signal });
    times.push(performance.now() - openedAt);
    await reopened.close();
    if (stored?.offset !== BigInt(commits)) throw new Error(`The table has the offset ${String(stored?.offset)}.`);
  }
  const [found] = query(folder.path, 'select count(*) as rows, count(distinct id) as ids from t');
  if (found?.rows !== commits || found.ids !== commits) throw new Error(`deltalake finds ${JSON.stringify(found)}.`);
  console.log(
    `\ndelta-log: ${formatNumber(commits)} commits took ${commitMs.toFixed(1)} ms each, checkpoints included.\n` +
      `Opening took ${summary(times, 0)} ms, from the checkpoint of version ${checkpoint}, ` +
      `and needed none of the ${formatNumber(older.length)} files before it.`,
  );
};

async function open(table: string): Promise<SinkTable> {
  const create = [{ name: 'id', type: { kind: 'long' }, nullable: true }] as const;
  return (await deltaSink({ table }).open({ create, add: [], logger: console, signal })) as SinkTable;
}
