import { groupBy } from '../base/partitions.js';
import type { AssignablePartition, Assignor } from './assignor.js';
import { membersIn, NOBODY } from './member-set.js';
import { assignmentsOf, rosterOf, subscribedTopics, type Assignee, type SubscribedTopic } from './roster.js';

/**
 * Cuts each topic into one range per subscriber, preferring replicas in the subscriber's rack (KIP-881). Topics with
 * the same subscribers and as many partitions are cut alike, so that they can be joined. The result is exactly Java's.
 */
export const range: Assignor = {
  name: 'range',
  assign({ members, topics }) {
    const roster = rosterOf(members);
    const subscribed = subscribedTopics(roster, topics);
    const rackAware = new Set(subscribed.filter((topic) => racksMatter(topic, roster)));
    const groups = groupBy(subscribed, (topic) => `${topic.partitions.length} ${topic.subscribers.toString(32)}`);
    for (const coPartitioned of groups.values()) {
      const subscribers = coPartitioned[0]?.subscribers ?? NOBODY;
      const ranges = rangesOf(membersIn(subscribers, roster), coPartitioned);
      // The two ways differ in who gets the odd partitions, and Java picks between them like this.
      if (coPartitioned.length > 1) {
        if (rackAware.size > 0) ranges.fillByPartition(isLocal);
      } else if (coPartitioned.some((topic) => rackAware.has(topic))) {
        ranges.fillByMember(isLocal);
      }
      ranges.fillByMember(() => true);
    }
    return assignmentsOf(roster);
  },
};

/** The partitions of one number in co-partitioned topics. They go to one member. */
type Row = readonly AssignablePartition[];
type Suits = (assignee: Assignee, row: Row) => boolean;

function rangesOf(subscribers: readonly Assignee[], topics: readonly SubscribedTopic[]) {
  const all = topics.flatMap(({ partitions }) => partitions);
  const unassigned = new Set<Row>(groupBy(all, ({ partition }) => partition).values());
  const counts = new Map<Assignee, number>();
  const quota = Math.floor(unassigned.size / subscribers.length);
  /** How many members may still take one row above the quota. */
  let extras = unassigned.size % subscribers.length;

  /** Each member in turn takes the first rows that suit it. */
  function fillByMember(suits: Suits): void {
    for (const assignee of subscribers) {
      if (unassigned.size === 0) return;
      for (const row of unassigned) {
        if (!hasRoom(assignee)) break;
        if (suits(assignee, row)) give(assignee, row);
      }
    }
  }

  /** Each row in turn goes to the first member that it suits. */
  function fillByPartition(suits: Suits): void {
    for (const row of unassigned) {
      const assignee = subscribers.find((candidate) => hasRoom(candidate) && suits(candidate, row));
      if (assignee) give(assignee, row);
    }
  }

  function hasRoom(assignee: Assignee): boolean {
    return (counts.get(assignee) ?? 0) < quota + Math.sign(extras);
  }

  function give(assignee: Assignee, row: Row): void {
    const count = (counts.get(assignee) ?? 0) + 1;
    counts.set(assignee, count);
    if (count > quota) extras--;
    unassigned.delete(row);
    for (const partition of row) assignee.partitions.push(partition);
  }

  return { fillByMember, fillByPartition };
}

function isLocal({ rack }: Assignee, row: Row): boolean {
  return rack === null || row.every(({ racks }) => racks.includes(rack));
}

/** Whether a subscriber shares a rack with a replica, and the partitions differ in their racks. */
function racksMatter({ partitions, subscribers }: SubscribedTopic, roster: readonly Assignee[]): boolean {
  const replicaRacks = new Set(partitions.flatMap(({ racks }) => racks));
  return (
    partitions.some(({ racks }) => new Set(racks).size < replicaRacks.size) &&
    membersIn(subscribers, roster).some(({ rack }) => rack !== null && replicaRacks.has(rack))
  );
}
