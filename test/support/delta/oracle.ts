import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { DeltaSinkOptions } from 'drover-kafka/sinks';
import { afterAll } from 'vitest';
import { withDeltalake } from '../../../scripts/delta/tools.js';
import { parseExactJson } from '../../../src/base/formats/exact-json.js';

export type Place = Pick<DeltaSinkOptions, 'table' | 's3'>;
type Rows = Record<string, unknown>[];

interface Results {
  rows: Rows;
  sql: Rows;
  describe: { version: number; fields: Rows; partitionColumns: string[]; files: number };
  txn: number | bigint | null;
  compact: number;
  vacuum: string[];
  append: null;
  delete: null;
  checkpoint: null;
  configure: null;
  constrain: null;
  checkpoint_rows: Rows;
  split_checkpoint: null;
}

export type Oracle = <Call extends keyof Results>(
  place: Place,
  call: Call,
  ...args: unknown[]
) => Promise<Results[Call]>;

/** Calls the methods in oracle.py, in one process for a file of tests. */
export function startDeltalake(): Oracle {
  const env = { ...process.env, ...withDeltalake(), AWS_EC2_METADATA_DISABLED: 'true' };
  const python = spawn('python3', [join(import.meta.dirname, 'oracle.py')], {
    env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  afterAll(() => void python.kill('SIGKILL'));
  const answers = createInterface(python.stdout)[Symbol.asyncIterator]();

  return async ({ table, s3 }, call, ...args) => {
    const storage = s3 && {
      AWS_ENDPOINT_URL: s3.endpoint,
      AWS_REGION: s3.region,
      AWS_ACCESS_KEY_ID: s3.accessKeyId,
      AWS_SECRET_ACCESS_KEY: s3.secretAccessKey,
      AWS_ALLOW_HTTP: 'true',
    };
    python.stdin.write(`${JSON.stringify({ table, storage, call, args })}\n`);
    const line = await answers.next();
    if (line.done) throw new Error('The deltalake process has ended.');
    const { result, error } = parseExactJson(line.value) as { result: never; error?: string };
    if (error !== undefined) throw new Error(`deltalake failed in ${call}: ${error}`);
    return result;
  };
}
