import type { Rule } from '../../base/options.js';
import { connectionRules } from '../../cluster/options.js';
import { consumerRules } from '../../consumer/settings.js';
import { producerRules } from '../../producer/options.js';
import { kafkaRules } from '../options.js';
import { streamsRules } from './streams-keys.js';

export type Section = 'client' | 'consumer' | 'producer' | 'admin' | 'streams';

/** An option that text can set. */
export interface Target {
  /** The option's name with dots: `sessionTimeoutMs` is `session.timeout.ms`. */
  readonly key: string;
  readonly section: Section;
  readonly option: string;
  readonly rule: Rule;
}

/** Follows the rule tables, so that a new option can be set from text without a change here. */
export function optionTargets(): Target[] {
  return [
    ...targets('client', kafkaRules),
    ...targets('consumer', consumerRules),
    ...targets('producer', producerRules),
    ...targets('streams', streamsRules),
  ];
}

function targets(section: Section, rules: Readonly<Record<string, Rule>>): Target[] {
  // The others inherit the connection options from the client.
  const isOwn = (option: string): boolean => section === 'client' || !Object.hasOwn(connectionRules, option);
  return Object.entries(rules)
    .filter(([option, rule]) => rule.parse !== undefined && isOwn(option))
    .map(([option, rule]) => ({ key: option.replace(/[A-Z]/g, '.$&').toLowerCase(), section, option, rule }));
}
