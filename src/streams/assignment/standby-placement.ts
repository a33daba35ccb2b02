/**
 * Where each task's standbys should be in the end. A rack that has no copy of the task comes first. Then a standby stays
 * where its state is, unless a member with at least two fewer can take it. The others go to the members with the fewest.
 */
import type { GroupMember } from '../../assignors/assignor.js';
import type { AssignableTask } from './task-groups.js';

/** How far a member is from having a task's state: it is up to date, has some on disk, or has none. */
const DISTANCES = [0, 1, 2];

export interface StandbyNeed {
  readonly task: AssignableTask;
  /** Who is to run it. */
  readonly target: GroupMember;
  /** Who else can keep its state. */
  readonly candidates: readonly GroupMember[];
}

export function placeStandbys(needs: readonly StandbyNeed[], replicas: number): Map<AssignableTask, GroupMember[]> {
  const seats = needs.map((need) => ({ ...need, chosen: [] as GroupMember[] }));
  const loads = new Tally<GroupMember>();
  // The standbys of one member's tasks are spread, so that its failure does not double the work of one other.
  const pairs = new Tally<string>();
  const pairOf = ({ target }: StandbyNeed, { memberId }: GroupMember): string => `${target.memberId} ${memberId}`;
  const count = (need: StandbyNeed, member: GroupMember, change: number): void => {
    loads.add(member, change);
    pairs.add(pairOf(need, member), change);
  };
  const bestOf = (need: StandbyNeed, members: GroupMember[]): GroupMember | undefined =>
    members.sort(
      (a, b) =>
        distance(need.task, a) - distance(need.task, b) ||
        loads.of(a) - loads.of(b) ||
        pairs.of(pairOf(need, a)) - pairs.of(pairOf(need, b)),
    )[0];

  for (const furthest of DISTANCES) {
    for (const seat of seats) {
      while (seat.chosen.length < replicas) {
        const best = bestOf(seat, inOtherRacks(seat, seat.chosen));
        if (!best || distance(seat.task, best) > furthest) break;
        seat.chosen.push(best);
        count(seat, best, 1);
      }
    }
  }

  /** Makes the moves that even out the loads, of those that leave behind no state nearer than this. */
  const spread = (nearest: number): boolean => {
    let hasMoved = false;
    for (const seat of seats) {
      for (const [index, from] of seat.chosen.entries()) {
        if (distance(seat.task, from) < nearest) continue;
        const others = inOtherRacks(seat, seat.chosen.toSpliced(index, 1));
        const to = bestOf(
          seat,
          others.filter((member) => loads.of(member) + 1 < loads.of(from)),
        );
        if (!to) continue;
        seat.chosen[index] = to;
        count(seat, from, -1);
        count(seat, to, 1);
        hasMoved = true;
      }
    }
    return hasMoved;
  };
  // Each move lowers the sum of the loads' squares, so this ends.
  for (const nearest of DISTANCES.toReversed()) while (spread(nearest));
  return new Map(seats.map(({ task, chosen }) => [task, chosen]));
}

function distance(task: AssignableTask, member: GroupMember): number {
  return isUpToDate(task, member) ? 0 : task.keepers.includes(member) ? 1 : 2;
}

export function isUpToDate({ claimants, caughtUp }: AssignableTask, member: GroupMember): boolean {
  return claimants.includes(member) || caughtUp.includes(member);
}

/** The candidates that are left, and if some are in a rack without a copy, only those. */
function inOtherRacks({ target, candidates }: StandbyNeed, chosen: readonly GroupMember[]): GroupMember[] {
  const racks = new Set([target, ...chosen].map(({ rackId }) => rackId));
  const left = candidates.filter((member) => !chosen.includes(member));
  const elsewhere = left.filter(({ rackId }) => !racks.has(rackId));
  return elsewhere.length > 0 ? elsewhere : left;
}

export class Tally<Key> {
  readonly #counts = new Map<Key, number>();

  of(key: Key): number {
    return this.#counts.get(key) ?? 0;
  }

  add(key: Key, change = 1): void {
    this.#counts.set(key, this.of(key) + change);
  }
}
