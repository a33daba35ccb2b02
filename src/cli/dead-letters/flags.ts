import type { Command } from 'commander';
import { typedCommand, type FlagsOf } from '../connection.js';
import { addConflicts, notEmpty } from '../flags.js';
import { addRegistryOptions, type RegistryFlags } from '../registry.js';
import { addSearchOptions, type SearchFlags } from '../search/flags.js';

export type DeadLetterFlags = FlagsOf<typeof addDeadLetterFlags> & SearchFlags & RegistryFlags;

export function addDeadLetterFlags(command: Command) {
  const typed = typedCommand(command)
    .option('--topic <topic>', 'the dead-letter topic (required)', notEmpty)
    .option('--list', 'count the letters by source and error')
    .option('--redrive', 'show which records would be sent back to their partitions')
    .option('--execute', 'send them')
    .option('--to <topic>', 'send them to this topic instead, by their keys', notEmpty)
    .option('--json', 'print the outcome as JSON');
  addRegistryOptions(addSearchOptions(command));
  addConflicts(command, { list: ['redrive', 'execute', 'to'] });
  return typed;
}
