import type { DeleteGroupsResult } from './admin.js';
import type { PartitionMetadata, PartitionOffset, TopicPartition } from './common.js';

/** A message, or another error whose message is taken over. */
type Source = string | Error;

export interface KafkaJSErrorMetadata {
  retriable?: boolean;
  topic?: string;
  partitionId?: number;
  metadata?: PartitionMetadata;
}

export class KafkaJSError extends Error {
  constructor(source: Source, facts?: KafkaJSErrorMetadata);
  readonly name: string;
  readonly message: string;
  readonly retriable: boolean;
  readonly cause?: Error;
  readonly helpUrl?: string;
}

export class KafkaJSNonRetriableError extends KafkaJSError {
  constructor(source: Source);
}

export class KafkaJSAggregateError extends Error {
  constructor(message: Source, errors: (Error | string)[]);
  readonly errors: (Error | string)[];
}

/** A broker's answer. */
export class KafkaJSProtocolError extends KafkaJSError {
  constructor(source: Source);
  readonly type: string;
  readonly code: number;
}

export type KafkaJSOffsetOutOfRangeMetadata = TopicPartition;

export class KafkaJSOffsetOutOfRange extends KafkaJSProtocolError {
  constructor(source: Source, facts?: KafkaJSOffsetOutOfRangeMetadata);
  readonly topic: string;
  readonly partition: number;
}

export class KafkaJSCreateTopicError extends KafkaJSProtocolError {
  constructor(source: Source, topic: string);
  readonly topic: string;
}

export class KafkaJSAlterPartitionReassignmentsError extends KafkaJSProtocolError {
  constructor(source: Source, topic?: string, partition?: number);
  readonly topic?: string;
  readonly partition?: number;
}

export type KafkaJSNumberOfRetriesExceededMetadata = Record<'retryCount' | 'retryTime', number>;

/** Its `cause` is the last failure. */
export class KafkaJSNumberOfRetriesExceeded extends KafkaJSNonRetriableError {
  constructor(last: Source, facts?: KafkaJSNumberOfRetriesExceededMetadata);
  readonly retryCount: number;
  readonly retryTime: number;
  readonly stack: string;
}

export type KafkaJSConnectionErrorMetadata = Partial<Record<'broker' | 'code', string>>;

export class KafkaJSConnectionError extends KafkaJSError {
  constructor(source: Source, facts?: KafkaJSConnectionErrorMetadata);
  readonly broker: string;
}

export type KafkaJSRequestTimeoutErrorMetadata = Record<'broker' | 'clientId', string> &
  Record<'correlationId' | 'createdAt' | 'sentAt' | 'pendingDuration', number>;

export class KafkaJSRequestTimeoutError extends KafkaJSError {
  constructor(source: Source, facts?: KafkaJSRequestTimeoutErrorMetadata);
  readonly broker: string;
  readonly correlationId: number;
  readonly createdAt: number;
  readonly sentAt: number;
  readonly pendingDuration: number;
}

export type KafkaJSTopicMetadataNotLoadedMetadata = { topic: string };

export class KafkaJSTopicMetadataNotLoaded extends KafkaJSMetadataNotLoaded {
  constructor(source: Source, facts?: KafkaJSTopicMetadataNotLoadedMetadata);
  readonly topic: string;
}

export type KafkaJSStaleTopicMetadataAssignmentMetadata = { topic: string; unknownPartitions: PartitionMetadata[] };

export class KafkaJSStaleTopicMetadataAssignment extends KafkaJSError {
  constructor(source: Source, facts?: KafkaJSStaleTopicMetadataAssignmentMetadata);
  readonly topic: string;
  readonly unknownPartitions: number;
}

export type KafkaJSServerDoesNotSupportApiKeyMetadata = { apiKey: number; apiName: string };

export class KafkaJSServerDoesNotSupportApiKey extends KafkaJSNonRetriableError {
  constructor(source: Source, facts?: KafkaJSServerDoesNotSupportApiKeyMetadata);
  readonly apiKey: number;
  readonly apiName: string;
}

export type KafkaJSDeleteGroupsErrorGroups = { groupId: string; errorCode: number; error: KafkaJSError };

export class KafkaJSDeleteGroupsError extends KafkaJSError {
  constructor(source: Source, groups?: KafkaJSDeleteGroupsErrorGroups[]);
  readonly groups: DeleteGroupsResult[];
}

export type KafkaJSDeleteTopicRecordsErrorPartition = PartitionOffset & { error: KafkaJSError };
export type KafkaJSDeleteTopicRecordsErrorTopic = {
  topic: string;
  partitions: KafkaJSDeleteTopicRecordsErrorPartition[];
};

export class KafkaJSDeleteTopicRecordsError extends KafkaJSError {
  constructor(facts: KafkaJSDeleteTopicRecordsErrorTopic);
}

declare class PlainError extends KafkaJSError {
  constructor(source?: Source);
}

export class KafkaJSBrokerNotFound extends PlainError {}
export class KafkaJSGroupCoordinatorNotFound extends PlainError {}
export class KafkaJSLockTimeout extends PlainError {}
export class KafkaJSMetadataNotLoaded extends PlainError {}
export class KafkaJSNotImplemented extends PlainError {}
export class KafkaJSPartialMessageError extends PlainError {}
export class KafkaJSSASLAuthenticationError extends PlainError {}
export class KafkaJSTimeout extends PlainError {}
export class KafkaJSUnsupportedMagicByteInMessageSet extends PlainError {}

export {};
