import type { Command } from 'commander';
import { InvalidOptionError } from '../../base/errors.js';
import { ACTIONS, addAclsFlags, type AclsFlags } from '../acls/flags.js';

const HELP = `
Examples:
  drover acls --bootstrap-server localhost:9092 --list --topic orders --resource-pattern-type match
  drover acls --bootstrap-server localhost:9092 --add --allow-principal User:billing --consumer --topic orders --group billing
  drover acls --bootstrap-server localhost:9092 --remove --allow-principal User:billing --operation Read --topic orders`;

export function addAcls(program: Command): void {
  const command = program
    .command('acls')
    .summary('list, add and remove ACLs')
    .description("List, add and remove ACLs, like Kafka's ACL tool.");
  addAclsFlags(command).addHelpText('after', HELP);
  command.action(async (flags: AclsFlags) => {
    const [action, ...others] = ACTIONS.filter((name) => flags[name]);
    if (action === undefined || others.length > 0)
      throw new InvalidOptionError('Give exactly one of --list, --add and --remove.');
    const { runAcls } = await import('../acls/run.js');
    await runAcls(action, flags);
  });
}
