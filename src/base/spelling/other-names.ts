import { lettersOf } from './near-miss.js';

/** What KafkaJS, Spring and others call Drover's options and keys. Case and separators make no difference here. */

/** Their names, then ours in order of preference, then what else to know. */
const RENAMED: readonly (readonly [theirs: string, ours: string, note?: string])[] = [
  ['ssl useSsl sslEnabled securityProtocol', 'tls security.protocol'],
  ['saslProtocol', 'security.protocol tls'],
  ['bootstrapServers bootstrapBrokers metadataBrokerList brokerList kafkaHost', 'brokers bootstrap.servers'],
  ['connectionTimeout connectTimeout authenticationTimeout', 'socketConnectionSetupTimeoutMs'],
  ['timeout', 'timeoutMs deliveryTimeoutMs requestTimeoutMs'],
  ['logLevel logCreator', 'logger'],
  ['retries', 'attempts', 'It counts the first try too.'],
  ['initialRetryTime', 'backoffMs retryBackoffMs'],
  ['maxRetryTime', 'maxBackoffMs retryBackoffMaxMs'],

  ['fromBeginning', 'autoOffsetReset', "Set it to 'earliest'."],
  ['readUncommitted', 'isolationLevel', "Set it to 'read_uncommitted'."],
  ['rebalanceTimeout', 'maxPollIntervalMs'],
  ['allowAutoTopicCreation', 'allowAutoCreateTopics'],
  ['maxBytesPerPartition', 'maxPartitionFetchBytes'],
  ['minBytes fetchMinSize', 'fetchMinBytes'],
  ['maxBytes', 'fetchMaxBytes'],
  ['maxWaitTimeInMs maxWaitTime', 'fetchMaxWaitMs'],
  ['partitionAssigners partitionAssignors', 'partitionAssignmentStrategy'],
  ['rackId', 'clientRack'],
  ['autoCommit', 'enableAutoCommit'],
  ['autoCommitThreshold', 'autoCommitIntervalMs', 'Drover commits by time alone.'],
  ['partitionsConsumedConcurrently', 'concurrency'],
  ['keyDeserializer keySerializer', 'key'],
  ['valueDeserializer valueSerializer', 'value'],

  ['createPartitioner partitionerClass', 'partitioner'],
  ['idempotent', 'enableIdempotence'],
  ['maxInFlightRequests', 'maxInFlightRequestsPerConnection'],
  ['compression compressionCodec', 'compressionType'],
  ['transactionIdPrefix', 'transactionalId', 'It is the whole id.'],
  ['configEntries', 'configs config'],
  ['numPartitions', 'partitions'],

  ['oauthBearerProvider', 'token'],
  ['user', 'username'],
  ['trustStoreLocation sslTrustStoreLocation', 'caFile ssl.truststore.location'],
  ['keyStoreLocation sslKeyStoreLocation pfx', 'keyFile ssl.keystore.location'],
  ['keyPassword', 'passphrase ssl.key.password'],
  ['checkServerIdentity', 'checkHostName'],
  ['secureProtocol', 'minVersion'],
  ['sslBundle', 'ssl.truststore.location', 'Name the stores themselves.'],
  ['jaasEnabled jaasLoginModule', 'sasl.jaas.config'],
];

/** For a name whose place is another object, or no option at all. */
const ADVICE: readonly (readonly [theirs: string, advice: string])[] = [
  ['ssl securityProtocol', "Set 'tls' in new Kafka()."],
  ['bootstrapServers', "Set 'brokers' in new Kafka()."],
  [
    'retry retries',
    "Requests are retried until a time-out, with 'retryBackoffMs' between tries. For handlers, give run() 'retry'.",
  ],
  ['fromBeginning', "Give the consumer autoOffsetReset: 'earliest'."],
  ['autoCommit', "Give the consumer 'enableAutoCommit'."],
  ['autoCommitInterval autoCommitThreshold', "Give the consumer 'autoCommitIntervalMs'."],
  ['eachMessage', 'Pass the handler to run(), as its first argument.'],
  ['eachBatch eachBatchAutoResolve', 'Pass the handler to runBatches(), as its first argument.'],
  ['partitionsConsumedConcurrently', "Give run() 'concurrency'."],
  ['messages topicMessages', 'Pass an array of records, each with its topic and value.'],
  ['compression', "Give the producer 'compressionType'."],
  ['allowAutoTopicCreation', "The broker's auto.create.topics.enable decides that for a producer."],
  ['reauthenticationThreshold enforceRequestTimeout', 'Drover needs no such option.'],
  ['trustStorePassword', 'Write caFile: { path, password }.'],
  ['keyStorePassword', 'Write keyFile: { path, password }.'],
  ['kafkaJS', 'Write the options without that wrapper.'],
  ['properties', "Read Java's and librdkafka's keys with optionsFromProperties()."],
];

const SPRING = /^spring\.kafka\.((consumer|producer|admin|streams)\.)?(properties\b)?/i;

const renames = new Map(
  RENAMED.flatMap(([theirs, ours, note]) =>
    theirs.split(' ').map((name) => [lettersOf(name), { ours: ours.split(' ').map(lettersOf), note }] as const),
  ),
);
const advice = new Map(
  ADVICE.flatMap(([theirs, text]) => theirs.split(' ').map((name) => [lettersOf(name), text] as const)),
);

/** Which of the known names this one stands for. The note is empty, or starts with a space. */
export function renamed(name: string, known: readonly string[]): { name: string; note: string } | undefined {
  const theirs = lettersOf(name.replace(SPRING, ''));
  const find = (wanted: readonly string[]): string | undefined =>
    wanted.flatMap((ours) => known.filter((candidate) => lettersOf(candidate) === ours))[0];
  const same = find([theirs, `${theirs}ms`]);
  if (same !== undefined) return { name: same, note: '' };
  const { ours = [], note } = renames.get(theirs) ?? {};
  const meant = find(ours);
  return meant === undefined ? undefined : { name: meant, note: note ? ` ${note}` : '' };
}

/** What to do in place of an option that has no counterpart here. It starts with a space. */
export function adviceOn(name: string): string | undefined {
  const text = advice.get(lettersOf(name)) ?? (/^(ssl|sasl)\./.test(name) ? advice.get('properties') : undefined);
  return text && ` ${text}`;
}

export function isOtherClientsName(name: string): boolean {
  return renames.has(lettersOf(name));
}
