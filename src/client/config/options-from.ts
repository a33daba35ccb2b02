import type { AdminOptions } from '../../admin/admin.js';
import { InvalidOptionError } from '../../base/errors.js';
import { consoleLogger, type Logger } from '../../base/logger.js';
import { anyText, boolean, checkOptions, isObject, type Rules } from '../../base/options.js';
import { isRegistryKey } from '../../base/spelling/registry-keys.js';
import type { ConsumerOptions } from '../../consumer/options.js';
import type { ProducerOptions } from '../../producer/options.js';
import { kafkaRules, type KafkaOptions } from '../options.js';
import { withProvidedValues } from './providers.js';
import { readSettings } from './read-settings.js';
import type { SettingSource } from './setting.js';
import { environmentSource, propertiesSource } from './sources.js';
import type { StreamsProperties } from './streams-keys.js';

/** Checked options, each part ready to pass or spread. It holds only what was set, and no defaults. */
export interface ParsedOptions {
  /** For `new Kafka()`. Without `bootstrap.servers`, add your own: `new Kafka({ ...client, brokers })`. */
  readonly client: KafkaOptions;
  readonly consumer: Omit<ConsumerOptions, 'topics' | 'key' | 'value'>;
  readonly producer: Omit<ProducerOptions, 'key' | 'value'>;
  readonly admin: AdminOptions;
  /** For `new Streams()`, with the consumer's and producer's options that it takes. Absent if no key is Streams' own. */
  readonly streams?: StreamsProperties;
}

export interface FromPropertiesOptions {
  /** Hears of each key that is ignored. Default: the console. */
  readonly logger?: Logger;
  /** Properties that win over the file's, as from a command line: `{ 'group.id': 'audit' }`. */
  readonly overrides?: Readonly<Record<string, string>>;
  /** The variables for `${env:…}`, and for the JAAS file in `KAFKA_OPTS`. Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /**
   * Refuses a key of consumers, producers or Streams only when that part of the result is read. A command, like
   * Java's tools, then takes a file that also has keys for clients that it does not make.
   * @internal
   */
  readonly refusesOnUse?: boolean;
}

export interface FromEnvOptions extends Pick<FromPropertiesOptions, 'logger'> {
  /** Default: `'KAFKA_'`. */
  readonly prefix?: string;
}

const fromPropertiesRules: Rules<FromPropertiesOptions> = {
  logger: kafkaRules.logger,
  overrides: {
    expected: 'an object of strings',
    accepts: (value) => isObject(value) && Object.values(value).every((entry) => typeof entry === 'string'),
  },
  env: { expected: 'an object of variables, as process.env is', accepts: isObject },
  refusesOnUse: boolean,
};

const fromEnvRules: Rules<FromEnvOptions> = {
  logger: kafkaRules.logger,
  prefix: anyText,
};

/** Reads the content of a `.properties` file that was written for Java's client or for librdkafka. */
export function optionsFromProperties(text: string | Uint8Array, options: FromPropertiesOptions = {}): ParsedOptions {
  checkOptions('optionsFromProperties', options, fromPropertiesRules);
  if (typeof text !== 'string' && !(text instanceof Uint8Array)) {
    throw new InvalidOptionError("optionsFromProperties takes a file's content, as a string or a Buffer.");
  }
  return parse(propertiesSource(text, options.overrides ?? {}, options.env ?? process.env), options);
}

/** A file and its overrides, with what config providers give for the Schema Registry's keys. */
export function resolvedProperties(
  text: string | Uint8Array,
  { overrides = {}, env = process.env }: FromPropertiesOptions,
): Map<string, string> {
  // Reading the client's options has warned already.
  const { settings } = withProvidedValues(propertiesSource(text, overrides, env), isRegistryKey, {
    warn: () => undefined,
  });
  return new Map(settings.map(({ key, value }) => [key, value]));
}

/** Reads variables that are named like properties: `KAFKA_GROUP_ID` is `group.id`. */
export function optionsFromEnv(
  env: Readonly<Record<string, string | undefined>>,
  options: FromEnvOptions = {},
): ParsedOptions {
  checkOptions('optionsFromEnv', options, fromEnvRules);
  if (!isObject(env)) throw new InvalidOptionError('optionsFromEnv takes the variables to read, as in process.env.');
  return parse(environmentSource(env, options.prefix ?? 'KAFKA_'), options);
}

function parse(
  source: SettingSource,
  { logger = consoleLogger, refusesOnUse = false }: FromPropertiesOptions,
): ParsedOptions {
  const { options, refusals } = readSettings(source, logger);
  for (const [section, refusal] of refusals) {
    const refuse = (): never => {
      throw refusal;
    };
    if (!refusesOnUse) refuse();
    Object.defineProperty(options, section, { get: refuse, enumerable: false });
  }
  // An empty list keeps the type true. It is not enumerable, so that spreading never overwrites the caller's brokers.
  if (!('brokers' in options.client)) Object.defineProperty(options.client, 'brokers', { value: [], writable: true });
  // The rules have checked every value.
  return options as unknown as ParsedOptions;
}
