import { InvalidArgumentError, Option, type Command } from 'commander';
import type { AggregateFlags } from '../aggregate/flags.js';
import { parsePath, type Path } from '../aggregate/path.js';
import { addConnectionOptions } from '../connection.js';
import { notEmpty, wholeNumber } from '../flags.js';
import { addRegistryOptions } from '../registry.js';
import { span, TIME_UNITS, type TimeUnit } from '../times.js';

const HELP = `
A <path> leads into each record's JSON value, as in rating, customer.country or items.0.price.
A record that lacks one of the fields is left out of every figure, counted, and reported.
A number may be plain decimal text, as in "12.50". A run that can use no record fails.

Examples:
  drover aggregate --bootstrap-server localhost:9092 --topic ratings --group-by movie_id --avg rating --count
  drover aggregate --bootstrap-server localhost:9092 --topic sales --sum order.total --window 1m --until-end --json
  drover aggregate --bootstrap-server localhost:9092 --topic sales --window day --time-zone Europe/Berlin
  drover aggregate --bootstrap-server localhost:9092 --topic ratings --group-by movie_id --avg rating \\
    --application-id average-ratings --to averages`;

/** A `Map` holds no more than 2 ** 24 entries. */
const MOST_GROUPS = 16_000_000;

const UNIT_NAMES: Readonly<Record<TimeUnit, RegExp>> = {
  s: /^(s|sec(ond)?s?)$/i,
  ms: /^(ms|milli(second)?s?)$/i,
  us: /^([uµ]s|micro(second)?s?)$/i,
  ns: /^(ns|nano(second)?s?)$/i,
};

export function addAggregate(program: Command): void {
  const paths = (text: string, earlier: readonly Path[] = []): Path[] => [...earlier, parsePath(text)];
  const guarantee = new Option('--processing-guarantee <name>', 'default: exactly_once_v2, on Kafka 2.5 or later');
  const command = program
    .command('aggregate')
    .summary('count, sum and average JSON records by group')
    .description(
      'Aggregate a topic from its beginning, in memory, leaving nothing on the cluster. ' +
        'With --application-id and --to, run as a fault-tolerant job instead.',
    );
  addConnectionOptions(command)
    .optionsGroup('What to read:')
    .option('--topic <topic>', 'the topic to read', notEmpty)
    .option('--until-end', 'stop at the end that it had at the start; default: on Ctrl-C')
    .optionsGroup('How to group:')
    .option('--group-by <path>', "by this field; default: by the record's key", parsePath)
    .option('--window <time>', 'also by windows: 500ms, 30s, 1m, 1h, or a day, week or month', windowOf)
    .option('--time-zone <name>', 'of a day, week or month, as in Europe/Berlin; default: UTC', notEmpty)
    .option('--week-start <day>', 'the first day of a week; default: monday', weekday)
    .option('--timestamp-field <path>', "a date or a count since 1970; default: the record's timestamp", parsePath)
    .option('--timestamp-unit <unit>', 'of that count: s, ms, us or ns; default: ms', timeUnit)
    .option('--max-groups <count>', 'the most to hold in memory; default: 1000000', wholeNumber(1, MOST_GROUPS))
    .optionsGroup('What to compute (default: --count):')
    .option('--avg <path>', 'the average; this and the next three may be repeated', paths)
    .option('--sum <path>', 'the sum', paths)
    .option('--min <path>', 'the least', paths)
    .option('--max <path>', 'the greatest', paths)
    .option('--count', 'the number of records')
    .optionsGroup('How to print:')
    .option('--json', 'each result as a line of JSON')
    .optionsGroup('As a job:')
    .option('--application-id <id>', 'its group, and the start of the names of its internal topics', notEmpty)
    .option('--to <topic>', 'where to write the results', notEmpty)
    .option('--state-dir <folder>', "where to keep its state; default: drover-streams in the system's tmp", notEmpty)
    .addOption(guarantee.choices(['at_least_once', 'exactly_once_v2']))
    .option('--commit-interval <time>', 'how often to commit and write results; default: 1s', span(0))
    .option('--grace <time>', 'close a window this long after its end; default: never', span(0));
  addRegistryOptions(command)
    .addHelpText('after', HELP)
    .action(async (flags: AggregateFlags) => {
      const { aggregate } = await import('../aggregate/run.js');
      await aggregate(flags);
    });
}

function windowOf(text: string): AggregateFlags['window'] {
  return text === 'day' || text === 'week' || text === 'month' ? text : span(1)(text);
}

function weekday(text: string): string {
  if (/^(mon|tues|wednes|thurs|fri|satur|sun)day$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError('It must be a day such as monday or sunday.');
}

function timeUnit(text: string): TimeUnit {
  const unit = TIME_UNITS.find((each) => UNIT_NAMES[each].test(text));
  if (unit === undefined) throw new InvalidArgumentError('It must be s, ms, us or ns.');
  return unit;
}
