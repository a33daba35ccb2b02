import type { AvroType } from './avro/types.js';
import type { Message } from './protobuf/messages.js';
import type { ResolvedSchema } from './resolved-schema.js';

/** As the registry spells them. */
export type SchemaType = 'AVRO' | 'JSON' | 'PROTOBUF';

/** The schema of a value that has been read. That of JSON is left as it came. */
export type ValueType = AvroType | Message | ResolvedSchema;

/** Takes what follows the schema's id, and keeps no view of it. Whatever it throws makes the record a bad one. */
export interface Decode {
  (payload: Buffer): unknown;
  /** The schema of what it makes of this payload: the same object for all that are alike. */
  readonly typeOf?: (payload: Buffer) => ValueType;
}

export type Encode = (value: unknown) => Uint8Array;

/** A rejection of either is about the schema or the library, never about a record. */
export interface Format {
  decoder(schema: ResolvedSchema): Promise<Decode>;
  /** `recordName` is the full name of the values' record or message, if that is known. The schema may have several. */
  encoder(schema: ResolvedSchema, recordName?: string): Promise<Encode>;
}
