import type { Command } from 'commander';
import { addGroupsFlags, hideConsumerFlags, type GroupKind, type GroupsFlags } from '../groups/flags.js';

const HELP = `
Examples:
  drover groups --bootstrap-server localhost:9092 --list --state
  drover groups --bootstrap-server localhost:9092 --describe --group billing
  drover groups --bootstrap-server localhost:9092 --describe --all-groups --json
  drover groups --bootstrap-server localhost:9092 --reset-offsets --group billing --topic orders --by-duration PT2H --execute --undo-file undo.csv
  drover groups --bootstrap-server localhost:9092 --reset-offsets --group billing --from-file undo.csv --execute`;

export function addGroups(program: Command): void {
  const command = program
    .command('groups')
    .summary('list, describe, reset and delete consumer groups')
    .description("List, describe and delete consumer groups, and reset their offsets, like Kafka's tool for groups.");
  addGroupsAction(command, 'consumer').addHelpText('after', HELP);
}

export function addGroupsAction(command: Command, kind: GroupKind): Command {
  addGroupsFlags(command, kind);
  if (kind === 'share') hideConsumerFlags(command);
  return command.action(async (flags: Omit<GroupsFlags, 'kind'>) => {
    const { runGroups } = await import('../groups/run.js');
    await runGroups({ ...flags, kind });
  });
}
