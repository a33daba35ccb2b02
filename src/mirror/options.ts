import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  checkOptions,
  defaulting,
  integer,
  settingsOf,
  text,
  type Rule,
  type Rules,
  type Settings,
} from '../base/options.js';
import { consumerRules } from '../consumer/settings.js';

/** Names, or a pattern that is looked for anywhere in a name. */
export type NameFilter = readonly string[] | RegExp;

/** What to copy, and how. */
export interface MirrorOptions {
  /** Names the copy on the target. Processes with the same id share the work. Default: the source cluster's id. */
  readonly id?: string;
  /** The topics to copy. A pattern leaves out internal ones. Default: all but those. */
  readonly include?: NameFilter;
  /** Topics that are not copied, though `include` has them. */
  readonly exclude?: NameFilter;
  /** The groups whose offsets are translated. Default: none. */
  readonly groups?: NameFilter;
  readonly excludeGroups?: NameFilter;
  /** Put before each topic's name on the target, as in `'eu.'`. Default: none. */
  readonly prefix?: string;
  /** Of the topics that it creates. Default: the target's `default.replication.factor`. */
  readonly replicationFactor?: number;
  /** Also follows later changes to the source's topic settings, over the target's own. Default: false. */
  readonly syncTopicConfigs?: boolean;
  /** How long a transaction takes records. Each adds a few bytes to the map of offsets. Default: 500. */
  readonly commitIntervalMs?: number;
  /** How often it looks for topics and partitions, and translates offsets. Default: 5,000. */
  readonly refreshIntervalMs?: number;
  /** After this silence, another process takes over. Default: 10,000. */
  readonly sessionTimeoutMs?: number;
  /** How long a dead process's transaction holds up the target's readers when no other takes over. Default: 30,000. */
  readonly transactionTimeoutMs?: number;
  /** Reads from the source's replicas in this rack, where its brokers offer that. */
  readonly clientRack?: string;
  /** When a topic on either side was made anew or cut short, copies the source's from its start. Default: false. */
  readonly allowRemadeTopics?: boolean;
  /** Goes on behind records that expired before they were copied. Default: false. */
  readonly allowExpiredRecords?: boolean;
  /** Appends to a topic that others write to. Default: false. */
  readonly allowForeignWrites?: boolean;
  /** Copies within one cluster. It needs a `prefix`, and leaves out the topics that have it. Default: false. */
  readonly allowSameCluster?: boolean;
  /** Copies a topic back to a cluster that it came from. Default: false. */
  readonly allowLoop?: boolean;
}

const filter: Rule = {
  expected: 'an array of names, or a RegExp',
  accepts: (value) => value instanceof RegExp || (Array.isArray(value) && value.every(text.accepts)),
};

const nameOfUpTo = (length: number, least: number): Rule => ({
  expected: `${least} to ${length} letters, digits, '.', '_' or '-'`,
  accepts: (value) => typeof value === 'string' && new RegExp(`^[\\w.-]{${least},${length}}$`).test(value),
});

const rules = {
  id: nameOfUpTo(200, 1),
  include: filter,
  exclude: filter,
  groups: filter,
  excludeGroups: filter,
  prefix: defaulting(nameOfUpTo(200, 0), ''),
  replicationFactor: integer(1, 2 ** 15 - 1),
  syncTopicConfigs: boolean,
  commitIntervalMs: defaulting(integer(1), 500),
  refreshIntervalMs: defaulting(integer(1), 5_000),
  sessionTimeoutMs: defaulting(integer(1), 10_000),
  transactionTimeoutMs: defaulting(integer(1), 30_000),
  clientRack: consumerRules.clientRack,
  allowRemadeTopics: boolean,
  allowExpiredRecords: boolean,
  allowForeignWrites: boolean,
  allowSameCluster: boolean,
  allowLoop: boolean,
} satisfies Rules<MirrorOptions>;

export type MirrorSettings = Settings<MirrorOptions, typeof rules>;

export function mirrorSettings(options: MirrorOptions): MirrorSettings {
  checkOptions('Mirror', options, rules);
  const settings = settingsOf(options, rules);
  const { commitIntervalMs, transactionTimeoutMs } = settings;
  if (commitIntervalMs * 2 > transactionTimeoutMs) {
    throw new InvalidOptionError(
      `commitIntervalMs (${commitIntervalMs}) must be at most half of transactionTimeoutMs (${transactionTimeoutMs}).`,
    );
  }
  return settings;
}
