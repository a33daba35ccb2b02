import type { Job } from '../readers/harness.js';
import { measureSink } from '../sink-command.js';

export interface DeltaJob extends Job {
  readonly table: string;
  readonly schema: string;
}

const job = JSON.parse(process.argv[2] ?? '') as DeltaJob;
await measureSink(job, ['delta', '--table', job.table, '--schema', job.schema]);
