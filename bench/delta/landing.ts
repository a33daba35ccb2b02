/** A backlog of JSON goes into a new Delta table on disk, in a fresh process. deltalake then checks the rows. */
import { randomUUID } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { withSpark } from '../../scripts/delta/tools.js';
import { run } from '../../scripts/run.js';
import { Broker, type Topic } from '../broker.js';
import type { Measurement } from '../readers/harness.js';
import { formatNumber, median, recordsPerSecond, table } from '../report.js';
import { runReader } from '../runs.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import { small } from '../workloads.js';
import type { DeltaJob } from './drover-delta.js';
import { query } from './query.js';

const WARM_UPS = 3;
const WARM_UP_RECORDS = 50_000;
const SHARE_OF_MEMORY = 1 / 5;
/** The peak of a process with a garbage collector varies by about this much. */
const MEMORY_NOISE = 1.1;

interface Shape {
  readonly name: string;
  /** Spark and Drover read the same text. */
  readonly schema: string;
  /** Expressions whose sums must be the same in every table. Together they touch each column. */
  readonly terms: readonly string[];
  /** Whether the producer's checksum is the sum of the amounts. */
  readonly hasChecksum: boolean;
  topicIn(broker: Broker, records?: number): Topic | Promise<Topic>;
}

const hashOf = (text: string): string => `ascii(md5(${text}))`;

const SMALL: Shape = {
  name: 'small',
  schema: 'amount int, note string, serial string',
  terms: [hashOf('concat(note, serial)')],
  hasChecksum: true,
  topicIn: (broker, records) => broker.topicOf(small, records),
};

const ORDERS: Shape = {
  name: 'orders',
  schema: `id string, placedAt timestamp, amount int, currency string,
    customer struct<id: int, name: string, address: struct<street: string, city: string, postcode: string>, email: string>,
    items array<struct<sku: string, title: string, quantity: int, price: double, tags: array<string>, discount: double>>,
    isGift boolean, coupon string, note string`,
  terms: [
    hashOf(`concat(id, currency, "isGift", coupon, note, to_unixtime("placedAt"))`),
    hashOf("concat(customer['id'], customer['name'], customer['email'], customer['address']['street'])"),
    'array_length(items)',
    hashOf("concat(items[-1]['sku'], items[-1]['title'], items[-1]['price'], items[-1]['discount'])"),
    "array_length(items[1]['tags'])",
  ],
  hasChecksum: false,
  topicIn: (broker, records) => broker.ordersIn('json', records),
};

interface Program {
  readonly title: string;
  run(job: DeltaJob): unknown;
}

const drover: Program = { title: 'Drover', run: (job) => runReader('drover-delta', job) };

function spark(warmUpTopic: string): Program {
  const env = { ...process.env, ...withSpark() };
  const script = join(import.meta.dirname, 'spark.py');
  const warmUp = { warmUpTopic, warmUps: WARM_UPS };
  return {
    title: 'Spark Structured Streaming',
    run: (job) => JSON.parse(run('python3', [script, JSON.stringify({ ...job, ...warmUp })], { env })) as unknown,
  };
}

function besideSpark(shape: Shape): Scenario {
  return async ({ records, runs, data }) => {
    await using broker = await Broker.start(data);
    const topic = await shape.topicIn(broker, records);
    const theirs = spark((await shape.topicIn(broker, WARM_UP_RECORDS)).topic);
    // Not timed: it warms the broker's compiler and the system's cache.
    const { sums } = land(drover, shape, topic);
    const results = new Map([drover, theirs].map((program) => [program, [] as Measurement[]]));
    for (let round = 1; round <= runs; round++) {
      for (const [program, measurements] of results) {
        const landed = land(program, shape, topic);
        if (!isDeepStrictEqual(landed.sums, sums)) throw new Error(`The table of ${program.title} has other values.`);
        measurements.push(landed.measurement);
      }
    }

    const ratioOf = (figure: (measurement: Measurement) => number): number =>
      median(results.get(drover)?.map(figure) ?? []) / median(results.get(theirs)?.map(figure) ?? []);
    const [speed, memory] = [ratioOf(recordsPerSecond), ratioOf(({ peakBytes }) => peakBytes)];
    console.log(
      `\ndelta-${shape.name}: ${formatNumber(topic.records)} records. Speed counts from the start of the sink or the ` +
        `query, which for Spark follows ${WARM_UPS} of ${formatNumber(WARM_UP_RECORDS)} records.\n\n${table(results)}\n\n` +
        `${speed.toFixed(2)} times as fast as Spark. The target of 1 is ${verdict(speed >= 1)}.\n` +
        `${memory.toFixed(2)} of its memory. The target of ${SHARE_OF_MEMORY} is ${verdict(memory <= SHARE_OF_MEMORY)}.`,
    );
  };
}

export const deltaSmall = besideSpark(SMALL);
export const deltaOrders = besideSpark(ORDERS);

/** A backlog and a tenth of it. */
export const deltaMemory: Scenario = async ({ records = small.records, runs, data }) => {
  await using broker = await Broker.start(data);
  const results = new Map(
    [Math.ceil(records / 10), records].map((count) => {
      const topic = broker.topicOf(small, count);
      const measurements = Array.from({ length: runs }, () => land(drover, SMALL, topic).measurement);
      return [{ title: `${formatNumber(count)} records` }, measurements];
    }),
  );
  const [tenth = NaN, whole = NaN] = [...results.values()].map((all) => median(all.map(({ peakBytes }) => peakBytes)));
  console.log(
    `\ndelta-memory\n\n${table(results)}\n\nTen times the backlog takes ${(whole / tenth).toFixed(2)} times the memory. ` +
      `The target of ${MEMORY_NOISE} is ${verdict(whole / tenth <= MEMORY_NOISE)}.`,
  );
};

function verdict(isMet: boolean): string {
  return isMet ? 'met' : 'missed';
}

function land(program: Program, shape: Shape, source: Topic): { measurement: Measurement; sums: unknown } {
  const { brokers, topic, records } = source;
  using folder = scratchFolder();
  const job = {
    brokers,
    topic,
    records,
    groupId: `bench-${randomUUID()}`,
    table: join(folder.path, 'table'),
    schema: shape.schema,
  };
  const measurement = program.run(job) as Measurement;
  const files = readdirSync(job.table).filter((name) => name.endsWith('.parquet'));
  const megabytes = files.reduce((sum, name) => sum + statSync(join(job.table, name)).size, 0) / 1e6;
  console.error(
    `${program.title} took ${measurement.seconds.toFixed(2)} s, and wrote ${formatNumber(megabytes)} MB in ${files.length} files`,
  );

  const terms = ['amount', ...shape.terms].map((term, at) => `sum(${term}) as term${at}`);
  const sums = query(
    job.table,
    `select count(*) as rows, count(distinct _offset) as offsets, max(_offset) as last, ${terms.join()}
     from t group by _partition order by _partition`,
  );
  const counts = sums.map(({ rows = 0 }) => rows);
  const amounts = sums.reduce((sum, { term0 = 0 }) => (sum + term0) | 0, 0);
  const isEachOnce = sums.every(({ rows, offsets, last = NaN }) => rows === offsets && rows === last + 1);
  if (!isEachOnce || counts.reduce((a, b) => a + b, 0) !== records)
    throw new Error(`${program.title} did not write each record once: ${JSON.stringify(sums)}`);
  if (shape.hasChecksum && amounts !== source.checksumOf(counts, true))
    throw new Error(`${program.title} wrote other amounts than the producer.`);
  return { measurement, sums };
}
