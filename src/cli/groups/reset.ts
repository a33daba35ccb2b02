import { InvalidOptionError, messageOf } from '../../base/errors.js';
import { groupBy, partitionName, partitionNames } from '../../base/partitions.js';
import {
  GroupChangeError,
  type Admin,
  type GroupDescription,
  type GroupOffsets,
  type GroupResult,
} from '../../index.js';
import { readFlagFile } from '../properties.js';
import { report } from '../report.js';
import type { GroupKind, GroupsFlags } from './flags.js';
import { formatOffsets, parseOffsets, type GroupOffset } from './offsets-csv.js';
import type { Action } from './outcome.js';
import { planReset, type Change } from './reset-plan.js';
import {
  describeAs,
  distinct,
  isMissing,
  parseTopicChoice,
  selectGroups,
  titleOf,
  type TopicChoice,
} from './selection.js';
import { fixed, growing, table } from './table.js';
import { saveUndoFile } from './undo-file.js';

/** The steps add to `failures` each group that they leave out. The other groups go on. */
export function reset(flags: GroupsFlags): Action {
  const { fromFile, undoFile, kind } = flags;
  const onlyGroup = flags.group?.length === 1 ? flags.group[0] : undefined;
  const withGroup = onlyGroup === undefined;
  const topics = flags.topic?.map(parseTopicChoice);
  const readRows = fromFile === undefined ? undefined : fileReader(fromFile, onlyGroup, topics);

  return async (admin) => {
    const failures: string[] = [];
    const selected = await selectGroups(admin, flags);
    const file = readRows?.(new Set(selected));
    if (kind === 'share' && file?.some(({ offset }) => offset === null))
      throw new InvalidOptionError(
        "A share group's offset cannot be reset to none. Use --delete-offsets. Nothing was changed.",
      );
    const groups = await inactiveGroups(
      admin,
      kind,
      file ? namedInFile(selected, file, flags, failures) : selected,
      failures,
    );
    // A mistyped name would otherwise pass for a reset that worked.
    if (flags.group && flags.allTopics && !file) failures.push(...groups.flatMap(nothingToReset));
    if (groups.length === 0 && failures.length > 0) return { text: '', json: [], failures };

    let changes = await planReset(admin, groups, { file, topics }, flags);
    if (flags.execute) {
      if (undoFile !== undefined) await saveUndoFile(undoFile, changes, withGroup);
      changes = await commit(admin, kind, changes, failures);
    } else if (!flags.dryRun) {
      report('No action will be performed as the --execute option is missing. Add --dry-run to say that you mean it.');
    }
    const text = flags.export ? `${formatOffsets(changes, withGroup)}\n` : changesView(changes);
    const json = changes.map(({ groupId, topic, partition, offset, previousOffset }) => ({
      groupId,
      topic,
      partition,
      offset,
      previousOffset,
    }));
    return { text, json, failures };
  };
}

/** Checks the file at once. Its rows are read when the groups are known, since an id may look like a padded one. */
function fileReader(
  path: string,
  onlyGroup: string | undefined,
  topics: readonly TopicChoice[] | undefined,
): (groupIds: ReadonlySet<string>) => GroupOffset[] {
  const content = readFlagFile(path);
  const rows = parseOffsets(content, path, onlyGroup, () => true);
  const isChosen = (row: GroupOffset): boolean =>
    topics?.some(({ topic, partitions }) => topic === row.topic && (partitions?.includes(row.partition) ?? true)) ??
    true;
  const others = distinct(rows.filter((row) => !isChosen(row)));
  if (others.length > 0)
    throw new InvalidOptionError(
      `${path} also has rows for ${partitionNames(others)}, which --topic does not name. ` +
        'Remove those rows, or leave out --topic. Nothing was changed.',
    );
  return (groupIds) => parseOffsets(content, path, onlyGroup, (groupId) => groupIds.has(groupId));
}

function namedInFile(
  selected: string[],
  file: readonly GroupOffset[],
  { allGroups, kind }: GroupsFlags,
  failures: string[],
): string[] {
  const named = new Set(file.map(({ groupId }) => groupId));
  const asked = new Set(selected);
  const [unmatched, others] = allGroups ? [[...named], asked] : [selected, named];
  for (const groupId of unmatched.filter((id) => !others.has(id)))
    failures.push(
      allGroups ? `${titleOf(kind, groupId)} does not exist.` : `The file has no offsets for group '${groupId}'.`,
    );
  return selected.filter((groupId) => named.has(groupId));
}

