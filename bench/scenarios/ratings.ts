import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Kafka, serde } from '../../dist/lib/index.mjs';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { javaArguments } from '../../scripts/kafka/jvm.js';
import { run } from '../../scripts/run.js';
import type { RatingsJob } from '../readers/drover-ratings.js';
import type { Measurement } from '../readers/harness.js';
import { formatNumber, median, recordsPerSecond, table } from '../report.js';
import { runJavaReader, runReader } from '../runs.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';

const GENERATOR = join(import.meta.dirname, '../java/RatingsWorkload.java');
const TOPIC = 'ratings';
const PARTITIONS = 6;
const MOVIES = 10_000;
/** Against Kafka Streams with its cache, by what Drover emits. */
const TIMES_AS_FAST = { update: 1.5, commit: 4 };
const SHARE_OF_MEMORY = 1 / 3;

interface Program {
  readonly title: string;
  readonly guarantee: RatingsJob['guarantee'];
  run(job: RatingsJob): unknown;
}

interface Average {
  readonly average: number;
  readonly ratings: number;
}

interface Ratings {
  readonly brokers: string[];
  readonly records: number;
  /** By movie, as the generator computed them. */
  readonly averages: ReadonlyMap<string, Average>;
}

const drover = (guarantee: Program['guarantee'], emit: 'commit' | 'update'): Program => ({
  title: `Drover, ${guarantee}${emit === 'update' ? ', a result for every record (the default)' : ", emit: 'commit'"}`,
  guarantee,
  run: (job) => runReader('drover-ratings', { ...job, emit } as RatingsJob),
});
const kafkaStreams = (guarantee: Program['guarantee']): Program => ({
  title: `Kafka Streams, ${guarantee}`,
  guarantee,
  run: (job) => runJavaReader('StreamsPrograms', job),
});
// Java's record cache holds a key's result back until the commit, as emit: 'commit' does.
const pairs = (['at_least_once', 'exactly_once_v2'] as const).flatMap((guarantee) => {
  const theirs = kafkaStreams(guarantee);
  return (['update', 'commit'] as const).map((emit) => ({
    ours: drover(guarantee, emit),
    theirs,
    target: TIMES_AS_FAST[emit],
  }));
});
const programs = [...new Set(pairs.flatMap(({ ours, theirs }) => [ours, theirs]))];

/** One instance keeps the running average rating of each movie, writes it to a topic, and commits every second. */
export const ratings: Scenario = async ({ records = 5_000_000, runs }) => {
  await using cluster = await startKafka({ jvm: 'full' });
  const workload = write(cluster.brokers, records);
  // Not timed: it warms the broker's compiler, and has it make its topics for offsets and transactions.
  await runOnce(drover('exactly_once_v2', 'commit'), workload);
  const results = new Map(programs.map((program) => [program, [] as Measurement[]]));
  for (let round = 1; round <= runs; round++) {
    for (const [program, measurements] of results) {
      const measurement = await runOnce(program, workload);
      console.error(`Run ${round} of ${runs}: ${program.title} took ${measurement.seconds.toFixed(2)} s`);
      measurements.push(measurement);
    }
  }

  console.log(
    `\nratings: ${formatNumber(records)} ratings of ${formatNumber(MOVIES)} movies in ${PARTITIONS} partitions`,
  );
  console.log(
    `Until the last is committed; Node and the JVM size their own heaps.\nMedian (lowest to highest) of ${runs} runs.\n\n${table(results)}\n`,
  );
  for (const { ours, theirs, target } of pairs) {
    const ratioOf = (figure: (measurement: Measurement) => number): number =>
      median(results.get(ours)?.map(figure) ?? []) / median(results.get(theirs)?.map(figure) ?? []);
    const [speed, memory] = [ratioOf(recordsPerSecond), ratioOf(({ peakBytes }) => peakBytes)];
    console.log(
      `${ours.title}: ${speed.toFixed(2)} times as fast as Kafka Streams. ` +
        `The target of ${target} is ${speed >= target ? 'met' : 'missed'}.\n` +
        `${ours.title}: ${memory.toFixed(2)} of its memory. ` +
        `The target of ${SHARE_OF_MEMORY.toFixed(2)} is ${memory <= SHARE_OF_MEMORY ? 'met' : 'missed'}.`,
    );
  }
};

function write(brokers: string[], records: number): Ratings {
  console.error(`Writing ${records} records with Java's producer...`);
  const settings = [brokers.join(), TOPIC, PARTITIONS, records, MOVIES].map(String);
  const lines = run('java', javaArguments(GENERATOR, settings, 'full'))
    .trimEnd()
    .split('\n');
  const averages = lines.map((line): [string, Average] => {
    const [movie = '', average, ratings] = line.split(' ');
    return [movie, { average: Number(average), ratings: Number(ratings) }];
  });
  return { brokers, records, averages: new Map(averages) };
}

/** In a fresh process, with a fresh application id, state folder and output topic. Checks the results. */
async function runOnce(program: Program, { brokers, records, averages }: Ratings): Promise<Measurement> {
  const { title, guarantee } = program;
  const groupId = `bench-${randomUUID()}`;
  const output = `${groupId}-averages`;
  using folder = scratchFolder();
  await using kafka = new Kafka({ brokers });
  await kafka.admin().createTopics([{ topic: output, partitions: PARTITIONS }]);
  const job = { brokers, topic: TOPIC, records, groupId, output, stateDir: folder.path, guarantee };
  const measurement = program.run(job) as Measurement;
  if (measurement.records !== records) throw new Error(`${title} took ${measurement.records} of ${records} records.`);

  const written = await latestIn(kafka, output);
  if (written.size !== averages.size) throw new Error(`${title} wrote ${written.size} of ${averages.size} movies.`);
  for (const [movie, expected] of averages) {
    const found = written.get(movie);
    if (found?.average !== expected.average || found.ratings !== expected.ratings)
      throw new Error(`${title} gave movie ${movie} ${JSON.stringify(found)}, not ${JSON.stringify(expected)}.`);
  }
  return measurement;
}

async function latestIn(kafka: Kafka, topic: string): Promise<Map<string | null, Average>> {
  const consumer = kafka.consumer({
    groupId: `${topic}-check`,
    topics: [topic],
    autoOffsetReset: 'earliest',
    key: serde.string,
    value: serde.json<Average>(),
  });
  const latest = new Map<string | null, Average>();
  for await (const records of consumer.batches({ untilEnd: true })) {
    for (const { key, value } of records) latest.set(key, value);
  }
  return latest;
}
