/** The limit: one COPY of the finished rows from a file, with no Kafka, no JSON to read and no checks. */
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from } from 'pg-copy-streams';
import { finish, usage } from '../readers/harness.js';
import { readJob } from './job.js';

const { url, table, copy } = readJob();
if (!copy) throw new Error('The job names no file.');
const startedAt = performance.now();
const client = new pg.Client({ connectionString: url });
await client.connect();
const stream = client.query(from(`copy ${table} from stdin (format ${copy.format})`));
await pipeline(createReadStream(copy.file, { highWaterMark: 1024 * 1024 }), stream);
finish({ records: stream.rowCount, ...usage(startedAt) });
