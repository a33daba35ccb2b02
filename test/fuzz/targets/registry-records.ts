import { RecordHeaders } from '../../../src/records/headers.js';
import { avroFormat } from '../../../src/schema-registry/avro/format.js';
import { shapeOf } from '../../../src/schema-registry/avro/shape.js';
import { SchemaRegistryError } from '../../../src/schema-registry/errors.js';
import { jsonSchemaFormat } from '../../../src/schema-registry/json/format.js';
import { protobufFormat } from '../../../src/schema-registry/protobuf/format.js';
import type { ResolvedSchema } from '../../../src/schema-registry/resolved-schema.js';
import type { Schemas } from '../../../src/schema-registry/schemas.js';
import { registrySerde } from '../../../src/schema-registry/serde.js';
import { mutated } from '../mutate.js';
import type { Target } from '../target.js';

const avroFields = {
  id: 'long',
  at: { type: 'long', logicalType: 'timestamp-millis' },
  price: { type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 },
  tags: { type: 'map', values: { type: 'array', items: 'string' } },
  next: ['null', 'Order'],
};
const avro = {
  type: 'record',
  name: 'Order',
  fields: Object.entries(avroFields).map(([name, type]) => ({ name, type })),
};
const protobuf =
  'syntax = "proto3"; message Order { int64 id = 1; repeated int32 counts = 2; map<string, bytes> tags = 3; Order next = 4; }';

/** A schema's id is its index. */
const SAMPLES = [
  {
    type: 'AVRO',
    text: JSON.stringify(avro),
    payload: Buffer.from('02d00f020502026102026200000204000200' + '0000', 'hex'),
  },
  { type: 'PROTOBUF', text: protobuf, payload: Buffer.from('00080112020102' + '1a060a0161120162' + '22020802', 'hex') },
  { type: 'JSON', text: '{"type":"object","required":["id"]}', payload: Buffer.from('{"id":1,"tags":[["a"],null]}') },
];

function byId(id: number): Promise<ResolvedSchema> {
  const sample = SAMPLES[id];
  if (sample) return Promise.resolve({ ...sample, imports: [], rules: [] });
  return Promise.reject(new SchemaRegistryError('SCHEMA_NOT_FOUND', `There is no schema ${id}.`));
}

const formats = new Map([
  ['AVRO', avroFormat(shapeOf)],
  ['PROTOBUF', protobufFormat()],
  ['JSON', jsonSchemaFormat(true)],
]);
const schemas = {
  cacheSize: 100,
  byId,
  resolve: (schema: ResolvedSchema) => schema,
  withRetries: (work: () => unknown) => work(),
} as unknown as Schemas;
const serde = registrySerde({ schemas, formats, settings: { key: {}, value: {} } });
const context = { topic: 'orders', headers: RecordHeaders.EMPTY, isKey: false };
const records = SAMPLES.map(({ payload }, id) => Buffer.concat([Buffer.of(0, 0, 0, 0, id), payload]));
// Shows that they are valid, and loads the libraries before any case is timed.
for (const record of records) await serde.deserialize(record, context);

export const target: Target = async (random, show) => {
  await serde.deserialize(show('Record', mutated(random, random.pick(records))), context);
  return true;
};
