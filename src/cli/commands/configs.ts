import type { Command } from 'commander';
import { InvalidOptionError } from '../../base/errors.js';
import { addConfigsFlags, type ConfigsFlags } from '../configs/flags.js';

const HELP = `
Examples:
  drover configs --bootstrap-server localhost:9092 --describe --topic orders --all
  drover configs --bootstrap-server localhost:9092 --alter --topic orders --add-config 'retention.ms=86400000,cleanup.policy=[compact,delete]'
  drover configs --bootstrap-server localhost:9092 --alter --entity-type brokers --entity-default --delete-config log.retention.ms`;

export function addConfigs(program: Command): void {
  const command = program
    .command('configs')
    .summary('describe and alter the configs of topics, brokers and groups')
    .description("Describe and alter the configs of topics, brokers and groups, like Kafka's configs tool.");
  addConfigsFlags(command).addHelpText('after', HELP);
  command.action(async (flags: ConfigsFlags) => {
    if (flags.describe === flags.alter) throw new InvalidOptionError('Give exactly one of --describe and --alter.');
    const { runConfigs } = await import('../configs/run.js');
    await runConfigs(flags);
  });
}
