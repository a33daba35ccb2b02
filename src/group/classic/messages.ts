/** What the classic machine asks for and hears back. An answer holds its request, which serves as its epoch. */
import type { TopicPartition } from '../../base/partitions.js';
import type { MemberIdentity, RebalanceReason } from '../membership.js';

export interface JoinRequest extends MemberIdentity {
  readonly type: 'join';
  readonly topics: readonly string[];
  readonly owned: readonly TopicPartition[];
  /** For the broker's log. */
  readonly why: string;
}

/** A generation that the coordinator has formed. */
export interface Generation extends MemberIdentity {
  readonly protocolName: string;
  readonly leaderId: string;
  /** Everybody's subscription, for the leader. Null for the others. */
  readonly members: readonly { memberId: string; groupInstanceId: string | null; metadata: Buffer }[] | null;
  /** A static leader is back, and the assignment stands (KIP-814). */
  readonly skipAssignment: boolean;
}

export interface SyncRequest extends Generation {
  readonly type: 'sync';
  readonly sentAt: number;
}

export interface HeartbeatRequest extends MemberIdentity {
  readonly type: 'heartbeat';
  readonly sentAt: number;
}

export interface LeaveRequest {
  readonly type: 'leave';
  readonly memberId: string;
  readonly why: string;
}

/** What the leader gave this member. */
export interface Received {
  readonly partitions: readonly TopicPartition[];
  readonly rejoinAfterMs?: number;
  /** Set if it was made before a change that the coordinator has not noticed. */
  readonly outdatedBy?: RebalanceReason;
}

export type ClassicRequest = JoinRequest | SyncRequest | HeartbeatRequest | LeaveRequest;

export type ClassicAnswer =
  | { readonly type: 'memberIdGiven'; readonly request: JoinRequest; readonly memberId: string }
  | { readonly type: 'joined'; readonly request: JoinRequest; readonly generation: Generation }
  | ({ readonly type: 'synced'; readonly request: SyncRequest } & Received)
  | { readonly type: 'roundFailed'; readonly request: JoinRequest | SyncRequest; readonly error: unknown }
  | { readonly type: 'heartbeatAnswered'; readonly request: HeartbeatRequest; readonly error?: unknown }
  | { readonly type: 'left'; readonly request: LeaveRequest };
