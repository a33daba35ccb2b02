import { writeSync } from 'node:fs';
import { usage, type Job } from './readers/harness.js';

/** Runs `drover sink` in this process, and prints what it took. The scenario checks the rows. */
export async function measureSink({ brokers, topic, groupId, records }: Job, args: readonly string[]): Promise<void> {
  const common = ['--bootstrap-server', brokers.join(), '--topic', topic, '--group', groupId, '--until-end'];
  process.argv.splice(2, Infinity, 'sink', ...args, ...common);
  const startedAt = performance.now();
  process.on('exit', () => writeSync(1, `${JSON.stringify({ records, ...usage(startedAt) })}\n`));
  // This file is bundled into bench/dist/.
  await import(new URL('../../dist/bin/drover.js', import.meta.url).href);
}
