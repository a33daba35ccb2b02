/** The contract between a group protocol's state machine, which does no I/O, and the driver that does it. */
import type { TopicPartition } from '../base/partitions.js';
import type { TopicIdPartitions } from '../protocol/apis/consumer-group-heartbeat.js';
import type { RetryState, SessionTiming } from './session.js';
import type { LockedSession, RenewedPartition } from './share/renewal.js';

/** Why a rebalance began, as far as this member can know. */
export type RebalanceReason =
  | 'joined'
  | 'group-changed'
  | 'subscription-changed'
  | 'metadata-changed'
  | 'partitions-revoked'
  | 'enforced'
  | 'scheduled'
  | 'evicted'
  | 'session-timeout'
  | 'max-poll-interval';

/** A rebalance has ended for this member. */
export interface RebalanceEvent {
  readonly reason: RebalanceReason;
  readonly gained: TopicPartition[];
  readonly lost: TopicPartition[];
  /** Owned before and after. Under an eager assignor they were still revoked in between. */
  readonly kept: TopicPartition[];
  readonly durationMs: number;
}

/** What the coordinator knows a member by. Under KIP-848 the generation is the member's epoch. */
export interface MemberIdentity {
  readonly memberId: string;
  readonly generationId: number;
}

export const NO_GENERATION = -1;

/** All that a heartbeat thread needs to keep a membership alive. */
export type HeartbeatState = MemberIdentity &
  SessionTiming & { readonly heardAt: number } & (
    | { readonly protocol: 'classic'; readonly isJoining: boolean }
    | { readonly protocol: 'consumer'; readonly owned: readonly TopicIdPartitions[] }
    | { readonly protocol: 'share'; readonly sessions: readonly LockedSession[] }
  );

/** The answer to one of a heartbeat thread's heartbeats. */
export interface ThreadHeartbeat extends MemberIdentity {
  readonly sentAt: number;
  readonly errorCode?: string;
  /** A classic coordinator is waiting for the member to join. */
  readonly isRebalancing?: boolean;
  /** In a share group: whose locks the thread has renewed. */
  readonly renewed?: readonly RenewedPartition[];
}

/** What the application and the driver tell a machine, under any protocol. */
export type MemberEvent =
  | { readonly type: 'subscribe'; readonly topics: readonly string[] }
  /** Hands its partitions over in good order, then leaves. */
  | { readonly type: 'leave'; readonly why: string }
  /** Drops its partitions at once, then leaves. `reason` explains the next join, if there is one. */
  | { readonly type: 'quit'; readonly why: string; readonly reason: RebalanceReason }
  | { readonly type: 'rejoin'; readonly reason: RebalanceReason; readonly why?: string }
  | { readonly type: 'commitRefused'; readonly identity: MemberIdentity; readonly error: unknown }
  | { readonly type: 'threadHeartbeat'; readonly heartbeat: ThreadHeartbeat }
  | { readonly type: 'callbackDone'; readonly callback: RebalanceCallback }
  | { readonly type: 'tick' };

/** A change of ownership that the application must see through. The driver answers with `callbackDone`. */
export interface RebalanceCallback {
  readonly type: 'assign' | 'revoke' | 'lose';
  readonly partitions: readonly TopicPartition[];
}

export type OwnershipEffect = RebalanceCallback | { readonly type: 'rebalanced'; readonly event: RebalanceEvent };

export type Effect<Request> =
  | OwnershipEffect
  | { readonly type: 'send'; readonly request: Request }
  /** No answer is awaited any longer, and the coordinator may be holding a request. */
  | { readonly type: 'disconnect' }
  | { readonly type: 'refreshMetadata' }
  | { readonly type: 'warn'; readonly message: string }
  | { readonly type: 'fail'; readonly error: unknown };

/** `outside` also means that nothing is left to do about leaving. */
export type MemberState = 'outside' | 'joining' | 'stable' | 'rebalancing' | 'leaving';

export interface Membership<Request, Answer> {
  readonly state: MemberState;
  readonly identity: MemberIdentity;
  /** The failures since the coordinator last answered. */
  readonly retryState: RetryState | undefined;
  /** Absent while it is in no generation. */
  readonly heartbeatState: HeartbeatState | undefined;
  /** When it next wants a `tick`. */
  readonly wakeAt: number;
  step(event: MemberEvent | Answer, time: number): Effect<Request>[];
}

/** A machine, with the I/O that its requests stand for. */
export interface GroupProtocol<Request, Answer> {
  readonly membership: Membership<Request, Answer>;
  /** Never rejects: a failure is an answer too. */
  perform(request: Request): Promise<Answer>;
  /** Topics whose metadata it needs, besides those that this member subscribes to. */
  readonly watchedTopics: readonly string[];
  /**
   * For a stable member: whether the group has no further partitions on their way to it. A protocol that has to ask
   * says no at first, and calls `onFinal` later.
   */
  isAssignmentFinal(onFinal: () => void): boolean;
  /** What fresh metadata means for the machine, if anything. */
  metadataChanged(): MemberEvent | Answer | undefined;
}
