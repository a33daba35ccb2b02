import type { Command } from 'commander';
import { InvalidOptionError } from '../../base/errors.js';
import { ACTIONS, addTopicsFlags, FILTERS, type Action, type TopicsFlags } from '../topics/flags.js';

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
  addTopicsFlags(command).addHelpText('after', HELP);
  command.action(async (flags: TopicsFlags) => {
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
