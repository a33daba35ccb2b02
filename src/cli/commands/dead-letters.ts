import type { Command } from 'commander';
import { addDeadLetterFlags, type DeadLetterFlags } from '../dead-letters/flags.js';

const HELP = `
Every group that reads a topic sees the records that are sent back to it. To reach only one, use --to.

Examples:
  drover dead-letters --bootstrap-server localhost:9092 --topic orders.dlq --list
  drover dead-letters --bootstrap-server localhost:9092 --topic orders.dlq --redrive
  drover dead-letters --bootstrap-server localhost:9092 --topic orders.dlq --redrive --where drover.dlq.error.class=TimeoutError --execute`;

export function addDeadLetters(program: Command): void {
  const command = program
    .command('dead-letters')
    .summary('count dead letters, and send them back')
    .description("Count a topic's dead letters by source and error, or send their records back, each once.");
  addDeadLetterFlags(command).addHelpText('after', HELP);
  command.action(async (flags: DeadLetterFlags) => {
    const { runDeadLetters } = await import('../dead-letters/run.js');
    await runDeadLetters(flags);
  });
}
