import { Option } from '@commander-js/extra-typings';
import { InvalidArgumentError, type Command } from 'commander';
import { INT32_MAX } from '../../base/options.js';
import { typedCommand, type FlagsOf } from '../connection.js';
import { notEmpty, repeated, wholeNumber } from '../flags.js';

export const ACTIONS = ['list', 'describe', 'create', 'alter', 'delete'] as const;

/** Each picks partitions for `--describe`. A partition is shown if any that is given picks it. */
export const FILTERS = [
  'underReplicatedPartitions',
  'underMinIsrPartitions',
  'atMinIsrPartitions',
  'unavailablePartitions',
] as const;

export type Action = (typeof ACTIONS)[number];
export type Filter = (typeof FILTERS)[number];

export type TopicsFlags = FlagsOf<typeof addTopicsFlags>;

export function addTopicsFlags(command: Command) {
  return typedCommand(command)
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
    .addOption(new Option('--delete-config <name>').hideHelp());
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
