import type { Assignor } from '../assignors/assignor.js';
import type { Generation } from './classic/messages.js';
import type { MemberIdentity } from './membership.js';

/** An eager assignor of another client's kind, which writes and reads the members' bytes itself, and may wait. */
export interface EncodedAssignor {
  readonly name: string;
  readonly cooperative?: false;
  offer(topics: readonly string[]): Buffer;
  /** Runs on the leader, once it has fresh metadata of the members' topics. */
  assignEncoded(
    members: readonly { memberId: string; metadata: Buffer }[],
  ): Promise<{ memberId: string; assignment: Buffer }[]>;
}

/** Hears of a classic member's requests. It must not throw. */
export interface GroupObserver {
  onJoining(): void;
  /** Before the partitions change hands. */
  onSynced(generation: Generation, assignment: Buffer): void;
  onHeartbeat(identity: MemberIdentity): void;
}

/** For a member with rules of its own. No public option sets these. */
export type GroupOverrides = Partial<Pick<GroupSettings, 'assignors' | 'followsChosenAssignor' | 'observer'>>;

export interface GroupSettings {
  readonly groupId: string;
  readonly protocol: 'classic' | 'consumer';
  readonly groupInstanceId: string | null;
  readonly clientRack: string | null;
  /** Under KIP-848 the broker sets these two, and they only serve until it has. */
  readonly sessionTimeoutMs: number;
  readonly heartbeatIntervalMs: number;
  /** How long the group waits for this member in a rebalance. */
  readonly rebalanceTimeoutMs: number;
  /** In order of preference. */
  readonly assignors: readonly (Assignor | EncodedAssignor)[];
  /**
   * It keeps its partitions through a rebalance whenever the group's last assignor was cooperative, though it offers eager ones
   * too. If the group goes back to one of those, a new owner may start before this member has finished.
   */
  readonly followsChosenAssignor?: boolean;
  readonly observer?: GroupObserver;
  /** Under KIP-848; null leaves the choice to the broker. */
  readonly remoteAssignor: string | null;
}
