import { randomInt } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Command } from 'commander';
import { wholeNumberUpTo } from '../scripts/arguments.js';
import { CACHE } from '../scripts/kafka/cache.js';
import { check } from './checker/check.js';
import { conduct, type RunOptions } from './conductor.js';
import { readHistory } from './history.js';
import { report } from './report.js';
import { timing } from './timing.js';

const options = new Command('npm run chaos --')
  .description('Breaks a three-broker Apache Kafka cluster and its Drover clients, and checks what they did.')
  .option('--seed <number>', 'of the schedule; default: a random one', wholeNumberUpTo(2 ** 32))
  .option('--rounds <count>', 'of faults, each followed by a calm', wholeNumberUpTo(1_000), 1)
  .option('--decks <count>', 'of faults in a round', wholeNumberUpTo(100), 1)
  .option('--gap-ms <ms>', 'the mean time from one fault to the next', wholeNumberUpTo(60_000), 1_000)
  .option('--consumers <count>', 'processes, each a member of every group', wholeNumberUpTo(20), 3)
  .option('--rate <count>', 'records a second for each input topic', wholeNumberUpTo(10_000), 20)
  .option('--slowdown <factor>', 'stretches time-outs and faults, for a busy machine', wholeNumberUpTo(5), 1)
  .option('--keep', 'keep the history and logs of a run that passes, too')
  .option('--check <directory>', 'only check a history that was kept')
  .parse()
  .opts<Omit<RunOptions, 'seed' | 'timing'> & { seed?: number; slowdown: number; keep?: true; check?: string }>();

function judge(directory: string): boolean {
  const verdict = check(readHistory(directory));
  console.log(report(verdict));
  if (verdict.violations.length > 0) process.exitCode = 1;
  return verdict.violations.length === 0;
}

if (options.check === undefined) {
  const { seed = randomInt(1, 2 ** 32) } = options;
  mkdirSync(CACHE, { recursive: true });
  // Within the package, so that the clients find it by its name.
  const directory = mkdtempSync(join(CACHE, `chaos-${seed}-`));
  console.log(`Seed ${seed}. History and logs: ${relative('.', directory)}`);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
  await conduct({ ...options, seed, timing: timing(options.slowdown) }, directory);
  if (judge(directory) && !options.keep) rmSync(directory, { recursive: true });
} else {
  judge(options.check);
}
