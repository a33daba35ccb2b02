/** Command lines that are copied or typed wrongly, and that Commander would accept or explain poorly. */
import { isDeepStrictEqual } from 'node:util';
import type { Command } from 'commander';
import { InvalidOptionError } from '../base/errors.js';

/** Whoever repeats one of these means both values. For a setting such as a time-out, the last one wins as usual. */
const SELECTIONS = new Set([
  'topic',
  'include',
  'partition',
  'group',
  'groupBy',
  'to',
  'key',
  'commandConfig',
  'table',
  'schema',
  'exclude',
  'groups',
  'excludeGroups',
  'source',
  'target',
  'flow',
]);

const ADVICE: readonly (readonly [argument: RegExp, advice: string])[] = [
  [/^--zookeeper(=|$)/, "Kafka's tools no longer ask ZooKeeper. Give --bootstrap-server and a broker's address."],
  [/^--bootstrap-controller(=|$)/, "Drover talks to brokers only. Give --bootstrap-server and a broker's address."],
  [/^--new-(consumer|producer)$/, 'Only old versions of Kafka needed it. Leave it out.'],
  [/^-?[‐‑–—−]+-?[a-z]/, 'A flag starts with a typographic dash, as web pages write it. Type two hyphens.'],
];

/** Makes the command refuse a second `--topic` and the like, where it would silently replace the first. */
export function refuseLostRepeats(command: Command): void {
  command.commands.forEach(refuseLostRepeats);
  for (const option of command.options.filter((each) => each.required && SELECTIONS.has(each.attributeName()))) {
    const parse: (text: string, earlier: unknown) => unknown = option.parseArg ?? ((text) => text);
    option.argParser((text, earlier: unknown) => {
      const value = parse(text, earlier);
      const isReplaced = earlier !== undefined && isDeepStrictEqual(value, parse(text, undefined));
      if (!isReplaced || isDeepStrictEqual(value, earlier)) return value;
      throw new InvalidOptionError(`The option '${option.long}' takes one value, and was given several.`);
    });
  }
}

/** Adds to Commander's complaint about an unknown flag or a stray argument, where the cause is a known one. */
export function withAdvice(complaint: string, args: readonly string[]): string {
  const [, advice] = ADVICE.find(([pattern]) => args.some((argument) => pattern.test(argument))) ?? [];
  if (advice === undefined || !/^(unknown option|too many arguments)/.test(complaint)) return complaint;
  return `${complaint.trimEnd().replace(/\.$/, '')}. ${advice}`;
}
