/** KafkaJS's errors. Programs tell them by `name`, by class and by their fields, and some make their own. */

/** A message, or another error whose message is taken over. */
type Source = string | { readonly message: string; readonly helpUrl?: string };

export interface ErrorType {
  readonly message: string;
  readonly type?: string;
  readonly code?: number;
  readonly retriable?: boolean;
}

export class KafkaJSError extends Error {
  override name = 'KafkaJSError';
  retriable: boolean;
  helpUrl: string | undefined;
  override cause: unknown;

  constructor(source: Source, { retriable = true, cause }: { retriable?: boolean; cause?: unknown } = {}) {
    super(typeof source === 'string' ? source : source.message);
    this.retriable = retriable;
    this.helpUrl = typeof source === 'string' ? undefined : source.helpUrl;
    this.cause = cause;
  }
}

export class KafkaJSNonRetriableError extends KafkaJSError {
  override name = 'KafkaJSNonRetriableError';

  constructor(source: Source, { cause }: { cause?: unknown } = {}) {
    super(source, { retriable: false, cause });
  }
}

export class KafkaJSProtocolError extends KafkaJSError {
  override name = 'KafkaJSProtocolError';
  type: string | undefined;
  code: number | undefined;

  constructor(source: ErrorType | string, options: { retriable?: boolean } = {}) {
    const { type, code, retriable }: Partial<ErrorType> = typeof source === 'string' ? {} : source;
    super(source, { retriable: options.retriable ?? retriable });
    this.type = type;
    this.code = code;
  }
}

export class KafkaJSOffsetOutOfRange extends KafkaJSProtocolError {
  override name = 'KafkaJSOffsetOutOfRange';
  topic: string | undefined;
  partition: number | undefined;

  constructor(source: ErrorType | string, { topic, partition }: { topic?: string; partition?: number } = {}) {
    super(source);
    this.topic = topic;
    this.partition = partition;
  }
}

export class KafkaJSMemberIdRequired extends KafkaJSProtocolError {
  override name = 'KafkaJSMemberIdRequired';
  memberId: string | undefined;

  constructor(source: ErrorType | string, { memberId }: { memberId?: string } = {}) {
    super(source);
    this.memberId = memberId;
  }
}

export class KafkaJSCreateTopicError extends KafkaJSProtocolError {
  override name = 'KafkaJSCreateTopicError';
  topic: string;

  constructor(source: ErrorType | string, topic: string) {
    super(source);
    this.topic = topic;
  }
}

export class KafkaJSAlterPartitionReassignmentsError extends KafkaJSProtocolError {
  override name = 'KafkaJSAlterPartitionReassignmentsError';
  topic: string | undefined;
  partition: number | undefined;

  constructor(source: ErrorType | string, topic?: string, partition?: number) {
    super(source);
    this.topic = topic;
    this.partition = partition;
  }
}

export class KafkaJSNumberOfRetriesExceeded extends KafkaJSNonRetriableError {
  override name = 'KafkaJSNumberOfRetriesExceeded';
  retryCount: number | undefined;
  retryTime: number | undefined;

  constructor(last: Error | string, { retryCount, retryTime }: { retryCount?: number; retryTime?: number } = {}) {
    super(last, { cause: last });
    this.retryCount = retryCount;
    this.retryTime = retryTime;
    // Its own stack would show only the loop that retried.
    if (typeof last !== 'string') this.stack = `${this.name}\n  Caused by: ${last.stack ?? last.message}`;
  }
}

export class KafkaJSConnectionError extends KafkaJSError {
  override name = 'KafkaJSConnectionError';
  broker: string | undefined;
  code: string | undefined;

  constructor(source: Source, { broker, code }: { broker?: string; code?: string } = {}) {
    super(source);
    this.broker = broker;
    this.code = code;
  }
}

export class KafkaJSConnectionClosedError extends KafkaJSConnectionError {
  override name = 'KafkaJSConnectionClosedError';
  host: string | undefined;
  port: number | undefined;

  constructor(source: Source, { host, port }: { host?: string; port?: number } = {}) {
    super(source, { broker: [host, port].join(':') });
    this.host = host;
    this.port = port;
  }
}

type RequestFacts = Partial<Record<'correlationId' | 'createdAt' | 'sentAt' | 'pendingDuration', number>> & {
  broker?: string;
};

export class KafkaJSRequestTimeoutError extends KafkaJSError {
  override name = 'KafkaJSRequestTimeoutError';
  broker: string | undefined;
  correlationId: number | undefined;
  createdAt: number | undefined;
  sentAt: number | undefined;
  pendingDuration: number | undefined;

