import type { Command } from 'commander';
import { addConflicts } from '../flags.js';
import { addLagFlags, type LagFlags } from '../lag/flags.js';

const HELP = `
A <time> is written as 500ms, 30s, 1h30m or PT1H30M.

A check exits with 0 if every group is within the limits, 2 if one is over or has lost records, and 3 if that
cannot be told: a lag is unknown or stale, or a group is missing. Any other failure exits with 1.

Examples:
  drover lag --bootstrap-server localhost:9092
  drover lag --bootstrap-server localhost:9092 --group billing --watch
  drover lag --bootstrap-server localhost:9092 --group billing --max-lag-seconds 300
  drover lag --bootstrap-server localhost:9092 --serve --exclude-group 'console-consumer-.*'
  drover lag --bootstrap-server localhost:9092 --serve --show-records`;

const NOT_FOR_CHECKS = ['watch', 'serve'];
const CONFLICTS = { maxLag: NOT_FOR_CHECKS, maxLagSeconds: NOT_FOR_CHECKS, serve: ['watch', 'json', 'partitions'] };

export function addLag(program: Command): void {
  const command = program
    .command('lag')
    .summary('show how far behind consumer groups are')
    .description(
      'Show lag in records and in seconds, with a status and its reason. It only reads, and joins no group.',
    );
  addLagFlags(command).addHelpText('after', HELP);
  command.action(async (flags: LagFlags) => {
    const { lag } = await import('../lag/run.js');
    await lag(flags);
  });
  addConflicts(command, CONFLICTS);
}
