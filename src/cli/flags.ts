import { InvalidArgumentError, Option, type Command } from 'commander';
import { InvalidOptionError } from '../base/errors.js';
import { integer } from '../base/options.js';

/** Reads a flag's argument as a whole number. */
export function wholeNumber(min: number, max: number): (text: string) => number {
  const rule = integer(min, max);
  return (text) => {
    if (!rule.accepts(rule.parse?.(text))) throw new InvalidArgumentError(`It must be ${rule.expected}.`);
    return Number(text);
  };
}

/** An unset shell variable leaves a flag's argument empty. */
export function notEmpty(text: string): string {
  if (text === '') throw new InvalidArgumentError('It must not be empty.');
  return text;
}

/** Commander's own check comes before it looks for unknown flags, and would hide the suggestion for a mistyped one. */
export function required<T>(value: T | undefined, usage: string): T {
  if (value === undefined) throw new InvalidOptionError(`The option '${usage}' is required.`);
  return value;
}

/** Gathers the arguments of a flag that may be repeated. */
export function repeated(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text];
}

export function repeatedNames(text: string, earlier?: readonly string[]): string[] {
  return repeated(notEmpty(text), earlier);
}

/** Adds an option, and older spellings that set the same value and stay out of the help. */
export function addSpellings(command: Command, option: Option, ...olderFlags: readonly string[]): Command {
  command.addOption(option);
  for (const flag of olderFlags) {
    const older = new Option(option.flags.replace(/^\S+/, flag)).hideHelp();
    older.parseArg = option.parseArg;
    older.attributeName = () => option.attributeName();
    command.addOption(older);
  }
  return command;
}

/** Has Commander refuse each of these options beside any of those in its list. */
export function addConflicts(command: Command, conflicts: Readonly<Record<string, string[]>>): void {
  for (const option of command.options) option.conflicts(conflicts[option.attributeName()] ?? []);
}

export function int64(text: string): bigint {
  if (/^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  throw new InvalidArgumentError('It must be a whole number that fits in 64 bits.');
}
