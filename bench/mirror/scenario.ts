import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kafka } from '../../dist/lib/index.mjs';
import { startKafka } from '../../scripts/kafka/cluster.js';
import { Broker, type Topic } from '../broker.js';
import { checkedRead } from '../checked-read.js';
import type { Measurement } from '../readers/harness.js';
import { formatNumber, median, recordsPerSecond, table } from '../report.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import type { Workload } from '../workloads.js';
import { drover, mirrorMaker, type MirrorProgram } from './mirrors.js';

/** The first half of each copy warms the process up, and is not timed. */
const WARM_UP_SHARE = 0.5;
const POLL_MS = 25;
/** Longer than either program's commit interval. */
const QUIET_MS = 1_500;
const TIMEOUT_MS = 900_000;
const TICKS_PER_SECOND = 100;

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
    await copyOnce(drover, topic, workload, target.brokers);
    const results = new Map(programs.map((program) => [program, [] as Measurement[]]));
    for (let round = 1; round <= runs; round++) {
      for (const [program, measurements] of results) {
        const measurement = await copyOnce(program, topic, workload, target.brokers);
        console.error(`Run ${round} of ${runs}: ${program.title} took ${measurement.seconds.toFixed(2)} s`);
        measurements.push(measurement);
      }
    }
    console.log(`\nmirror: the second half of ${formatNumber(topic.records)} records of ${workload.name}`);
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

/** In a fresh process, to a fresh topic. The committed copy must have the workload's count and checksum. */
async function copyOnce(
  program: MirrorProgram,
  source: Topic,
  { codec }: Workload,
  to: string[],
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
  const written = async (isolationLevel: 'read_committed' | 'read_uncommitted'): Promise<number> =>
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
  const reach = async (count: number) => {
    for (;;) {
      const records = await written('read_uncommitted');
      if (child.exitCode !== null || performance.now() - startedAt > TIMEOUT_MS)
        throw new Error(`${program.title} did not finish:\n${log}`);
      if (records >= count) return { records, time: performance.now(), ...usageOf(child.pid) };
      await sleep(POLL_MS);
    }
  };
  try {
    const first = await reach(1);
    const warm = await reach(source.records * WARM_UP_SHARE);
    const last = await reach(source.records);
    do await sleep(QUIET_MS);
    while ((await written('read_committed')) < (await written('read_uncommitted')));
    await checkedRead('drover', { ...source, brokers: to, topic });
    return {
      records: last.records - warm.records,
      seconds: (last.time - warm.time) / 1_000,
      cpuSeconds: last.cpuSeconds - warm.cpuSeconds,
      peakBytes: last.peakBytes,
      firstRecordMs: first.time - startedAt,
    };
  } finally {
    child.kill(program === drover ? 'SIGTERM' : 'SIGKILL');
    await exited;
    await admin.deleteTopics([topic]);
  }
}

function usageOf(pid: number | undefined): { cpuSeconds: number; peakBytes: number } {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]?.split(' ').slice(11) ?? [];
  const peakKib = /^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  return { cpuSeconds: (Number(user) + Number(system)) / TICKS_PER_SECOND, peakBytes: Number(peakKib) * 1024 };
}
