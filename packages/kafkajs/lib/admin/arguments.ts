/** Unlike Drover's own calls, KafkaJS's let unknown fields pass. */
import {
  anyText,
  checkDistinct,
  checkValue,
  integer,
  isObject,
  list,
  text,
  type Rule,
} from '../../../../src/base/options.js';

type FieldRules = Readonly<Record<string, Rule>>;

const object: Rule = { expected: 'an object', accepts: isObject };

export const filledList: Rule = {
  expected: 'an array that is not empty',
  accepts: (value) => Array.isArray(value) && value.length > 0,
};

/** Text is its declared type, but programs pass numbers too. */
export function offsetFrom(lowest: number): Rule {
  return {
    expected: `a whole number from ${lowest}, as a string`,
    accepts: (value) =>
      /^-?\d{1,19}$/.test(String(value)) && BigInt(String(value)) >= lowest && BigInt(String(value)) < 2n ** 63n,
  };
}

export function optional(rule: Rule): Rule {
  return { ...rule, accepts: (value) => value === undefined || value === null || rule.accepts(value) };
}

export function memberOf(name: string, values: Readonly<Record<string, number>>): Rule {
  return { expected: `one of ${name}`, accepts: (value) => Object.values(values).some((each) => each === value) };
}

/** `subject` is the call, or the list that `value` is in. */
export function checkFields(subject: string, value: object, rules: FieldRules): void {
  checkValue(`What ${subject} is given`, value, object);
  for (const [name, rule] of Object.entries(rules))
    checkValue(`'${name}' in ${subject}`, Reflect.get(value, name), rule);
}

/** Field by field over the whole list, so that the first fault of a kind is the one that is named. */
export function checkItems(subject: string, items: readonly object[], rules: FieldRules): void {
  for (const [name, rule] of Object.entries(rules))
    for (const item of items) checkFields(subject, item, { [name]: rule });
}

/** For a list with one entry a topic. */
export function checkTopicEntries(
  call: string,
  entries: readonly { readonly topic: string }[],
  rules: FieldRules,
): void {
  checkItems(call, entries, { topic: anyText });
  checkDistinct(
    call,
    entries.map(({ topic }) => topic),
  );
  checkItems(call, entries, rules);
}

export function checkNames(call: string, noun: string, names: readonly string[], rule = text): void {
  checkValue(`The ${noun}s of ${call}`, names, list);
  for (const name of names) checkValue(`A ${noun} of ${call}`, name, rule);
}

export const nodeIds: Rule = {
  expected: 'an array of node ids',
  accepts: (value) => Array.isArray(value) && value.every(integer().accepts),
};
