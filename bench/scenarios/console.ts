import { join } from 'node:path';
import { run } from '../../scripts/run.js';
import { Broker } from '../broker.js';
import { formatNumber, median, summary } from '../report.js';
import type { Scenario } from '../scenario.js';
import { small } from '../workloads.js';

const DROVER = join(import.meta.dirname, '../../dist/bin/drover.js');
const RUN_TIMEOUT_MS = 600_000;
const SEARCH_TARGET = 3;
const SERIAL_DIGITS = 10;
const LARGE_QUEUE = ['-X', 'queued.min.messages=10000000', '-X', 'queued.max.messages.kbytes=1000000'];

/** `drover consume` and kcat print a whole topic to /dev/null, and then search it. The wall time includes start-up. */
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
  reportTimes(tools, 1);
  compareSearches(tools, records, runs);
};

/** Looks for one record by its serial number. kcat's lines go through grep, in the locale in which that is fastest. */
function compareSearches(
  printers: readonly { title: string; command: string[] }[],
  records: number,
  runs: number,
): void {
  const text = String(records >> 1).padStart(SERIAL_DIGITS, '0');
  const tools = printers.map(({ title, command }) => ({
    ...(command.includes(DROVER)
      ? { title: `${title} --grep`, script: `exec "$@" --until-end --grep ${text}` }
      : { title: `${title}, into grep`, script: `"$@" | LC_ALL=C grep -F ${text}` }),
    command,
    seconds: [] as number[],
  }));
  for (let round = 0; round < runs; round++) {
    for (const { title, script, command, seconds } of tools) {
      const start = performance.now();
      const found = inShell(script, command).trim();
      seconds.push((performance.now() - start) / 1000);
      if (found.length !== small.valueBytes || !found.includes(text))
        throw new Error(`${title} did not find just that record.`);
    }
  }
  console.log('\nThe same records, searched for one of them.\n');
  reportTimes(tools, SEARCH_TARGET);
}

/** The first tool is Drover. */
function reportTimes(tools: readonly { title: string; seconds: number[] }[], target: number): void {
  for (const { title, seconds } of tools) console.log(`- ${title}: ${summary(seconds, 2)}`);
  const [ours = NaN, ...theirs] = tools.map(({ seconds }) => median(seconds));
  const ratio = Math.min(...theirs) / ours;
  console.log(
    `\n${tools[0]?.title} is ${ratio.toFixed(2)} times as fast as the faster kcat. ` +
      `The target of ${target} is ${ratio >= target ? 'met' : 'missed'}.`,
  );
}

function inShell(script: string, command: readonly string[]): string {
  return run('sh', ['-c', script, 'sh', ...command], { timeout: RUN_TIMEOUT_MS });
}
