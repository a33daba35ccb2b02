import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kafka, type TopicPartition } from '../../dist/lib/index.mjs';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { Broker, type Topic } from '../broker.js';
import { checkedRead } from '../checked-read.js';
import type { Measurement } from '../readers/harness.js';
import { formatNumber, median, recordsPerSecond, table } from '../report.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import type { Workload } from '../workloads.js';
import { drover, mirrorMaker, type MirrorProgram } from './mirrors.js';

/** The first half of each copy warms the process up, and the second is timed. Either part ends early at its limit. */
const WARM_UP_SHARE = 0.5;
const LIMITS = { warmUpMs: 40_000, timedMs: 25_000 };
const BROKERS_WARM_UP = { warmUpMs: 5_000, timedMs: 5_000 };
/** Speed is read from offsets, so all but the markers among them must be committed records. */
const LEAST_COMMITTED_SHARE = 0.99;
const POLL_MS = 25;
/** Longer than either program's commit interval. */
const QUIET_MS = 1_500;
const TIMEOUT_MS = 900_000;
const TICKS_PER_SECOND = 100;

type IsolationLevel = 'read_committed' | 'read_uncommitted';

const TARGETS = [
  { name: 'records a second', of: recordsPerSecond, target: 3, isLeast: true },
  {
    name: 'CPU for a record',
    of: ({ cpuSeconds, records }: Measurement) => cpuSeconds / records,
    target: 0.2,
    isLeast: false,
  },
  { name: 'memory', of: ({ peakBytes }: Measurement) => peakBytes, target: 0.2, isLeast: false },
];

/** One process copies a backlog from one broker to another, exactly once. Needs Linux. */
export function mirror(workload: Workload): Scenario {
  return async ({ records, runs, readers, data }) => {
    await using source = await Broker.start(data);
    await using target = await startKafka({
      jvm: 'full',
      properties: { 'log.segment.delete.delay.ms': 0, 'log.initial.task.delay.ms': 0 },
    });
    const topic = source.topicOf(workload, records);
    const programs = [drover, mirrorMaker].filter(({ reader }) => readers?.includes(reader) ?? true);
    // Not timed: it warms the brokers' compilers, and the page cache.
    await copyOnce(drover, topic, workload, target.brokers, BROKERS_WARM_UP);
    const results = new Map(programs.map((program) => [program, [] as Measurement[]]));
    for (let round = 1; round <= runs; round++) {
      for (const [program, measurements] of results) {
        const measurement = await copyOnce(program, topic, workload, target.brokers, LIMITS);
        const timed = `${formatNumber(measurement.records)} records in ${measurement.seconds.toFixed(2)} s`;
        console.error(`Run ${round} of ${runs}: ${program.title} copied ${timed}`);
        measurements.push(measurement);
      }
    }
    console.log(`\nmirror: a warmed-up copy of ${formatNumber(topic.records)} records of ${workload.name}`);
    console.log(`Median (lowest to highest) of ${runs} runs.\n\n${table(results)}\n`);
    const [ours, theirs] = [results.get(drover), results.get(mirrorMaker)];
    if (!ours || !theirs) return;
    for (const { name, of, target, isLeast } of TARGETS) {
      const ratio = median(ours.map(of)) / median(theirs.map(of));
      const isMet = isLeast ? ratio >= target : ratio <= target;
      console.log(
        `${ratio.toFixed(2)} times MirrorMaker's ${name}. The target of ${target} is ${isMet ? 'met' : 'missed'}.`,
      );
    }
  };
}

/** In a fresh process, to a fresh topic. What it has committed must have the checksum of that much of the workload. */
async function copyOnce(
  program: MirrorProgram,
  source: Topic,
  { codec }: Workload,
  to: string[],
  { warmUpMs, timedMs }: typeof LIMITS,
): Promise<Measurement> {
  const id = `m${randomBytes(4).toString('hex')}`;
  const topic = `${id}.${source.topic}`;
  using folder = scratchFolder();
  await using kafka = new Kafka({ brokers: to });
  const admin = kafka.admin();
  await admin.createTopics([{ topic, partitions: source.partitions }]);
  const ends = Array.from({ length: source.partitions }, (_, partition) => ({
    topic,
    partition,
    timestamp: 'latest' as const,
  }));
  const written = async (isolationLevel: IsolationLevel): Promise<number> =>
    (await admin.listOffsets(ends, { isolationLevel })).reduce((sum, { offset }) => sum + Number(offset), 0);

  const command = await program.commandFor({
    from: source.brokers,
    to,
    topic: source.topic,
    codec,
    id,
    folder: folder.path,
  });
  const startedAt = performance.now();
  const child = spawn(...command, { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (text) => (log = (log + String(text)).slice(-4_000)));
  const reach = async (count: number, until = Infinity, isolationLevel: IsolationLevel = 'read_uncommitted') => {
    for (;;) {
      const records = await written(isolationLevel);
      if (child.exitCode !== null || performance.now() - startedAt > TIMEOUT_MS)
        throw new Error(`${program.title} did not finish:\n${log}`);
      const time = performance.now();
      if (records >= count || time >= until) return { records, time, ...usageOf(child.pid) };
      await sleep(POLL_MS);
    }
  };
  const stop = async (): Promise<void> => {
    child.kill(program === drover ? 'SIGTERM' : 'SIGKILL');
    await exited;
  };
  try {
    const first = await reach(1);
    const warm = await reach(source.records * WARM_UP_SHARE, first.time + warmUpMs);
    const last = await reach(source.records, warm.time + timedMs);
    let { records } = source;
    if (last.records >= records) {
      do await sleep(QUIET_MS);
      while ((await written('read_committed')) < (await written('read_uncommitted')));
    } else {
      await reach(last.records, Infinity, 'read_committed');
      await stop();
      await sleep(QUIET_MS);
      records = await countCommitted(kafka, ends);
      if (records < last.records * LEAST_COMMITTED_SHARE)
        throw new Error(`${program.title} committed ${records} records in ${last.records} offsets.`);
    }
    await checkedRead('drover', { ...source, brokers: to, topic, records });
    return {
      records: last.records - warm.records,
      seconds: (last.time - warm.time) / 1_000,
      cpuSeconds: last.cpuSeconds - warm.cpuSeconds,
      peakBytes: last.peakBytes,
      firstRecordMs: first.time - startedAt,
    };
  } finally {
    await stop();
    await admin.deleteTopics([topic]);
  }
}

async function countCommitted(kafka: Kafka, partitions: readonly TopicPartition[]): Promise<number> {
  await using consumer = kafka.consumer({ autoOffsetReset: 'earliest' });
  consumer.assign(partitions.map(({ topic, partition }) => ({ topic, partition })));
  let records = 0;
  for await (const { length } of consumer.columns({ untilEnd: true })) records += length;
  return records;
}

function usageOf(pid: number | undefined): { cpuSeconds: number; peakBytes: number } {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ').slice(11) ?? [];
  const peakKib = /^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  return { cpuSeconds: (Number(user) + Number(system)) / TICKS_PER_SECOND, peakBytes: Number(peakKib) * 1024 };
}
