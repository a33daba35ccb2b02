import { join } from 'node:path';
import { withDeltalake } from '../../scripts/delta/tools.js';
import { run } from '../../scripts/run.js';

/** The table is `t`. */
export function query(table: string, sql: string): Record<string, number>[] {
  const env = { ...process.env, ...withDeltalake() };
  return JSON.parse(run('python3', [join(import.meta.dirname, 'query.py'), table, sql], { env })) as Record<
    string,
    number
  >[];
}
