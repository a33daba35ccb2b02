import type { Command } from 'commander';
import { addGroupsAction } from './groups.js';

const HELP = `
Examples:
  drover share-groups --bootstrap-server localhost:9092 --list --state
  drover share-groups --bootstrap-server localhost:9092 --describe --group resize
  drover share-groups --bootstrap-server localhost:9092 --describe --all-groups --members --json
  drover share-groups --bootstrap-server localhost:9092 --reset-offsets --group resize --topic images --to-earliest --execute`;

export function addShareGroups(program: Command): void {
  const command = program
    .command('share-groups')
    .summary('list, describe, reset and delete share groups')
    .description("List, describe and delete share groups, and reset their start offsets, like Kafka's tool for them.");
  addGroupsAction(command, 'share').addHelpText('after', HELP);
}
