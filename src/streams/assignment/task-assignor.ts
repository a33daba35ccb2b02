import type { Assignor, GroupMember } from '../../assignors/assignor.js';
import { Claims } from '../../assignors/claims.js';
import { rosterOf, type Topics } from '../../assignors/roster.js';
import {
  comparePartitions,
  groupBy,
  partitionName,
  topicPartition,
  type TopicPartition,
} from '../../base/partitions.js';
import type { Assignment } from '../../protocol/consumer-protocol.js';
import type { StateHost } from '../store/store-view.js';
import type { Plan, Subtopology } from '../topology/plan.js';
import { taskGroups, type AssignableTask, type TaskGroup } from './task-groups.js';
import { placeTasks } from './task-placement.js';
import { rolesOf, type Roles } from './task-roles.js';
import {
  decodeDirectory,
  decodeReport,
  encodeDirectory,
  encodeReport,
  NO_OWNER,
  NO_STANDBYS,
  type Directory,
  type Report,
} from './user-data.js';

export interface TaskAssignorOptions {
  readonly plan: Plan;
  readonly applicationServer: string | null;
  readonly groupInstanceId?: string | undefined;
  readonly numStandbyReplicas?: number;
  /** The state that this instance has on disk. Asked at every join. */
  stored(): { store: string; partition: number }[];
}

/** A task of this instance's own plan. */
export interface TaskId {
  readonly subtopology: Subtopology;
  readonly partition: number;
}

export interface AssignedStandby extends TaskId {
  /** The leader waits for it to catch up, to move the task here or to drop another standby. */
  readonly isWarmUp: boolean;
}

/** What keeps this instance's standbys. */
export interface StandbyKeeper {
  /** Asked at every join. */
  reportCaughtUp(): readonly TaskId[];
  assign(standbys: readonly AssignedStandby[]): void;
}

/** Gives out whole tasks, and moves one in two rounds: first to nobody, and once its owner has let go, to the next. */
export class TaskAssignor implements Assignor {
  readonly name = 'drover-streams';
  readonly cooperative = true;
  /** Set before the first join. A member without one gets no standbys, and no warm-ups. */
  standbyKeeper: StandbyKeeper | undefined;
  readonly #options: TaskAssignorOptions;
  #owners = new Map<string, StateHost>();
  #standbys = new Map<string, StateHost[]>();

  constructor(options: TaskAssignorOptions) {
    this.#options = options;
  }

  /** As of the last assignment. Undefined while the partition has no owner. */
  ownerOf(partition: TopicPartition): StateHost | undefined {
    return this.#owners.get(partitionName(partition));
  }

  /** As of the last assignment, and without the members that are only warming up. */
  standbysOf(partition: TopicPartition): StateHost[] {
    return this.#standbys.get(partitionName(partition)) ?? [];
  }

