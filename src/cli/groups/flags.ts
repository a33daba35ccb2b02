import { InvalidOptionError } from '../../base/errors.js';
import { INT32_MAX } from '../../base/options.js';
import { typedCommand, type FlagsOf } from '../connection.js';
import { int64, notEmpty, repeatedNames } from '../flags.js';
import { datetime, milliseconds, span } from '../times.js';
import type { Command } from 'commander';

/** The groups that a command is for: `drover groups` or `drover share-groups`. */
export type GroupKind = 'consumer' | 'share';

export type GroupsFlags = FlagsOf<typeof addGroupsFlags> & { readonly kind: GroupKind };

export function addGroupsFlags(command: Command, kind: GroupKind = 'consumer') {
  return typedCommand(command)
    .option('--timeout <ms>', 'how long each step may take (default: 30s)', milliseconds(1, INT32_MAX))
    .option('--group <id>', 'the group to act on; may be repeated', repeatedNames)
    .option('--all-groups', `act on every ${kind} group`)
    .option('--json', 'print JSON instead of tables')
    .optionsGroup('Actions (choose one):')
    .option('--list', `name the ${kind} groups`)
    .option('--describe', "show a group's offsets and lag, its members or its state")
    .option('--reset-offsets', 'move the offsets of a group that has no members')
    .option('--delete', 'delete groups that have no members')
    .option('--delete-offsets', "delete one group's offsets of each --topic")
    .option('--validate-regex <regex>', 'check a pattern as a broker would for a subscription')
    .optionsGroup('Listing and describing:')
    .option('--state [states]', 'show the state; with --list, may name those to keep, as in stable,empty')
    .option('--type [types]', 'with --list: show the type, and may name those to keep: classic, consumer')
    .option('--offsets', 'with --describe: show offsets and lag (the default)')
    .option('--members', 'with --describe: show the members')
    .option('--verbose', 'with --describe: add epochs and assignments')
    .optionsGroup('Resetting:')
    .option(
      '--topic <topic[:partitions]>',
      'a topic, or some partitions as in orders:0,1; may be repeated',
      repeatedNames,
    )
    .option('--all-topics', 'every partition for which the group has an offset')
    .option('--to-earliest', 'to the start of the log')
    .option('--to-latest', 'to the end of the log')
    .option('--to-current', "to the group's offset, or without one to the end")
    .option('--to-offset <offset>', 'to this offset', int64)
    .option('--shift-by <count>', 'forwards, or with a negative number back', int64)
    .option('--to-datetime <datetime>', 'to the first record since this time; UTC unless it has an offset', datetime)
    .option('--by-duration <duration>', 'to the first record since this long ago, as in 2h or PT2H', span(0))
    .option('--from-file <file>', 'to the offsets in a CSV file: [group,]topic,partition,offset', notEmpty)
    .option('--dry-run', 'only show the new offsets (the default)')
    .option('--execute', 'store the new offsets')
    .option('--export', 'print CSV for --from-file instead of a table')
    .option('--undo-file <file>', 'with --execute: first save the earlier commits, for --from-file', notEmpty);
}

type Flag = keyof GroupsFlags;
export type ActionName = (typeof ACTIONS)[number];

const ACTIONS = ['list', 'describe', 'delete', 'resetOffsets', 'deleteOffsets', 'validateRegex'] as const;
const GROUPS: Flag[] = ['group', 'allGroups'];
const TOPICS: Flag[] = ['topic', 'allTopics'];
const TARGETS: Flag[] = [
  'toEarliest',
  'toLatest',
  'toCurrent',
  'toOffset',
  'shiftBy',
  'toDatetime',
  'byDuration',
  'fromFile',
];

/** A share group's start offset does not tell what it has finished, so it cannot be shifted or restored. */
const CONSUMER_ONLY: Flag[] = ['validateRegex', 'type', 'shiftBy', 'undoFile'];

export function hideConsumerFlags({ options }: Command): void {
  for (const option of options) if (CONSUMER_ONLY.some((name) => name === option.attributeName())) option.hideHelp();
}

/** Java's tool ignores a flag that the action has no use for, and so `--delete --dry-run` deletes. We refuse it. */
const NOT_FOR_CHANGES: Flag[] = [
  ...TARGETS,
  'allTopics',
  'dryRun',
  'export',
  'undoFile',
  'state',
  'type',
  'members',
  'json',
];
const REFUSED: Record<ActionName, Flag[]> = {
  list: [...TARGETS, 'topic', 'group', 'members', 'offsets', 'export', 'undoFile'],
  describe: [...TARGETS, 'topic', 'type', 'export', 'undoFile'],
  delete: [...NOT_FOR_CHANGES, 'topic'],
  deleteOffsets: [...NOT_FOR_CHANGES, 'allGroups'],
  resetOffsets: ['state', 'type', 'members'],
  validateRegex: [],
};

/** Checks that the flags make sense together, and returns the action. */
export function checkFlags(flags: GroupsFlags): ActionName {
  const [foreign] = given(flags, lackedBy(flags));
  if (foreign) throw new InvalidOptionError(`${spelling(foreign)} does not go with share groups.`);
  const action = exactlyOne(flags, ACTIONS, 'The command');
  const subject = spelling(action);
  const [misplaced] = given(flags, REFUSED[action]);
  if (misplaced) throw new InvalidOptionError(`${spelling(misplaced)} does not go with ${subject}.`);

  if (action === 'describe' || action === 'delete' || action === 'resetOffsets') exactlyOne(flags, GROUPS, subject);
  if (action === 'describe') {
    atMostOne(flags, ['offsets', 'members', 'state']);
    if (typeof flags.state === 'string') throw new InvalidOptionError('With --describe, --state takes no value.');
  }
  if (action === 'deleteOffsets' && (flags.group?.length !== 1 || !flags.topic))
    throw new InvalidOptionError('--delete-offsets needs one --group, and one --topic or more.');
  if (action === 'resetOffsets') {
    if (exactlyOne(flags, TARGETS, subject) !== 'fromFile') exactlyOne(flags, TOPICS, subject);
    atMostOne(flags, ['dryRun', 'execute']);
    atMostOne(flags, ['export', 'json']);
  }
  return action;
}

function exactlyOne<Name extends Flag>(flags: GroupsFlags, names: readonly Name[], subject: string): Name {
  atMostOne(flags, names);
  const [name] = given(flags, names);
  if (name) return name;
  const choices = names.filter((each) => !lackedBy(flags).includes(each));
  throw new InvalidOptionError(`${subject} needs one of ${choices.map(spelling).join(', ')}.`);
}

function lackedBy({ kind }: GroupsFlags): Flag[] {
  return kind === 'share' ? CONSUMER_ONLY : [];
}

function atMostOne(flags: GroupsFlags, names: readonly Flag[]): void {
  const present = given(flags, names).map(spelling);
  if (present.length > 1) throw new InvalidOptionError(`Give only one of ${present.join(' and ')}.`);
}

function given<Name extends Flag>(flags: GroupsFlags, names: readonly Name[]): Name[] {
  return names.filter((name) => flags[name] !== undefined);
}

function spelling(name: Flag): string {
  return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