  constructor(source: Source, request: RequestFacts = {}) {
    super(source);
    this.broker = request.broker;
    this.correlationId = request.correlationId;
    this.createdAt = request.createdAt;
    this.sentAt = request.sentAt;
    this.pendingDuration = request.pendingDuration;
  }
}

export class KafkaJSMetadataNotLoaded extends KafkaJSError {
  override name = 'KafkaJSMetadataNotLoaded';
}

export class KafkaJSTopicMetadataNotLoaded extends KafkaJSMetadataNotLoaded {
  override name = 'KafkaJSTopicMetadataNotLoaded';
  topic: string | undefined;

  constructor(source: Source, { topic }: { topic?: string } = {}) {
    super(source);
    this.topic = topic;
  }
}

export class KafkaJSStaleTopicMetadataAssignment extends KafkaJSError {
  override name = 'KafkaJSStaleTopicMetadataAssignment';
  topic: string | undefined;
  unknownPartitions: unknown;

  constructor(source: Source, { topic, unknownPartitions }: { topic?: string; unknownPartitions?: unknown } = {}) {
    super(source);
    this.topic = topic;
    this.unknownPartitions = unknownPartitions;
  }
}

export class KafkaJSDeleteGroupsError extends KafkaJSError {
  override name = 'KafkaJSDeleteGroupsError';
  groups: readonly object[];

  constructor(source: Source, groups: readonly object[] = []) {
    super(source);
    this.groups = groups;
  }
}

export class KafkaJSDeleteTopicRecordsError extends KafkaJSError {
  override name = 'KafkaJSDeleteTopicRecordsError';
  partitions: readonly { readonly error?: { readonly retriable?: boolean } }[];

  constructor({ partitions }: { partitions: KafkaJSDeleteTopicRecordsError['partitions'] }) {
    super('The records of some partitions were not deleted.', {
      retriable: partitions.every(({ error }) => !error || error.retriable === true),
    });
    this.partitions = partitions;
  }
}

export class KafkaJSServerDoesNotSupportApiKey extends KafkaJSNonRetriableError {
  override name = 'KafkaJSServerDoesNotSupportApiKey';
  apiKey: number | undefined;
  apiName: string | undefined;

  constructor(source: Source, { apiKey, apiName }: { apiKey?: number; apiName?: string } = {}) {
    super(source);
    this.apiKey = apiKey;
    this.apiName = apiName;
  }
}

export class KafkaJSAggregateError extends Error {
  override name = 'KafkaJSAggregateError';
  errors: readonly (Error | string)[];

  constructor(message: string, errors: readonly (Error | string)[]) {
    super(message);
    this.errors = errors;
  }
}

export class KafkaJSNoBrokerAvailableError extends KafkaJSError {
  override name = 'KafkaJSNoBrokerAvailableError';

  constructor() {
    super('There is no broker to ask.');
  }
}

export class KafkaJSBrokerNotFound extends KafkaJSError {
  override name = 'KafkaJSBrokerNotFound';
}

export class KafkaJSPartialMessageError extends KafkaJSNonRetriableError {
  override name = 'KafkaJSPartialMessageError';
}

export class KafkaJSSASLAuthenticationError extends KafkaJSNonRetriableError {
  override name = 'KafkaJSSASLAuthenticationError';
}

export class KafkaJSGroupCoordinatorNotFound extends KafkaJSNonRetriableError {
  override name = 'KafkaJSGroupCoordinatorNotFound';
}

export class KafkaJSNotImplemented extends KafkaJSNonRetriableError {
  override name = 'KafkaJSNotImplemented';
}

export class KafkaJSTimeout extends KafkaJSNonRetriableError {
  override name = 'KafkaJSTimeout';
}

export class KafkaJSUnsupportedMagicByteInMessageSet extends KafkaJSNonRetriableError {
  override name = 'KafkaJSUnsupportedMagicByteInMessageSet';
}

export class KafkaJSInvariantViolation extends KafkaJSNonRetriableError {
  override name = 'KafkaJSInvariantViolation';
}

export class KafkaJSLockTimeout extends KafkaJSTimeout {
  override name = 'KafkaJSLockTimeout';
}

// These three have no name of their own in KafkaJS either.
export class KafkaJSInvalidVarIntError extends KafkaJSNonRetriableError {}
export class KafkaJSInvalidLongError extends KafkaJSNonRetriableError {}
export class KafkaJSFetcherRebalanceError extends Error {}
