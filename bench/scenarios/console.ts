import { join } from 'node:path';
import { run } from '../../scripts/run.js';
import { Broker } from '../broker.js';
import { formatNumber, median, summary } from '../report.js';
import type { Scenario } from '../scenario.js';
import { small } from '../workloads.js';

const DROVER = join(import.meta.dirname, '../../dist/bin/drover.js');
const RUN_TIMEOUT_MS = 600_000;
const LARGE_QUEUE = ['-X', 'queued.min.messages=10000000', '-X', 'queued.max.messages.kbytes=1000000'];

/** `drover consume` and kcat print a whole topic to /dev/null. The wall time includes start-up. */
export const consoleConsumer: Scenario = async ({ records = small.records, runs, data }) => {
  await using broker = await Broker.start(data);
  const workload = broker.topicOf(small, records);
  const [brokers, topic, count] = [workload.brokers.join(), workload.topic, String(records)];
  const flags = ['--bootstrap-server', brokers, '--topic', topic, '--from-beginning', '--max-messages', count];
  // Stopping at a count spares kcat the wait for an empty fetch.
  const kcat = ['kcat', '-C', '-q', '-b', brokers, '-t', topic, '-o', 'beginning', '-c', count];
  const tools = [
    { title: 'drover consume', command: [process.execPath, DROVER, 'consume', ...flags] },
    { title: 'kcat', command: kcat },
    // By default it sleeps for a second whenever its queue is full.
    { title: 'kcat, with a queue that never fills', command: [...kcat, ...LARGE_QUEUE] },
  ].map((tool) => ({ ...tool, seconds: [] as number[] }));

  // Not timed: it warms the broker, and shows that each prints everything.
  for (const { title, command } of tools) {
    const bytes = Number(inShell('"$@" | wc -c', command));
    if (bytes !== records * (small.valueBytes + 1)) throw new Error(`${title} printed ${bytes} bytes.`);
  }
  for (let round = 0; round < runs; round++) {
    for (const { command, seconds } of tools) {
      const start = performance.now();
      inShell('exec "$@" > /dev/null', command);
      seconds.push((performance.now() - start) / 1000);
    }
  }

  console.log(`\nconsole: ${formatNumber(records)} records of ${small.valueBytes} bytes to /dev/null`);
  console.log(`Seconds of wall time, median (lowest to highest) of ${runs} runs.\n`);
  for (const { title, seconds } of tools) console.log(`- ${title}: ${summary(seconds, 2)}`);
  const [ours = NaN, ...theirs] = tools.map(({ seconds }) => median(seconds));
  const ratio = Math.min(...theirs) / ours;
  console.log(
    `\ndrover consume is ${ratio.toFixed(2)} times as fast as the faster kcat. ` +
      `The target of 1 is ${ratio >= 1 ? 'met' : 'missed'}.`,
  );
};

function inShell(script: string, command: readonly string[]): string {
  return run('sh', ['-c', script, 'sh', ...command], { timeout: RUN_TIMEOUT_MS });
}
