import { InvalidOptionError } from '../base/errors.js';
import {
  arrayOf,
  boolean,
  checkOptions,
  integer,
  isObject,
  oneOf,
  text,
  type Rule,
  type Rules,
} from '../base/options.js';
import type { SerdeContext } from '../records/serde.js';

/** Another registered schema, and the name by which this one knows it: a type's, a `$ref` or an import's path. */
export interface SchemaReference {
  readonly name: string;
  readonly subject: string;
  readonly version: number;
}

/** What Java's serializers and deserializers take as properties. */
export interface SerdeSettings {
  /** Whether to register `schema`. If false, it must be under the subject already. Default: true. */
  readonly autoRegister?: boolean;
  /** Whether the registry ignores differences of layout and order when it compares schemas. Default: false. */
  readonly normalize?: boolean;
  /** Writes with the schema of this id, unless `schema` is registered. */
  readonly schemaId?: number;
  /** Reads Avro as the subject's latest version, and writes with that unless `schema` is registered. Default: false. */
  readonly useLatestVersion?: boolean;
  /** Without `subject`: `<topic>-key` or `<topic>-value`, `<record's name>`, or `<topic>-<record's name>`. Default: the first. */
  readonly subjectNameStrategy?: 'topic' | 'record' | 'topic-record';
  /** The names or types of a data contract's rules to go without, or `'*'` for all. Default: a rule stops the serde. */
  readonly skipRules?: readonly string[];
  /** Whether a schema's id in a record's header counts. Default: true. */
  readonly readIdHeaders?: boolean;
}

/** Settings for all of a registry's serdes, by the part of a record that they work on. A serde's own win. */
export interface SerdeDefaults {
  readonly key?: SerdeSettings;
  readonly value?: SerdeSettings;
  /** As that of `jsonSchema`, and for `any` too. */
  readonly validateOnRead?: boolean;
}

export interface SchemaOptions<Schema> extends SerdeSettings {
  /** What to write with. Default: the subject's latest version. */
  readonly schema?: Schema;
  /** What `schema`, or Avro's `readerSchema`, refers to. */
  readonly references?: readonly SchemaReference[];
  /** It may start with a context, as in `:.prod:orders-value`. Default: the topic's name, then `-key` or `-value`. */
  readonly subject?: string | ((context: SerdeContext) => string);
}

/** Converts between an Avro type's own values and yours. `schema` has the type's attributes, such as `scale`. */
export interface LogicalType {
  read(underlying: unknown, schema: Readonly<Record<string, unknown>>): unknown;
  write(value: unknown, schema: Readonly<Record<string, unknown>>): unknown;
}

/** A schema is its JSON text, or that text parsed. */
export interface AvroOptions extends SchemaOptions<string | object> {
  /** Records are resolved to this. Default: each is read as it was written. */
  readonly readerSchema?: string | object;
  /** By name: your own, or false for the underlying type. False alone turns all of them off. */
  readonly logicalTypes?: boolean | Readonly<Record<string, LogicalType | false>>;
}

/** A schema is its JSON text, or that text parsed. */
export interface JsonSchemaOptions extends SchemaOptions<string | object> {
  /** Whether a record that breaks its own schema is a bad record. Default: false. */
  readonly validateOnRead?: boolean;
}

/** A schema is the text of a `.proto` file. */
export interface ProtobufOptions extends SchemaOptions<string> {
  /** The message to write, and the only one to read. Default: the file's first is written, and any is read. */
  readonly message?: string;
}

export type AnyFormatOptions = Omit<ProtobufOptions, 'schema' | 'references'>;

export interface ConsoleJsonOptions extends ProtobufOptions {
  /** The format of `schema`. Default: `'AVRO'`. */
  readonly schemaType?: 'AVRO' | 'JSON' | 'PROTOBUF';
  /** Whether Protobuf's fields are printed as they are declared, and not in camel case. Default: false. */
  readonly preserveFieldNames?: boolean;
}

const jsonDocument: Rule = {
  expected: 'a schema, as JSON text or an object',
  accepts: (value) => text.accepts(value) || (typeof value === 'object' && value !== null),
};

export const settingsRules: Rules<SerdeSettings> = {
  autoRegister: boolean,
  normalize: boolean,
  schemaId: integer(),
  useLatestVersion: boolean,
  subjectNameStrategy: oneOf('topic', 'record', 'topic-record'),
  skipRules: arrayOf("an array of rules' names or types", text.accepts),
  readIdHeaders: boolean,
};

const common: Omit<Rules<SchemaOptions<unknown>>, 'schema'> = {
  references: arrayOf('an array of { name, subject, version }', isReference),
  subject: {
    expected: 'a name or a function',
    accepts: (value) => text.accepts(value) || typeof value === 'function',
  },
  ...settingsRules,
};

const rules = {
  avro: {
    ...common,
    schema: jsonDocument,
    readerSchema: jsonDocument,
    logicalTypes: {
      expected: 'true, false, or an object that has { read, write } or false for each name',
      accepts: (value) => typeof value === 'boolean' || (isObject(value) && Object.values(value).every(isLogicalType)),
    },
  } satisfies Rules<AvroOptions>,
  jsonSchema: { ...common, schema: jsonDocument, validateOnRead: boolean } satisfies Rules<JsonSchemaOptions>,
  protobuf: { ...common, schema: text, message: text } satisfies Rules<ProtobufOptions>,
  any: { ...settingsRules, subject: common.subject, message: text } satisfies Rules<AnyFormatOptions>,
  consoleJson: {
    ...common,
    schema: text,
    message: text,
    schemaType: oneOf('AVRO', 'JSON', 'PROTOBUF'),
    preserveFieldNames: boolean,
  } satisfies Rules<ConsoleJsonOptions>,
};

export function checkSerdeOptions(method: keyof typeof rules, options: AvroOptions): void {
  checkOptions(method, options, rules[method]);
  const { schema, schemaId, autoRegister, useLatestVersion, references } = options;
  const invalid = (name: string, problem: string): Error =>
    new InvalidOptionError(`The ${method} option '${name}' ${problem}.`);
  if (options.subject !== undefined && options.subjectNameStrategy !== undefined)
    throw invalid('subjectNameStrategy', "contradicts 'subject'");
  if (schema !== undefined) {
    if (autoRegister !== false && (schemaId !== undefined || useLatestVersion))
      throw invalid(useLatestVersion ? 'useLatestVersion' : 'schemaId', "needs autoRegister: false beside 'schema'");
    return;
  }
  if (autoRegister === true && schemaId === undefined) throw invalid('autoRegister', "needs 'schema'");
  if (references?.length && options.readerSchema === undefined) throw invalid('references', "needs 'schema'");
}

/** The settings among a serde's options, over the registry's. */
export function settingsOf(
  options: SerdeSettings,
  defaults: SerdeDefaults = {},
): Record<'key' | 'value', SerdeSettings> {
  const own = Object.fromEntries(
    Object.entries(options).filter(([name, value]) => name in settingsRules && value !== undefined),
  );
  return { key: { ...defaults.key, ...own }, value: { ...defaults.value, ...own } };
}

export function isReference(value: unknown): value is SchemaReference {
  return isObject(value) && text.accepts(value.name) && text.accepts(value.subject) && Number.isInteger(value.version);
}

function isLogicalType(value: unknown): boolean {
  return value === false || (isObject(value) && typeof value.read === 'function' && typeof value.write === 'function');
}
