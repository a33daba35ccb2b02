/**
 * Every key of Java's clients and of librdkafka that sets no option. An option of the same name comes first.
 * test/interop/client-config.test.ts fails when either has a key that is neither read nor listed here.
 */

/** When a key matters: to every client, to those that read or write records, to one kind, to automatic commits, or under one kind of security. */
export type Scope =
  'client' | 'records' | 'consumer' | 'commits' | 'producer' | 'streams' | 'tls' | 'sasl' | 'oauth' | 'secured';

/** A key that can change where data goes, what is delivered or how it is secured. */
export interface Guard {
  readonly scope: Scope;
  /** The values that mean what Drover does anyway. An empty one always does. */
  readonly same: RegExp | undefined;
  /** Says what to do about any other value. */
  readonly remedy: string;
}

// These only tune speed, memory, metrics or logs, or are for brokers, or count only beside a guarded key.

const JAVA = `
  auto.include.jmx.reporter bootstrap.resolve.timeout.ms buffer.memory.allocation.strategy compression.gzip.level
  compression.lz4.level compression.zstd.level enable.metrics.push internal.leave.group.on.close
  metadata.cluster.check.enable metadata.max.idle.ms metadata.recovery.rebootstrap.trigger.ms
  metadata.recovery.strategy metric.reporters metrics.num.samples metrics.recording.level metrics.sample.window.ms
  partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms receive.buffer.bytes send.buffer.bytes
  share.acquire.mode socket.connection.setup.timeout.max.ms ssl.secure.random.implementation
  ${family('sasl.kerberos', 'ticket.renew.jitter ticket.renew.window.factor')}
  ${family('sasl.login', 'connect.timeout.ms read.timeout.ms retry.backoff.ms retry.backoff.max.ms')}
  ${family('sasl.login.refresh', 'buffer.seconds min.period.seconds window.factor window.jitter')}
  ${family('sasl.oauthbearer', 'allow.unverified.audience allow.unverified.issuer clock.skew.seconds expected.audience')}
  ${family('sasl.oauthbearer', 'expected.issuer scope.claim.name sub.claim.name')}
  ${family('sasl.oauthbearer.assertion', 'algorithm private.key.passphrase')}
  ${family('sasl.oauthbearer.assertion.claim', 'aud exp.seconds iss jti.include nbf.seconds sub')}
  ${family('sasl.oauthbearer.jwks.endpoint', 'url refresh.ms retry.backoff.ms retry.backoff.max.ms')}`;

const STREAMS = `
  acceptable.recovery.lag allow.os.group.write.access buffered.records.per.partition built.in.metrics.version
  default.dsl.store dsl.store.format dsl.store.suppliers.class enable.transactional.statestores
  ensure.explicit.internal.resource.naming log.summary.interval.ms max.warmup.replicas
  num.stream.threads poll.ms probing.rebalance.interval.ms processing.exception.handler.global.enabled
  rocksdb.config.setter state.cleanup.dir.max.age.ms statestore.uncommitted.max.bytes task.assignor.class
  task.timeout.ms topology.description.push.enabled topology.optimization upgrade.from window.size.ms
  windowed.inner.class.serde windowstore.changelog.additional.retention.ms
  ${family('default.list', 'key.serde.inner key.serde.type value.serde.inner value.serde.type')}
  ${family('rack.aware.assignment', 'non_overlap_cost strategy tags traffic_cost')}`;

const LIBRDKAFKA = `
  batch.num.messages broker.address.family broker.address.ttl broker.version.fallback builtin.features
  compression.level consume.callback.max.messages coordinator.query.interval.ms debug delivery.report.only.error
  enable.partition.eof enable.random.seed enabled_events fetch.error.backoff.ms fetch.queue.backoff.ms
  internal.termination.signal log.connection.close log.queue log.thread.name log_level message.copy.max.bytes
  offset.store.path offset.store.sync.interval.ms produce.offset.report queue.buffering.backpressure.threshold
  queue.buffering.max.messages queued.max.messages.kbytes queued.min.messages reconnect.backoff.jitter.ms
  sasl.oauthbearer.config ssl.engine.id statistics.interval.ms sticky.partitioning.linger.ms
  ${family('api.version', 'request request.timeout.ms fallback.ms')}
  ${family('socket', 'blocking.max.ms keepalive.enable max.fails nagle.disable receive.buffer.bytes send.buffer.bytes')}
  ${family('topic.metadata', 'propagation.max.ms refresh.fast.cnt refresh.fast.interval.ms refresh.sparse')}`;

