import type { ReceivedRequest } from '../../protocol/api.js';
import { JOIN_EPOCH, LEAVE_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import type { ShareGroupHeartbeat } from '../../protocol/apis/share/share-group-heartbeat.js';
import type { HeartbeatResult } from '../groups/consumer-heartbeat.js';
import type { ShareSettings } from '../groups/group-configs.js';
import { keyOf, nested, type TopicIdPartition } from '../groups/topic-catalog.js';
import type { Partition } from '../log/partition.js';
import type { Topics } from '../log/topics.js';
import { Refusal } from '../refusal.js';
import { SharePartition } from './share-partition.js';

interface Client {
  readonly clientId: string;
  readonly clientHost: string;
}

export interface ShareMember extends Client {
  readonly memberId: string;
  readonly rackId: string | null;
  readonly memberEpoch: number;
  /** A member that missed an answer still has this one. */
  readonly previousEpoch: number;
  readonly subscribedTopicNames: readonly string[];
  readonly assigned: readonly TopicIdPartition[];
  readonly heardAt: number;
}

/** A share group (KIP-932): its members, and its place in each partition. It has no timer: calls are told the time. */
export class ShareGroup {
  readonly type = 'share';
  readonly protocolType = 'share';
  /** Rises whenever the members, their subscriptions or their topics change. */
  epoch = 1;
  readonly #topics: Topics;
  readonly #settings: () => ShareSettings;
  readonly #members = new Map<string, ShareMember>();
  readonly #partitions = new Map<Partition, SharePartition>();
  /** What this epoch stands on. */
  #basis = '';

  constructor(topics: Topics, settings: () => ShareSettings) {
    this.#topics = topics;
    this.#settings = settings;
  }

  get members(): ShareMember[] {
    return [...this.#members.values()];
  }

  get state(): 'Empty' | 'Stable' {
    return this.#members.size === 0 ? 'Empty' : 'Stable';
  }

  get partitions(): SharePartition[] {
    return [...this.#partitions.values()];
  }

  get nextDeadline(): number {
    const sessionEnd = Math.min(...this.members.map(({ heardAt }) => heardAt)) + this.#settings().sessionTimeoutMs;
    return this.partitions.reduce((next, { nextDeadline }) => Math.min(next, nextDeadline), sessionEnd);
  }

  /** A partition is known from when it is first assigned, or given a start offset. */
  partition(log: Partition): SharePartition | undefined {
    return this.#partitions.get(log);
  }

  /** Forgets every delivery. With null, the next fetch decides where to start. */
  startAt(log: Partition, offset: bigint | null): void {
    this.#partitions.set(log, new SharePartition(log, this.#settings, offset));
  }

  /** Returns whether it knew the topic. */
  forgetTopic(topic: string): boolean {
    const known = this.partitions.filter(({ log }) => log.topic === topic);
    for (const { log } of known) this.#partitions.delete(log);
    return known.length > 0;
  }

  heartbeat(request: ReceivedRequest<typeof ShareGroupHeartbeat> & Client, now: number): HeartbeatResult {
    const { memberId, memberEpoch, clientId, clientHost, subscribedTopicNames: names } = request;
    const before = this.#members.get(memberId);
    if (!before && memberEpoch !== JOIN_EPOCH)
      throw new Refusal('UNKNOWN_MEMBER_ID', `The group has no member '${memberId}'`);
    if (memberEpoch === LEAVE_EPOCH) {
      this.#remove(memberId);
      return { memberId, memberEpoch, assignment: null };
    }
    if (before && ![JOIN_EPOCH, before.memberEpoch, before.previousEpoch].includes(memberEpoch))
      throw new Refusal('FENCED_MEMBER_EPOCH', `The member's epoch is ${before.memberEpoch}, not ${memberEpoch}`);

    const member: ShareMember = {
      memberEpoch: JOIN_EPOCH,
      previousEpoch: JOIN_EPOCH,
      assigned: [],
      ...before,
      memberId,
      clientId,
      clientHost,
      rackId: request.rackId ?? before?.rackId ?? null,
      subscribedTopicNames: names ? [...new Set(names)].sort() : (before?.subscribedTopicNames ?? []),
      heardAt: now,
    };
    this.#members.set(memberId, member);
    this.#renewEpoch();
    const assigned = member.subscribedTopicNames.flatMap((name) => this.#assign(name, member));
    const previousEpoch = member.memberEpoch === this.epoch ? member.previousEpoch : member.memberEpoch;
    this.#members.set(memberId, { ...member, assigned, previousEpoch, memberEpoch: this.epoch });
    const isTold = names !== null || assigned.map(keyOf).join() !== member.assigned.map(keyOf).join();
    return { memberId, memberEpoch: this.epoch, assignment: isTold ? { topicPartitions: nested(assigned) } : null };
  }

  /** A member whose session ends keeps its locks, which belong to its sessions with the leaders. */
  expire(now: number): void {
    const { sessionTimeoutMs } = this.#settings();
    for (const { memberId, heardAt } of this.members) if (heardAt + sessionTimeoutMs <= now) this.#remove(memberId);
    for (const partition of this.#partitions.values()) partition.expire(now);
  }

  coordinatorMoved(now: number): void {
    for (const member of this.members) this.#members.set(member.memberId, { ...member, heardAt: now });
  }

  #remove(memberId: string): void {
    this.#members.delete(memberId);
    this.#renewEpoch();
  }

  #renewEpoch(): void {
    const shapeOf = (name: string) => {
      const topic = this.#topics.find({ name });
      return [name, topic?.id, topic?.partitions.length];
    };
    const basis = JSON.stringify(this.members.map((each) => [each.memberId, each.subscribedTopicNames.map(shapeOf)]));
    if (basis !== this.#basis) this.epoch++;
    this.#basis = basis;
  }

  /** Deals a topic's partitions to its readers until each partition has a reader, and each reader a partition. */
  #assign(name: string, member: ShareMember): TopicIdPartition[] {
    const topic = this.#topics.find({ name });
    if (!topic) return [];
    const { id: topicId, partitions } = topic;
    for (const log of partitions) if (!this.#partitions.has(log)) this.startAt(log, null);
    const readers = this.members.filter(({ subscribedTopicNames }) => subscribedTopicNames.includes(name));
    const turns = Math.min(readers.length, partitions.length);
    const turn = readers.indexOf(member) % turns;
    return partitions.flatMap(({ partition }) => (partition % turns === turn ? { topicId, partition } : []));
  }
}
