import type { TopicPartition } from '../../base/partitions.js';
import type { JoinRequest, JoinResult, MemberClaim, MemberName, SyncRequest, SyncResult } from './classic-member.js';

export interface CommitClaim extends MemberClaim {
  /** Of the OffsetCommit request. */
  readonly version: number;
  readonly partitions: readonly TopicPartition[];
}

/** The requests of the classic protocol, which groups of both types serve. Numbers are error codes. */
export interface ClassicProtocol {
  join(request: JoinRequest, now: number, respond: (result: JoinResult) => void): void;
  sync(request: SyncRequest, now: number, respond: (result: SyncResult) => void): void;
  heartbeat(claim: MemberClaim, now: number): number;
  leave(name: MemberName, now: number): number;
}
