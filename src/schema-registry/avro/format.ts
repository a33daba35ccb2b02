import { messageOf } from '../../base/errors.js';
import { SchemaRegistryError } from '../errors.js';
import type { Format } from '../format.js';
import type { ResolvedSchema } from '../resolved-schema.js';
import { same, type Shape } from '../values.js';
import { boundsCheck } from './bounds.js';
import { codecOf, inBranch } from './codec.js';
import { resolverOf } from './resolve.js';
import { typeOf, type AvroType } from './types.js';

/** `shapeOf` converts between a type's raw values and what the serde gives and takes. */
export function avroFormat(shapeOf: (type: AvroType) => Shape, readerSchema?: () => Promise<ResolvedSchema>): Format {
  return {
    async decoder(schema) {
      const writer = typeOf(schema);
      const codec = await codecOf(writer);
      const reader = readerSchema ? readerTypeOf(await readerSchema()) : writer;
      const resolve = reader === writer ? same : resolverOf(writer, reader);
      const { read } = shapeOf(reader);
      if (isBare(writer)) return (payload) => read(resolve(Buffer.from(payload)));
      const check = boundsCheck(writer);
      const decode = (payload: Buffer): unknown => {
        check(payload);
        return read(resolve(codec.fromBuffer(payload)));
      };
      return Object.assign(decode, { typeOf: () => reader });
    },
    async encoder(schema, recordName) {
      const type = typeOf(schema);
      const codec = await codecOf(type);
      // A topic with several types of events has their union as its schema.
      const branch = type.kind === 'union' ? type.branches.find(({ name }) => name === recordName) : undefined;
      const { write } = shapeOf(branch ?? type);
      if (branch) return (value) => codec.toBuffer(inBranch(branch, write(value)));
      return isBare(type) ? (value) => write(value) as Buffer : (value) => codec.toBuffer(write(value));
    },
  };
}

/** Confluent's serializers leave out the length when the whole schema is "bytes". */
function isBare({ kind }: AvroType): boolean {
  return kind === 'bytes';
}

function readerTypeOf(schema: ResolvedSchema): AvroType {
  try {
    return typeOf(schema);
  } catch (cause) {
    throw new SchemaRegistryError('SCHEMA_INVALID', `The readerSchema cannot be used (${messageOf(cause)}).`, cause);
  }
}
