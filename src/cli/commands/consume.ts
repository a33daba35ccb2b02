import { InvalidArgumentError, Option, type Command } from 'commander';
import { INT32_MAX } from '../../base/options.js';
import { addConnectionOptions } from '../connection.js';
import type { ConsumeFlags } from '../console/consume.js';
import { addConflicts, addSpellings, notEmpty, repeated, wholeNumber } from '../flags.js';
import { addRegistryOptions } from '../registry.js';
import { addSearchOptions } from '../search/flags.js';
import { datetime, milliseconds } from '../times.js';

const HELP = `
Formatter properties:
  print.timestamp, print.partition, print.offset, print.epoch, print.headers, print.key, print.value
  key.separator, line.separator, headers.separator, null.literal
  key.deserializer, value.deserializer, headers.deserializer
  As in kafka-avro-console-consumer and its kin:
  schema.registry.url, print.schema.ids, schema.id.separator, preserve.json.field.name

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
  const limit = wholeNumber(-1, Number.MAX_SAFE_INTEGER);
  const property = new Option('--formatter-property <key=value>', 'see below; may be repeated');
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
    .option('--until-end', 'at the end that each partition had when reading began')
    .option('--max-messages <count>', 'after printing this many records', limit)
    .option('--timeout-ms <ms>', 'when no record has come for this long', milliseconds(-1, Number.MAX_SAFE_INTEGER));
  addSearchOptions(command)
    .option('--to-datetime <datetime>', 'its time is before this one; implies --until-end', datetime)
    .optionsGroup('How to print:');
  addSpellings(command, property.argParser(repeated), '--property')
    .option('--formatter-config <file>', 'a .properties file of formatter properties', notEmpty)
    .option('--key-deserializer <class>', "one of Java's built-in deserializers, such as LongDeserializer")
    .option('--value-deserializer <class>', 'the same for values')
    .option('--skip-message-on-error', 'go on after a record that a deserializer refuses')
    .option('--json', 'each whole record as a line of JSON')
    .option('--formatter <class>', "one of Kafka's, such as OffsetsMessageFormatter, or of Confluent's")
    .option('--enable-systest-events', "end with the line 'shutdown_complete'");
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
