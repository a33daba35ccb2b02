/** A group of three whose assignor has run once, so that what its members say is what real ones would. */
import type { AssignablePartition, Assignor, GroupMember } from '../../src/assignors/assignor.js';
import { builtInAssignors } from '../../src/assignors/built-in.js';
import { delayedSticky } from '../../src/assignors/delayed/delayed-sticky.js';
import type { Assignment } from '../../src/protocol/consumer-protocol.js';
import { TaskAssignor } from '../../src/streams/assignment/task-assignor.js';
import { planOf, subtopology } from '../streams/plans.js';
import type { Random } from './random.js';

export const TOPICS: ReadonlyMap<string, readonly AssignablePartition[]> = new Map(
  ['a', 'b', 'c'].map((topic) => [
    topic,
    [0, 1, 2, 3].map((partition) => ({ topic, partition, racks: [`r${partition % 2}`] })),
  ]),
);
const topics = [...TOPICS.keys()];

export function anyAssignor(random: Random): Assignor {
  const plan = planOf([subtopology('a b', 'store'), subtopology('c')]);
  const stored = () => [{ store: 'store', partition: 1 }];
  return random.pick([
    () => random.pick(Object.values(builtInAssignors)),
    () => delayedSticky(60_000),
    () => new TaskAssignor({ plan, applicationServer: 'app', stored }),
  ])();
}

/** What a member says when it joins, after the assignment that it last received. */
export function memberAfter(assignor: Assignor, memberId: string, assignment?: Assignment): GroupMember {
  const previous = assignment && {
    userData: null,
    ...assignment,
    generationId: 1,
    receivedAt: 0,
    assignor: assignor.name,
  };
  return {
    memberId,
    groupInstanceId: null,
    topics,
    userData: assignor.userData?.({ topics, now: 1000, previous }) ?? null,
    ownedPartitions: assignor.cooperative ? (assignment?.partitions ?? []) : [],
    generationId: assignment ? 1 : -1,
    rackId: memberId === 'one' ? 'r0' : null,
  };
}

export function firstAssignments(assignor: Assignor): [string, Assignment][] {
  const members = ['one', 'two', 'three'].map((memberId) => memberAfter(assignor, memberId));
  return [...assignor.assign({ members, topics: TOPICS, now: 0 })];
}
