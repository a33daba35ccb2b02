import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  checkOptions,
  checkValue,
  defaulting,
  integer,
  isObject,
  settingsOf,
  type Rules,
} from '../base/options.js';
import { MAX_PARTITIONS } from './log/topics.js';

export interface BrokerOptions {
  /** The topics to start with, each with its number of partitions. */
  readonly topics?: Readonly<Record<string, number>>;
  /** Of the first node; the others take the ports after it. Default: any free ports. */
  readonly port?: number;
  /** How many nodes to run. Their ids count from 1. Default 1. */
  readonly nodes?: number;
  /** Whether a client that asks about an unknown topic may thereby create it, with one partition. Default true. */
  readonly autoCreateTopics?: boolean;
  /** The timers of KIP-848 groups and share groups, which the broker sets. Members of classic groups choose their own. */
  readonly consumerProtocol?: ConsumerProtocolOptions;
}

export interface ConsumerProtocolOptions {
  /** How long a member may be silent. Default 45,000, as in Kafka. */
  readonly sessionTimeoutMs?: number;
  /** Members learn of a rebalance only from a heartbeat. Default 500, a tenth of Kafka's. */
  readonly heartbeatIntervalMs?: number;
}

export interface ResolvedBrokerOptions extends Required<BrokerOptions> {
  readonly consumerProtocol: Required<ConsumerProtocolOptions>;
}

const MAX_PORT = 65_535;

const rules = {
  topics: defaulting({ expected: 'an object that maps names to numbers of partitions', accepts: isObject }, {}),
  port: defaulting(integer(0, MAX_PORT), 0),
  nodes: defaulting(integer(1, 100), 1),
  autoCreateTopics: defaulting(boolean, true),
  consumerProtocol: { expected: 'an object', accepts: isObject },
} satisfies Rules<BrokerOptions>;

const timerRules = {
  sessionTimeoutMs: defaulting(integer(1), 45_000),
  heartbeatIntervalMs: defaulting(integer(1), 500),
} satisfies Rules<ConsumerProtocolOptions>;

export function resolveBrokerOptions(options: BrokerOptions): ResolvedBrokerOptions {
  checkOptions('broker', options, rules);
  const resolved = settingsOf(options, rules);
  const { topics, port, nodes } = resolved;
  for (const [name, partitions] of Object.entries(topics))
    checkValue(`The number of partitions of '${name}'`, partitions, integer(1, MAX_PARTITIONS));
  if (port + nodes - 1 > MAX_PORT)
    throw new InvalidOptionError(`The ports of ${nodes} nodes from ${port} on would pass ${MAX_PORT}.`);
  return { ...resolved, consumerProtocol: resolveTimers(options.consumerProtocol ?? {}) };
}

function resolveTimers(options: ConsumerProtocolOptions): Required<ConsumerProtocolOptions> {
  checkOptions('consumerProtocol', options, timerRules);
  const timers = settingsOf(options, timerRules);
  if (timers.heartbeatIntervalMs < timers.sessionTimeoutMs) return timers;
  throw new InvalidOptionError(
    `The consumerProtocol option 'heartbeatIntervalMs' (${timers.heartbeatIntervalMs}) must be less than ` +
      `'sessionTimeoutMs' (${timers.sessionTimeoutMs}).`,
  );
}
