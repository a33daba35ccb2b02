import type { RE2JS } from 're2js';
import { JOIN_EPOCH, STATIC_LEAVE_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import type { JoinRequest, Protocol } from './classic-member.js';
import { among, type KnownTopic, type TopicIdPartition } from './topic-catalog.js';

export type ServerAssignorName = 'uniform' | 'range';

interface HeldPartition extends TopicIdPartition {
  /** The member's epoch when it was given the partition. */
  readonly since: number;
}

/** What a member says of itself. */
export interface Profile extends Pick<
  JoinRequest,
  'clientId' | 'clientHost' | 'sessionTimeoutMs' | 'rebalanceTimeoutMs'
> {
  readonly rackId: string | null;
  /** Sorted. */
  readonly topicNames: readonly string[];
  readonly pattern: RE2JS | null;
  readonly serverAssignor: ServerAssignorName | null;
  /** Only of a member that speaks the classic protocol. */
  readonly classicProtocols: readonly Protocol[] | null;
}

/** A member of a KIP-848 group, on its way from what it holds to its target. */
export class ConsumerMember {
  /** A static member gets a new one with each restart. */
  id: string;
  readonly instanceId: string | null;
  profile: Profile = {
    clientId: '',
    clientHost: '',
    rackId: null,
    sessionTimeoutMs: 0,
    rebalanceTimeoutMs: 0,
    topicNames: [],
    pattern: null,
    serverAssignor: null,
    classicProtocols: null,
  };
  epoch = JOIN_EPOCH;
  previousEpoch = JOIN_EPOCH;
  target: readonly TopicIdPartition[] = [];
  /** What it has been told to read. */
  assigned: readonly HeldPartition[] = [];
  /** What it has been told to give up, and may still be reading. */
  revoking: readonly HeldPartition[] = [];
  heardAt = -Infinity;
  /** By when it must have revoked or, under the classic protocol, joined or synced. */
  rebalanceDeadline = Infinity;

  constructor(id: string, instanceId: string | null) {
    this.id = id;
    this.instanceId = instanceId;
  }

  get isClassic(): boolean {
    return this.profile.classicProtocols !== null;
  }

  get deadline(): number {
    return Math.min(this.heardAt + this.profile.sessionTimeoutMs, this.rebalanceDeadline);
  }

  /** What nobody else may be given. */
  get held(): HeldPartition[] {
    return [...this.assigned, ...this.revoking];
  }

  /** The part of its target that it has yet to be given. */
  get awaited(): TopicIdPartition[] {
    const isAssigned = among(this.assigned);
    return this.target.filter((partition) => !isAssigned(partition));
  }

  subscribesTo({ name }: Pick<KnownTopic, 'name'>): boolean {
    const { topicNames, pattern } = this.profile;
    return topicNames.includes(name) || (pattern?.matches(name) ?? false);
  }

  isReconciledTo(epoch: number): boolean {
    return this.epoch === epoch && this.revoking.length === 0 && this.awaited.length === 0;
  }

  /** A member that missed an answer is one epoch behind. That is harmless unless it reads what is not its own. */
  accepts(epoch: number, owned: readonly TopicIdPartition[] | null): boolean {
    if (epoch === JOIN_EPOCH || epoch === this.epoch) return true;
    return epoch < this.epoch && epoch === this.previousEpoch && owned !== null && owned.every(among(this.assigned));
  }

  /**
   * Takes one step towards the target. The member stays in its epoch until it has let go of what it must, and is given
   * only what is free. `owned` is null if it has not said what it reads, which acknowledges nothing.
   */
  reconcile(
    targetEpoch: number,
    owned: readonly TopicIdPartition[] | null,
    isFree: (partition: TopicIdPartition) => boolean,
    isSubscribed: (partition: TopicIdPartition) => boolean,
  ): void {
    const stillReads = (partitions: readonly TopicIdPartition[]): boolean =>
      partitions.length > 0 && (owned?.some(among(partitions)) ?? true);
    if (stillReads(this.revoking)) return this.#keepOnly(isSubscribed);

    this.previousEpoch = this.epoch;
    this.revoking = [];
    this.#keepOnly(among(this.target));
    if (stillReads(this.revoking)) return;

    this.epoch = targetEpoch;
    this.revoking = [];
    const gained = this.awaited.filter(isFree).map((partition) => ({ ...partition, since: targetEpoch }));
    this.assigned = [...this.assigned, ...gained];
  }

  leaveForNow(): void {
    this.epoch = STATIC_LEAVE_EPOCH;
    this.assigned = this.assigned.map((partition) => ({ ...partition, since: JOIN_EPOCH }));
    this.revoking = [];
    this.rebalanceDeadline = Infinity;
  }

  #keepOnly(keeps: (partition: TopicIdPartition) => boolean): void {
    this.revoking = [...this.revoking, ...this.assigned.filter((partition) => !keeps(partition))];
    this.assigned = this.assigned.filter(keeps);
  }
}