const OFF = /^(false|f|0)$/i;
const ON = /^(true|t|1)$/i;
const NO_CLASSES = 'Drover runs no Java classes.';
const OWN_TOKENS = "Fetch the token in code, as sasl: { mechanism: 'oauthbearer', token }.";
const KAFKAS_OWN = /^org\.apache\.kafka\.common\.security\./;
const OWN_OPENSSL = "Drover uses Node's OpenSSL.";

const GUARDS: readonly (readonly [keys: string, scope: Scope, same: RegExp | undefined, remedy: string])[] = [
  ['bootstrap.controllers', 'client', undefined, 'Drover talks to brokers alone: name them in bootstrap.servers.'],
  ['client.dns.lookup', 'secured', /^(use_all_dns_ips|default)$/i, "List the brokers' canonical names yourself."],
  // Confluent's interceptors only report timings.
  [
    'interceptor.classes',
    'records',
    /^(io\.confluent\.monitoring\.clients\.interceptor\.Monitoring\w+[\s,]*)+$/,
    `${NO_CLASSES} Do an interceptor's work in a serde or a handler.`,
  ],
  ['plugin.library.paths', 'client', /^[^;]*monitoring-interceptor[\w.]*$/, 'Drover loads no plugins.'],
  ['topic.blacklist', 'client', undefined, 'Subscribe to a list or a pattern that leaves those topics out.'],

  [
    'enable.auto.offset.store',
    'commits',
    ON,
    'Drover commits only records that are finished. To commit by hand alone, set enable.auto.commit=false.',
  ],
  ['group.protocol.type', 'consumer', /^consumer$/, "Drover joins only groups of the type 'consumer'."],
  ['internal.throw.on.fetch.stable.offset.unsupported', 'consumer', OFF, "It is for Java's Streams alone."],
  ['offset.store.method', 'commits', /^broker$/i, 'Drover commits offsets to Kafka, unless enable.auto.commit=false.'],
  ['share.acknowledgement.mode', 'consumer', /^implicit$/i, 'Records are acknowledged in code.'],

  ['enable.gapless.guarantee', 'producer', OFF, 'Use a transaction, or stop at the first send that fails.'],
  ['partitioner.rack.aware', 'producer', OFF, 'Choose partitions with a function as the partitioner option.'],
  ['queuing.strategy', 'producer', /^fifo$/i, 'Drover sends records in the order of the calls.'],
  ['transaction.two.phase.commit.enable', 'producer', OFF, "Drover's transactions have no prepared state."],

  ['default.client.supplier', 'streams', /\.DefaultKafkaClientSupplier$/, NO_CLASSES],
  ['processor.wrapper.class', 'streams', /\.NoOpProcessorWrapper$/, NO_CLASSES],
  [
    'default.deserialization.exception.handler deserialization.exception.handler',
    'streams',
    /\.LogAndFailExceptionHandler$/,
    "Give Streams the option onDeserializationError: 'skip', or a function.",
  ],
  [
    'default.production.exception.handler production.exception.handler processing.exception.handler',
    'streams',
    /\.(DefaultProduction|LogAndFailProcessing)ExceptionHandler$/,
    "Give Streams the option onFailure: 'skip', or a function.",
  ],
  ['errors.dead.letter.queue.topic.name', 'streams', undefined, 'Give Streams the option onFailure: { deadLetter }.'],
  ['default.interactive.query.isolation.level', 'streams', /^read_uncommitted$/i, 'Queries have no such setting.'],
  ['default.timestamp.extractor', 'streams', /\.FailOnInvalidTimestamp$/, "Give each stream the option 'timestamp'."],
  [
    'default.key.serde default.value.serde',
    'streams',
    /^org\.apache\.kafka\.common\.serialization\.Serdes\$(String|ByteArray|Bytes)Serde$/,
    "Serdes are chosen in code, as each stream's 'key' and 'value'.",
  ],

  ['security.providers', 'secured', undefined, NO_CLASSES],
  ['ssl.ca.certificate.stores', 'tls', /^Root$/i, 'Export the authorities to a file, and name it in ssl.ca.location.'],
  ['ssl.engine.factory.class', 'tls', /\.DefaultSslEngineFactory$/, `${NO_CLASSES} Name the stores themselves.`],
  ['ssl.engine.location', 'tls', undefined, `${OWN_OPENSSL} Name a key file in ssl.key.location.`],
  [
    'ssl.keymanager.algorithm ssl.trustmanager.algorithm',
    'tls',
    /^((New)?(Sun|Ibm)?X\.?509|(Sun)?PKIX)$/i,
    OWN_OPENSSL,
  ],
  ['ssl.provider', 'tls', /^SunJSSE$/, `${OWN_OPENSSL} For FIPS, start Node with --enable-fips.`],
  [
    'ssl.providers',
    'tls',
    /^((default|legacy|base)[\s,]*)+$/,
    `${OWN_OPENSSL} For FIPS, start Node with --enable-fips.`,
  ],

  [
    'sasl.client.callback.handler.class sasl.login.callback.handler.class sasl.login.class',
    'sasl',
    new RegExp(`${KAFKAS_OWN.source}|^io\\.strimzi\\.kafka\\.oauth\\.client\\.JaasClientOauthLoginCallbackHandler$`),
    `${NO_CLASSES} Give the credentials themselves, or pass the sasl option in code.`,
  ],
  ['enable.sasl.oauthbearer.unsecure.jwt', 'oauth', OFF, OWN_TOKENS],
  ['sasl.oauthbearer.grant.type', 'oauth', /^client_credentials$/i, OWN_TOKENS],
  ['sasl.oauthbearer.metadata.authentication.type', 'oauth', /^none$/i, OWN_TOKENS],
  ['sasl.oauthbearer.jwt.retriever.class', 'oauth', /\.(Default|ClientCredentials|File)JwtRetriever$/, OWN_TOKENS],
  ['sasl.oauthbearer.jwt.validator.class', 'oauth', KAFKAS_OWN, OWN_TOKENS],
  [
    family('sasl.oauthbearer.assertion', 'file private.key.file private.key.pem template.file jwt.template.file'),
    'oauth',
    undefined,
    OWN_TOKENS,
  ],
];

