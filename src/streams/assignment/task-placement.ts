/**
 * Where each task should run in the end. Balance comes first, at three levels: in each subtopology, among the stateful tasks, and
 * among all. Of such placements this takes those that move the fewest tasks, then one that restores the fewest.
 *
 * On the board, a member has a holder for each level. Each holder has the most places that the level allows, and blanks
 * for those that may stay empty. A task that fills one pushes its blank up a level, where that counts as a task.
 */
import type { GroupMember } from '../../assignors/assignor.js';
import { Board, type Holder, type Piece } from '../../assignors/board.js';
import { unionOf } from '../../assignors/member-set.js';
import { prefer } from '../../assignors/prefer.js';
import type { AssignableTask, TaskGroup } from './task-groups.js';

export type Placement = Map<AssignableTask, GroupMember>;
type Level = ReadonlyMap<GroupMember, Holder>;

export function placeTasks(groups: readonly TaskGroup[]): Placement {
  const dealt = deal(groups);
  const board = new Board();
  const pile = board.addHolder();
  const all = addLevel(board, groups, dealt, () => pile);
  const statefulGroups = groups.filter(({ isStateful }) => isStateful);
  const stateful = addLevel(board, statefulGroups, dealt, (member) => holderOf(member, all));

  const seats: { task: AssignableTask; piece: Piece; level: Level }[] = [];
  for (const group of groups) {
    const level = addLevel(board, [group], dealt, (member) => holderOf(member, group.isStateful ? stateful : all));
    const choices = unionOf([...level.values()]);
    for (const task of group.tasks)
      seats.push({ task, level, piece: board.addPiece(choices, holderOf(dealt.get(task), level)) });
  }
  for (const holder of board.holders) holder.quota = holder.pieces.length;

  for (const goal of ['claimants', 'caughtUp', 'keepers'] as const) {
    const wishes = seats.map(({ task, piece, level }) => {
      const wanted = task[goal].flatMap((member) => level.get(member) ?? []);
      return [piece, unionOf(wanted)] as const;
    });
    prefer(board, new Map(wishes));
  }

  const placement: Placement = new Map();
  for (const { task, piece, level } of seats)
    for (const [member, holder] of level) if (holder === piece.holder) placement.set(task, member);
  return placement;
}

/** A placement that is balanced at every level, whoever owns what: round the runners, the least loaded first. */
function deal(groups: readonly TaskGroup[]): Placement {
  const dealt: Placement = new Map();
  const loads = new Map<GroupMember, number>();
  const loadOf = (member: GroupMember): number => loads.get(member) ?? 0;
  for (const { tasks, runners } of groups.toSorted((a, b) => Number(b.isStateful) - Number(a.isStateful))) {
    runners
      .toSorted((a, b) => loadOf(a) - loadOf(b))
      .forEach((member, turn) => {
        const share = tasks.filter((_, index) => index % runners.length === turn);
        for (const task of share) dealt.set(task, member);
        loads.set(member, loadOf(member) + share.length);
      });
  }
  return dealt;
}

/** Lets each member have as few of these groups' tasks as any was dealt, or as many. */
function addLevel(
  board: Board,
  groups: readonly TaskGroup[],
  dealt: Placement,
  above: (member: GroupMember) => Holder,
): Level {
  const loads = new Map(groups.flatMap(({ runners }) => runners).map((member) => [member, 0]));
  for (const member of groups.flatMap(({ tasks }) => tasks).flatMap((task) => dealt.get(task) ?? []))
    loads.set(member, (loads.get(member) ?? 0) + 1);
  const least = Math.min(...loads.values());
  const most = Math.max(...loads.values());

  const level = new Map<GroupMember, Holder>();
  for (const [member, load] of loads) {
    const holder = board.addHolder();
    const next = above(member);
    for (let place = least; place < most; place++) board.addPiece(holder.bit | next.bit, place < load ? next : holder);
    level.set(member, holder);
  }
  return level;
}

function holderOf(member: GroupMember | undefined, level: Level): Holder {
  const holder = member && level.get(member);
  if (!holder) throw new RangeError(`Member '${member?.memberId}' runs no task of this level.`);
  return holder;
}
