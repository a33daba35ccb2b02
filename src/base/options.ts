import { closest, distance } from 'fastest-levenshtein';
import { InvalidOptionError } from './errors.js';
import { adviceOn, renamed } from './spelling/other-names.js';
import type { Limits, WaitOptions } from './wait.js';

/** What one option may hold. */
export interface Rule {
  /** Completes "must be ...". */
  readonly expected: string;
  readonly accepts: (value: unknown) => boolean;
  /** Reads the option from a properties file or the environment. Absent where text cannot express it. */
  readonly parse?: (text: string) => unknown;
  /** Keeps a wrong value out of the error. */
  readonly isSecret?: boolean;
}

/** A rule for every option, so that a new option cannot go unchecked. */
export type Rules<Options> = { readonly [Name in keyof Options]-?: Rule & { readonly default?: Options[Name] } };

export const INT32_MAX = 2 ** 31 - 1;

export function integer(min = 0, max = INT32_MAX): Rule {
  return {
    expected: `a whole number from ${min} to ${max}`,
    accepts: (value) => typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max,
    parse: (text) => (/^[+-]?\d+$/.test(text) ? Number(text) : text),
  };
}

export const duration: Rule = {
  expected: 'a number of milliseconds, 0 or more',
  accepts: (value) => typeof value === 'number' && value >= 0,
  parse: integer().parse,
};

export const boolean: Rule = {
  expected: 'true or false',
  accepts: (value) => typeof value === 'boolean',
  parse: (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : text),
};

export const text: Rule = {
  expected: 'a string that is not empty',
  accepts: (value) => typeof value === 'string' && value !== '',
  parse: (value) => value,
};

export const anyText: Rule = { expected: 'a string', accepts: (value) => typeof value === 'string' };

export const offsetRule: Rule = {
  expected: 'a bigint, 0n or more',
  accepts: (value) => typeof value === 'bigint' && value >= 0n && value < 2n ** 63n,
};

export const callback: Rule = { expected: 'a function', accepts: (value) => typeof value === 'function' };

export const abortSignal: Rule = { expected: 'an AbortSignal', accepts: (value) => value instanceof AbortSignal };

export const list: Rule = { expected: 'an array', accepts: Array.isArray };

export const waitRules: Rules<WaitOptions> = { signal: abortSignal };

export const limitRules: Rules<Limits> = { ...waitRules, timeoutMs: duration };

export function oneOf(...choices: readonly string[]): Rule {
  return {
    expected: `one of ${choices.map((choice) => `'${choice}'`).join(', ')}`,
    accepts: (value) => typeof value === 'string' && choices.includes(value),
    parse: (value) => value.toLowerCase(),
  };
}

export function arrayOf(expected: string, accepts: (item: unknown) => boolean): Rule {
  return { expected, accepts: (value) => Array.isArray(value) && value.every(accepts) };
}

export function withMethods(expected: string, ...methods: readonly string[]): Rule {
  return {
    expected,
    accepts: (value) => isObject(value) && methods.every((name) => typeof value[name] === 'function'),
  };
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Throws on the first unknown or ill-typed option. `undefined` counts as not given. */
export function checkOptions(subject: string, options: unknown, rules: Readonly<Record<string, Rule>>): void {
  if (!isObject(options))
    throw new InvalidOptionError(`The ${subject} options must be an object, not ${describe(options)}.`);
  for (const [name, value] of Object.entries(options)) {
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) throw new InvalidOptionError(`Unknown ${subject} option '${name}'.${hintFor(name, Object.keys(rules))}`);
    if (value !== undefined) checkValue(`The ${subject} option '${name}'`, value, rule);
  }
}

export function checkValue(subject: string, value: unknown, rule: Rule): void {
  if (rule.accepts(value)) return;
  throw new InvalidOptionError(
    `${subject} must be ${rule.expected}${rule.isSecret ? '' : `, not ${describe(value)}`}.`,
  );
}

/** For a list that may name each thing once. */
export function checkDistinct(call: string, names: readonly string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name)) throw new InvalidOptionError(`${call} was given '${name}' twice. Name it once.`);
    seen.add(name);
  }
}

export function defaulting<const Value>(rule: Rule, value: Value): Rule & { readonly default: Value } {
  return { ...rule, default: value };
}

/** For options that are passed on to an object that fills in the defaults. */
export function withoutDefaults<Name extends string>(rules: Record<Name, Rule>): Record<Name, Rule> {
  const entries = Object.entries<Rule & { default?: unknown }>(rules);
  return Object.fromEntries(entries.map(([name, { default: _, ...rule }]) => [name, rule])) as Record<Name, Rule>;
}

/** Options in which each one whose rule has a default is present. */
export type Settings<Options, Table> = Options & {
  readonly [
    Name in keyof Options & keyof Table as Table[Name] extends { default: unknown } ? Name : never
  ]-?: NonNullable<Options[Name]>;
};

/** Fills in the defaults that the rules declare. */
export function settingsOf<Options extends object, Table extends Readonly<Record<string, Rule>>>(
  options: Options,
  rules: Table,
): Settings<Options, Table> {
  const defaults = Object.entries(rules).flatMap(([name, rule]) =>
    'default' in rule ? [[name, rule.default] as const] : [],
  );
  return withDefaults(options, Object.fromEntries(defaults)) as Settings<Options, Table>;
}

/** Fills in what was left out, or given as `undefined`. */
export function withDefaults<Options extends object, Defaults extends object>(
  options: Options,
  defaults: Defaults,
): Options & Defaults {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) } as Options & Defaults;
}

/** Like `suggest`, for the name of an option or the key of a file, which may be what another client calls it. */
export function hintFor(name: string, known: readonly string[], kind: 'option' | 'key' = 'option'): string {
  const meant = renamed(name, known);
  if (meant) return ` Did you mean '${meant.name}'?${meant.note}`;
  return (kind === 'option' ? adviceOn(name) : undefined) ?? suggest(name, known);
}

/** " Did you mean 'x'?", or nothing when no known name is near. */
export function suggest(name: string, known: readonly string[]): string {
  const plain = (spelling: string): string => spelling.toLowerCase().replace(/[._-]/g, '');
  const byPlain = new Map(known.map((candidate) => [plain(candidate), candidate]));
  const wanted = plain(name);
  if (byPlain.size === 0) return '';
  const nearest = closest(wanted, [...byPlain.keys()]);
  const near = distance(wanted, nearest) <= Math.max(2, wanted.length / 3);
  const match = near
    ? nearest
    : [...byPlain.keys()].find((candidate) => wanted.length > 3 && candidate.includes(wanted));
  return match === undefined ? '' : ` Did you mean '${byPlain.get(match) ?? match}'?`;
}

/** Objects are never shown: one may hold a credential. */
function describe(value: unknown): string {
  if (typeof value === 'string') return value.length > 80 ? 'a long string' : `'${value}'`;
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return value.length === 0 ? 'an empty array' : 'this array';
  return isObject(value) ? 'this object' : String(value);
}
