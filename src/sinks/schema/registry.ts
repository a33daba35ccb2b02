/** The columns that hold the values of a registry's schema. What no column type describes, such as a union, is `json`. */
import { isObject } from '../../base/options.js';
import type { AvroType } from '../../schema-registry/avro/types.js';
import type { ValueType } from '../../schema-registry/format.js';
import { at, documentsOf } from '../../schema-registry/json/documents.js';
import type { Field, Message } from '../../schema-registry/protobuf/messages.js';
import type { ResolvedSchema } from '../../schema-registry/resolved-schema.js';
import type { Column, ColumnType } from './columns.js';
import { MAX_DEPTH } from './text.js';

/** A schema that uses its types many times over can spell out to far more than its size. */
const MAX_PARTS = 10_000;
const JSON_TYPE: ColumnType = { kind: 'json' };
const STRING: ColumnType = { kind: 'string' };

const AVRO_TYPES: Readonly<Record<string, ColumnType>> = {
  boolean: { kind: 'boolean' },
  int: { kind: 'integer' },
  long: { kind: 'long' },
  float: { kind: 'float' },
  double: { kind: 'double' },
  bytes: { kind: 'binary' },
  fixed: { kind: 'binary' },
  'int date': { kind: 'date' },
  'long timestamp-millis': { kind: 'timestamp' },
  'long timestamp-micros': { kind: 'timestamp' },
  'long local-timestamp-millis': { kind: 'timestamp_ntz' },
  'long local-timestamp-micros': { kind: 'timestamp_ntz' },
  // No table has nanoseconds, and not every one has a time of day.
  'long timestamp-nanos': STRING,
  'long local-timestamp-nanos': STRING,
  'int time-millis': STRING,
  'long time-micros': STRING,
  'fixed uuid': STRING,
};

const PROTOBUF_TYPES: readonly (readonly [RegExp, ColumnType])[] = [
  [/^(s?int|sfixed)32$/, { kind: 'integer' }],
  [/^(uint|fixed)64$/, { kind: 'decimal', precision: 20, scale: 0 }],
  [/(32|64)$/, { kind: 'long' }],
  [/^bool$/, { kind: 'boolean' }],
  [/^float$/, { kind: 'float' }],
  [/^double$/, { kind: 'double' }],
  [/^bytes$/, { kind: 'binary' }],
];

const JSON_TYPES = new Map<unknown, ColumnType>([
  ['string', STRING],
  ['boolean', { kind: 'boolean' }],
  ['integer', { kind: 'long' }],
  ['number', { kind: 'double' }],
]);

/** A column is nullable if its field is optional. Undefined if the values are no objects with known fields. */
export function columnsOfSchema(schema: ValueType): readonly Column[] | undefined {
  const walk = new Walk();
  const type = !('kind' in schema)
    ? jsonSchemaType(schema, walk)
    : schema.kind === 'message'
      ? protobufType(schema, walk)
      : avroType(schema, walk);
  return type.kind === 'struct' ? type.fields : undefined;
}

/** Ends the descent into a type that holds itself, or is too large. */
class Walk {
  readonly #around = new Set<unknown>();
  #parts = 0;

  into(part: unknown, typeOf: () => ColumnType): ColumnType {
    if (this.#around.has(part) || this.#around.size >= MAX_DEPTH || ++this.#parts > MAX_PARTS) return JSON_TYPE;
    this.#around.add(part);
    const type = typeOf();
    this.#around.delete(part);
    return type;
  }
}

function structOf(fields: readonly Column[]): ColumnType {
  return fields.length > 0 ? { kind: 'struct', fields } : JSON_TYPE;
}

function avroType(type: AvroType, walk: Walk): ColumnType {
  const { logicalType, precision, scale = 0 } = type.attributes;
  if (type.kind === 'array') return { kind: 'array', element: avroType(type.items, walk), containsNull: true };
  if (type.kind === 'map') return { kind: 'map', value: avroType(type.values, walk), containsNull: true };
  if (type.kind === 'union') {
    const [only, ...others] = type.branches.filter(({ kind }) => kind !== 'null');
    return only && others.length === 0 ? avroType(only, walk) : JSON_TYPE;
  }
  if (type.kind === 'record') {
    const columnOf = (field: (typeof type.fields)[number]): Column => {
      const branches = field.type.kind === 'union' ? field.type.branches : [field.type];
      const nullable = field.default !== undefined || branches.some(({ kind }) => kind === 'null');
      return { name: field.name, type: avroType(field.type, walk), nullable };
    };
    return walk.into(type, () => structOf(type.fields.map(columnOf)));
  }
  const plain = AVRO_TYPES[type.kind] ?? STRING;
  if (logicalType === 'decimal' && plain.kind === 'binary' && typeof precision === 'number')
    return { kind: 'decimal', precision, scale: Number(scale) };
  return AVRO_TYPES[`${type.kind} ${String(logicalType)}`] ?? plain;
}

function protobufType(type: Field['type'], walk: Walk): ColumnType {
  if (type.kind === 'scalar') return PROTOBUF_TYPES.find(([names]) => names.test(type.name))?.[1] ?? STRING;
  if (type.fullName === 'google.protobuf.Timestamp') return { kind: 'timestamp' };
  const columnOf = ({ name, label, type: own }: Field): Column => {
    const single = protobufType(label === 'map' ? ((own as Message).byNumber.get(2) as Field).type : own, walk);
    const nullable = label !== 'required';
    if (label === 'map') return { name, nullable, type: { kind: 'map', value: single, containsNull: true } };
    return {
      name,
      nullable,
      type: label === 'repeated' ? { kind: 'array', element: single, containsNull: true } : single,
    };
  };
  return walk.into(type, () => structOf([...type.fields.values()].map(columnOf)));
}

function jsonSchemaType(resolved: ResolvedSchema, walk: Walk): ColumnType {
  const { documents } = documentsOf(resolved);

  function typeOf(schema: unknown): ColumnType {
    if (!isObject(schema)) return JSON_TYPE;
    const { $ref, type, items, properties, required, additionalProperties, oneOf = schema.anyOf } = schema;
    const within = (inner: () => ColumnType): ColumnType => walk.into(schema, inner);
    if (typeof $ref === 'string') return within(() => typeOf(targetOf($ref)));
    if (Array.isArray(oneOf) && !properties) {
      const branches = oneOf.filter((branch) => !isObject(branch) || branch.type !== 'null');
      return branches.length === 1 ? within(() => typeOf(branches[0])) : JSON_TYPE;
    }
    const [name, ...others] = [type ?? (properties ? 'object' : [])].flat().filter((each) => each !== 'null');
    if (others.length > 0) return JSON_TYPE;
    if (name === 'array') return within(() => ({ kind: 'array', element: typeOf(items), containsNull: true }));
    if (name !== 'object') return JSON_TYPES.get(name) ?? JSON_TYPE;
    if (!isObject(properties)) {
      if (!isObject(additionalProperties)) return JSON_TYPE;
      return within(() => ({ kind: 'map', value: typeOf(additionalProperties), containsNull: true }));
    }
    const columnOf = ([name, inner]: [string, unknown]): Column => ({
      name,
      type: typeOf(inner),
      nullable: !(Array.isArray(required) && required.includes(name)),
    });
    return within(() => structOf(Object.entries(properties).map(columnOf)));
  }

  function targetOf(ref: string): unknown {
    const [key, pointer = ''] = ref.split('#');
    return at(documents.find((document) => document.key === key)?.schema, decodeURIComponent(pointer));
  }

  return typeOf(documents[0]?.schema);
}
