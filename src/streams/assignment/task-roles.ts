/**
 * The next step towards the placement that is wanted in the end. A task with state runs where that state is, until its
 * target has caught up as a standby. That member then starts a rebalance, in which the task moves.
 *
 * Say A runs tasks 0 and 1, and B joins. A keeps both, and B warms up for task 1. Once B reports it as caught up, the
 * task goes to nobody, and in the round after that to B.
 */
import type { GroupMember } from '../../assignors/assignor.js';
import { isUpToDate, placeStandbys, Tally, type StandbyNeed } from './standby-placement.js';
import type { AssignableTask, TaskGroup } from './task-groups.js';
import type { Placement } from './task-placement.js';

export interface Roles {
  readonly active: GroupMember;
  readonly standbys: readonly GroupMember[];
  /** Standbys that a later step waits for. */
  readonly warmingUp: readonly GroupMember[];
}

export interface StandbyRules {
  readonly numStandbyReplicas: number;
  /** False for a member of a release without standbys. */
  readonly keepsStandbys: (member: GroupMember) => boolean;
}

export function rolesOf(
  groups: readonly TaskGroup[],
  targets: Placement,
  { numStandbyReplicas, keepsStandbys }: StandbyRules,
): Map<AssignableTask, Roles> {
  const roles = new Map<AssignableTask, Roles>();
  const needs: (StandbyNeed & { readonly active: GroupMember })[] = [];
  const standIns = new Tally<GroupMember>();
  for (const { tasks, runners, isStateful } of groups) {
    for (const task of tasks) {
      const target = targets.get(task);
      if (!target) continue;
      roles.set(task, { active: target, standbys: [], warmingUp: [] });
      if (!isStateful) continue;
      const better = keepsStandbys(target) ? betterPrepared(task, target, runners) : [];
      const [active = target] = better.sort((a, b) => standIns.of(a) - standIns.of(b));
      if (active !== target) standIns.add(active);
      const candidates = runners.filter((member) => member !== target && keepsStandbys(member));
      needs.push({ task, target, active, candidates });
    }
  }

  const placed = placeStandbys(needs, numStandbyReplicas);
  for (const { task, target, active } of needs) {
    const wanted = [target, ...(placed.get(task) ?? [])].filter((member) => member !== active);
    const behind = wanted.filter((member) => !isUpToDate(task, member));
    // A standby that has caught up stays until the one that replaces it has too.
    const lacking = Math.max(0, numStandbyReplicas - (wanted.length - behind.length));
    const kept = task.caughtUp.filter((member) => member !== active && !wanted.includes(member)).slice(0, lacking);
    const warmingUp = behind.filter((member) => member === target || kept.length > 0);
    const standbys = [...wanted.filter((member) => !warmingUp.includes(member)), ...kept];
    // While its owner lets go of the task, the next one goes on following it.
    if (task.claimants.some((claimant) => claimant !== active)) warmingUp.push(active);
    roles.set(task, { active, standbys, warmingUp });
  }
  return roles;
}

/** The members that could run the task sooner than its target. */
function betterPrepared(task: AssignableTask, target: GroupMember, runners: readonly GroupMember[]): GroupMember[] {
  if (isUpToDate(task, target)) return [];
  const owners = task.claimants.length === 1 ? task.claimants.filter((member) => runners.includes(member)) : [];
  const best = [owners, task.caughtUp, task.keepers].find((members) => members.length > 0) ?? [];
  return best.includes(target) ? [] : [...best];
}
