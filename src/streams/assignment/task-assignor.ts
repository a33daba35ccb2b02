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
import type { KeyOwner } from '../store/store-view.js';
import type { Plan } from '../topology/plan.js';
import { taskGroups } from './task-groups.js';
import { placeTasks } from './task-placement.js';
import {
  decodeDirectory,
  decodeReport,
  encodeDirectory,
  encodeReport,
  NO_OWNER,
  type Directory,
  type Report,
} from './user-data.js';

export interface TaskAssignorOptions {
  readonly plan: Plan;
  readonly applicationServer: string | null;
  /** The state that this instance has on disk. Asked at every join. */
  stored(): { store: string; partition: number }[];
}

/** The member that runs a task. */
type Owner = Omit<KeyOwner, 'partition'>;

/** Gives out whole tasks, and moves one in two rounds: first to nobody, and once its owner has let go, to the next. */
export class TaskAssignor implements Assignor {
  readonly name = 'drover-streams';
  readonly cooperative = true;
  readonly #options: TaskAssignorOptions;
  #owners = new Map<string, Owner>();

  constructor(options: TaskAssignorOptions) {
    this.#options = options;
  }

  /** As of the last assignment. Undefined while the partition has no owner. */
  ownerOf(partition: TopicPartition): Owner | undefined {
    return this.#owners.get(partitionName(partition));
  }

  userData(): Buffer {
    const { plan, applicationServer } = this.#options;
    const byStore = groupBy(this.#options.stored(), ({ store }) => store);
    const subtopologies = plan.subtopologies.map(({ topics, stores }) => ({
      topics: [...topics],
      isStateful: stores.length > 0,
      stored: [...new Set(stores.flatMap(({ name }) => byStore.get(name) ?? []).map(({ partition }) => partition))],
    }));
    return encodeReport({ applicationServer, subtopologies });
  }

  assign({ members, topics }: { members: readonly GroupMember[]; topics: Topics }): Map<string, Assignment> {
    const reports = new Map(rosterOf(members).map(({ member }) => [member, decodeReport(member.userData)]));
    // Nothing tells what a whole task is to a member whose report cannot be read, so it gets none.
    const plans = new Map(Array.from(reports, ([member, report]) => [member, report?.subtopologies ?? []]));
    const claims = new Claims(members, ({ ownedPartitions, generationId }) => ({
      partitions: ownedPartitions,
      generationId,
    }));

    const given = new Map(members.map((member): [GroupMember, TopicPartition[]] => [member, []]));
    for (const [{ partitions, claimants }, member] of placeTasks(taskGroups(plans, topics, claims)))
      if (claimants.every((claimant) => claimant === member))
        given.get(member)?.push(...partitions.map(topicPartition));

    const userData = encodeDirectory(directoryOf(given, reports, topics));
    return new Map(
      Array.from(given, ([{ memberId }, own]) => [memberId, { partitions: own.sort(comparePartitions), userData }]),
    );
  }

  onAssignment({ partitions, userData }: Required<Assignment>, { memberId }: { memberId: string }): void {
    const directory = decodeDirectory(userData);
    const members = directory?.members.map((member) => ({ ...member, isLocal: false })) ?? [];
    this.#owners = new Map();
    for (const { topic, owners } of directory?.topics ?? []) {
      owners.forEach((index, partition) => {
        const owner = members[index];
        if (owner) this.#owners.set(partitionName({ topic, partition }), owner);
      });
    }
    // A static member that restarts gets its old assignment, whose directory has it under its old id.
    const self = { memberId, applicationServer: this.#options.applicationServer, isLocal: true };
    for (const partition of partitions) this.#owners.set(partitionName(partition), self);
  }
}

function directoryOf(
  given: ReadonlyMap<GroupMember, readonly TopicPartition[]>,
  reports: ReadonlyMap<GroupMember, Report | undefined>,
  topics: Topics,
): Directory {
  const owning = [...given].filter(([, partitions]) => partitions.length > 0);
  const indexes = new Map(owning.flatMap(([, own], index) => own.map((one) => [partitionName(one), index] as const)));
  return {
    members: owning.map(([member]) => ({
      memberId: member.memberId,
      applicationServer: reports.get(member)?.applicationServer ?? null,
    })),
    topics: Array.from(topics, ([topic, partitions]) => ({
      topic,
      owners: partitions.map((_, partition) => indexes.get(partitionName({ topic, partition })) ?? NO_OWNER),
    })),
  };
}
