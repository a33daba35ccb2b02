/** Schemas as Java reads those of the registry: names of any characters, and defaults that are not checked. */
import { parseExactJson } from '../../base/formats/exact-json.js';
import { isObject } from '../../base/options.js';
import type { ResolvedSchema } from '../resolved-schema.js';

const PRIMITIVES = ['null', 'boolean', 'int', 'long', 'float', 'double', 'bytes', 'string'] as const;
const NAMED: readonly unknown[] = ['record', 'error', 'enum', 'fixed'];
const STRING_OR_COMMENT = /"[^"\\]*(?:\\.[^"\\]*)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)/g;

export type Primitive = (typeof PRIMITIVES)[number];
export type Attributes = Readonly<Record<string, unknown>>;

interface Common {
  /** As in Avro's JSON encoding of a union: 'long', 'array' or 'shop.Order'. */
  readonly name: string;
  /** Its name in avsc, which takes few names. It is unique within a schema, but for primitives and arrays. */
  readonly id: string;
  /** Full names. */
  readonly aliases: readonly string[];
  /** Its schema, if that is an object. */
  readonly attributes: Attributes;
}

export type AvroType = Common &
  (
    | { readonly kind: Primitive }
    | { readonly kind: 'record'; readonly fields: readonly AvroField[] }
    | { readonly kind: 'enum'; readonly symbols: readonly string[] }
    | { readonly kind: 'fixed'; readonly size: number }
    | { readonly kind: 'array'; readonly items: AvroType }
    | { readonly kind: 'map'; readonly values: AvroType }
    | { readonly kind: 'union'; readonly branches: readonly AvroType[] }
  );

export type TypeOf<Kind> = Extract<AvroType, { kind: Kind }>;

export interface AvroField {
  readonly name: string;
  /** Its name in avsc. */
  readonly id: string;
  readonly aliases: readonly string[];
  readonly type: AvroType;
  /** As JSON, which may not fit the type. */
  readonly default: unknown;
}

/** Java takes comments in a schema, and many an `.avsc` file has its licence in one. */
export function withoutComments(text: string): string {
  return text.replace(STRING_OR_COMMENT, (token) => (token.startsWith('"') ? token : ' '));
}

export function typeOf({ text, imports }: ResolvedSchema): AvroType {
  /** By full name, with the namespace around each. Two references may both define a type that they share. */
  const definitions = new Map<string, readonly [Attributes, string]>();
  const named = new Map<Attributes, AvroType>();
  let idCount = 0;

  function parse(text: string): AvroType {
    const json = parseExactJson(withoutComments(text));
    // First, since a name may be used before it is defined.
    declareIn(json, '');
    return typeIn(json, '');
  }

  function declareIn(json: unknown, space: string): void {
    if (Array.isArray(json)) for (const each of json) declareIn(each, space);
    if (!isObject(json)) return;
    const name = NAMED.includes(json.type) ? fullNameOf(json, space) : undefined;
    if (name !== undefined) definitions.set(name, [json, space]);
    const ofFields = Array.isArray(json.fields) ? json.fields.filter(isObject).map(({ type }) => type) : [];
    declareIn([json.type, ofFields, json.items, json.values], name === undefined ? space : spaceOf(name));
  }

  function typeIn(json: unknown, space: string): AvroType {
    if (typeof json === 'string') return byName(json, {}, space);
    if (Array.isArray(json)) return union(json, space);
    if (!isObject(json) || json.type === undefined) throw new Error('a type is missing, or is not a schema');
    const { type } = json;
    if (typeof type !== 'string') return typeIn(type, space);
    if (NAMED.includes(type)) return named.get(json) ?? define(json, space);
    const common = { name: type, id: type, aliases: [], attributes: json };
    if (type === 'array') return { ...common, kind: type, items: typeIn(json.items, space) };
    if (type === 'map') return { ...common, kind: type, id: newId(), values: typeIn(json.values, space) };
    return byName(type, json, space);
  }

  /** A type may be named `record`, `error` or `map`: those are keywords only in an object. */
  function byName(name: string, attributes: Attributes, space: string): AvroType {
    const kind = PRIMITIVES.find((each) => each === name);
    if (kind) return { kind, name, id: name, aliases: [], attributes };
    const definition = definitions.get(qualified(name, space)) ?? definitions.get(name);
    if (!definition) throw new Error(`the type ${qualified(name, space)} is not defined`);
    return typeIn(...definition);
  }

  function union(json: readonly unknown[], space: string): AvroType {
    const branches = json.map((branch) => typeIn(branch, space));
    if (branches.some(({ kind }) => kind === 'union')) throw new Error('a union is directly inside another');
    unique('a union', branches);
    return { kind: 'union', name: 'union', id: 'union', aliases: [], attributes: {}, branches };
  }

  function define(json: Attributes, around: string): AvroType {
    const name = fullNameOf(json, around);
    const space = spaceOf(name);
    const aliases = aliasesOf(json).map((alias) => qualified(alias, space));
    const common = { name, id: newId(), aliases, attributes: json };
    const { type: kind, size, symbols } = json;
    const fields: AvroField[] = [];
    let type: AvroType;
    if (kind === 'fixed' && Number.isInteger(size) && Number(size) >= 0) type = { ...common, kind, size: Number(size) };
    else if (kind === 'enum' && Array.isArray(symbols)) type = { ...common, kind, symbols: symbols.map(String) };
    else if (Array.isArray(json.fields)) type = { ...common, kind: 'record', fields };
    else throw new Error(`${name} lacks its ${kind === 'fixed' ? 'size' : kind === 'enum' ? 'symbols' : 'fields'}`);
    // Before its fields, since they may refer to it.
    named.set(json, type);
    definitions.set(name, [json, around]);
    for (const field of type.kind === 'record' ? (json.fields as unknown[]) : []) {
      if (!isObject(field) || typeof field.name !== 'string') throw new Error(`a field of ${name} has no name`);
      const [id, fieldType] = [`f${fields.length}`, typeIn(field.type, space)];
      fields.push({ name: field.name, id, aliases: aliasesOf(field), type: fieldType, default: field.default });
    }
    unique(name, fields);
    return type;
  }

  function newId(): string {
    return `T${idCount++}`;
  }

  for (const reference of imports) parse(reference.text);
  return parse(text);
}

function unique(owner: string, parts: readonly { readonly name: string }[]): void {
  const seen = new Set<string>();
  for (const { name } of parts) {
    if (seen.has(name)) throw new Error(`${owner} has ${name} twice`);
    seen.add(name);
  }
}

function fullNameOf({ name, namespace, type }: Attributes, around: string): string {
  if (typeof name !== 'string') throw new Error(`a type of the kind ${String(type)} has no name`);
  return qualified(name, typeof namespace === 'string' ? namespace : around);
}

function qualified(name: string, space: string): string {
  return (name.includes('.') ? name : `${space}.${name}`).replace(/^\./, '');
}

function spaceOf(fullName: string): string {
  return fullName.slice(0, Math.max(0, fullName.lastIndexOf('.')));
}

function aliasesOf({ aliases }: Attributes): string[] {
  return Array.isArray(aliases) ? aliases.map(String) : [];
}
