import { Option, type Command } from 'commander';
import { INT32_MAX } from '../../base/options.js';
import { addConnectionOptions } from '../connection.js';
import { addConflicts, notEmpty, repeatedNames, wholeNumber } from '../flags.js';
import type { LagFlags } from '../lag/flags.js';
import { milliseconds, seconds, span } from '../times.js';

const HELP = `
A <time> is written as 500ms, 30s, 1h30m or PT1H30M.

A check exits with 0 if every group is within the limits, 2 if one is over or has lost records, and 3 if that
cannot be told: a lag is unknown or stale, or a group is missing. Any other failure exits with 1.

Examples:
  drover lag --bootstrap-server localhost:9092
  drover lag --bootstrap-server localhost:9092 --group billing --watch
  drover lag --bootstrap-server localhost:9092 --group billing --max-lag-seconds 300
  drover lag --bootstrap-server localhost:9092 --serve`;

const NOT_FOR_CHECKS = ['watch', 'serve'];
const CONFLICTS = { maxLag: NOT_FOR_CHECKS, maxLagSeconds: NOT_FOR_CHECKS, serve: ['watch', 'json', 'partitions'] };

export function addLag(program: Command): void {
  const isolation = new Option('--isolation-level <level>', 'how the groups read; default: read_committed');
  const command = program
    .command('lag')
    .summary('show how far behind consumer groups are')
    .description(
      'Show lag in records and in seconds, with a status and its reason. It only reads, and joins no group.',
    );
  addConnectionOptions(command)
    .optionsGroup('What to measure:')
    .option('--group <id>', 'this group, with its partitions; may be repeated; default: all', repeatedNames)
    .addOption(isolation.choices(['read_committed', 'read_uncommitted']))
    .option('--interval <time>', 'between samples; default: 2s with --watch, 10s with --serve', span(1))
    .option('--window <time>', 'the past that rates and statuses go by; default: 1m', span(1))
    .option(
      '--timeout <time>',
      'how long each step of a sample waits for a broker; default: 5s',
      milliseconds(1, INT32_MAX),
    )
    .optionsGroup('How to print:')
    .option('--partitions', "also each group's partitions and their owners")
    .option('--watch', 'keep sampling, with rates and trends, until Ctrl-C')
    .option('--json', 'each sample as a line of JSON')
    .optionsGroup('As a check:')
    .option('--max-lag <records>', 'the most that a group may lag', wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .option('--max-lag-seconds <seconds>', 'the oldest that an unread record may be', seconds)
    .optionsGroup('As a server:')
    .option('--serve', "serve Prometheus's metrics, a JSON API and a page until Ctrl-C")
    .option('--port <port>', 'default: 9308; 0 takes a free one', wholeNumber(0, 65_535))
    .option('--host <address>', 'where to listen; default: 127.0.0.1', notEmpty)
    .addHelpText('after', HELP)
    .action(async (flags: LagFlags) => {
      const { lag } = await import('../lag/run.js');
      await lag(flags);
    });
  addConflicts(command, CONFLICTS);
}
