export type TopicPartition = {
  topic: string;
  partition: number;
};

export type TopicPartitions = {
  topic: string;
  partitions: number[];
};

export interface PartitionOffset {
  partition: number;
  offset: string;
}

export interface TopicOffsets {
  topic: string;
  partitions: PartitionOffset[];
}

export interface Offsets {
  topics: TopicOffsets[];
}

export type PartitionMetadata = {
  partitionId: number;
  partitionErrorCode: number;
  leader: number;
  replicas: number[];
  isr: number[];
  offlineReplicas?: number[];
};

/** A name that repeats has an array. */
export interface IHeaders {
  [name: string]: Buffer | string | (Buffer | string)[] | undefined;
}

export type TopicPartitionOffset = TopicPartition & {
  offset: string;
};

export type TopicPartitionOffsetAndMetadata = TopicPartitionOffset & {
  metadata?: string | null;
};

export type OffsetsByTopicPartition = Offsets;

export type ConsumerGroupState = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable' | 'Dead' | 'Unknown';

export type MemberDescription = Record<'memberId' | 'clientId' | 'clientHost', string> & {
  /** `AssignerProtocol` decodes these two. */
  memberMetadata: Buffer;
  memberAssignment: Buffer;
};

export type GroupOverview = { groupId: string; protocolType: string };

export type GroupDescription = GroupOverview & {
  state: ConsumerGroupState;
  /** The assigner's name. */
  protocol: string;
  members: MemberDescription[];
};

export type GroupDescriptions = { groups: GroupDescription[] };
