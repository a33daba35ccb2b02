import type { Command } from 'commander';
import { addResetFlags, type ResetFlags } from '../streams-reset/flags.js';

const HELP = `
Output topics stay as they are. Instances notice the reset by themselves, so their state folders can stay too.

Examples:
  drover streams-reset --bootstrap-server localhost:9092 --application-id ratings --input-topics ratings --dry-run
  drover streams-reset --bootstrap-server localhost:9092 --application-id ratings --input-topics ratings,movies
  drover streams-reset --bootstrap-server localhost:9092 --application-id ratings --input-topics ratings --by-duration PT2H`;

export function addStreamsReset(program: Command): void {
  const command = program
    .command('streams-reset')
    .summary('let a Streams application start over')
    .description("Delete a stopped application's state and rewind its inputs, like Kafka's application reset tool.");
  addResetFlags(command).addHelpText('after', HELP);
  command.action(async (flags: ResetFlags) => {
    const { runReset } = await import('../streams-reset/run.js');
    await runReset(flags);
  });
}
