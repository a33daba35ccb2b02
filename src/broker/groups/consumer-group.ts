import type { TopicPartition } from '../../base/partitions.js';
import { JOIN_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import { CONSUMER_PROTOCOL_TYPE } from '../../protocol/consumer-protocol.js';
import { ErrorCode } from '../../protocol/error-codes.js';
import { Refusal } from '../refusal.js';
import type { MemberClaim, MemberName } from './classic-member.js';
import { ConsumerMember, type Profile } from './consumer-member.js';
import { assignTargets, preferredAssignor } from './server-assignors.js';
import { among, withIds, type TopicCatalog, type TopicIdPartition } from './topic-catalog.js';

export type ConsumerGroupState = 'Empty' | 'Assigning' | 'Reconciling' | 'Stable';

interface CommitClaim extends MemberClaim {
  /** Of the OffsetCommit request. */
  readonly version: number;
  readonly partitions: readonly TopicPartition[];
}

/** Above `JOIN_EPOCH`, so that a member with nothing to read can tell that it has joined. */
const FIRST_EPOCH = 1;

/** Membership under KIP-848, whichever protocol a member speaks. It has no socket or timer: calls are told the time. */
export class ConsumerGroup {
  readonly type = 'consumer';
  readonly protocolType = CONSUMER_PROTOCOL_TYPE;
  readonly topics: TopicCatalog;
  /** Rises whenever the targets need to be made again. */
  epoch: number;
  /** The epoch for which they were last made. */
  assignmentEpoch: number;
  readonly #members: Set<ConsumerMember>;
  /** What this epoch stands on, besides the members' subscriptions. */
  #basis: string;

  constructor(topics: TopicCatalog, epoch = FIRST_EPOCH, members: readonly ConsumerMember[] = []) {
    this.topics = topics;
    this.#members = new Set(members);
    this.epoch = epoch;
    this.assignmentEpoch = epoch;
    this.#basis = this.#currentBasis();
  }

  get members(): ConsumerMember[] {
    return [...this.#members];
  }

  get state(): ConsumerGroupState {
    if (this.#members.size === 0) return 'Empty';
    if (this.epoch > this.assignmentEpoch) return 'Assigning';
    return this.members.every((member) => member.isReconciledTo(this.epoch)) ? 'Stable' : 'Reconciling';
  }

  get nextDeadline(): number {
    return Math.min(...this.members.map(({ deadline }) => deadline));
  }

  find(memberId: string): ConsumerMember | undefined {
    return this.members.find(({ id }) => id === memberId);
  }

  findStatic(instanceId: string | null): ConsumerMember | undefined {
    return instanceId === null ? undefined : this.members.find((member) => member.instanceId === instanceId);
  }

  /** Refuses a stranger, and a static member that has been replaced. */
  identify({ memberId, groupInstanceId }: MemberName): ConsumerMember {
    const member = groupInstanceId === null ? this.find(memberId) : this.findStatic(groupInstanceId);
    if (!member) throw new Refusal('UNKNOWN_MEMBER_ID', `The group has no member '${groupInstanceId ?? memberId}'`);
    if (member.id === memberId) return member;
    throw new Refusal('FENCED_INSTANCE_ID', `Another member now has the instance id '${member.instanceId ?? ''}'`);
  }

  /** A static member takes over the place of its predecessor, with its partitions. */
  admit({ memberId, groupInstanceId }: MemberName): ConsumerMember {
    const predecessor = this.findStatic(groupInstanceId);
    if (predecessor) {
      predecessor.id = memberId;
      predecessor.epoch = predecessor.previousEpoch = JOIN_EPOCH;
      return predecessor;
    }
    const member = this.find(memberId) ?? new ConsumerMember(memberId, groupInstanceId);
    this.#members.add(member);
    return member;
  }

  /** Takes in what a member says, makes new targets if that or the topics call for it, and moves the member on. */
  advance(member: ConsumerMember, profile: Profile, owned: readonly TopicIdPartition[] | null, now: number): void {
    const resubscribed = subscriptionOf(profile) !== subscriptionOf(member.profile);
    member.profile = profile;
    member.heardAt = now;
    if (resubscribed || this.#currentBasis() !== this.#basis) this.#startEpoch();
    if (this.assignmentEpoch < this.epoch) {
      assignTargets(this.members, this.topics);
      this.assignmentEpoch = this.epoch;
    }
    if (member.isReconciledTo(this.epoch)) return;
    member.reconcile(this.epoch, owned, this.freeFor(member), ({ topicId }) => {
      const topic = this.topics.find({ name: null, topicId });
      return topic !== undefined && member.subscribesTo(topic);
    });
  }

  /** Tells the partitions that no other member holds. */
  freeFor(member: ConsumerMember): (partition: TopicIdPartition) => boolean {
    const isHeld = among(this.members.flatMap((other) => (other === member ? [] : other.held)));
    return (partition) => !isHeld(partition);
  }

  remove(member: ConsumerMember): void {
    this.#members.delete(member);
    this.#startEpoch();
    if (this.#members.size === 0) this.assignmentEpoch = this.epoch;
  }

  admitCommit({ memberId, generationId: epoch, version, partitions }: CommitClaim): number {
    // Consumers that assign partitions themselves, and tools, may commit while the group has no members.
    if (epoch < 0 && this.#members.size === 0) return ErrorCode.NONE;
    const member = this.find(memberId);
    if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
    if (!member.isClassic && version < 9) return ErrorCode.UNSUPPORTED_VERSION;
    if (epoch === member.epoch) return ErrorCode.NONE;
    // A commit may cross the heartbeat that raises the epoch. It counts for partitions held ever since (KIP-1251).
    const heldThen = among(member.held.filter(({ since }) => since <= epoch));
    return epoch < member.epoch && withIds(partitions, this.topics).every(heldThen) ? ErrorCode.NONE : stale(member);
  }

  /** The error code with which an OffsetFetch is answered. Anybody may ask who does not claim to be a member. */
  admitOffsetFetch(memberId: string | null, epoch: number): number {
    if (memberId === null && epoch < 0) return ErrorCode.NONE;
    const member = this.find(memberId ?? '');
    if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
    return epoch === member.epoch ? ErrorCode.NONE : stale(member);
  }

  expire(now: number): void {
    for (const member of this.members) if (member.deadline <= now) this.remove(member);
  }

  coordinatorMoved(now: number): void {
    for (const member of this.#members) {
      member.heardAt = now;
      if (member.rebalanceDeadline !== Infinity) member.rebalanceDeadline = now + member.profile.rebalanceTimeoutMs;
    }
  }

  #startEpoch(): void {
    this.epoch++;
    this.#basis = this.#currentBasis();
  }

  #currentBasis(): string {
    const { members } = this;
    const subscribed = this.topics.all.filter((topic) => members.some((member) => member.subscribesTo(topic)));
    return [preferredAssignor(members), ...subscribed.map(({ id, partitions }) => `${id}:${partitions.length}`)].join();
  }
}

function subscriptionOf({ topicNames, pattern }: Profile): string {
  return JSON.stringify([topicNames, pattern?.pattern()]);
}

function stale({ isClassic }: ConsumerMember): number {
  return isClassic ? ErrorCode.ILLEGAL_GENERATION : ErrorCode.STALE_MEMBER_EPOCH;
}
