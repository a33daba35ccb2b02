import { deepStrictEqual } from 'node:assert';
import { fork, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Kafka, serde } from '../../dist/lib/index.mjs';
import { resetStreams } from '../../dist/lib/streams.mjs';
import { startKafka } from '../../scripts/kafka/cluster.js';
import type { FailOverJob, FailOverStatus } from '../readers/drover-fail-over.js';
import { keyOf } from '../readers/many-keys-workload.js';
import { formatNumber, summary } from '../report.js';
import type { Scenario } from '../scenario.js';
import { scratchFolder } from '../scratch-folder.js';
import { scratchTopic } from '../scratch-topic.js';

const PARTITIONS = 4;
/** The shortest that a broker allows. It counts from the last heartbeat, so frequent ones keep the error small. */
const SESSION = { sessionTimeoutMs: 6_000, heartbeatIntervalMs: 100 };
const RECORDS_AT_ONCE = 50_000;
const WITHIN_MS = 300_000;
const TARGET_RATIO = 0.1;

/** How long the keys of a killed instance go without a result, beyond its session, with a standby and without. */
export const failOver: Scenario = async ({ records: keys = 1_000_000, runs }) => {
  await using cluster = await startKafka({ jvm: 'full' });
  const { brokers } = cluster;
  const [without, withOne]: [number[], number[]] = [[], []];
  for (let round = 1; round <= runs; round++) {
    console.error(`Run ${round} of ${runs}`);
    without.push(await pauseOf(brokers, keys, 0));
    withOne.push(await pauseOf(brokers, keys, 1));
  }
  const ratios = withOne.map((pause, index) => pause / (without[index] ?? NaN));
  console.log(`\nfail-over: ${formatNumber(keys)} keys in ${PARTITIONS} partitions on two instances, exactly once`);
  console.log('From SIGKILL of one until every partition has committed a result again, less the session time-out.');
  console.log(`Median (lowest to highest) of ${runs} runs.\n`);
  console.log('| No standby, ms | One standby, ms | Ratio |\n| --- | --- | --- |');
  console.log(`| ${summary(without, 0)} | ${summary(withOne, 0)} | ${summary(ratios, 3)} |`);
  console.log(`\nThe target of ${TARGET_RATIO} is ${Math.max(...ratios) < TARGET_RATIO ? 'met' : 'missed'}.`);
};

async function pauseOf(brokers: string[], keys: number, numStandbyReplicas: number): Promise<number> {
  await using input = await scratchTopic(brokers, PARTITIONS);
  await using output = await scratchTopic(brokers, 1);
  await using kafka = new Kafka({ brokers });
  const [admin, producer, applicationId] = [kafka.admin(), kafka.producer(), `bench-${randomUUID()}`];
  const job = { brokers, input: input.name, output: output.name };
  using survivor = new InstanceProcess(job, { applicationId, numStandbyReplicas, ...SESSION });
  using victim = new InstanceProcess(job, { applicationId, numStandbyReplicas, ...SESSION });
  const settled = { running: PARTITIONS / 2, following: (numStandbyReplicas * PARTITIONS) / 2 };
  const isSettled = async (): Promise<boolean> =>
    (await Promise.all([survivor.status(), victim.status()])).every(
      ({ running, following }) => running === settled.running && following === settled.following,
    );
  // Before there is state, so that neither has any of the other's on disk.
  await until(isSettled);

  const recordOf = (serial: number) => ({
    topic: input.name,
    partition: serial % PARTITIONS,
    key: keyOf(serial),
    value: '1',
  });
  for (let first = 0; first < keys; first += RECORDS_AT_ONCE)
    await producer.sendAll(
      Array.from({ length: Math.min(RECORDS_AT_ONCE, keys - first) }, (_, index) => recordOf(first + index)),
    );
  await until(async () => {
    const offsets = await admin.listConsumerGroupOffsets(applicationId);
    return offsets.reduce((total, { offset }) => total + Number(offset), 0) === keys;
  });
  await until(isSettled);

  const results = kafka.consumer({ autoOffsetReset: 'earliest', fetchMaxWaitMs: 10, value: serde.json() });
  results.assign([{ topic: output.name, partition: 0 }]);
  await results.poll({ timeoutMs: 1_000 });
  const killedAt = performance.now();
  victim.kill();
  // Each partition's last key once more. It counts 2 only if the state is whole.
  await producer.sendAll(Array.from({ length: PARTITIONS }, (_, index) => recordOf(keys - 1 - index)));
  const counts: unknown[] = [];
  for await (const { value } of results.records({ signal: AbortSignal.timeout(WITHIN_MS) }))
    if (counts.push(value) === PARTITIONS) break;
  const pauseMs = performance.now() - killedAt - SESSION.sessionTimeoutMs;
  deepStrictEqual(counts, Array<unknown>(PARTITIONS).fill({ count: 2 }));

  survivor.kill();
  await resetStreams(kafka, { applicationId, force: true });
  return pauseMs;
}

async function until(condition: () => Promise<boolean>): Promise<void> {
  const signal = AbortSignal.timeout(WITHIN_MS);
  while (!(await condition())) await sleep(200, undefined, { signal });
}

class InstanceProcess implements Disposable {
  readonly #folder = scratchFolder();
  readonly #child: ChildProcess;

  constructor(topics: Omit<FailOverJob, 'options'>, options: FailOverJob['options']) {
    const job: FailOverJob = { ...topics, options: { ...options, stateDir: this.#folder.path } };
    this.#child = fork(join(import.meta.dirname, '../dist/drover-fail-over.js'), [JSON.stringify(job)], {
      execArgv: [],
    });
  }

  async status(): Promise<FailOverStatus> {
    this.#child.send('status');
    const [status] = (await once(this.#child, 'message', { signal: AbortSignal.timeout(WITHIN_MS) })) as [
      FailOverStatus,
    ];
    return status;
  }

  kill(): void {
    this.#child.kill('SIGKILL');
  }

  [Symbol.dispose](): void {
    this.kill();
    this.#folder[Symbol.dispose]();
  }
}
