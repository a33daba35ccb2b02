export { Kafka } from './client/kafka.js';
export type { KafkaOptions } from './client/options.js';
export { optionsFromEnv, optionsFromProperties } from './client/config/options-from.js';
export type { FromEnvOptions, FromPropertiesOptions, ParsedOptions } from './client/config/options-from.js';
export type { ConnectionOptions } from './cluster/options.js';
export type {
  KerberosOptions,
  OAuthToken,
  PasswordOptions,
  SaslExchange,
  SaslMechanism,
  SaslOptions,
  SaslRecipe,
  TokenCallbackOptions,
  TokenEndpointOptions,
} from './network/sasl/options.js';
export type { SocketFactory, SocketRecipe, SocketRequest } from './network/socket-factory.js';
export type { StreamsProperties } from './client/config/streams-keys.js';
export type { Pem, TlsFile, TlsOptions } from './network/tls-options.js';
export type { LogFields, Logger } from './base/logger.js';
export type { OpenTelemetryApi } from './tracing/open-telemetry.js';
export type { WaitOptions } from './base/wait.js';

export type { PartitionOffset, TopicPartition } from './base/partitions.js';
export type { CommittedOffset } from './cluster/committed-offsets.js';
export type { IsolationLevel, PartitionTimestamp } from './cluster/list-offsets.js';
export type { BrokerNode, PartitionInfo } from './cluster/metadata.js';

export { RecordHeaders, type HeadersInit } from './records/headers.js';
export type { ColumnBatch } from './reading/column-batch.js';
export type { ConsumerRecord } from './records/record.js';
export { serde, type Serde, type SerdeContext } from './records/serde.js';
export type { SchemaIssue, SchemaResult, StandardSchema } from './records/standard-schema.js';
export {
  readCoordinatorRecord,
  type CoordinatorRecord,
  type CoordinatorRecordKind,
} from './protocol/coordinator-records.js';
export type { CompressionType } from './records/compression/codecs.js';

export type { Consumer, GroupMetadata } from './consumer/consumer.js';
export type { OffsetToCommit } from './offsets/commits.js';
export type { CommitEvent, ConsumerEvents } from './consumer/events.js';
export type { ConsumerHealth, ConsumerState } from './reading/health.js';
export type { OffsetForTime, TopicInfo } from './consumer/lookups.js';
export type { ConsumerMetrics, PartitionMetrics } from './consumer/metrics.js';
export type { ConsumerOptions, RebalanceListener, RecordOfTopics } from './consumer/options.js';
export type { ColumnsOptions, PollOptions, ReadOptions, TopicSerdes } from './reading/options.js';
export type {
  BatchContext,
  HandlerContext,
  RetryOptions,
  RunBatchesOptions,
  RunOptions,
  ThreadLimits,
  ThreadsOptions,
  TransactionalContext,
  TransactionalRunOptions,
} from './processing/options.js';
export type {
  DeadLetterEvent,
  DeserializationPolicy,
  FailureAction,
  RetryEvent,
  SkipEvent,
} from './processing/failure-policy.js';
export type { AutoOffsetReset, OffsetResetEvent, OffsetResetReason } from './fetch/offset-reset.js';
export type { RebalanceEvent, RebalanceReason } from './group/membership.js';

export type { ShareConsumer } from './share/share-consumer.js';
export { DeliveryLimitError } from './share/errors.js';
export type { AcknowledgementFailedEvent, ShareConsumerEvents } from './share/events.js';
export type { ShareConsumerMetrics } from './share/metrics.js';
export type {
  AcknowledgeType,
  ShareConsumerOptions,
  SharePollOptions,
  ShareRecord,
  ShareRunOptions,
} from './share/options.js';

export { listDeadLetters, type DeadLetterSummary } from './dead-letters/list.js';
export type { DeadLetterOptions } from './dead-letters/read.js';
export { redriveDeadLetters, type RedriveOptions, type RedriveResult } from './dead-letters/redrive.js';

export type { MetricsClient, MetricsRegistry } from './metrics/collector.js';
export { registerMetrics, type RegisterMetricsOptions } from './metrics/register.js';

export type { AssignablePartition, Assignor, GroupMember, PreviousAssignment } from './assignors/assignor.js';
export type { AssignorName } from './assignors/built-in.js';
export type { Assignment, Subscription } from './protocol/consumer-protocol.js';

export type { ProducerOptions } from './producer/options.js';
export type { Partitioner, PartitionerName, PartitionerRecord } from './producer/partitioning/partitioner-option.js';
export type { Producer, ProducerCloseOptions } from './producer/producer.js';
export type { ProducerRecord, RecordMetadata } from './producer/record.js';
export type { TransactionalConsumer } from './cluster/transaction-participant.js';
export type { Transaction, TransactionOptions } from './producer/transactions/transaction.js';

export type { Admin } from './admin/admin.js';
export type { ClusterDescription, ListTopicsOptions, TopicDescription } from './admin/descriptions.js';
export { GroupChangeError, type GroupChangeFailure, type NewOffset } from './admin/groups/changes.js';
export type { GroupCoordinator, GroupFailure, GroupResult } from './admin/groups/coordinators.js';
export type { GroupDescription, MemberDescription } from './admin/groups/descriptions.js';
export type { GroupListing, GroupState, GroupType, ListGroupsOptions } from './admin/groups/listing.js';
export type { GroupOffsets, ListConsumerGroupOffsetsOptions } from './admin/groups/offsets.js';
export type { ListShareGroupOffsetsOptions, ShareGroupOffset, ShareGroupOffsets } from './admin/groups/share-groups.js';
export type { ListOffsetsOptions, ListOffsetsResult, OffsetSpec } from './admin/log-offsets.js';
export type { AdminOptions } from './admin/admin.js';
export type { CreateTopicsOptions, NewPartitions, NewTopic, ValidateOptions } from './admin/topic-changes.js';
export type { AclBinding, AclFilter, AclOperation, AclResourceType, NewAcl } from './admin/acls/bindings.js';
export type { ConfigChanges } from './admin/configs/changes.js';
export type {
  ConfigEntry,
  ConfigQuery,
  ConfigSource,
  ConfigSynonym,
  DescribeConfigsOptions,
  ResourceConfigs,
  TopicConfigs,
} from './admin/configs/descriptions.js';
export type { ConfigResource, ConfigResourceType } from './admin/configs/resources.js';
export type {
  AlterPartitionReassignmentsOptions,
  ElectionResult,
  ElectLeadersOptions,
  NewPartitionReassignment,
} from './admin/leadership.js';
export type {
  ListTransactionsOptions,
  PartitionProducers,
  ProducerState,
  TransactionDescription,
  TransactionListing,
  TransactionState,
} from './admin/transactions.js';
export type { EligibleLeaders, ListPartitionReassignmentsOptions, PartitionReassignment } from './admin/replicas.js';

export { ErrorCode, type BrokerErrorName, type KafkaErrorCode } from './base/error-codes.js';
export { InvalidOptionError, KafkaError, TimeoutError, type KafkaErrorOptions } from './base/errors.js';
export { DeserializationError } from './reading/errors.js';
export { LogTruncationError, NoOffsetError, OffsetOutOfRangeError } from './fetch/errors.js';
export { CommitFailedError } from './group/errors.js';
export { AuthenticationError, ConnectionError } from './network/errors.js';
export { NonRetriableError } from './processing/errors.js';
export { TransactionError } from './producer/transactions/errors.js';
export { BrokerError } from './protocol/error-codes.js';
export { CorruptBatchError, type BatchErrorCode } from './records/errors.js';
export { SchemaMismatchError } from './records/standard-schema.js';
