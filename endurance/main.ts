import { Argument, Command } from 'commander';
import { Kafka } from 'drover-kafka';
import { wholeNumberUpTo } from '../scripts/arguments.js';
import { startKafka } from '../scripts/kafka/cluster.js';
import type { Check, Job, Scale } from './check.js';
import { checks } from './checks.js';
import { compileSubject, exerciseInFreshProcess } from './fresh-process.js';

const HOUR_MS = 3_600_000;

const command = new Command('npm run endurance --')
  .description('Checks that a consumer stays small and steady over time and at scale, against Apache Kafka.')
  .addArgument(new Argument('[checks...]', 'default: all').choices(Object.keys(checks)))
  .option('--seconds <count>', 'of idle and full-speed', wholeNumberUpTo(1e6), 600)
  .option('--cycles <count>', 'of rebalances and open-close', wholeNumberUpTo(1e6), 1000)
  .option(
    '--backlog-mb <count>',
    'of backlog; it needs this much room in the temporary folder',
    wholeNumberUpTo(1e6),
    5000,
  )
  .option('--partitions <count>', 'of partitions', wholeNumberUpTo(10_000), 2000)
  .option('--parallel', 'runs the checks at the same time')
  .parse();
const { parallel = false, ...scale } = command.opts<Scale & { parallel?: boolean }>();

async function perform(check: Check, job: Job): Promise<void> {
  await using kafka = new Kafka({ brokers: job.brokers });
  await check.prepare(kafka, job);
  const startedAt = performance.now();
  const findings = await exerciseInFreshProcess(job, HOUR_MS + 1000 * (job.seconds + job.cycles + job.backlogMb));
  console.log(`\n${job.name}, ${Math.round((performance.now() - startedAt) / 1000)} s`);
  for (const { subject, measured, allowed, passed } of findings) {
    console.log(`  ${passed ? 'ok    ' : 'FAILED'} ${subject}: ${measured} (allowed: ${allowed})`);
    if (!passed) process.exitCode = 1;
  }
  await kafka.admin().deleteTopics([job.name]);
}

await compileSubject();
const cluster = await startKafka({
  properties: {
    // Under KIP-848 these set the pace of rebalances.
    'group.consumer.min.heartbeat.interval.ms': 50,
    'group.consumer.heartbeat.interval.ms': 50,
    'group.consumer.assignment.interval.ms': 0,
    'group.consumer.session.timeout.ms': 45_000,
    'log.segment.delete.delay.ms': 0,
  },
});
// Or gigabytes would stay behind.
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => void cluster.close().finally(() => process.exit(1)));
try {
  console.log(`Node ${process.versions.node}`);
  // The first question to a coordinator creates the offsets topic, which must not queue behind 2,000 partitions.
  await using kafka = new Kafka({ brokers: cluster.brokers });
  await kafka.admin().listConsumerGroupOffsets('none');
  const running: Promise<void>[] = [];
  for (const [name, check] of Object.entries(checks)) {
    if (command.args.length > 0 && !command.args.includes(name)) continue;
    const performed = perform(check, { ...scale, name, brokers: cluster.brokers }).catch((error: unknown) => {
      console.error(`\n${name} FAILED:`, error);
      process.exitCode = 1;
    });
    if (parallel) running.push(performed);
    else await performed;
  }
  await Promise.all(running);
} finally {
  await cluster.close();
}
