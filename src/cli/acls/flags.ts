import { Option } from '@commander-js/extra-typings';
import { InvalidArgumentError, type Command } from 'commander';
import { suggest } from '../../base/options.js';
import type { AclOperation } from '../../index.js';
import { typedCommand, type FlagsOf } from '../connection.js';
import { repeatedNames } from '../flags.js';

export const ACTIONS = ['list', 'add', 'remove'] as const;

export type Action = (typeof ACTIONS)[number];
export type AclsFlags = FlagsOf<typeof addAclsFlags>;

const OPERATIONS: readonly AclOperation[] = [
  'all',
  'read',
  'write',
  'create',
  'delete',
  'alter',
  'describe',
  'clusterAction',
  'describeConfigs',
  'alterConfigs',
  'idempotentWrite',
  'createTokens',
  'describeTokens',
  'twoPhaseCommit',
];
const PATTERN_TYPES = ['literal', 'prefixed', 'match', 'any'] as const;
const WHO = ['allowPrincipal', 'denyPrincipal', 'allowHost', 'denyHost'];

export function addAclsFlags(command: Command) {
  return typedCommand(command)
    .option('--json', 'print JSON: the ACLs that were listed, added or removed')
    .optionsGroup('Actions:')
    .addOption(new Option('--list', 'print ACLs').conflicts([...WHO, 'producer', 'consumer', 'operation']))
    .option('--add', 'add ACLs')
    .option('--remove', 'remove ACLs; without a principal, all those of the resources')
    .option('--force', 'remove without asking')
    .optionsGroup("Resources; each may be repeated, and '*' stands for all:")
    .option('--topic <topic>', 'a topic', names)
    .option('--group <group>', 'a group', names)
    .option('--transactional-id <id>', 'a transactional id', names)
    .option('--delegation-token <id>', 'a delegation token', names)
    .option('--user-principal <principal>', 'a user, for the operations on tokens', names)
    .option('--cluster', 'the cluster')
    .option(
      '--resource-pattern-type <type>',
      'literal (the default) or prefixed; to list or remove, also any, or match for all that apply to a name',
      patternType,
    )
    .optionsGroup('Rights; each may be repeated:')
    .option('--allow-principal <principal>', 'whom to allow, as in User:billing', principals)
    .option('--deny-principal <principal>', 'whom to deny', principals)
    .option('--allow-host <address>', 'from where to allow; by default, everywhere', names)
    .option('--deny-host <address>', 'from where to deny; by default, everywhere', names)
    .addOption(
      new Option('--operation <operation>', `${OPERATIONS.map(titleOf).join(', ')}; by default, All`)
        .argParser(operations)
        .conflicts(['producer', 'consumer']),
    )
    .option('--producer', 'what a producer needs of --topic and --transactional-id')
    .option('--idempotent', 'with --producer, also IdempotentWrite on the cluster')
    .option('--consumer', 'what a consumer needs of --topic and --group')
    .addOption(
      new Option('--principal <principal>', 'list the ACLs of this principal only')
        .argParser(principals)
        .conflicts(['add', 'remove']),
    );
}

export function titleOf(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}

function names(text: string, earlier?: readonly string[]): string[] {
  return [...new Set(repeatedNames(text.trim(), earlier))];
}

function principals(text: string, earlier?: readonly string[]): string[] {
  if (!/^[^:]+:./.test(text.trim())) throw new InvalidArgumentError('Write a type and a name, as in User:billing.');
  return names(text, earlier);
}

function operations(text: string, earlier: readonly AclOperation[] = []): AclOperation[] {
  const wanted = text.trim().replaceAll('_', '').toLowerCase();
  const found = OPERATIONS.find((name) => name.toLowerCase() === wanted);
  if (!found) throw new InvalidArgumentError(`There is no such operation.${suggest(text, OPERATIONS.map(titleOf))}`);
  return [...new Set([...earlier, found])];
}

function patternType(text: string): (typeof PATTERN_TYPES)[number] {
  const found = PATTERN_TYPES.find((name) => name === text.toLowerCase());
  if (!found) throw new InvalidArgumentError(`It must be one of ${PATTERN_TYPES.join(', ')}.`);
  return found;
}
