import type { RetryOptions } from './client.js';
import type { IHeaders, Offsets, PartitionMetadata } from './common.js';
import type { NetworkEvents } from './events.js';
import type { Emits, NetworkEventTypes, Untyped } from './helpers.js';
import type { Logger } from './logging.js';

export interface ProducerConfig {
  idempotent?: boolean;
  transactionalId?: string;
  transactionTimeout?: number;
  createPartitioner?: ICustomPartitioner;
  allowAutoTopicCreation?: boolean;
  metadataMaxAge?: number;
  maxInFlightRequests?: number;
  retry?: RetryOptions;
}

export interface Message {
  value: string | Buffer | null;
  key?: string | Buffer | null;
  headers?: IHeaders;
  partition?: number;
  /** Milliseconds since the epoch, in decimal. */
  timestamp?: string;
}

export interface PartitionerArgs {
  topic: string;
  message: Message;
  partitionMetadata: PartitionMetadata[];
}

export type ICustomPartitioner = () => (args: PartitionerArgs) => number;
export type DefaultPartitioner = ICustomPartitioner;
export type LegacyPartitioner = ICustomPartitioner;

/** The first two place keys as Java does, and the last as KafkaJS 1 did. */
export const Partitioners: Record<
  'DefaultPartitioner' | 'JavaCompatiblePartitioner' | 'LegacyPartitioner',
  ICustomPartitioner
>;

export enum CompressionTypes {
  None = 0,
  GZIP = 1,
  Snappy = 2,
  LZ4 = 3,
  ZSTD = 4,
}

/** All four codecs are built in, so none has to be registered. */
export const CompressionCodecs: Record<Exclude<CompressionTypes, CompressionTypes.None>, () => Untyped>;

interface SendOptions {
  /** Default: -1, for all replicas that are in sync. */
  acks?: number;
  compression?: CompressionTypes;
  timeout?: number;
}

export interface TopicMessages {
  topic: string;
  messages: Message[];
}

export interface ProducerRecord extends TopicMessages, SendOptions {}

export interface ProducerBatch extends SendOptions {
  topicMessages?: TopicMessages[];
}

/** There is one for each partition that a call wrote to. */
export type RecordMetadata = { topicName: string; partition: number; errorCode: number } & Partial<
  Record<'baseOffset' | 'logStartOffset' | 'logAppendTime' | 'offset' | 'timestamp', string>
>;

export interface Sender {
  send(record: ProducerRecord): Promise<RecordMetadata[]>;
  sendBatch(batch: ProducerBatch): Promise<RecordMetadata[]>;
}

export interface Transaction extends Sender {
  sendOffsets(offsets: Offsets & { consumerGroupId: string }): Promise<void>;
  isActive(): boolean;
  commit(): Promise<void>;
  abort(): Promise<void>;
}

export type ProducerEvents = NetworkEventTypes<'producer'>;

export interface Producer extends Sender, Emits<ProducerEvents, NetworkEvents> {
  connect(): Promise<void>;
  transaction(): Promise<Transaction>;
  isIdempotent(): boolean;
  disconnect(): Promise<void>;
  logger(): Logger;
}

export {};
