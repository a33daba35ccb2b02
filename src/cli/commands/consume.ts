import { InvalidArgumentError, Option, type Command } from 'commander';
import { INT32_MAX } from '../../base/options.js';
import { addConnectionOptions } from '../connection.js';
import type { ConsumeFlags } from '../console/consume.js';
import { addLimitOptions, addPrintOptions, FORMATTER_HELP } from '../console/print-flags.js';
import { addConflicts, addSpellings, notEmpty, wholeNumber } from '../flags.js';
import { addRegistryOptions } from '../registry.js';
import { addSearchOptions } from '../search/flags.js';
import { datetime } from '../times.js';

const HELP = `${FORMATTER_HELP}

Examples:
  drover consume --bootstrap-server localhost:9092 --topic orders --from-beginning
  drover consume --bootstrap-server localhost:9092 --topic orders --group audit --max-messages 100
  drover consume --bootstrap-server localhost:9092 --topic orders --last 10 --until-end --json
  drover consume --bootstrap-server localhost:9092 --topic orders --from-beginning --until-end --where customer.id=42
  drover consume --bootstrap-server localhost:9092 --topic __consumer_offsets --formatter OffsetsMessageFormatter
  drover consume --bootstrap-server localhost:9092 --topic orders --formatter-property print.key=true`;

const CONFLICTS = {
  topic: ['include'],
  partition: ['include', 'group'],
  offset: ['fromBeginning'],
  fromDatetime: ['group', 'fromBeginning', 'offset'],
  last: ['group', 'fromBeginning', 'offset', 'fromDatetime'],
  json: ['formatter'],
  group: ['grep', 'where', 'key', 'toDatetime'],
};

export function addConsume(program: Command): void {
  const include = new Option('--include <regex>', 'read every topic whose whole name matches');
  const isolation = new Option('--isolation-level <level>', 'default: read_uncommitted');
  const command = program
    .command('consume')
    .summary("print a topic's records")
    .description("Print the records of a topic, one a line, like Kafka's console consumer.");
  addConnectionOptions(command, 'consumer')
    .optionsGroup('What to read:')
    .option('--topic <topic>', 'the topic to read', notEmpty);
  addSpellings(command, include.argParser(notEmpty), '--whitelist')
    .option('--partition <number>', 'read only this partition, outside any group', wholeNumber(0, INT32_MAX))
    .option('--group <id>', 'read as a member of this group, and commit what was printed', notEmpty)
    .addOption(isolation.choices(['read_uncommitted', 'read_committed']))
    .optionsGroup('Where to start (default: at the committed offset, or else the end):')
    .option('--from-beginning', 'without a committed offset, at the earliest record')
    .option('--offset <offset>', "with --partition: a number, 'earliest' or 'latest'", parseOffset)
    .option(
      '--from-datetime <datetime>',
      'at the first record of this time or later; UTC unless it says otherwise',
      datetime,
    )
    .option('--last <count>', 'this many records before the end of each partition', wholeNumber(0, INT32_MAX))
    .optionsGroup('When to stop (default: on Ctrl-C):')
    .option('--until-end', 'at the end that each partition had when reading began');
  addLimitOptions(command);
  addSearchOptions(command).option(
    '--to-datetime <datetime>',
    'its time is before this one; implies --until-end',
    datetime,
  );
  addPrintOptions(command).option('--skip-message-on-error', 'go on after a record that a deserializer refuses');
  addConflicts(command, CONFLICTS);
  addRegistryOptions(command)
    .addHelpText('after', HELP)
    .action(async (flags: ConsumeFlags) => {
      const { consume } = await import('../console/consume.js');
      await consume(flags);
    });
}

function parseOffset(text: string): ConsumeFlags['offset'] {
  const name = text.toLowerCase();
  if (name === 'earliest' || name === 'latest') return name;
  if (/^\+?\d+$/.test(text) && BigInt(text) < 2n ** 63n) return BigInt(text);
  throw new InvalidArgumentError("It must be 'earliest', 'latest' or a whole number, 0 or more.");
}
