export interface TopicPartition {
  topic: string;
  partition: number;
}

export interface TopicPartitions {
  topic: string;
  partitions: number[];
}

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

export interface PartitionMetadata {
  partitionId: number;
  partitionErrorCode: number;
  leader: number;
  replicas: number[];
  isr: number[];
  offlineReplicas?: number[];
}

/** A name that repeats has an array. */
export interface IHeaders {
  [name: string]: Buffer | string | (Buffer | string)[] | undefined;
}

export interface InstrumentationEvent<Payload> {
  id: string;
  type: string;
  timestamp: number;
  payload: Payload;
}
