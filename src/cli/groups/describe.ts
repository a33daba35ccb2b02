import { printable } from '../../base/formats/printable.js';
import { partitionName, partitionNames, withoutPartitions } from '../../base/partitions.js';
import type { Admin, CommittedOffset, GroupDescription, GroupFailure } from '../../index.js';
import { report } from '../report.js';
import type { GroupKind, GroupsFlags } from './flags.js';
import type { Action, Outcome } from './outcome.js';
import {
  describeAs,
  distinct,
  explain,
  isMissing,
  logOffsets,
  lookUpTopics,
  selectGroups,
  titleOf,
} from './selection.js';
import { shareMembersView, shareOffsetsView, shareStateView, type ShareGroupWithOffsets } from './share-views.js';
import { membersView, offsetsView, stateView, type GroupWithOffsets, type OffsetRow } from './views.js';

export function describe(flags: GroupsFlags): Action {
  const { kind, verbose = false } = flags;
  const isShare = kind === 'share';
  return async (admin) => {
    const groups: GroupDescription[] = [];
    const failed: GroupFailure[] = [];
    for (const { error, ...group } of await describeAs(admin, kind, await selectGroups(admin, flags))) {
      if (error) failed.push({ ...group, error });
      else if ('members' in group) groups.push(group);
    }
    const hasNotices = !flags.json && (!isShare || flags.members || flags.state);
    if (hasNotices) process.stderr.write(groups.map((group) => noticeOf(kind, group)).join(''));
    const show = <Group>(shown: Group[], view: (group: Group, verbose: boolean) => string): Outcome => ({
      text: shown.map((group) => view(group, verbose)).join(''),
      json: shown,
      // One that was listed a moment ago has just been deleted, or has expired.
      failures: failed
        .filter((failure) => !(flags.allGroups && isMissing(failure)))
        .map((failure) => explain(kind, failure)),
    });
    if (flags.members) return show(groups, isShare ? shareMembersView : membersView);
    if (flags.state) return show(groups, isShare ? shareStateView : stateView);
    if (isShare) return show(await withStartOffsets(admin, groups, failed), shareOffsetsView);
    return show(await withOffsets(admin, groups, failed), offsetsView);
  };
}

function noticeOf(kind: GroupKind, { groupId, state }: GroupDescription): string {
  const group = titleOf(kind, printable(groupId));
  if (state === 'Stable') return '';
  return state === 'Empty' ? `\n${group} has no active members.\n` : `\nWarning: ${group} is rebalancing.\n`;
}

/** A group is added to `failed` for each of its partitions that cannot be read, or once if none can. */
async function withStartOffsets(
  admin: Admin,
  groups: GroupDescription[],
  failed: GroupFailure[],
): Promise<ShareGroupWithOffsets[]> {
  const results = await admin.listShareGroupOffsets(groups.map(({ groupId }) => groupId));
  return groups.flatMap((group, index) => {
    const result = results[index];
    if (result?.error) failed.push(result);
    if (result?.error !== null) return [];
    const offsets = result.offsets.map(({ error, ...row }) => {
      if (error) failed.push({ groupId: group.groupId, error });
      return row;
    });
    return { ...group, offsets };
  });
}

/** A group whose offsets cannot be read is added to `failed`. */
async function withOffsets(
  admin: Admin,
  groups: GroupDescription[],
  failed: GroupFailure[],
): Promise<GroupWithOffsets[]> {
  const committed = new Map<string, readonly CommittedOffset[]>();
  for (const result of await admin.listConsumerGroupOffsets(groups.map(({ groupId }) => groupId))) {
    if (result.error) failed.push(result);
    else committed.set(result.groupId, result.offsets);
  }
  const assigned = groups.flatMap(({ members }) => members.flatMap(({ assignment }) => assignment));
  const wanted = distinct([...assigned, ...[...committed.values()].flat()]);

  const known = await lookUpTopics(admin, wanted);
  const led = new Set(known.partitions.filter(({ leader }) => leader !== null).map(partitionName));
  const unled = wanted.filter((partition) => !led.has(partitionName(partition)));
  if (unled.length > 0) report(`No lag is shown for ${partitionNames(unled)}: deleted, forbidden or without a leader.`);
  // After the commits, so that the lag of a busy group cannot come out negative.
  const ends = await logOffsets(admin, withoutPartitions(wanted, unled), 'latest');

  return groups.flatMap((group) => {
    const offsets = committed.get(group.groupId);
    return offsets ? { ...group, offsets: rowsOf(group, offsets, ends) } : [];
  });
}

function rowsOf(
  { members }: GroupDescription,
  committed: readonly CommittedOffset[],
  ends: ReadonlyMap<string, bigint | null>,
): OffsetRow[] {
  const commits = new Map(committed.map((commit) => [partitionName(commit), commit]));
  const owners = new Map(members.flatMap((member) => member.assignment.map((owned) => [partitionName(owned), member])));
  return distinct([...committed, ...members.flatMap(({ assignment }) => assignment)]).map((partition) => {
    const name = partitionName(partition);
    const { offset = null, leaderEpoch = null } = commits.get(name) ?? {};
    const { memberId = null, host = null, clientId = null } = owners.get(name) ?? {};
    const logEndOffset = ends.get(name) ?? null;
    const lag = offset === null || logEndOffset === null ? null : logEndOffset - offset;
    return { ...partition, offset, leaderEpoch, logEndOffset, lag, memberId, host, clientId };
  });
}
