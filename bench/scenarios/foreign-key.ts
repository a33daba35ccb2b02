import { randomUUID } from 'node:crypto';
import { Kafka, serde } from '../../dist/lib/index.mjs';
import { startKafka } from '../../scripts/kafka/cluster.js';
import type { ForeignKeyJob, ForeignKeyMeasurement } from '../readers/drover-foreign-key.js';
import type { Measurement } from '../readers/harness.js';
import { formatNumber, median, recordsPerSecond, summary, table } from '../report.js';
import { runJavaReader, runReader } from '../runs.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';

const PARTITIONS = 6;
const ORDERS_EACH = 10;
const RECORDS_AT_ONCE = 10_000;
const TIMES_AS_FAST = 1;
const SHARE_OF_MEMORY = 1 / 2;

interface Program {
  readonly title: string;
  run(job: ForeignKeyJob): unknown;
}

interface Shop {
  /** Starts the names of its two topics. */
  readonly topic: string;
  readonly orders: number;
  readonly customers: number;
}

const drover: Program = { title: 'Drover', run: (job) => runReader('drover-foreign-key', job) };
const kafkaStreams: Program = { title: 'Kafka Streams', run: (job) => runJavaReader('StreamsPrograms', job) };

/** Scatters a customer's orders over the topic. */
const customerOf = (order: number, { customers }: Shop): number => (Math.imul(order, 0x9e3779b1) >>> 0) % customers;
const totalOf = (order: number): number => order % 1_000;

/** One instance joins each order with its customer, exactly once, writes it to a topic, and commits every second. */
export const foreignKey: Scenario = async ({ records = 1_000_000, runs }) => {
  await using cluster = await startKafka({ jvm: 'full' });
  await using kafka = new Kafka({ brokers: cluster.brokers });
  const shop = await write(kafka, { topic: 'shop', orders: records, customers: Math.ceil(records / ORDERS_EACH) });
  const results = new Map([drover, kafkaStreams].map((program) => [program, [] as Measurement[]]));
  for (let round = 1; round <= runs; round++) {
    for (const [program, measurements] of results) {
      using folder = scratchFolder();
      const job = await newJob(kafka, cluster.brokers, shop, folder.path);
      const measurement = await runChecked(kafka, program, job, shop, 'Customer');
      console.error(`Run ${round} of ${runs}: ${program.title} took ${measurement.seconds.toFixed(2)} s`);
      measurements.push(measurement);
    }
  }

  const ratioOf = (figure: (measurement: Measurement) => number): number =>
    median(results.get(drover)?.map(figure) ?? []) / median(results.get(kafkaStreams)?.map(figure) ?? []);
  const [speed, memory] = [ratioOf(recordsPerSecond), ratioOf(({ peakBytes }) => peakBytes)];
  console.log(
    `\nforeign-key: ${formatNumber(records)} orders of ${formatNumber(shop.customers)} customers in ${PARTITIONS} partitions\n` +
      `Until the last result is committed.\nMedian (lowest to highest) of ${runs} runs.\n\n${table(results)}\n\n` +
      `Drover: ${speed.toFixed(2)} times as fast as Kafka Streams. ` +
      `The target of ${TIMES_AS_FAST} is ${speed >= TIMES_AS_FAST ? 'met' : 'missed'}.\n` +
      `Drover: ${memory.toFixed(2)} of its memory. ` +
      `The target of ${SHARE_OF_MEMORY} is ${memory <= SHARE_OF_MEMORY ? 'met' : 'missed'}.`,
  );
};

