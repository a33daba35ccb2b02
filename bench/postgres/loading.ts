/** A backlog of JSON goes into an empty table of PostgreSQL, on its default settings, in a fresh process. */
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { startPostgres, type Postgres } from '../../scripts/postgres.js';
import { run } from '../../scripts/run.js';
import { Broker, type Topic } from '../broker.js';
import { ORDERS } from '../orders.js';
import type { Measurement } from '../readers/harness.js';
import { formatNumber, median, recordsPerSecond, table } from '../report.js';
import { runReader } from '../runs.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import { small } from '../workloads.js';
import type { PostgresJob } from './job.js';

const TABLE = 'landed';
/** KafkaJS would take minutes for all of `small`. */
const SMALL_RECORDS = 2_000_000;
const TIMES_KAFKAJS = 3;
const SHARE_OF_COPY = 0.6;
/** The peak of a process with a garbage collector varies by about this much. */
const MEMORY_NOISE = 1.1;

interface Shape {
  readonly name: string;
  readonly columns: Readonly<Record<string, string>>;
  readonly codec?: string;
  topicIn(broker: Broker, records?: number): Topic | Promise<Topic>;
}

const SMALL: Shape = {
  name: 'small',
  columns: { amount: 'integer', note: 'text', serial: 'text' },
  topicIn: (broker, records = SMALL_RECORDS) => broker.topicOf(small, records),
};

const NESTED: Shape = {
  name: 'orders',
  columns: {
    ...{ id: 'text', placedAt: 'timestamptz', amount: 'integer', currency: 'text', customer: 'jsonb', items: 'jsonb' },
    ...{ isGift: 'boolean', coupon: 'text', note: 'text' },
  },
  codec: ORDERS.codec,
  topicIn: (broker, records) => broker.ordersIn('json', records),
};

interface Program {
  readonly title: string;
  readonly file: string;
  readonly copy?: PostgresJob['copy'];
}

const drover: Program = { title: 'Drover', file: 'drover-postgres' };
const kafkajs: Program = { title: 'KafkaJS, with inserts of 1,000 rows', file: 'kafkajs-postgres' };

function compared(shape: Shape): Scenario {
  return async ({ records, runs, data }) => {
    await using broker = await Broker.start(data);
    await using server = await startPostgres();
    using folder = scratchFolder();
    const topic = await shape.topicIn(broker, records);
    // Not timed: it warms the broker and the system's cache, and makes the rows for the bare COPY.
    const { digest } = load(server, drover, shape, topic);
    const copies = ['text', 'binary'].map((format): Program => {
      const file = join(folder.path, format);
      sql(server, `\\copy ${TABLE} to '${file}' (format ${format})`);
      return { title: `A bare COPY, ${format}`, file: 'copy-postgres', copy: { file, format } };
    });
    const results = new Map([drover, kafkajs, ...copies].map((program) => [program, [] as Measurement[]]));
    for (let round = 1; round <= runs; round++) {
      for (const [program, measurements] of results) {
        const loaded = load(server, program, shape, topic);
        if (loaded.digest !== digest) throw new Error(`The table of ${program.title} has other values.`);
        measurements.push(loaded.measurement);
      }
    }

    const speedOf = (program: Program): number => median(results.get(program)?.map(recordsPerSecond) ?? []);
    const judged = (what: string, peer: number, target: number): string =>
      `${(speedOf(drover) / peer).toFixed(2)} times ${what}. ${verdict(target, speedOf(drover) / peer >= target)}`;
    console.log(`\npostgres-${shape.name}: ${formatNumber(topic.records)} records.\n\n${table(results)}\n`);
    console.log(judged('KafkaJS', speedOf(kafkajs), TIMES_KAFKAJS));
    console.log(judged('the faster bare COPY', Math.max(...copies.map(speedOf)), SHARE_OF_COPY));
  };
}

export const postgresSmall = compared(SMALL);
export const postgresOrders = compared(NESTED);

export const postgresMemory: Scenario = async ({ records = small.records, runs, data }) => {
  await using broker = await Broker.start(data);
  await using server = await startPostgres();
  const peakFor = (count: number): number => {
    const topic = broker.topicOf(small, count);
    return median(Array.from({ length: runs }, () => load(server, drover, SMALL, topic).measurement.peakBytes / 1e6));
  };
  const [tenth, whole] = [peakFor(Math.ceil(records / 10)), peakFor(records)];
  console.log(
    `\npostgres-memory: ${formatNumber(whole)} MB for ${formatNumber(records)} records, and ${formatNumber(tenth)} MB for a ` +
      `tenth of them: ${(whole / tenth).toFixed(2)} times. ${verdict(MEMORY_NOISE, whole / tenth <= MEMORY_NOISE)}`,
  );
};

function verdict(target: number, isMet: boolean): string {
  return `The target of ${target} is ${isMet ? 'met' : 'missed'}.`;
}

function sql({ bin, url }: Postgres, ...statements: string[]): string {
  return run(join(bin, 'psql'), ['-XqAt', '-v', 'ON_ERROR_STOP=1', ...statements.flatMap((each) => ['-c', each]), url]);
}

/** The digest covers every column of every row. */
function load(
  server: Postgres,
  program: Program,
  shape: Shape,
  source: Topic,
): { measurement: Measurement; digest: string } {
  const { brokers, topic, records, partitions } = source;
  const fields = Object.keys(shape.columns);
  const columns = Object.entries(shape.columns).map(([name, type]) => `"${name}" ${type}`);
  const create = `create table ${TABLE} (${columns.join()}, _topic text, _partition integer, _offset bigint, _timestamp timestamptz)`;
  sql(server, `drop table if exists ${TABLE}`, create, 'checkpoint');
  const job: PostgresJob = {
    ...{ brokers, topic, records, partitions, groupId: `bench-${randomUUID()}`, codec: shape.codec },
    ...{ url: server.url, table: TABLE, copy: program.copy },
    ...{ fields, nested: fields.filter((name) => shape.columns[name] === 'jsonb') },
  };
  const measurement = runReader(program.file, job) as Measurement;
  console.error(`${program.title} took ${measurement.seconds.toFixed(2)} s`);

  const digest = sql(
    server,
    `select count(*), max(_offset) + 1, sum(_offset), sum(amount), sum(hash_record(t)) from ${TABLE} t group by _partition order by _partition`,
  );
  const rows = digest
    .trim()
    .split('\n')
    .map((line) => line.split('|').map(Number));
  const counts = rows.map(([count = 0]) => count);
  const isEachOnce = rows.every(([count = 0, end, sum]) => count === end && sum === (count * (count - 1)) / 2);
  if (!isEachOnce || counts.reduce((a, b) => a + b, 0) !== records)
    throw new Error(`${program.title} did not write each record once.`);
  if (shape === SMALL && rows.reduce((sum, row) => (sum + (row[3] ?? 0)) | 0, 0) !== source.checksumOf(counts, true))
    throw new Error(`${program.title} wrote other amounts than the producer.`);
  return { measurement, digest };
}
