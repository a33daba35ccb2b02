import { randomInt } from 'node:crypto';
import { Argument, Command } from 'commander';
import { wholeNumberUpTo } from '../../scripts/arguments.js';
import { fuzz, moduleOf, reportOf } from './fuzz.js';
import { TARGETS } from './target.js';

const command = new Command('npm run fuzz --')
  .description("Gives damaged and random input to Drover's parsers.")
  .addArgument(new Argument('[targets...]', 'default: all').choices(TARGETS))
  .option('--seed <number>', 'default: a random one', wholeNumberUpTo(1e9))
  .option('--count <count>', 'of cases for each target', wholeNumberUpTo(1e9), 20_000)
  .option('--case <index>', 'runs this case alone, and prints its input', wholeNumberUpTo(1e9))
  .parse();
const { seed = randomInt(1, 1e9), count, case: only } = command.opts<{ seed?: number; count: number; case?: number }>();

console.log(`Seed ${seed}`);
for (const target of command.args.length > 0 ? command.args : TARGETS) {
  const outcome = await fuzz({ module: moduleOf(target), seed, first: only ?? 1, count: only ? 1 : count });
  const { accepted, refused, failures } = outcome;
  console.log(`${target}: ${accepted} accepted, ${refused} refused, ${failures.length} failed`);
  for (const report of reportOf(target, seed, outcome)) console.log(`\n${report}\n`);
  if (failures.length > 0) process.exitCode = 1;
}
