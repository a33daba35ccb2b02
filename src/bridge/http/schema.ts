/** A declaration of some JSON gives its check, its JSON Schema and its type. Unlike a validator's, it knows bigints. */
import { isObject, suggest } from '../../base/options.js';
import { Refusal } from './refusal.js';

export interface Schema<T> {
  readonly json: Readonly<Record<string, unknown>>;
  readonly isOptional?: boolean;
  /** Throws a `Mismatch`. Objects and arrays are changed in place. */
  read(value: unknown): T;
}

export type Fields = Readonly<Record<string, Schema<unknown>>>;
export type ValuesOf<F extends Fields> = { [Name in keyof F]: ReturnType<F[Name]['read']> };

/** Gathers its path on the way out, so that valid input pays for none. It never quotes a value. */
class Mismatch extends Error {
  path = '';
  status = 400;
}

/** `subject` is where the value comes from, such as `body`. */
export function validated<T>(schema: Schema<T>, value: unknown, subject: string): T {
  try {
    return schema.read(value);
  } catch (error) {
    if (!(error instanceof Mismatch)) throw error;
    const problem = `${subject}${error.path} ${error.message}`;
    throw new Refusal(error.status, `The request is not valid: ${problem}`, [problem]);
  }
}

function scalar<T>(json: Schema<T>['json'], expected: string, accepts: (value: unknown) => boolean): Schema<T> {
  return {
    json,
    read(value) {
      if (accepts(value)) return value as T;
      throw new Mismatch(`must be ${expected}.`);
    },
  };
}

export const anything = scalar<unknown>({}, 'given', (value) => value !== undefined);
export const boolean = scalar<boolean>({ type: 'boolean' }, 'true or false', (value) => typeof value === 'boolean');
export const string = scalar<string>({ type: 'string' }, 'a string', (value) => typeof value === 'string');

export const stringOrStructure = scalar<unknown>(
  { type: ['string', 'object', 'array', 'null'] },
  'a string, an object, an array or null',
  (value) => typeof value === 'string' || typeof value === 'object',
);

export function matching(pattern: RegExp, expected: string): Schema<string> {
  const accepts = (value: unknown): boolean => typeof value === 'string' && pattern.test(value);
  return scalar({ type: 'string', pattern: pattern.source }, expected, accepts);
}

export function integer(minimum: number, maximum: number): Schema<number> {
  const accepts = (value: unknown): boolean =>
    Number.isInteger(value) && Number(value) >= minimum && Number(value) <= maximum;
  return scalar({ type: 'integer', minimum, maximum }, `a whole number from ${minimum} to ${maximum}`, accepts);
}

const MAX_INT64 = 2n ** 63n - 1n;

export const int64: Schema<bigint> = {
  json: { type: 'integer', format: 'int64', minimum: 0, maximum: MAX_INT64 },
  read(value) {
    const exact = Number.isSafeInteger(value) ? BigInt(value as number) : value;
    if (typeof exact === 'bigint' && exact >= 0n && exact <= MAX_INT64) return exact;
    throw new Mismatch(`must be a whole number from 0 to ${MAX_INT64}.`);
  },
};

/** Another string is a 422, as Strimzi's bridge has it. */
export function choice<const Name extends string>(names: readonly Name[]): Schema<Name> {
  return {
    json: { type: 'string', enum: names },
    read(value) {
      if (names.includes(string.read(value) as Name)) return value as Name;
      throw Object.assign(new Mismatch(`must be one of ${names.join(', ')}.`), { status: 422 });
    },
  };
}

export function optional<T>(schema: Schema<T>, description?: string): Schema<T | undefined> {
  return {
    json: { ...schema.json, description },
    isOptional: true,
    read: (value) => (value === undefined ? undefined : schema.read(value)),
  };
}

export function nullable<T>(schema: Schema<T>): Schema<T | null> {
  return {
    json: { ...schema.json, type: [schema.json.type, 'null'] },
    read: (value) => (value === null ? null : schema.read(value)),
  };
}

export function array<T>(item: Schema<T>, maxItems?: number): Schema<T[]> {
  return {
    json: { type: 'array', items: item.json, maxItems },
    read(value) {
      if (!Array.isArray(value)) throw new Mismatch('must be an array.');
      if (value.length > (maxItems ?? Infinity))
        throw Object.assign(new Mismatch(`must have at most ${maxItems} items.`), { status: 413 });
      for (let index = 0; index < value.length; index++) value[index] = readAt(item, value[index], index);
      return value as T[];
    },
  };
}

export function object<F extends Fields>(fields: F): Schema<ValuesOf<F>> {
  const entries = Object.entries(fields);
  return {
    json: {
      type: 'object',
      properties: Object.fromEntries(entries.map(([name, { json }]) => [name, json])),
      required: entries.flatMap(([name, { isOptional }]) => (isOptional ? [] : name)),
      additionalProperties: false,
    },
    read(value) {
      if (!isObject(value)) throw new Mismatch('must be an object.');
      for (const name in value) {
        if (Object.hasOwn(fields, name)) continue;
        const shown = name.slice(0, 80);
        throw new Mismatch(`has the unknown field '${shown}'.${suggest(shown, Object.keys(fields))}`);
      }
      for (const [name, field] of entries) {
        const given = value[name];
        const read = readAt(field, given, name);
        if (read !== given) value[name] = read;
      }
      return value as ValuesOf<F>;
    },
  };
}

/** Only for answers, which are described and never read. */
export function mapOf({ json }: Schema<unknown>): Schema<unknown> {
  return { ...anything, json: { type: 'object', additionalProperties: json } };
}

/** The same. */
export function either(...schemas: readonly Schema<unknown>[]): Schema<unknown> {
  return { ...anything, json: { oneOf: schemas.map(({ json }) => json) } };
}

function readAt<T>(schema: Schema<T>, value: unknown, step: string | number): T {
  try {
    return schema.read(value);
  } catch (error) {
    if (error instanceof Mismatch) error.path = (typeof step === 'number' ? `[${step}]` : `.${step}`) + error.path;
    throw error;
  }
}
