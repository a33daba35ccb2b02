import type { Command } from 'commander';
import { addMirrorFlags, type MirrorFlags } from '../mirror/flags.js';

const HELP = `
Start it several times with the same flags to share the work. Read the copies with isolation.level=read_committed.

Examples:
  drover mirror --source old:9092 --target new:9092 --id move --include 'orders.*' --groups '.*'
  drover mirror --source old:9092 --target new:9092 --id move --include 'orders.*' --groups '.*' --until-end
  drover mirror --source old:9092 --target new:9092 --id move --include 'orders.*' --verify
  drover mirror --config mm2.properties`;

export function addMirror(program: Command): void {
  const command = program
    .command('mirror')
    .summary('copy topics and groups to another cluster')
    .description("Copy topics to another cluster exactly once, and translate groups' offsets to the very record.");
  addMirrorFlags(command).addHelpText('after', HELP);
  command.action(async (flags: MirrorFlags) => {
    const { runMirror } = await import('../mirror/run.js');
    await runMirror(flags);
  });
}
