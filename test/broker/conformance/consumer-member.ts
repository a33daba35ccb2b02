import { expect } from 'vitest';
import type { RequestOf } from '../../../src/protocol/api.js';
import { ConsumerGroupDescribe } from '../../../src/protocol/apis/admin/consumer-group-describe.js';
import { ConsumerGroupHeartbeat } from '../../../src/protocol/apis/consumer-group-heartbeat.js';
import { eventually } from '../../support/eventually.js';
import { freshName } from '../requests.js';
import { errorOf, only, type Wire } from '../wire.js';
import { newGroup, newTopic } from './subject.js';

type Request = Partial<RequestOf<typeof ConsumerGroupHeartbeat>>;

/** A KIP-848 member, driven by hand. It follows its epoch and assignment, but acknowledges only when told to. */
export class Member {
  readonly memberId = freshName();
  readonly groupId: string;
  /** Its member epoch, under the name that `commit` takes. */
  generationId = 0;
  assigned: { topicId: string; partitions: number[] }[] = [];
  readonly #wire: Wire;
  readonly #profile: Request;

  constructor(wire: Wire, groupId: string, profile: Request) {
    this.#wire = wire;
    this.groupId = groupId;
    this.#profile = { rebalanceTimeoutMs: 60_000, ...profile };
  }

  get partitions() {
    return this.assigned.flatMap(({ partitions }) => partitions).sort();
  }

  async beat(request: Request = {}, version?: number) {
    const { groupId, memberId, generationId: memberEpoch } = this;
    const full = { groupId, memberId, memberEpoch, instanceId: this.#profile.instanceId, ...request };
    const response = await this.#wire.ask(ConsumerGroupHeartbeat, full, version);
    if (response.errorCode === 0) this.generationId = response.memberEpoch;
    this.assigned = response.assignment?.topicPartitions ?? this.assigned;
    return response;
  }

  fullBeat(request: Request = {}, version?: number) {
    return this.beat({ ...this.#profile, topicPartitions: this.assigned, ...request }, version);
  }

  join(request: Request = {}, version?: number) {
    return this.fullBeat({ memberEpoch: 0, topicPartitions: [], ...request }, version);
  }

  acknowledge() {
    return this.beat({ topicPartitions: this.assigned });
  }

  /** Kafka may put off assigning, so this takes any number of heartbeats. */
  async beatUntilAssigned(count: number) {
    await eventually(async () => {
      expect(errorOf(await this.beat())).toBe('NONE');
      expect(this.partitions).toHaveLength(count);
    });
  }
}

/** A topic of two partitions, and a group that has yet to be made. */
export async function newConsumerGroup() {
  const { wire, topic } = await newTopic(2);
  const groupId = await newGroup(wire);
  return {
    wire,
    topic,
    groupId,
    member: (profile: Request = {}) => new Member(wire, groupId, { subscribedTopicNames: [topic.name], ...profile }),
    describe: async () =>
      only((await wire.ask(ConsumerGroupDescribe, { groupIds: [groupId], includeAuthorizedOperations: false })).groups),
  };
}

/** The same, once `a` has both partitions. */
export async function consumerGroupOfOne(profile: Request = {}) {
  const group = await newConsumerGroup();
  const a = group.member(profile);
  await a.join();
  await a.beatUntilAssigned(2);
  await a.acknowledge();
  return { ...group, a };
}
