import { InvalidArgumentError, type Command } from 'commander';
import { parsePath, type Path } from '../aggregate/path.js';
import { notEmpty, repeatedNames } from '../flags.js';

/** What `--where` asks for. */
export interface Condition {
  readonly path: Path;
  readonly expected: string;
}

/** A record must meet all that are given. */
export interface SearchFlags {
  readonly grep?: readonly string[];
  readonly where?: readonly Condition[];
  readonly key?: string;
}

export function addSearchOptions(command: Command): Command {
  return command
    .optionsGroup('Only records that meet all of:')
    .option('--grep <text>', 'the key, the value or a header has this text; may be repeated', repeatedNames)
    .option('--where <path=value>', 'a field of the value, or a header, is this; may be repeated', conditions)
    .option('--key <key>', 'the key is this', notEmpty);
}

export function isSearch({ grep, where, key }: SearchFlags): boolean {
  return (grep ?? where ?? key) !== undefined;
}

function conditions(text: string, earlier: readonly Condition[] = []): Condition[] {
  const [, path, expected = ''] = /^((?:\\.|[^\\=])+)=(.*)$/s.exec(text) ?? [];
  if (path === undefined) throw new InvalidArgumentError('It must be a path and a value, as in customer.country=DE.');
  return [...earlier, { path: parsePath(path), expected }];
}
