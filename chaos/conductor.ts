import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startBrokers } from './brokers.js';
import { ClientProcess, compileClient } from './client-process.js';
import { HISTORY_VERSION, historyFile, recorder, type Position, type Recorder } from './history.js';
import { Injector, type Stage } from './injector.js';
import { cameTrue, retried } from './patience.js';
import { Proxy } from './proxy.js';
import { BROKERS, consumerNames, PRODUCER, schedule, type ScheduleOptions, type Step } from './schedule.js';
import { Witness } from './witness.js';
import { groups, inputsOf, queue, topics } from './workload.js';

const PARTITIONS = 4;

export interface RunOptions extends ScheduleOptions {
  readonly rate: number;
}

/** Runs the schedule, and leaves its history in `directory`. It judges nothing. */
export async function conduct(options: RunOptions, directory: string): Promise<void> {
  const { seed, rate, timing } = options;
  const record = recorder(directory, 'conductor');
  record({ type: 'run', version: HISTORY_VERSION, seed, groups, queue, resumeWithinMs: timing.resumeWithinMs });
  const proxy = new Proxy();
  const { cluster, proxied } = await startBrokers(join(directory, 'brokers'), proxy, timing);
  const witness = new Witness(cluster.brokers, join(directory, 'witness.log'));
  const clientOf = (program: string, name: string) =>
    [name, new ClientProcess(program, { name, directory, brokers: proxied, rate, timing }, record)] as const;
  const consumer = compileClient('consumer', directory);
  const clients = new Map([
    clientOf(compileClient('producer', directory), PRODUCER),
    ...consumerNames(options.consumers).map((name) => clientOf(consumer, name)),
  ]);
  // The others end with this process, but one that is frozen cannot.
  const thaw = (): void => {
    for (const id of BROKERS) cluster.signalNode(id, 'SIGCONT');
    for (const client of clients.values()) client.signal('SIGCONT');
  };
  process.once('exit', thaw);
  try {
    await perform({ cluster, proxy, witness, clients }, options, record);
    await retried(() => witness.read(topics, historyFile(directory, 'kafka')), timing.setUpWithinMs);
  } finally {
    await Promise.all([...clients.values()].map((client) => client.stop('SIGKILL')));
    witness.close();
    proxy.close();
    await Promise.all(BROKERS.map((id) => cluster.stopNode(id, 'SIGKILL')));
    await cluster.close();
  }
}

async function perform(stage: Stage, options: RunOptions, record: Recorder): Promise<void> {
  const { witness, clients } = stage;
  const { setUpWithinMs, resumeWithinMs } = options.timing;
  const inputs = [...new Set(groups.flatMap(inputsOf))];
  const endsOfInputs = () => retried(() => witness.ends(inputs), setUpWithinMs);
  const startAll = () => Promise.all([...clients.values()].map((client) => client.start()));

  await retried(() => witness.create(topics, PARTITIONS), setUpWithinMs);
  await startAll();
  await untilCommitted(witness, await endsOfInputs(), 1, setUpWithinMs);

  const injector = new Injector(stage);
  for (const [index, round] of schedule(options).entries()) {
    await play(round, injector, record);
    // One that has failed is started again, so that the rest of the run still says something.
    await startAll();
    const since = Date.now();
    const ends = await endsOfInputs();
    record({ type: 'calm', since, ends });
    const hasResumed = await untilCommitted(witness, ends, 1, resumeWithinMs);
    const seconds = Math.round((Date.now() - since) / 1000);
    console.log(`Round ${index + 1} of ${options.rounds}: ${hasResumed ? 'resumed' : 'STALLED'} after ${seconds} s.`);
  }

  await clients.get(PRODUCER)?.stop('SIGTERM');
  // Each further time is for what the one before sent through a repartition topic.
  const passes = Math.max(...groups.map((group) => inputsOf(group).length));
  for (let pass = 0; pass < passes; pass++) await untilCommitted(witness, await endsOfInputs(), 0, resumeWithinMs);
  await cameTrue(async () => (await witness.shareLag(queue.id)) === 0, resumeWithinMs);
  await Promise.all([...clients.values()].map((client) => client.stop('SIGTERM')));
}

async function play(round: readonly Step[], injector: Injector, record: Recorder): Promise<void> {
  let startMs = 0;
  const outcomes = await Promise.allSettled(
    round.map(async ({ afterMs, fault }) => {
      await sleep((startMs += afterMs));
      record({ type: 'fault', fault, ...(await injector.inject(fault)) });
    }),
  );
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}

/** Whether, in time, every group has committed at least `beyond` past these offsets of its inputs. */
function untilCommitted(witness: Witness, ends: Position[], beyond: number, timeoutMs: number): Promise<boolean> {
  return cameTrue(async () => {
    for (const group of groups) {
      const committed = await witness.committed(group.id);
      const isPassed = (end: Position): boolean =>
        committed.some(
          ({ topic, partition, offset }) =>
            topic === end.topic && partition === end.partition && offset >= end.offset + beyond,
        );
      if (!ends.filter(({ topic }) => inputsOf(group).includes(topic)).every(isPassed)) return false;
    }
    return true;
  }, timeoutMs);
}
