import { parseDuration } from '../../base/formats/duration.js';
import { boolean, integer, oneOf, type Rule } from '../../base/options.js';
import { checkConfigs, type ConfigEntry } from '../log/topic-config.js';
import type { ConsumerProtocolOptions } from '../options.js';

/** The configs that change what a share group does. */
export interface ShareSettings extends Required<ConsumerProtocolOptions> {
  /** A number stands for the first record that is at most so many milliseconds old. */
  readonly autoOffsetReset: 'earliest' | 'latest' | number;
  readonly isCommittedOnly: boolean;
  readonly lockDurationMs: number;
  readonly deliveryLimit: number;
  readonly maxLocks: number;
  readonly allowsRenewal: boolean;
}

const BY_DURATION = 'by_duration:';

function parseReset(text: string): ShareSettings['autoOffsetReset'] | undefined {
  if (text === 'earliest' || text === 'latest') return text;
  return text.startsWith(BY_DURATION) ? parseDuration(text.slice(BY_DURATION.length)) : undefined;
}

/** Kafka's brokers set floors of many seconds under the timers, which would slow tests down. */
const rules = {
  'consumer.assignment.interval.ms': integer(),
  'consumer.heartbeat.interval.ms': integer(1),
  'consumer.session.timeout.ms': integer(1),
  'share.assignment.interval.ms': integer(),
  'share.auto.offset.reset': {
    expected: `'earliest', 'latest', or '${BY_DURATION}' and an ISO 8601 duration`,
    accepts: (value) => parseReset(String(value)) !== undefined,
  },
  'share.delivery.count.limit': integer(2, 10),
  'share.heartbeat.interval.ms': integer(1),
  'share.isolation.level': { ...oneOf('read_committed', 'read_uncommitted'), parse: undefined },
  'share.partition.max.record.locks': integer(100, 4000),
  'share.record.lock.duration.ms': integer(1000, 60_000),
  'share.renew.acknowledge.enable': boolean,
  'share.session.timeout.ms': integer(1),
} satisfies Record<string, Rule>;

type Name = keyof typeof rules;

export function checkGroupConfigs(entries: readonly ConfigEntry[]): Map<string, string> {
  return checkConfigs('group', entries, new Map(Object.entries(rules)));
}

/** The configs of group ids. As in Kafka, they may be set before there is a group, and they outlive it. */
export class GroupConfigs {
  readonly defaults: Readonly<Record<Name, string>>;
  readonly #given = new Map<string, ReadonlyMap<string, string>>();

  constructor({ sessionTimeoutMs, heartbeatIntervalMs }: Required<ConsumerProtocolOptions>) {
    this.defaults = {
      'consumer.assignment.interval.ms': '0',
      'consumer.heartbeat.interval.ms': String(heartbeatIntervalMs),
      'consumer.session.timeout.ms': String(sessionTimeoutMs),
      'share.assignment.interval.ms': '0',
      'share.auto.offset.reset': 'latest',
      'share.delivery.count.limit': '5',
      'share.heartbeat.interval.ms': String(heartbeatIntervalMs),
      'share.isolation.level': 'read_uncommitted',
      'share.partition.max.record.locks': '2000',
      'share.record.lock.duration.ms': '30000',
      'share.renew.acknowledge.enable': 'true',
      'share.session.timeout.ms': String(sessionTimeoutMs),
    };
  }

  /** Those with configs of their own. */
  get groupIds(): string[] {
    return [...this.#given.keys()];
  }

  givenTo(groupId: string): ReadonlyMap<string, string> {
    return this.#given.get(groupId) ?? new Map();
  }

  set(groupId: string, given: ReadonlyMap<string, string>): void {
    if (given.size > 0) this.#given.set(groupId, given);
    else this.#given.delete(groupId);
  }

  timersOf(groupId: string, type: 'consumer' | 'share'): Required<ConsumerProtocolOptions> {
    return {
      sessionTimeoutMs: Number(this.#value(groupId, `${type}.session.timeout.ms`)),
      heartbeatIntervalMs: Number(this.#value(groupId, `${type}.heartbeat.interval.ms`)),
    };
  }

  shareSettingsOf(groupId: string): ShareSettings {
    const value = (name: Name): string => this.#value(groupId, name);
    return {
      ...this.timersOf(groupId, 'share'),
      autoOffsetReset: parseReset(value('share.auto.offset.reset')) ?? 'latest',
      isCommittedOnly: value('share.isolation.level') === 'read_committed',
      lockDurationMs: Number(value('share.record.lock.duration.ms')),
      deliveryLimit: Number(value('share.delivery.count.limit')),
      maxLocks: Number(value('share.partition.max.record.locks')),
      allowsRenewal: value('share.renew.acknowledge.enable').toLowerCase() === 'true',
    };
  }

  #value(groupId: string, name: Name): string {
    return this.#given.get(groupId)?.get(name) ?? this.defaults[name];
  }
}
