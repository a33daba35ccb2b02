/** Cuts the group's topics into tasks that are whole by the plan of any member that may get them. */
import type { GroupMember } from '../../assignors/assignor.js';
import type { Claims } from '../../assignors/claims.js';
import type { Topics } from '../../assignors/roster.js';
import { groupBy, type TopicPartition } from '../../base/partitions.js';
import { uniteOverlapping } from '../topics/overlaps.js';
import type { Report } from './user-data.js';

export interface AssignableTask {
  readonly partition: number;
  readonly partitions: readonly TopicPartition[];
  /** Who still reads any of them. */
  readonly claimants: readonly GroupMember[];
  /** Who has a standby of it that has caught up. */
  readonly caughtUp: readonly GroupMember[];
  /** Who has its state on disk. */
  readonly keepers: readonly GroupMember[];
}

/** The tasks of one subtopology, or of several that some member's plan has joined. */
export interface TaskGroup {
  readonly topics: readonly string[];
  readonly tasks: readonly AssignableTask[];
  readonly isStateful: boolean;
  /** Who can run them. Never empty. */
  readonly runners: readonly GroupMember[];
}

type Subtopologies = readonly (Report['subtopologies'][number] & { readonly caughtUp: readonly number[] })[];

/**
 * Where plans differ, the widest set of topics that somebody can run wins, so that as much as possible is read. A
 * subtopology waits while one of its topics is missing: a join must not run on one side alone.
 */
export function taskGroups(
  plans: ReadonlyMap<GroupMember, Subtopologies>,
  topics: Topics,
  claims: Claims,
): TaskGroup[] {
  const taken = new Set<string>();
  const groups: TaskGroup[] = [];
  const complete = [...plans.values()].flat().filter((own) => own.topics.every((topic) => topics.has(topic)));
  for (const names of topicSets(complete)) {
    if (names.some((name) => taken.has(name))) continue;
    const shares = [...plans].flatMap(([member, plan]) => {
      const subtopologies = makingUp(names, plan);
      return subtopologies ? [{ member, subtopologies }] : [];
    });
    if (shares.length === 0) continue;
    for (const name of names) taken.add(name);

    const all = names.flatMap((name) => topics.get(name) ?? []);
    const tasks = Array.from(
      groupBy(all, ({ partition }) => partition),
      ([number, partitions]) => ({
        partition: number,
        partitions,
        claimants: [...new Set(partitions.flatMap((partition) => claims.claimants(partition)))],
        caughtUp: shares.filter(({ subtopologies }) => hasCaughtUp(subtopologies, number)).map(({ member }) => member),
        keepers: shares
          .filter(({ subtopologies }) => subtopologies.some(({ stored }) => stored.includes(number)))
          .map(({ member }) => member),
      }),
    );
    const isStateful = shares.some(({ subtopologies }) => subtopologies.some((own) => own.isStateful));
    groups.push({ topics: names, tasks, isStateful, runners: shares.map(({ member }) => member) });
  }
  return groups;
}

function hasCaughtUp(subtopologies: Subtopologies, partition: number): boolean {
  const stateful = subtopologies.filter(({ isStateful }) => isStateful);
  return stateful.length > 0 && stateful.every(({ caughtUp }) => caughtUp.includes(partition));
}

/** The topics of each subtopology, and of each union of those that overlap. Widest first, then by name. */
function topicSets(subtopologies: Subtopologies): string[][] {
  const declared = distinct(subtopologies.map(({ topics }) => topics));
  return distinct([...declared, ...uniteOverlapping(declared)]);
}

function distinct(sets: readonly (readonly string[])[]): string[][] {
  const sorted = sets.map((names) => [...new Set(names)].sort()).filter((names) => names.length > 0);
  const unique = new Map(sorted.map((names) => [names.join(), names]));
  return [...unique.values()].sort((a, b) => b.length - a.length || (a.join() < b.join() ? -1 : 1));
}

/** The subtopologies of a plan that together read exactly these topics, if there are such. */
function makingUp(names: readonly string[], plan: Subtopologies): Subtopologies | undefined {
  const touched = plan.filter(({ topics }) => topics.some((topic) => names.includes(topic)));
  const read = new Set(touched.flatMap(({ topics }) => topics));
  return read.size === names.length && names.every((name) => read.has(name)) ? touched : undefined;
}
