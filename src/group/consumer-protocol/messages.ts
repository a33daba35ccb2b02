/** What the KIP-848 machine asks for and hears back. An answer holds its request, which serves as its epoch. */
import type { TopicIdPartitions } from '../../protocol/apis/consumer-group-heartbeat.js';
import type { SessionTiming } from '../session.js';

export interface HeartbeatRequest {
  readonly type: 'heartbeat';
  readonly memberId: string;
  readonly memberEpoch: number;
  readonly sentAt: number;
  /** All that the member has to say. The coordinator answers it with the whole assignment. Absent for "no change". */
  readonly full?: { readonly topics: readonly string[]; readonly owned: readonly TopicIdPartitions[] };
  /** Also asks whether the coordinator has more partitions in store for this member. */
  readonly isExpecting: boolean;
}

export interface LeaveRequest {
  readonly type: 'leave';
  readonly memberId: string;
}

export type ConsumerRequest = HeartbeatRequest | LeaveRequest;

export interface HeartbeatAccepted extends SessionTiming {
  readonly type: 'heartbeatAccepted';
  readonly request: HeartbeatRequest;
  readonly memberEpoch: number;
  /** Null for "no change". */
  readonly assignment: readonly TopicIdPartitions[] | null;
  readonly isMoreComing: boolean;
}

export type ConsumerAnswer =
  | HeartbeatAccepted
  | {
      readonly type: 'heartbeatFailed';
      readonly request: HeartbeatRequest;
      readonly error: unknown;
      readonly sessionTimeoutMs: number;
    }
  | { readonly type: 'left'; readonly request: LeaveRequest };
