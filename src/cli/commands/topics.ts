import { InvalidArgumentError, Option, type Command } from 'commander';
import { InvalidOptionError } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import { addConnectionOptions } from '../connection.js';
import { notEmpty, repeated, wholeNumber } from '../flags.js';
import { ACTIONS, FILTERS, type Action, type TopicsFlags } from '../topics/flags.js';

/** The actions that a flag goes with, unless it goes with all. */
const GOES_WITH: Readonly<Record<string, readonly Action[]>> = {
  partitions: ['create', 'alter'],
  replicaAssignment: ['create', 'alter'],
  replicationFactor: ['create'],
  config: ['create'],
  ifNotExists: ['create'],
  ifExists: ['alter', 'delete', 'describe'],
  excludeInternal: ['list', 'describe'],
  json: ['list', 'describe'],
  ...Object.fromEntries(['topicId', 'topicsWithOverrides', ...FILTERS].map((name) => [name, ['describe']])),
};

const HELP = `
Examples:
  drover topics --bootstrap-server localhost:9092 --list
  drover topics --bootstrap-server localhost:9092 --create --topic orders --partitions 6
  drover topics --bootstrap-server localhost:9092 --describe --topic 'orders.*' --json
  drover topics --bootstrap-server localhost:9092 --describe --under-replicated-partitions`;

export function addTopics(program: Command): void {
  const command = program
    .command('topics')
    .summary('create, list, describe, alter and delete topics')
    .description("Create, list, describe, alter and delete topics, like Kafka's topics tool.");
  addConnectionOptions(command)
    .option('--topic <topic>', 'a name or, except with --create, a regular expression', notEmpty)
    .option('--if-exists', 'do nothing if there is no such topic')
    .optionsGroup('Actions:')
    .option('--list', "print the topics' names")
    .option('--describe', 'print their configs and partitions')
    .option('--create', 'create a topic')
    .option('--alter', 'add partitions; keys then map to other partitions than before')
    .option('--delete', 'delete topics')
    .optionsGroup('Creating and altering:')
    .option('--partitions <count>', 'how many in all', wholeNumber(1, INT32_MAX))
    .option('--replication-factor <count>', 'how many replicas each has', wholeNumber(1, 2 ** 15 - 1))
    .option('--replica-assignment <brokers>', "each partition's brokers, as in 1:2,2:3", parseAssignment)
    .option('--config <name=value>', 'a config of the new topic; may be repeated', repeated)
    .option('--if-not-exists', 'do nothing if the topic exists')
    .optionsGroup('Listing and describing:')
    .option('--json', 'print JSON')
    .option('--exclude-internal', "leave out Kafka's own topics")
    .option('--topic-id <id>', 'describe the topic with this id', notEmpty)
    .option('--under-replicated-partitions', 'only partitions with a replica out of sync')
    .option('--under-min-isr-partitions', 'only partitions with fewer replicas in sync than min.insync.replicas')
    .option('--at-min-isr-partitions', 'only partitions with exactly that many')
    .option('--unavailable-partitions', 'only partitions without a live leader')
    .addOption(new Option('--topics-with-overrides', 'only topics with a config that is set').conflicts([...FILTERS]))
    .addOption(new Option('--partition-size-limit-per-response <count>').hideHelp())
    .addOption(new Option('--delete-config <name>').hideHelp())
    .addHelpText('after', HELP)
    .action(async (flags: TopicsFlags) => {
      const action = actionOf(command, flags);
      const { runTopics } = await import('../topics/run.js');
      await runTopics(action, flags);
    });
}

function actionOf(command: Command, flags: TopicsFlags): Action {
  const [action, ...others] = ACTIONS.filter((name) => flags[name]);
  if (action === undefined || others.length > 0) {
    throw new InvalidOptionError('Give exactly one of --list, --describe, --create, --alter and --delete.');
  }
  for (const option of command.options) {
    const actions = GOES_WITH[option.attributeName()];
    if (!actions || actions.includes(action) || !(option.attributeName() in flags)) continue;
    const allowed = actions.map((name) => `--${name}`).join(' or ');
    throw new InvalidOptionError(`The option '${option.long}' goes with ${allowed}, not with --${action}.`);
  }
  return action;
}

function parseAssignment(text: string): number[][] {
  const partitions = text.split(',').map((brokers) => brokers.split(':').map((id) => id.trim()));
  if (!partitions.flat().every((id) => /^\d{1,9}$/.test(id))) {
    throw new InvalidArgumentError("Write node ids, with ':' between replicas and ',' between partitions.");
  }
  if (partitions.some((brokers) => new Set(brokers).size !== partitions[0]?.length)) {
    throw new InvalidArgumentError('Every partition needs the same number of distinct brokers.');
  }
  return partitions.map((brokers) => brokers.map(Number));
}
