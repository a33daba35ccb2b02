import { monitorEventLoopDelay } from 'node:perf_hooks';
import { Kafka, serde } from '../../dist/lib/index.mjs';
import { Streams } from '../../dist/lib/streams.mjs';
import { usage, type Job, type Measurement } from './harness.js';

export interface ForeignKeyJob extends Job {
  readonly output: string;
  readonly stateDir: string;
  readonly guarantee: 'exactly_once_v2';
}

export interface ForeignKeyMeasurement extends Measurement {
  readonly longestPauseMs: number;
  readonly longestBetweenCommitsMs: number;
}

const job = JSON.parse(process.argv[2] ?? '') as ForeignKeyJob;
const kafka = new Kafka({ brokers: job.brokers });
const app = new Streams(kafka, {
  applicationId: job.groupId,
  processingGuarantee: job.guarantee,
  stateDir: job.stateDir,
  commitIntervalMs: 1_000,
});

let [records, firstRecordMs, committedAt, longestBetweenCommitsMs] = [0, 0, 0, 0];
const pauses = monitorEventLoopDelay();
const orders = app.table(`${job.topic}-orders`, {
  name: 'orders',
  value: serde.json<{ customer: string; total: number }>(),
});
const customers = app.table(`${job.topic}-customers`, { name: 'customers', value: serde.json<{ name: string }>() });
const start = (): void => {
  if (firstRecordMs > 0) return;
  firstRecordMs = committedAt = performance.now();
  pauses.enable();
};
orders.forEach(start);
customers.forEach(start);
const joined = orders.join(customers, ({ total }, { name }) => ({ total, name }), {
  name: 'joined',
  foreignKey: ({ value }) => value.customer,
});
joined.forEach(() => records++);
joined.to(job.output);

let atLastCommit: Omit<ForeignKeyMeasurement, 'records'> | undefined;
app.on('commit', () => {
  if (firstRecordMs > 0) longestBetweenCommitsMs = Math.max(longestBetweenCommitsMs, performance.now() - committedAt);
  committedAt = performance.now();
  if (records < job.records) return;
  atLastCommit ??= { ...usage(firstRecordMs), longestPauseMs: pauses.max / 1e6, longestBetweenCommitsMs };
});
await app.run({ untilEnd: true });
await kafka.close();
console.log(JSON.stringify({ records, ...atLastCommit }));
