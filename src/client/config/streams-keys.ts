/** The keys of Java's Streams. This layer lies below Streams, which checks the options again. */
import { integer, oneOf, text, type Rules } from '../../base/options.js';
import { CONSUMER_OPTIONS, PRODUCER_OPTIONS } from '../../base/streams-client-options.js';

/** Options of `new Streams()` that properties can set, beside those of its consumer and producer. */
export interface StreamsProperties {
  readonly applicationId?: string;
  readonly processingGuarantee?: 'at_least_once' | 'exactly_once_v2';
  readonly stateDir?: string;
  readonly commitIntervalMs?: number;
  readonly statestoreCacheMaxBytes?: number;
  readonly maxTaskIdleMs?: number;
  readonly applicationServer?: string;
  readonly numStandbyReplicas?: number;
  readonly replicationFactor?: number;
  readonly repartitionPurgeIntervalMs?: number;
  readonly stateCleanupDelayMs?: number;
}

const long = integer(0, Number.MAX_SAFE_INTEGER);
const guarantee = oneOf('at_least_once', 'exactly_once_v2');

export const streamsRules: Rules<StreamsProperties> = {
  applicationId: text,
  // Kafka 3's two older names promise the same.
  processingGuarantee: {
    ...guarantee,
    parse: (value) => value.toLowerCase().replace(/^exactly_once(_beta)?$/, 'exactly_once_v2'),
  },
  stateDir: text,
  commitIntervalMs: long,
  statestoreCacheMaxBytes: long,
  maxTaskIdleMs: integer(-1),
  applicationServer: text,
  numStandbyReplicas: integer(0),
  replicationFactor: integer(1, 32_767),
  repartitionPurgeIntervalMs: long,
  stateCleanupDelayMs: long,
};

const PASSED_ON = new Set<string>([...CONSUMER_OPTIONS, ...PRODUCER_OPTIONS]);

export function isPassedToStreams(option: string): boolean {
  return PASSED_ON.has(option);
}
