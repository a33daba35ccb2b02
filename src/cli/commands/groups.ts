import { InvalidArgumentError, type Command } from 'commander';
import { INT32_MAX } from '../../base/options.js';
import { addConnectionOptions } from '../connection.js';
import { notEmpty, repeatedNames } from '../flags.js';
import type { GroupsFlags } from '../groups/flags.js';
import { datetime, milliseconds, span } from '../times.js';

const HELP = `
Examples:
  drover groups --bootstrap-server localhost:9092 --list --state
  drover groups --bootstrap-server localhost:9092 --describe --group billing
  drover groups --bootstrap-server localhost:9092 --describe --all-groups --json
  drover groups --bootstrap-server localhost:9092 --reset-offsets --group billing --topic orders --by-duration PT2H --execute --undo-file undo.csv
  drover groups --bootstrap-server localhost:9092 --reset-offsets --group billing --from-file undo.csv --execute`;

export function addGroups(program: Command): void {
  const command = program
    .command('groups')
    .summary('list, describe, reset and delete consumer groups')
    .description("List, describe and delete consumer groups, and reset their offsets, like Kafka's tool for groups.");
  addConnectionOptions(command)
    .option('--timeout <ms>', 'how long each step may take (default: 30s)', milliseconds(1, INT32_MAX))
    .option('--group <id>', 'the group to act on; may be repeated', repeatedNames)
    .option('--all-groups', 'act on every consumer group')
    .option('--json', 'print JSON instead of tables')
    .optionsGroup('Actions (choose one):')
    .option('--list', 'name the consumer groups')
    .option('--describe', "show a group's offsets and lag, its members or its state")
    .option('--reset-offsets', 'move the offsets of a group that has no members')
    .option('--delete', 'delete groups that have no members')
    .option('--delete-offsets', "delete one group's offsets of each --topic")
    .option('--validate-regex <regex>', 'check a pattern as a broker would for a subscription')
    .optionsGroup('Listing and describing:')
    .option('--state [states]', 'show the state; with --list, may name those to keep, as in stable,empty')
    .option('--type [types]', 'with --list: show the type, and may name those to keep: classic, consumer')
    .option('--offsets', 'with --describe: show offsets and lag (the default)')
    .option('--members', 'with --describe: show the members')
    .option('--verbose', 'with --describe: add epochs and assignments')
    .optionsGroup('Resetting:')
    .option(
      '--topic <topic[:partitions]>',
      'a topic, or some partitions as in orders:0,1; may be repeated',
      repeatedNames,
    )
    .option('--all-topics', 'every partition for which the group has an offset')
    .option('--to-earliest', 'to the start of the log')
    .option('--to-latest', 'to the end of the log')
    .option('--to-current', 'to the committed offset, or without one to the end')
    .option('--to-offset <offset>', 'to this offset', int64)
    .option('--shift-by <count>', 'forwards, or with a negative number back', int64)
    .option('--to-datetime <datetime>', 'to the first record since this time; UTC unless it has an offset', datetime)
    .option('--by-duration <duration>', 'to the first record since this long ago, as in 2h or PT2H', span(0))
    .option('--from-file <file>', 'to the offsets in a CSV file: [group,]topic,partition,offset', notEmpty)
    .option('--dry-run', 'only show the new offsets (the default)')
    .option('--execute', 'commit the new offsets')
    .option('--export', 'print CSV for --from-file instead of a table')
    .option('--undo-file <file>', 'with --execute: first save the earlier commits, for --from-file', notEmpty)
    .addHelpText('after', HELP)
    .action(async (flags: GroupsFlags) => {
      const { runGroups } = await import('../groups/run.js');
      await runGroups(flags);
    });
}

function int64(text: string): bigint {
  if (/^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  throw new InvalidArgumentError('It must be a whole number that fits in 64 bits.');
}
