import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  callback,
  checkOptions,
  checkValue,
  defaulting,
  integer,
  isObject,
  settingsOf,
  text,
  withMethods,
  type Rule,
  type Rules,
  type Settings,
} from '../base/options.js';
import type { ConsumerOptions } from '../consumer/options.js';
import { consumerRules, subscriptionRule } from '../consumer/settings.js';
import { readRules, type ReadOptions } from '../reading/options.js';
import type { ConsumerRecord } from '../records/record.js';
import { serdeRule, type Serde } from '../records/serde.js';
import type { Sink } from './sink.js';

/** The options of a consumer that a sink decides itself. */
const RESERVED = [
  'groupId',
  'topics',
  'key',
  'value',
  'onDeserializationError',
  'autoOffsetReset',
  'enableAutoCommit',
  'autoCommitIntervalMs',
] as const;

export interface SinkOptions<Key = Buffer, Value = Record<string, unknown>> extends ReadOptions {
  /** Workers with the same id share the partitions. */
  readonly groupId: string;
  readonly topics: readonly string[] | RegExp;
  /** Default: the bytes. */
  readonly key?: Serde<Key>;
  /** A serde of the Schema Registry also gives the table its columns. Default: JSON, with every digit of its numbers. */
  readonly value?: Serde<Value>;
  /** Gives a record's fields, or null to pass it over. It is not called for a tombstone. Default: the record's value. */
  readonly toRow?: (record: ConsumerRecord<Key | null, Value>) => object | null;
  /** In an upsert, gives the fields of the key that a tombstone deletes. Default: those of the record's key. */
  readonly toKey?: (record: ConsumerRecord<Key | null, unknown>) => object;
  /** What becomes of a record that does not fit, or a tombstone where there is no key to delete by. Default: `'stop'`. */
  readonly onFailure?: 'stop' | { readonly deadLetter: string };
  /** Leaves out a field that has no column. Default: false. */
  readonly ignoreUnknownFields?: boolean;
  /** Goes on, with a warning, where records were deleted from the topic before the table had them. Default: false. */
  readonly skipExpired?: boolean;
  /** How long a record may wait for its commit to begin. Default: the sink's own, or 5,000. */
  readonly flushIntervalMs?: number;
  /** The bytes of all rows in memory: half for the commit under way, and half for the next. Default: the sink's own, or 64 MiB. */
  readonly bufferMemory?: number;
  /** A call to the destination that takes longer is an outage. Default: 120,000. */
  readonly commitTimeoutMs?: number;
  /** More options for the sink's consumer. */
  readonly consumer?: Omit<
    ConsumerOptions,
    | 'groupId'
    | 'topics'
    | 'key'
    | 'value'
    | 'onDeserializationError'
    | 'autoOffsetReset'
    | 'enableAutoCommit'
    | 'autoCommitIntervalMs'
  >;
}

export type AnySinkOptions = SinkOptions<unknown, unknown>;

const onFailureRule: Rule = {
  expected: "'stop' or { deadLetter: 'a topic' }",
  accepts: (value) =>
    value === 'stop' || (isObject(value) && Object.keys(value).length === 1 && text.accepts(value.deadLetter)),
};

export const sinkRules = {
  ...readRules,
  groupId: text,
  topics: subscriptionRule,
  key: serdeRule,
  value: serdeRule,
  toRow: callback,
  toKey: callback,
  onFailure: defaulting(onFailureRule, 'stop'),
  ignoreUnknownFields: defaulting(boolean, false),
  skipExpired: defaulting(boolean, false),
  flushIntervalMs: defaulting(integer(), 5_000),
  bufferMemory: defaulting(integer(1), 64 * 1024 * 1024),
  commitTimeoutMs: defaulting(integer(1), 120_000),
  consumer: { expected: "an object of a consumer's options", accepts: isObject },
} satisfies Rules<AnySinkOptions>;

export type SinkSettings = Settings<AnySinkOptions, typeof sinkRules>;

export function sinkSettings(sink: Sink, options: AnySinkOptions): SinkSettings {
  checkValue('The sink given to runSink()', sink, withMethods('a sink, such as deltaSink() or postgresSink()', 'open'));
  checkOptions('runSink', options, sinkRules);
  for (const name of ['groupId', 'topics'] as const)
    checkValue(`The runSink option '${name}'`, options[name], sinkRules[name]);
  const {
    consumer = {},
    flushIntervalMs = sink.defaults?.flushIntervalMs,
    bufferMemory = sink.defaults?.bufferMemory,
  } = options;
  checkOptions('consumer', consumer, consumerRules);
  const reserved = RESERVED.find((name) => (consumer as ConsumerOptions)[name] !== undefined);
  if (reserved) throw new InvalidOptionError(`A sink's consumer does not take '${reserved}', which the sink decides.`);
  const settings = settingsOf({ ...options, flushIntervalMs, bufferMemory }, sinkRules);
  const { onFailure, topics } = settings;
  if (
    onFailure !== 'stop' &&
    (topics instanceof RegExp ? onFailure.deadLetter.search(topics) >= 0 : topics.includes(onFailure.deadLetter))
  )
    throw new InvalidOptionError(
      `The sink reads '${onFailure.deadLetter}', which therefore cannot take its dead letters.`,
    );
  return settings;
}
