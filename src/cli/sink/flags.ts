import { Option, type Command } from 'commander';
import { typedCommand, type FlagsOf } from '../connection.js';
import { addConflicts, notEmpty, repeatedNames, wholeNumber } from '../flags.js';
import { addMetricsOptions, type MetricsFlags } from '../metrics-port.js';
import { addRegistryOptions, type RegistryFlags } from '../registry.js';
import { span } from '../times.js';

export type SinkFlags = FlagsOf<typeof addSinkFlags> & RegistryFlags & MetricsFlags;

/** The flags of both sinks, around one's `own`. */
export function addSinkFlags(command: Command, own: readonly Option[] = []) {
  const typed = typedCommand(command)
    .option('--topic <topic>', 'the topic to read (required); may be repeated', repeatedNames)
    .option('--group <id>', 'workers with the same id share the partitions (required)', notEmpty)
    .option('--schema <columns>', "for a new table, as in 'id long, total decimal(12,2), tags array<string>'", notEmpty)
    .option('--schema-file <file>', 'the same, from a file', notEmpty);
  for (const option of own) command.addOption(option);
  const all = typed
    .option('--flush-interval <duration>', 'how long a record may wait for its commit, such as 10s', span(0))
    .option('--buffer-memory <bytes>', 'the memory for rows that are not yet committed', wholeNumber(1, 2 ** 31 - 1))
    .option('--dead-letter <topic>', 'write a record that does not fit there, and go on', notEmpty)
    .option('--ignore-unknown-fields', 'leave out a field that has no column')
    .option('--skip-expired', 'go on where records were deleted before the table had them')
    .option('--until-end', 'stop at the offsets where the topic ends now')
    .option('--json', 'print the totals as JSON');
  addRegistryOptions(addMetricsOptions(command));
  addConflicts(command, { schema: ['schemaFile'] });
  return all;
}

/** A flag that names columns, with commas between them or by being repeated. */
export function columnsOption(flag: string, description: string): Option {
  return new Option(`${flag} <columns>`, description).argParser((text, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    ...text.split(',').map((name) => notEmpty(name.trim())),
  ]);
}
