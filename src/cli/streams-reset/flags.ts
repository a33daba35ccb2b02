import { Option, type Command } from 'commander';
import { typedCommand, type FlagsOf } from '../connection.js';
import { addConflicts, int64, notEmpty } from '../flags.js';
import { datetime, span } from '../times.js';

export type ResetFlags = FlagsOf<typeof addResetFlags>;

const TARGETS = ['toEarliest', 'toLatest', 'toOffset', 'shiftBy', 'toDatetime', 'byDuration', 'fromFile'];

export function addResetFlags(command: Command) {
  const typed = typedCommand(command)
    .option('--application-id <id>', 'the application to reset', notEmpty)
    .option('--input-topics <topics>', 'the inputs whose offsets move, separated by commas', topics)
    .option('--intermediate-topics <topics>', 'topics that it writes and reads, whose offsets move to the end', topics)
    .option('--internal-topics <topics>', 'delete only these of its internal topics', topics)
    .option('--to-earliest', 'to the first record (the default)')
    .option('--to-latest', 'to the end')
    .option('--to-offset <offset>', 'to this offset', int64)
    .option('--shift-by <count>', 'forwards, or with a negative number back', int64)
    .option('--to-datetime <datetime>', 'to the first record since this time; UTC unless it has an offset', datetime)
    .option('--by-duration <duration>', 'to the first record since this long ago, as in 2h or PT2H', span(0))
    .option('--from-file <file>', 'to the offsets in a CSV file: topic,partition,offset', notEmpty)
    .option('--force', 'remove the members that stopped instances have left in the group')
    .option('--dry-run', 'only show what would be done')
    .option('--json', 'print the outcome as JSON');
  const configFile = new Option('--config-file <file>').argParser(notEmpty).hideHelp();
  configFile.attributeName = () => 'commandConfig';
  command.addOption(configFile);
  addConflicts(command, Object.fromEntries(TARGETS.map((name) => [name, TARGETS.filter((other) => other !== name)])));
  return typed;
}

function topics(text: string, earlier: readonly string[] | undefined): string[] {
  return [...(earlier ?? []), ...text.split(',').map((name) => notEmpty(name.trim()))];
}