  userData(): Buffer {
    const { plan, applicationServer } = this.#options;
    const numStandbyReplicas = this.standbyKeeper ? (this.#options.numStandbyReplicas ?? 0) : NO_STANDBYS;
    const byStore = groupBy(this.#options.stored(), ({ store }) => store);
    const subtopologies = plan.subtopologies.map(({ topics, stores }) => ({
      topics: [...topics],
      isStateful: stores.length > 0,
      stored: [...new Set(stores.flatMap(({ name }) => byStore.get(name) ?? []).map(({ partition }) => partition))],
    }));
    const standbys = groupBy(this.standbyKeeper?.reportCaughtUp() ?? [], ({ subtopology }) => subtopology);
    const caughtUp = plan.subtopologies.map((subtopology) => ({
      partitions: (standbys.get(subtopology) ?? []).map(({ partition }) => partition),
    }));
    return encodeReport({ applicationServer, subtopologies, numStandbyReplicas, caughtUp });
  }

  assign({ members, topics }: { members: readonly GroupMember[]; topics: Topics }): Map<string, Assignment> {
    const reports = new Map(rosterOf(members).map(({ member }) => [member, decodeReport(member.userData)]));
    const plans = new Map(Array.from(reports, ([member, report]) => [member, subtopologiesIn(report)]));
    const claims = new Claims(members, ({ ownedPartitions, generationId }) => ({
      partitions: ownedPartitions,
      generationId,
    }));
    const groups = taskGroups(plans, topics, claims);
    const wanted = (member: GroupMember): number => reports.get(member)?.numStandbyReplicas ?? NO_STANDBYS;
    // The greatest number, so that it does not depend on who leads while the setting is being changed.
    const roles = rolesOf(groups, placeTasks(groups), {
      numStandbyReplicas: Math.max(0, ...members.map(wanted)),
      keepsStandbys: (member) => wanted(member) !== NO_STANDBYS,
    });

    const given = new Map(members.map((member): [GroupMember, TopicPartition[]] => [member, []]));
    for (const [{ partitions, claimants }, { active }] of roles)
      if (claimants.every((claimant) => claimant === active))
        given.get(active)?.push(...partitions.map(topicPartition));

    const userData = encodeDirectory(directoryOf({ given, reports, topics, groups, roles }));
    return new Map(
      Array.from(given, ([{ memberId }, own]) => [memberId, { partitions: own.sort(comparePartitions), userData }]),
    );
  }

  onAssignment({ partitions, userData }: Required<Assignment>, { memberId }: { memberId: string }): void {
    const { applicationServer, groupInstanceId } = this.#options;
    const directory = decodeDirectory(userData);
    const self = { memberId, applicationServer, isLocal: true };
    // A static member that restarts gets its old assignment, whose directory has it under its old id.
    const members = (directory?.members ?? []).map((member, index) =>
      member.memberId === memberId ||
      (groupInstanceId && directory?.instances[index]?.groupInstanceId === groupInstanceId)
        ? self
        : { ...member, isLocal: false },
    );
    this.#owners = new Map();
    for (const { topic, owners } of directory?.topics ?? []) {
      owners.forEach((index, partition) => {
        const owner = members[index];
        if (owner) this.#owners.set(partitionName({ topic, partition }), owner);
      });
    }
    for (const partition of partitions) this.#owners.set(partitionName(partition), self);
    this.#takeStandbys(directory?.standbys ?? [], members);
  }

  #takeStandbys(groups: Directory['standbys'], members: readonly StateHost[]): void {
    const own: AssignedStandby[] = [];
    this.#standbys = new Map();
    for (const { topics, tasks } of groups) {
      const subtopologies = this.#options.plan.subtopologies.filter(
        (one) => one.stores.length > 0 && one.topics.some((topic) => topics.includes(topic)),
      );
      for (const { partition, ...task } of tasks) {
        const standbys = task.members.flatMap((index) => members[index] ?? []);
        for (const topic of topics) this.#standbys.set(partitionName({ topic, partition }), standbys);
        const isWarmUp = task.warmingUp.some((index) => members[index]?.isLocal);
        if (isWarmUp || standbys.some(({ isLocal }) => isLocal))
          own.push(...subtopologies.map((subtopology) => ({ subtopology, partition, isWarmUp })));
      }
    }
    this.standbyKeeper?.assign(own);
  }
}

/** Nothing tells what a whole task is to a member whose report cannot be read, so it gets none. */
function subtopologiesIn(report: Report | undefined) {
  return (report?.subtopologies ?? []).map((subtopology, index) => ({
    ...subtopology,
    caughtUp: report?.caughtUp[index]?.partitions ?? [],
  }));
}

interface Outcome {
  readonly given: ReadonlyMap<GroupMember, readonly TopicPartition[]>;
  readonly reports: ReadonlyMap<GroupMember, Report | undefined>;
  readonly topics: Topics;
  readonly groups: readonly TaskGroup[];
  readonly roles: ReadonlyMap<AssignableTask, Roles>;
}

function directoryOf({ given, reports, topics, groups, roles }: Outcome): Directory {
  const following = new Set([...roles.values()].flatMap(({ standbys, warmingUp }) => [...standbys, ...warmingUp]));
  const listed = [...given].filter(([member, partitions]) => partitions.length > 0 || following.has(member));
  const owners = new Map(listed.flatMap(([, own], index) => own.map((one) => [partitionName(one), index] as const)));
  const indexes = new Map(listed.map(([member], index) => [member, index]));
  const indexesOf = (members: readonly GroupMember[] = []) => members.flatMap((member) => indexes.get(member) ?? []);
  const standbysIn = ({ tasks }: TaskGroup) =>
    tasks
      .map((task) => ({
        partition: task.partition,
        members: indexesOf(roles.get(task)?.standbys),
        warmingUp: indexesOf(roles.get(task)?.warmingUp),
      }))
      .filter(({ members, warmingUp }) => members.length + warmingUp.length > 0);
  return {
    members: listed.map(([member]) => ({
      memberId: member.memberId,
      applicationServer: reports.get(member)?.applicationServer ?? null,
    })),
    topics: Array.from(topics, ([topic, partitions]) => ({
      topic,
      owners: partitions.map((_, partition) => owners.get(partitionName({ topic, partition })) ?? NO_OWNER),
    })),
    instances: listed.map(([{ groupInstanceId }]) => ({ groupInstanceId })),
    standbys: groups.map((group) => ({ topics: [...group.topics], tasks: standbysIn(group) })),
  };
}
