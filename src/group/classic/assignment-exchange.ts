import type { AssignablePartition, Assignor, GroupMember, PreviousAssignment } from '../../assignors/assignor.js';
import { checkAssignment } from '../../assignors/check-assignment.js';
import { DELAYED_STICKY_NAME } from '../../assignors/delayed/delayed-sticky.js';
import { now } from '../../base/clock.js';
import { ifReadable, KafkaError, messageOf } from '../../base/errors.js';
import type { Cluster } from '../../cluster/cluster.js';
import {
  decodeAssignment,
  decodeFirstFields,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
} from '../../protocol/consumer-protocol.js';
import type { EncodedAssignor, GroupSettings } from '../settings.js';
import type { Generation, JoinRequest, Received } from './messages.js';

/** Speaks for the assignors: what a member offers, what the leader decides, and what each member is then told. */
export class AssignmentExchange {
  readonly #cluster: Cluster;
  readonly #settings: GroupSettings;
  #previous: PreviousAssignment | undefined;
  /** While we lead: how many partitions each of the group's topics had when we assigned them. */
  #assignedFrom = new Map<string, number>();
  #isUndelayed = false;

  constructor(cluster: Cluster, settings: GroupSettings) {
    this.#cluster = cluster;
    this.#settings = settings;
  }

  get groupTopics(): string[] {
    return [...this.#assignedFrom.keys()];
  }

  /** Only the leader knows everybody's topics, so it is the one to notice when they change. */
  get isOutdated(): boolean {
    return [...this.#assignedFrom].some(([topic, count]) => this.#partitionsOf(topic).length !== count);
  }

  get isCooperative(): boolean {
    const { assignors, followsChosenAssignor } = this.#settings;
    if (followsChosenAssignor && this.#previous) return this.#assignor(this.#previous.assignor).cooperative === true;
    return assignors.every(({ cooperative }) => cooperative);
  }

  offers({ topics, owned, generationId }: JoinRequest): { name: string; metadata: Buffer }[] {
    this.#assignedFrom.clear();
    return this.#settings.assignors.map((assignor) => {
      if ('offer' in assignor)
        return { name: assignor.name, metadata: guarded(assignor, () => assignor.offer(topics)) };
      const userData =
        guarded(assignor, () => assignor.userData?.({ topics, now: now(), previous: this.#previous })) ?? null;
      const subscription = {
        topics,
        userData,
        ownedPartitions: owned,
        generationId,
        rackId: this.#settings.clientRack,
      };
      return { name: assignor.name, metadata: encodeSubscription(subscription) };
    });
  }

  /** Everybody's assignment if we lead, and otherwise none. */
  async assign({
    protocolName,
    members: joined,
    skipAssignment,
  }: Generation): Promise<{ memberId: string; assignment: Buffer }[]> {
    if (!joined) return [];
    // A static leader that is back may not be told which assignor the group has.
    const assignor = skipAssignment ? undefined : this.#assignor(protocolName);
    if (assignor && 'offer' in assignor) {
      await this.#lookUp(joined.flatMap(({ metadata }) => ifReadable(() => decodeFirstFields(metadata).topics) ?? []));
      return assignor.assignEncoded(joined).catch((cause: unknown) => Promise.reject(assignorFailure(assignor, cause)));
    }
    const members = joined.map(({ metadata, ...member }): GroupMember => ({
      ...member,
      ...decodeSubscription(metadata),
    }));
    const all = await this.#lookUp(members.flatMap(({ topics }) => topics));
    if (!assignor) return [];

    const topics = new Map(all.filter(([, partitions]) => partitions.length > 0));
    const result = guarded(assignor, () => assignor.assign({ members, topics, now: now() }));
    checkAssignment(assignor, members, topics, result);
    return members.map(({ memberId }) => ({
      memberId,
      assignment: encodeAssignment(result.get(memberId) ?? { partitions: [] }),
    }));
  }

  receive({ protocolName, memberId, generationId }: Generation, encoded: Buffer): Received {
    const assignor = this.#assignor(protocolName);
    const assignment = decodeAssignment(encoded);
    this.#previous = { ...assignment, generationId, receivedAt: now(), assignor: protocolName };
    if ('offer' in assignor) return { partitions: assignment.partitions };
    guarded(assignor, () => assignor.onAssignment?.(assignment, { memberId, generationId }));
    this.#warnIfUndelayed(protocolName);
    return {
      partitions: assignment.partitions,
      rejoinAfterMs: guarded(assignor, () => assignor.rejoinAfterMs?.(assignment)),
    };
  }

  /** The partitions of the group's topics as they are now. From here on, a change makes the assignment outdated. */
  async #lookUp(topics: readonly string[]): Promise<(readonly [string, AssignablePartition[]])[]> {
    const names = [...new Set(topics)];
    await this.#cluster.refresh(names);
    const all = names.map((topic) => [topic, this.#partitionsOf(topic)] as const);
    this.#assignedFrom = new Map(all.map(([topic, partitions]) => [topic, partitions.length]));
    return all;
  }

  #warnIfUndelayed(chosen: string): void {
    const { assignors, groupId } = this.#settings;
    const isUndelayed = chosen !== DELAYED_STICKY_NAME && assignors.some(({ name }) => name === DELAYED_STICKY_NAME);
    if (isUndelayed && !this.#isUndelayed) {
      this.#cluster.logger.warn(
        `scheduledRebalanceMaxDelayMs has no effect: group '${groupId}' has chosen the assignor '${chosen}'. ` +
          'Partitions wait for a departed member only once every member sets that option.',
      );
    }
    this.#isUndelayed = isUndelayed;
  }

  #assignor(name: string): Assignor | EncodedAssignor {
    const assignor = this.#settings.assignors.find((offered) => offered.name === name);
    if (assignor) return assignor;
    throw new KafkaError(
      'INCONSISTENT_GROUP_PROTOCOL',
      `The coordinator chose the assignor '${name}', which this member did not offer.`,
    );
  }

  #partitionsOf(topic: string): AssignablePartition[] {
    const { metadata } = this.#cluster;
    return (metadata.topic(topic)?.partitions ?? []).map(({ partition, replicas }) => ({
      topic,
      partition,
      racks: replicas.flatMap((nodeId) => metadata.node(nodeId)?.rack ?? []),
    }));
  }
}

function guarded<T>(assignor: Pick<Assignor, 'name'>, call: () => T): T {
  try {
    return call();
  } catch (cause) {
    throw assignorFailure(assignor, cause);
  }
}

function assignorFailure({ name }: Pick<Assignor, 'name'>, cause: unknown): KafkaError {
  return new KafkaError('ASSIGNOR_FAILED', `The assignor '${name}' threw: ${messageOf(cause)}`, { cause });
}