const guards = new Map<string, Guard>(
  GUARDS.flatMap(([keys, scope, same, remedy]) => words(keys).map((key) => [key, { scope, same, remedy }] as const)),
);

const harmless = new Map([
  ...words(JAVA).map((key) => [key, "Java's client"] as const),
  ...words(STREAMS).map((key) => [key, "Java's Streams"] as const),
  ...words(LIBRDKAFKA).map((key) => [key, 'librdkafka'] as const),
]);

/** Files for Streams and Connect put these before a key that is for one of their clients. */
export const ROLE = /^(consumer|main\.consumer|producer|admin)\./;

/** To mistype one of these must not get round its guard. */
export const GUARDED_KEYS = [...guards.keys()];

export function guardOf(key: string): Guard | undefined {
  return guards.get(key.replace(ROLE, ''));
}

/** Which other client has this key, if it is one that can be ignored. */
export function clientWith(key: string): string | undefined {
  return harmless.get(key.replace(ROLE, ''));
}

/** Whether Kafka or another client has this very key. A topic's `max.message.bytes` has the words of librdkafka's key. */
export function isForeignKey(key: string): boolean {
  return (clientWith(key) ?? guardOf(key)) !== undefined || key === 'max.message.bytes';
}

function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

function family(prefix: string, endings: string): string {
  return endings.replace(/\S+/g, `${prefix}.$&`);
}