/** One customer, who has all the orders, is renamed. A fresh process gives the new results. */
export const oneCustomer: Scenario = async ({ records = 100_000, runs }) => {
  await using cluster = await startKafka({ jvm: 'full' });
  await using kafka = new Kafka({ brokers: cluster.brokers });
  const shop = await write(kafka, { topic: 'shop', orders: records, customers: 1 });
  using folder = scratchFolder();
  const job = await newJob(kafka, cluster.brokers, shop, folder.path);
  await runChecked(kafka, drover, job, shop, 'Customer');
  const measurements: ForeignKeyMeasurement[] = [];
  for (let round = 1; round <= runs; round++) {
    await writeCustomers(kafka, shop, `Name ${round} of`);
    measurements.push((await runChecked(kafka, drover, job, shop, `Name ${round} of`)) as ForeignKeyMeasurement);
  }
  const longest = (figure: 'longestPauseMs' | 'longestBetweenCommitsMs'): string =>
    summary(
      measurements.map((measurement) => measurement[figure]),
      0,
    );
  console.log(
    `\none-customer: a change that reaches ${formatNumber(records)} orders\n` +
      `Median (lowest to highest) of ${runs} runs.\n\n${table(new Map([[drover, measurements]]))}\n\n` +
      `Longest pause of the event loop: ${longest('longestPauseMs')} ms. ` +
      `Longest time between two commits: ${longest('longestBetweenCommitsMs')} ms.`,
  );
};

async function write(kafka: Kafka, shop: Shop): Promise<Shop> {
  const topics = ['orders', 'customers'].map((name) => ({ topic: `${shop.topic}-${name}`, partitions: PARTITIONS }));
  await kafka.admin().createTopics(topics);
  await writeCustomers(kafka, shop, 'Customer');
  await send(kafka, `${shop.topic}-orders`, shop.orders, (order) => ({
    key: `order-${order}`,
    value: { customer: `customer-${customerOf(order, shop)}`, total: totalOf(order) },
  }));
  return shop;
}

function writeCustomers(kafka: Kafka, shop: Shop, title: string): Promise<void> {
  const recordOf = (n: number) => ({ key: `customer-${n}`, value: { name: `${title} ${n}` } });
  return send(kafka, `${shop.topic}-customers`, shop.customers, recordOf);
}

async function send(
  kafka: Kafka,
  topic: string,
  count: number,
  recordOf: (n: number) => { key: string; value: object },
) {
  await using producer = kafka.producer({ value: serde.json<object>() });
  for (let from = 0; from < count; from += RECORDS_AT_ONCE) {
    const length = Math.min(RECORDS_AT_ONCE, count - from);
    await producer.sendAll(Array.from({ length }, (_, index) => ({ topic, ...recordOf(from + index) })));
  }
}

async function newJob(kafka: Kafka, brokers: string[], shop: Shop, stateDir: string): Promise<ForeignKeyJob> {
  const groupId = `bench-${randomUUID()}`;
  const output = `${groupId}-joined`;
  await kafka.admin().createTopics([{ topic: output, partitions: PARTITIONS }]);
  return { brokers, topic: shop.topic, records: shop.orders, groupId, output, stateDir, guarantee: 'exactly_once_v2' };
}

/** In a fresh process. Checks the latest result of every order. */
async function runChecked(kafka: Kafka, program: Program, job: ForeignKeyJob, shop: Shop, title: string) {
  const measurement = program.run(job) as Measurement;
  const consumer = kafka.consumer({
    groupId: `check-${randomUUID()}`,
    topics: [job.output],
    autoOffsetReset: 'earliest',
    key: serde.string,
    value: serde.json<{ total: number; name: string }>(),
  });
  const isRight = new Array<boolean>(shop.orders).fill(false);
  for await (const records of consumer.batches({ untilEnd: true })) {
    for (const { key, value } of records) {
      const order = Number(key?.slice('order-'.length));
      isRight[order] = value.total === totalOf(order) && value.name === `${title} ${customerOf(order, shop)}`;
    }
  }
  if (isRight.includes(false))
    throw new Error(`${program.title} has no right result for order ${isRight.indexOf(false)}.`);
  // Kafka Streams repeats a result if the customer changes while the order's subscription is on its way.
  if (measurement.records < shop.orders || (program === drover && measurement.records > shop.orders))
    throw new Error(`${program.title} gave ${measurement.records} results for ${shop.orders} orders.`);
  return { ...measurement, records: shop.orders };
}