/** With what they have committed. A group that does not exist is inactive: a reset creates it. */
async function inactiveGroups(
  admin: Admin,
  kind: GroupKind,
  groupIds: string[],
  failures: string[],
): Promise<GroupOffsets[]> {
  const inactive: string[] = [];
  for (const group of await describeAs(admin, kind, groupIds)) {
    if (group.error ? isMissing(group) : group.state === 'Empty') inactive.push(group.groupId);
    else failures.push(group.error ? group.error.message : refusal(group));
  }
  const groups: GroupOffsets[] = [];
  for (const group of await (kind === 'share'
    ? startOffsetsOf(admin, inactive)
    : admin.listConsumerGroupOffsets(inactive))) {
    if (group.error) failures.push(group.error.message);
    else groups.push(group);
  }
  return groups;
}

/** In the form of commits. A partition that cannot be read fails its group, and is never taken for one without an offset. */
async function startOffsetsOf(admin: Admin, groupIds: string[]): Promise<GroupResult<GroupOffsets>[]> {
  return (await admin.listShareGroupOffsets(groupIds)).map((group) => {
    if (group.error) return group;
    const error = group.offsets.find((row) => row.error)?.error;
    if (error) return { groupId: group.groupId, error };
    return { ...group, offsets: group.offsets.map((row) => ({ ...row, offset: row.startOffset, metadata: '' })) };
  });
}

function nothingToReset({ groupId, offsets }: GroupOffsets): string[] {
  return offsets.length > 0
    ? []
    : [`Group '${groupId}' has no offsets for --all-topics. Check its name, or give --topic.`];
}

function refusal({ groupId, state, members }: GroupDescription): string {
  const names = members.map(({ memberId, clientId, host }) => `${memberId} (${clientId} at ${host})`);
  return (
    `Assignments can only be reset if the group '${groupId}' is inactive, but the current state is ${state}. ` +
    `Stop its members first: ${names.join(', ')}.`
  );
}

/** Returns the changes that were made. */
async function commit(
  admin: Admin,
  kind: GroupKind,
  changes: readonly Change[],
  failures: string[],
): Promise<Change[]> {
  const refused = new Set<Change>();
  const attempt = async (tried: readonly Change[], call: () => Promise<void>): Promise<void> => {
    try {
      if (tried.length > 0) await call();
    } catch (error) {
      failures.push(messageOf(error));
      const names =
        error instanceof GroupChangeError &&
        new Set(error.failures.map(({ topic = '', partition = -1 }) => partitionName({ topic, partition })));
      for (const change of tried) if (!names || names.has(partitionName(change))) refused.add(change);
    }
  };
  for (const [groupId, ofGroup] of groupBy(changes, (change) => change.groupId)) {
    const toSet = ofGroup.filter((change): change is Change & { offset: bigint } => change.offset !== null);
    const toDelete = ofGroup.filter(({ offset, previousOffset }) => offset === null && previousOffset !== null);
    await attempt(toSet, () =>
      kind === 'share'
        ? admin.alterShareGroupOffsets(groupId, toSet)
        : admin.alterConsumerGroupOffsets(groupId, toSet.map(withKeptMetadata)),
    );
    await attempt(toDelete, () => admin.deleteConsumerGroupOffsets(groupId, toDelete));
  }
  return changes.filter((change) => !refused.has(change));
}

/** Only now, or `--to-current --export` would print a file that Java's tool cannot read. */
function withKeptMetadata<Planned extends Change>(change: Planned): Planned {
  const isKept = change.metadata === undefined && change.offset === change.previousOffset;
  return isKept ? { ...change, metadata: change.previousMetadata } : change;
}

function changesView(changes: readonly Change[]): string {
  return `\n${table<Change>(changes, [
    growing('GROUP', 15, (change) => change.groupId),
    growing('TOPIC', 15, (change) => change.topic),
    fixed('PARTITION', 10, (change) => change.partition),
    fixed('NEW-OFFSET', 0, (change) => change.offset),
  ])}`;
}
