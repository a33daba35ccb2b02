import type { PartitionAssigner } from './assigners.js';
import type { RetryOptions } from './client.js';
import type {
  GroupDescription,
  IHeaders,
  Offsets,
  OffsetsByTopicPartition,
  TopicPartition,
  TopicPartitionOffset,
  TopicPartitionOffsetAndMetadata,
  TopicPartitions,
} from './common.js';
import type { ConsumerEvents, ConsumerEventsByName } from './consumer-events.js';
import type { Emits } from './helpers.js';
import type { Logger } from './logging.js';

export interface ConsumerConfig {
  groupId: string;
  partitionAssigners?: PartitionAssigner[];
  sessionTimeout?: number;
  rebalanceTimeout?: number;
  heartbeatInterval?: number;
  readUncommitted?: boolean;
  rackId?: string;
  minBytes?: number;
  maxBytes?: number;
  maxBytesPerPartition?: number;
  maxWaitTimeInMs?: number;
  allowAutoTopicCreation?: boolean;
  metadataMaxAge?: number;
  maxInFlightRequests?: number;
  retry?: RetryOptions;
  /**
   * Not in KafkaJS. Once every member of the group sets it, members keep reading through a rebalance, and only the partitions
   * that move are stopped. Until then the group goes on with `partitionAssigners`.
   */
  cooperative?: boolean;
}

export type ConsumerSubscribeTopics = { topics: (string | RegExp)[]; fromBeginning?: boolean };
export type ConsumerSubscribeTopic = { topic: string | RegExp; fromBeginning?: boolean };

interface Entry {
  offset: string;
  /** Milliseconds since the epoch, in decimal. */
  timestamp: string;
  attributes: number;
  key: Buffer | null;
  value: Buffer | null;
}

export interface RecordBatchEntry extends Entry {
  headers: IHeaders;
  size?: never;
}

/** A message in the format from before Kafka 0.11. */
export interface MessageSetEntry extends Entry {
  headers?: never;
  size: number;
}

export type KafkaMessage = MessageSetEntry | RecordBatchEntry;

/** One partition's share of a fetch. */
export type Batch = TopicPartition & {
  messages: KafkaMessage[];
  highWatermark: string;
  isEmpty(): boolean;
  firstOffset(): string | null;
  lastOffset(): string;
  /** How far the partition's end is beyond the last message. */
  offsetLag(): string;
  /** How far it is beyond the first. */
  offsetLagLow(): string;
};

interface HandlerControls {
  heartbeat(): Promise<void>;
  /** Pauses this partition, and returns the function that resumes it. */
  pause(): () => void;
}

export interface EachMessagePayload extends TopicPartition, HandlerControls {
  message: KafkaMessage;
}

export interface EachBatchPayload extends HandlerControls {
  batch: Batch;
  /** Marks the messages up to this one as finished. The partition is read on from the one after it. */
  resolveOffset(offset: string): void;
  uncommittedOffsets(): OffsetsByTopicPartition;
  commitOffsetsIfNecessary(offsets?: Offsets): Promise<void>;
  isRunning(): boolean;
  /** Whether a seek has moved the partition away from this batch. */
  isStale(): boolean;
}

export type ConsumerEachMessagePayload = EachMessagePayload;
export type ConsumerEachBatchPayload = EachBatchPayload;
export type EachMessageHandler = (payload: EachMessagePayload) => Promise<void>;
export type EachBatchHandler = (payload: EachBatchPayload) => Promise<void>;

export type ConsumerRunConfig = {
  eachMessage?: EachMessageHandler;
  eachBatch?: EachBatchHandler;
  eachBatchAutoResolve?: boolean;
  partitionsConsumedConcurrently?: number;
  /**
   * Not in KafkaJS. So many calls of `eachMessage` run at once, also within a partition, in place of
   * `partitionsConsumedConcurrently`. Messages with the same key keep their order, and no automatic commit passes an unfinished one.
   */
  messagesConsumedConcurrently?: number;
  autoCommit?: boolean;
  autoCommitInterval?: number | null;
  autoCommitThreshold?: number | null;
};

/** Without `partitions`, it means the whole topic. */
type Selection = { topic: string; partitions?: number[] }[];

export interface Consumer extends Emits<ConsumerEvents, ConsumerEventsByName> {
  connect(): Promise<void>;
  subscribe(subscription: ConsumerSubscribeTopics | ConsumerSubscribeTopic): Promise<void>;
  /** Resolves after the first join. A failure comes as the `CRASH` event. */
  run(config?: ConsumerRunConfig): Promise<void>;
  seek(to: TopicPartitionOffset): void;
  commitOffsets(offsets: TopicPartitionOffsetAndMetadata[]): Promise<void>;
  pause(topics: Selection): void;
  resume(topics: Selection): void;
  paused(): TopicPartitions[];
  describeGroup(): Promise<GroupDescription>;
  stop(): Promise<void>;
  disconnect(): Promise<void>;
  logger(): Logger;
}

export {};
