import { ifReadable, InvalidOptionError } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import { INT32_MAX, type Rule } from '../../base/options.js';
import { isRegistryKey } from '../../base/spelling/registry-keys.js';
import { parseAddresses } from '../../network/address.js';
import type { KafkaOptions } from '../options.js';
import { clientWith, guardOf, type Scope } from './foreign-keys.js';
import { Given } from './given.js';
import { parseFlag } from './librdkafka.js';
import { optionTargets, type Section, type Target } from './option-keys.js';
import { PARTITIONER_KEYS, producerFrom } from './producer-keys.js';
import { isProviderKey, PROVIDERS, withProvidedValues } from './providers.js';
import { SECURITY_KEYS, securityFrom } from './security/security.js';
import { explainSerdeClass, SERDE_KEYS } from './serde-classes.js';
import { badValue, listIn, type Setting, type SettingSource } from './setting.js';
import { BROKERS, keyOf, lastOfEach, refuseNearMisses } from './spellings.js';
import { isPassedToStreams } from './streams-keys.js';

/** Defaults, which say what Drover does anyway. */
const CHANGES_NOTHING =
  /^((client\.(id|rack)|application\.server|group\.(instance\.id|remote\.assignor)|transactional\.id)=|replication\.factor=-1|compression\.type=inherit)$/;
/** What Java's Streams sets on its internal topics. Other keys behind `topic.` are the program's own. */
const TOPIC_SETTING =
  /^topic\.((cleanup|compression|delete|file|flush|index|local|max|message|min|remote|retention|segment|unclean)\.|preallocate$)/;
/** How Java's files say "no limit". */
const LONG_MAX = '9223372036854775807';

type Options = Record<string, unknown>;

export interface ReadSettings {
  readonly options: Record<Exclude<Section, 'streams'>, Options> & { streams?: Options };
  /** The first fault among the keys of each kind of client. A fault that concerns them all is thrown. */
  readonly refusals: ReadonlyMap<Section, unknown>;
}

/** Sorts settings into checked options. */
export function readSettings(written: SettingSource, logger: Logger): ReadSettings {
  const ownTargets = optionTargets();
  const isForStreams = written.settings.some(({ key }) => key === 'application.id');
  const targets = isForStreams ? [...ownTargets, ...prefixedTargets(ownTargets)] : ownTargets;
  const readTogether = [...SECURITY_KEYS, ...PARTITIONER_KEYS, PROVIDERS];
  const knownKeys = [BROKERS, ...targets.map(({ key }) => key), ...readTogether, ...SERDE_KEYS];
  const isRead = (key: string): boolean => knownKeys.includes(keyOf(key)) || guardOf(key) !== undefined;
  const source = withProvidedValues(written, isRead, logger);
  const given = new Given(lastOfEach(source, logger), source, logger);
  refuseNearMisses(given.settings, source, knownKeys);

  const security = securityFrom(given);
  const sections: Record<Section, Options> = { client: security, consumer: {}, producer: {}, admin: {}, streams: {} };
  const refusals = new Map<Section, unknown>();
  const within = (section: Section, read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (section === 'client') throw error;
      if (!refusals.has(section)) refusals.set(section, error);
    }
  };

  for (const setting of given.settings) {
    const { key, value } = setting;
    if (CHANGES_NOTHING.test(`${key}=${value}`) || isProviderKey(key)) continue;
    const matching = targets.filter((target) => target.key === key);
    const guard = guardOf(key);
    if (key === BROKERS) {
      sections.client.brokers = readBrokers(setting);
    } else if (matching.length > 0) {
      for (const { section, option, rule } of matching)
        within(section, () => (sections[section][option] = readValue(setting, rule)));
      given.warnOfDecoration(setting);
    } else if (guard) {
      if (value === '' || guard.same?.test(value)) continue;
      for (const section of sectionsIn(guard.scope, given, security))
        within(section, () => refuse(setting, guard.remedy));
    } else if (isForStreams && TOPIC_SETTING.test(key)) {
      within('streams', () => refuse(setting, "Set it on the program's internal topics themselves."));
    } else if (!readTogether.includes(key)) {
      const warning = explainIgnored(setting, source, knownKeys);
      if (warning) logger.warn(warning);
    }
  }
  within('producer', () => Object.assign(sections.producer, producerFrom(given, sections.producer)));

  const { streams, ...options } = sections;
  if (Object.keys(streams).length === 0) return { options, refusals };
  const passedOn = Object.entries({ ...options.consumer, ...options.producer }).filter(([name]) =>
    isPassedToStreams(name),
  );
  return { options: { ...options, streams: { ...Object.fromEntries(passedOn), ...streams } }, refusals };
}

/** In a file for Streams, a key such as `consumer.max.poll.records` wins over the plain one. */
function prefixedTargets(targets: readonly Target[]): Target[] {
  return targets
    .filter(({ section }) => section === 'consumer' || section === 'producer')
    .flatMap((target) =>
      (target.section === 'consumer' ? ['consumer', 'main.consumer'] : ['producer']).map((prefix): Target => ({
        ...target,
        key: `${prefix}.${target.key}`,
        section: isPassedToStreams(target.option) ? 'streams' : target.section,
      })),
    );
}

/** The clients that a guarded key concerns, given the other keys. */
function sectionsIn(scope: Scope, given: Given, { tls, sasl }: Pick<KafkaOptions, 'tls' | 'sasl'>): Section[] {
  switch (scope) {
    case 'records':
      return ['consumer', 'producer'];
    case 'commits':
      return parseFlag(given.filled('enable.auto.commit')?.value ?? '') === false ? [] : ['consumer'];
    case 'tls':
      return tls ? ['client'] : [];
    case 'sasl':
      return sasl ? ['client'] : [];
    case 'secured':
      return (tls ?? sasl) ? ['client'] : [];
    case 'oauth':
      return sasl && 'mechanism' in sasl && sasl.mechanism === 'oauthbearer' ? ['client'] : [];
    default:
      return [scope];
  }
}

function refuse({ subject }: Setting, remedy: string): never {
  throw new InvalidOptionError(`${subject} asks for something that Drover does not do, so remove it. ${remedy}`);
}

function readBrokers(setting: Setting): string[] {
  const brokers = listIn(setting);
  if (ifReadable(() => parseAddresses(brokers))) return brokers;
  throw badValue(setting, "a list of host:port with commas between, as in 'kafka-1:9092,kafka-2:9092'");
}

function readValue(setting: Setting, rule: Rule): unknown {
  const { value } = setting;
  const readings = [rule.parse?.(value), parseFlag(value), value === LONG_MAX ? INT32_MAX : undefined];
  const reading = readings.find((candidate) => candidate !== undefined && rule.accepts(candidate));
  if (reading === undefined) throw badValue(setting, rule.expected);
  return reading;
}

function explainIgnored(setting: Setting, source: SettingSource, knownKeys: readonly string[]): string | undefined {
  if (isRegistryKey(setting.key)) return undefined;
  if (SERDE_KEYS.includes(setting.key)) return explainSerdeClass(setting);
  const client = clientWith(setting.key);
  if (client) return `${setting.subject} is ignored: ${client} has it, and Drover does not.`;
  return source.explainUnknown(setting, knownKeys);
}
