import type { Cluster } from './cluster.js';
import type { Logger } from './logging.js';

export type Assignment = { [topic: string]: number[] };
export type GroupMember = { memberId: string; memberMetadata: Buffer };
export type GroupMemberAssignment = { memberId: string; memberAssignment: Buffer };
export type GroupState = { name: string; metadata: Buffer };

export type Assigner = {
  name: string;
  version: number;
  /** What this member tells the group's leader when it joins. */
  protocol(subscription: { topics: string[] }): GroupState;
  /** Called on the leader. */
  assign(group: { topics: string[]; members: GroupMember[] }): Promise<GroupMemberAssignment[]>;
};

export type PartitionAssigner = (context: { groupId: string; cluster: Cluster; logger: Logger }) => Assigner;

export const PartitionAssigners: { roundRobin: PartitionAssigner };

export type MemberMetadata = { version: number; userData: Buffer; topics: string[] };
export type MemberAssignment = { version: number; userData: Buffer; assignment: Assignment };

export interface ISerializer<Value> {
  encode(value: Value): Buffer;
  decode(bytes: Buffer): Value | null;
}

export const AssignerProtocol: {
  MemberMetadata: ISerializer<MemberMetadata>;
  MemberAssignment: ISerializer<MemberAssignment>;
};
