import {
  checkDistinct,
  checkOptions,
  checkValue,
  integer,
  list,
  text,
  type Rule,
  type Rules,
} from '../base/options.js';
import { partitionName, type TopicPartition } from '../base/partitions.js';

const entryRule: Rule = {
  expected: 'an object',
  accepts: (value) => typeof value === 'object' && value !== null,
};
const partitionRules: Rules<TopicPartition> = { topic: text, partition: integer() };

/** `noun` names one of them, as in 'topic'. */
export function checkEach(call: string, noun: string, values: readonly string[], rule = text): void {
  checkValue(`The ${noun}s of ${call}`, values, list);
  for (const value of values) checkValue(`A ${noun} of ${call}`, value, rule);
}

/** Checks a list of entries, each of which has the `required` fields. The first is its name, which may not repeat. */
export function checkEntries<Entry>(
  call: string,
  noun: string,
  entries: readonly Entry[],
  rules: Rules<Entry>,
  required: readonly [keyof Entry & string, ...(keyof Entry & string)[]],
): void {
  checkValue(`The ${noun}s of ${call}`, entries, list);
  for (const item of entries) {
    checkValue(`An entry of ${call}`, item, entryRule);
    checkOptions(call, item, rules);
    for (const name of required) checkValue(`The ${call} option '${name}'`, item[name], rules[name]);
  }
  const names = entries.map((item) => String(item[required[0]]));
  checkDistinct(call, names);
}

/** Checks a list with one entry a partition. Other fields may come along, so that one call's result can feed the next. */
export function checkPartitions(
  call: string,
  partitions: readonly TopicPartition[],
  required: Readonly<Record<string, Rule>> = {},
): void {
  checkValue(`The partitions of ${call}`, partitions, list);
  const rules = Object.entries({ ...partitionRules, ...required });
  for (const item of partitions) {
    checkValue(`An entry of ${call}`, item, entryRule);
    for (const [name, rule] of rules) checkValue(`'${name}' in ${call}`, Reflect.get(item, name), rule);
  }
  checkDistinct(call, partitions.map(partitionName));
}
