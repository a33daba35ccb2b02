import type { ReadJob } from '../readers/tally.js';

export interface PostgresJob extends ReadJob {
  readonly url: string;
  readonly table: string;
  /** The value's fields, in the order of their columns, and those of them that are nested. */
  readonly fields: readonly string[];
  readonly nested: readonly string[];
  /** For a bare COPY: the finished rows. */
  readonly copy?: { readonly file: string; readonly format: string };
}

export const readJob = (): PostgresJob => JSON.parse(process.argv[2] ?? '') as PostgresJob;
