import { Option, type Command } from 'commander';
import { addConnectionOptions } from '../connection.js';
import { addLimitOptions, addPrintOptions, FORMATTER_HELP } from '../console/print-flags.js';
import type { ShareConsumeFlags } from '../console/share-consume.js';
import { addConflicts, notEmpty } from '../flags.js';
import { addRegistryOptions } from '../registry.js';

const HELP = `${FORMATTER_HELP}

Examples:
  drover share-consume --bootstrap-server localhost:9092 --topic images --group resize --from-beginning
  drover share-consume --bootstrap-server localhost:9092 --topic images --group resize --max-messages 1 --reject
  drover share-consume --bootstrap-server localhost:9092 --topic images --formatter-property print.delivery=true`;

export function addShareConsume(program: Command): void {
  const isolation = new Option('--isolation-level <level>', "for a new group; default: the group's own");
  const command = program
    .command('share-consume')
    .summary("take a topic's records from a share group")
    .description("Print records as a member of a share group, and accept them, like Kafka's console share consumer.");
  addConnectionOptions(command, 'consumer')
    .optionsGroup('What to read:')
    .option('--topic <topic>', 'the topic to read', notEmpty)
    .option('--group <id>', 'the share group (default: console-share-consumer)', notEmpty)
    .option('--from-beginning', 'have a new group start at the earliest record')
    .addOption(isolation.choices(['read_uncommitted', 'read_committed']))
    .optionsGroup('What becomes of a record (default: it is accepted once it is printed):')
    .option('--release', 'it is delivered again, until the group gives it up')
    .option('--reject', 'it has failed for good')
    .option('--reject-message-on-error', 'reject a record that a deserializer refuses, and go on')
    .optionsGroup('When to stop (default: on Ctrl-C):');
  addPrintOptions(addLimitOptions(command));
  addConflicts(command, { release: ['reject'], json: ['formatter'] });
  addRegistryOptions(command)
    .addHelpText('after', HELP)
    .action(async (flags: ShareConsumeFlags) => {
      const { shareConsume } = await import('../console/share-consume.js');
      await shareConsume(flags);
    });
}
