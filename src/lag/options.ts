import { types } from 'node:util';
import { InvalidOptionError } from '../base/errors.js';
import {
  boolean,
  checkOptions,
  defaulting,
  integer,
  oneOf,
  settingsOf,
  type Rule,
  type Rules,
} from '../base/options.js';
import type { IsolationLevel } from '../cluster/list-offsets.js';

export interface LagOptions {
  /** Default: every consumer group. */
  readonly groups?: readonly string[] | RegExp;
  /** Leaves out the groups whose ids match. */
  readonly excludeGroups?: RegExp | readonly RegExp[];
  /** Leaves out the topics whose names match, and the groups that read no others. */
  readonly excludeTopics?: RegExp | readonly RegExp[];
  /** How the groups read, which brokers do not know. Default: `'read_committed'`. */
  readonly isolationLevel?: IsolationLevel;
  /** Between the starts of two samples, under `run`. Default: 10,000. */
  readonly intervalMs?: number;
  /** Rates and statuses go by this much of the past. Keep it above the groups' commit interval. Default: 60,000. */
  readonly windowMs?: number;
  /** How many samples `history` keeps for each group. Default: 360. */
  readonly historySamples?: number;
  /** How long each step of a sample waits for a broker. Default: 5,000. */
  readonly timeoutMs?: number;
  /** Also read the offsets of topics that no group reads. Default: false. */
  readonly allTopics?: boolean;
}

const patterns: Rule = {
  expected: 'a RegExp, or an array of them',
  accepts: (value) => [value].flat().every((each) => types.isRegExp(each)),
};

export const lagRules = {
  groups: {
    expected: 'an array of group ids that is not empty, or a RegExp',
    accepts: (value) =>
      value instanceof RegExp ||
      (Array.isArray(value) && value.length > 0 && value.every((id) => typeof id === 'string')),
  },
  excludeGroups: patterns,
  excludeTopics: patterns,
  isolationLevel: defaulting(oneOf('read_committed', 'read_uncommitted'), 'read_committed'),
  intervalMs: defaulting(integer(1), 10_000),
  windowMs: defaulting(integer(1), 60_000),
  historySamples: defaulting(integer(1), 360),
  timeoutMs: defaulting(integer(1), 5_000),
  allTopics: defaulting(boolean, false),
} satisfies Rules<LagOptions>;

type Selection = 'groups' | 'excludeGroups' | 'excludeTopics';

export type LagSettings = Required<Omit<LagOptions, Selection>> & Pick<LagOptions, Selection>;

export function lagSettings(options: LagOptions): LagSettings {
  checkOptions('LagMonitor', options, lagRules);
  const { groups = [], excludeGroups } = options;
  const clash = groups instanceof RegExp ? undefined : groups.find((id) => isExcluded(id, excludeGroups));
  if (clash !== undefined)
    throw new InvalidOptionError(`The group '${clash}' is both asked for by name and left out by a pattern.`);
  return settingsOf(options, lagRules);
}

export function isExcluded(name: string, excluded: RegExp | readonly RegExp[] = []): boolean {
  // Unlike `test`, `search` keeps no state in a pattern with the flag g.
  return [excluded].flat().some((pattern) => name.search(pattern) >= 0);
}
