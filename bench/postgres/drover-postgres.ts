import { measureSink } from '../sink-command.js';
import { readJob } from './job.js';

const job = readJob();
await measureSink(job, ['postgres', '--url', job.url, '--table', job.table]);
