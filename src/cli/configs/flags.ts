import { Option } from '@commander-js/extra-typings';
import type { Command } from 'commander';
import { typedCommand, type FlagsOf } from '../connection.js';
import { notEmpty, repeatedNames } from '../flags.js';

export type ConfigsFlags = FlagsOf<typeof addConfigsFlags>;

export function addConfigsFlags(command: Command) {
  return (
    typedCommand(command)
      .optionsGroup('Actions:')
      .addOption(
        new Option('--describe', 'print the configs that are set on the entity, or on each of its type').conflicts([
          'addConfig',
          'addConfigFile',
          'deleteConfig',
        ]),
      )
      .addOption(new Option('--all', 'describe inherited configs too').conflicts('alter'))
      .option('--alter', 'set and delete configs; the others stay as they are')
      .option(
        '--add-config <name=value,...>',
        'the configs to set; write a list as name=[a,b]; may be repeated',
        repeatedNames,
      )
      .option('--add-config-file <file>', 'a .properties file with configs to set; may be repeated', repeatedNames)
      .option('--delete-config <name,...>', 'the configs to delete; may be repeated', repeatedNames)
      .option('--json', 'print JSON')
      .optionsGroup('The entity:')
      .option('--entity-type <type>', 'topics, brokers, broker-loggers, groups or client-metrics', repeatedNames)
      .option('--entity-name <name>', "its name, or a broker's id", repeatedNames)
      .option('--entity-default', 'with brokers, the defaults of all')
      .option('--topic <topic>', 'short for --entity-type topics --entity-name', notEmpty)
      .option('--group <group>', 'the same for a group', notEmpty)
      .option('--broker <id>', 'for a broker', repeatedNames)
      .option('--broker-logger <id>', "for a broker's loggers", repeatedNames)
      .option('--client-metrics <name>', 'for a subscription to client metrics', repeatedNames)
      .option('--broker-defaults', 'for the defaults of all brokers')
      // Known, so that they can be refused with the reason.
      .addOption(new Option('--user <name>').hideHelp())
      .addOption(new Option('--user-defaults').hideHelp())
      .addOption(new Option('--client <id>').hideHelp())
      .addOption(new Option('--client-defaults').hideHelp())
      .addOption(new Option('--ip <address>').hideHelp())
      .addOption(new Option('--ip-defaults').hideHelp())
  );
}
