import { JOIN_EPOCH } from '../../protocol/apis/consumer-group-heartbeat.js';
import { Refusal } from '../refusal.js';
import type { ShareGroup } from '../share/share-group.js';
import { classicBridge } from './classic-bridge.js';
import { ClassicGroup } from './classic-group.js';
import type {
  ClassicProtocol,
  JoinRequest,
  JoinResult,
  MemberClaim,
  MemberName,
  SyncRequest,
  SyncResult,
} from './classic-member.js';
import type { ConsumerGroup } from './consumer-group.js';
import { consumerHeartbeat, type HeartbeatRequest, type HeartbeatResult } from './consumer-heartbeat.js';
import { downgrade, upgrade } from './migration.js';
import type { TopicCatalog } from './topic-catalog.js';

/** The group behind one group id, whose type follows the protocols that its members speak. A share group stays one. */
export class Membership implements ClassicProtocol {
  group: ClassicGroup | ConsumerGroup | ShareGroup;
  readonly #topics: TopicCatalog;
  readonly #newMemberId: (prefix: string) => string;

  constructor(topics: TopicCatalog, newMemberId: (prefix: string) => string, shareGroup?: ShareGroup) {
    this.#topics = topics;
    this.#newMemberId = newMemberId;
    this.group = shareGroup ?? new ClassicGroup(newMemberId);
  }

  consumerHeartbeat(request: HeartbeatRequest, now: number): HeartbeatResult {
    if (this.group.type === 'share') throw new Refusal('GROUP_ID_NOT_FOUND', 'The group is a share group');
    if (this.group.type === 'classic') {
      if (request.memberEpoch !== JOIN_EPOCH) throw new Refusal('GROUP_ID_NOT_FOUND', 'The group is a classic group');
      this.group = upgrade(this.group, this.#topics, now);
    }
    const result = consumerHeartbeat(this.group, request, now);
    this.#downgradeIfAllClassic(now);
    return result;
  }

  join(request: JoinRequest, now: number, respond: (result: JoinResult) => void): void {
    if (this.group.type === 'share') throw new Refusal('INCONSISTENT_GROUP_PROTOCOL');
    if (this.group.type === 'consumer' && this.group.state === 'Empty' && request.memberId === '')
      this.group = new ClassicGroup(this.#newMemberId);
    this.#classic.join(request, now, respond);
    this.#downgradeIfAllClassic(now);
  }

  sync(request: SyncRequest, now: number, respond: (result: SyncResult) => void): void {
    this.#classic.sync(request, now, respond);
  }

  heartbeat(claim: MemberClaim, now: number): number {
    return this.#classic.heartbeat(claim, now);
  }

  leave(name: MemberName, now: number): number {
    const errorCode = this.#classic.leave(name, now);
    this.#downgradeIfAllClassic(now);
    return errorCode;
  }

  expire(now: number): void {
    this.group.expire(now);
    this.#downgradeIfAllClassic(now);
  }

  get #classic(): ClassicProtocol {
    if (this.group.type === 'share') throw new Refusal('UNKNOWN_MEMBER_ID');
    return this.group.type === 'classic' ? this.group : classicBridge(this.group, this.#newMemberId);
  }

  #downgradeIfAllClassic(now: number): void {
    const { group } = this;
    if (group.type === 'consumer' && group.state !== 'Empty' && group.members.every(({ isClassic }) => isClassic))
      this.group = downgrade(group, this.#newMemberId, now);
  }
}
