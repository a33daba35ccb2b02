/** Instances of a program that rebalance as a cooperative group does, with no broker. */
import { expect } from 'vitest';
import { checkAssignment } from '../../../src/assignors/check-assignment.js';
import type { Topics } from '../../../src/assignors/roster.js';
import { partitionName, withoutPartitions, type TopicPartition } from '../../../src/base/partitions.js';
import { TaskAssignor, type AssignedStandby, type TaskId } from '../../../src/streams/assignment/task-assignor.js';
import type { Plan } from '../../../src/streams/topology/plan.js';
import { member } from '../../assignors/groups.js';

export class Instance {
  readonly id: string;
  readonly plan: Plan;
  readonly assignor: TaskAssignor;
  stored: { store: string; partition: number }[] = [];
  owned: readonly TopicPartition[] = [];
  generationId = -1;
  #ran: string[] = [];
  rackId: string | null = null;
  standbys: readonly AssignedStandby[] = [];
  caughtUp: readonly TaskId[] = [];

  constructor(id: string, plan: Plan, options = {}) {
    this.id = id;
    this.plan = plan;
    this.assignor = new TaskAssignor({ plan, applicationServer: `${id}:80`, stored: () => this.stored, ...options });
    this.assignor.standbyKeeper = {
      reportCaughtUp: () => this.caughtUp,
      assign: (standbys) => {
        const isOwned = ({ subtopology, partition }: TaskId) =>
          this.#ran.includes(`${subtopology.topics[0]}-${partition}`);
        const wasCaughtUp = (one: TaskId) =>
          this.caughtUp.some((other) => other.subtopology === one.subtopology && other.partition === one.partition);
        this.caughtUp = standbys.filter((one) => isOwned(one) || wasCaughtUp(one));
        this.standbys = standbys;
      },
    };
  }

  /** Lets its standbys catch up. Returns whether it would start a rebalance for that. */
  catchUp(): boolean {
    const isNews = this.standbys.some((one) => one.isWarmUp && !this.caughtUp.includes(one));
    this.caughtUp = this.standbys;
    return isNews;
  }

  get names(): string[] {
    return this.owned.map(partitionName);
  }

  join() {
    const topics = this.plan.subtopologies.flatMap((subtopology) => subtopology.topics);
    const { owned: ownedPartitions, generationId, rackId } = this;
    this.#ran = this.names;
    return member(this.id, topics, { userData: this.assignor.userData(), ownedPartitions, generationId, rackId });
  }
}

/** One round, which must be valid and leave every task whole. Returns what was revoked. */
export function rebalance(instances: readonly Instance[], topics: Topics): TopicPartition[] {
  const members = instances.map((instance) => instance.join());
  const leader = instances[0].assignor;
  const result = leader.assign({ members, topics });
  checkAssignment(leader, members, topics, result);
  const generationId = Math.max(0, ...members.map((one) => one.generationId)) + 1;
  return instances.flatMap((instance) => {
    const { partitions, userData = null } =
      result.get(instance.id) ?? expect.unreachable(`${instance.id} got no entry.`);
    const revoked = withoutPartitions(instance.owned, partitions);
    Object.assign(instance, { owned: partitions, generationId });
    instance.assignor.onAssignment({ partitions, userData }, { memberId: instance.id });
    const whole = tasksOf(instance.plan, topics).filter((task) => task.some((name) => instance.names.includes(name)));
    expect(instance.names.toSorted()).toEqual(whole.flat().sort());
    return revoked;
  });
}

/** Rebalances for as long as an instance would ask for it, and then once more, which may revoke nothing. Returns all that was revoked. */
export function settle(instances: readonly Instance[], topics: Topics): TopicPartition[] {
  const revoked = [];
  for (let round = 1, isDue = true; isDue; round++) {
    expect(round).toBeLessThan(10);
    const going = rebalance(instances, topics);
    revoked.push(...going);
    isDue = instances.map((instance) => instance.catchUp()).includes(true) || going.length > 0;
  }
  expect(rebalance(instances, topics)).toEqual([]);
  return revoked;
}

/** Each as the names of its partitions. */
export function tasksOf({ subtopologies }: Pick<Plan, 'subtopologies'>, topics: Topics): string[][] {
  return subtopologies.flatMap((subtopology) => {
    const tasks: string[][] = [];
    for (const one of subtopology.topics.flatMap((topic) => topics.get(topic) ?? []))
      (tasks[one.partition] ??= []).push(partitionName(one));
    return tasks;
  });
}
